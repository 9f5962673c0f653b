use super::{host, with_program};
use crate::support::{Run, World};

/// Moves `dist`, deletes the store and the sources of its libraries, and runs the packed program.
#[track_caller]
fn run_elsewhere(world: &World) {
    host(world, "rm -rf $TOOL; mv dist '../else where'; env -i '../else where/bin/app'").prints("42");
    Run::of(world.program("grep").arg("-rlF").arg(world.store()).arg("../else where")).exits(1);
}

#[test]
fn a_program_runs_after_a_move_with_no_store() {
    let world = with_program();
    world.write("app.c", world.read("app.c") + "\nconst char *header = HEADER;");
    host(
        &world,
        r#"cc -DHEADER="\"$TOOL/x.h\"" app.c $TOOL/libouter.so.1 -o app -Wl,--disable-new-dtags,-rpath,$TOOL"#,
    );
    world.ok("pack app --into dist");
    host(&world, "cd dist; echo */*").prints("bin/app lib/libinner.so.1 lib/libouter.so.1");
    assert!(world.read("dist/THIRD-PARTY.txt").contains("lib/libinner.so.1"));
    run_elsewhere(&world);
}

#[test]
fn a_file_with_no_run_path_gets_one() {
    for flags in ["-pie -fPIE", "-no-pie", "-Wl,-rpath,/x"] {
        let world = with_program();
        world.write("app.c", world.read("app.c") + "\nchar large[1 << 28];");
        host(&world, &format!("cc {flags} app.c $TOOL/libouter.so.1 -o app -Wl,-rpath-link,$TOOL; cp $TOOL/*.1 ."));
        world.fails("pack app --into dist").says("app needs libouter.so.1, which was not found");
        assert!(!world.path("dist").exists());
        world.ok("pack app libouter.so.1 libinner.so.1 --into dist");
        assert!(world.path("dist/bin/app").metadata().unwrap().len() < 1 << 20);
        run_elsewhere(&world);
    }
}

#[test]
fn a_symbol_whose_name_ends_the_run_path_keeps_it() {
    let world = with_program();
    world.write("lib.c", "int lib(void) { return 42; }").write("app.c", world.read("app.c").replace("outer", "lib"));
    host(&world, "cc -shared -fPIC lib.c -o $TOOL/libx.so; cc app.c -L$TOOL -lx -o app -Wl,-rpath,$TOOL");
    world.ok("pack app --into dist");
    run_elsewhere(&world);
}

#[test]
fn a_library_that_was_linked_by_its_path_is_packed() {
    let world = with_program();
    host(&world, "cc -shared -fPIC inner.c outer.c -o $TOOL/libx.so; cc app.c $TOOL/libx.so -o app");
    world.ok("pack app --into dist");
    run_elsewhere(&world);
}

#[test]
fn an_install_tree_keeps_its_layout() {
    let world = with_program();
    world
        .write("tree/share/notes", "text")
        .write("tree/bin/tool", format!("#!{}/envs/a/bin/sh\necho hi", world.store().display()));
    host(
        &world,
        "mkdir tree/lib64; cp app tree/bin; cp $TOOL/libouter.so.1 tree/lib64/libouter.so.1.0
        ln -s libouter.so.1.0 tree/lib64/libouter.so.1; cc -shared inner.c -o tree/lib64/libcuda.so -Wl,-soname,libcuda.so.1",
    );
    world.ok("pack tree --into dist").says("left out lib64/libcuda.so");
    let listing = "bin/app bin/tool lib/libinner.so.1 lib64/libouter.so.1 lib64/libouter.so.1.0 share/notes\nhi";
    host(&world, "cd dist; export LC_ALL=C; echo */*; bin/tool").prints(listing);
    world.fails("pack tree --into tree/dist").says("is a part of what is being packed");
    run_elsewhere(&world);
}

#[test]
fn the_driver_and_stubs_stay_out_and_libraries_loaded_by_name_come_along() {
    let world = with_program();
    host(
        &world,
        r#"library() { cc -shared -fPIC inner.c -o $TOOL/$1 -Wl,-soname,${1#*/},-rpath,'$ORIGIN'; }
        mkdir $TOOL/stubs; for name in stubs/libcuda.so.1 stubs/libfake.so libnvrtc.so.12 libnvrtc-builtins.so.12.8; do library $name; done
        link="cc app.c outer.c -Wl,--no-as-needed,-rpath,$TOOL:$TOOL/stubs"
        $link $TOOL/libnvrtc.so.12 $TOOL/stubs/libcuda.so.1 -o app; $link $TOOL/stubs/libfake.so -o fake"#,
    );
    world.ok("pack app --into dist");
    host(&world, "ls dist/lib | LC_ALL=C sort").prints("libnvrtc-builtins.so.12.8\nlibnvrtc.so.12");
    world.fails("pack fake --into dist").says("libfake.so, which was not found");
}

#[test]
fn a_tar_has_the_same_bytes_every_time() {
    let world = with_program();
    world.ok("pack app --into first.tar.gz");
    host(&world, "touch -d 2001-01-01 app; chmod 700 app");
    world.ok("pack app --into second.tar.gz");
    host(&world, "cmp first.tar.gz second.tar.gz; mkdir dist; tar -C dist -xzf first.tar.gz");
    run_elsewhere(&world);
}

#[test]
fn packing_again_replaces_only_what_the_last_pack_wrote() {
    let world = with_program();
    world.write("dist/bin/app", "mine").write("dist/notes", "mine");
    world.fails("pack app --into dist").says("dist/bin/app would replace something that no pack wrote");
    assert_eq!(world.read("dist/bin/app"), "mine");
    host(&world, "rm dist/bin/app");
    world.ok("pack app --into dist");
    world.ok("pack app --into dist");
    host(&world, "cc app.c outer.c inner.c -o app");
    world.ok("pack app --into dist").says("removed lib/libouter.so.1");
    host(&world, "cd dist; LC_ALL=C ls -A . bin | xargs").prints(".: .cutool-pack bin notes bin: app");
}

#[test]
fn bad_input_is_refused() {
    let world = with_program();
    host(&world, "head -c 2000 app >cut; mkdir other; cc app.c outer.c inner.c -o other/app");
    world.fails("pack app.c --into dist").says("not a program or a shared library");
    world.fails("pack cut --into dist").says("damaged");
    world.fails("pack app other/app --into dist").says("two different files would become bin/app");
    world.fails("pack app --into app.c").says("is not a folder");
    world.fails("pack app --into other --format oci").says("is not an OCI layout");
    assert!(!world.path("dist").exists());
}
