use super::{host, with_program};

#[test]
fn a_library_that_other_machines_lack_is_named() {
    let world = with_program();
    world.ok("inspect app").says("libinner.so.1 => /").lacks("verdict");
    world
        .ok("inspect app --gpu h100")
        .says("may not run")
        .says("libouter.so.1 needs libinner.so.1")
        .says("cutool pack");
    world.ok("pack app --into dist");
    host(&world, "rm -r $TOOL");
    world.fails("inspect app --gpu h100").says("will not run").says("app needs libouter.so.1");
    world.ok("inspect dist/bin/app --gpu h100").says("will run");
    host(&world, "rm dist/lib/libinner.so.1");
    world.fails("inspect dist/bin/app --gpu h100").says("libouter.so.1 needs libinner.so.1");
}

#[test]
fn runpath_does_not_serve_the_libraries_of_libraries() {
    let world = with_program();
    host(&world, "cc app.c $TOOL/libouter.so.1 -o app -Wl,--enable-new-dtags,-rpath,$TOOL");
    world.fails("inspect app --gpu h100").says("libinner.so.1 => not found");
}

#[test]
fn a_folder_is_judged_as_a_whole() {
    let world = with_program();
    world.ok("pack app --into dist");
    let json = world.ok("inspect dist --gpu h100 --json").json();
    let paths = Vec::from_iter(json["files"].as_array().unwrap().iter().map(|file| file["path"].as_str().unwrap()));
    assert_eq!(paths, ["bin/app", "lib/libinner.so.1", "lib/libouter.so.1"]);
    assert_eq!(json["verdict"]["outcome"], "runs");
    world.ok("inspect dist/bin --gpu h100").says("may not run").says("libouter.so.1");
    world.fails("inspect ../mirror").says("holds no program or shared library");
}

#[test]
fn a_new_libstdcxx_is_not_taken_for_granted() {
    let world = with_program();
    world.write("versions", "GLIBCXX_3.4.32 { global: outer; };");
    host(
        &world,
        "cc -shared -fPIC inner.c outer.c -o $TOOL/libstdc++.so.6 -Wl,-soname,libstdc++.so.6,--version-script=versions
        cc app.c $TOOL/libstdc++.so.6 -o app -Wl,-rpath,$TOOL",
    );
    world.ok("inspect app --gpu h100").says("may not run").says("GLIBCXX 3.4.32");
    world.ok("pack app --into dist").says("lib/libstdc++.so.6");
    world.ok("inspect dist --gpu h100").says("will run");
}
