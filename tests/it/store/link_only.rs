//! `--link-only`, on a made-up tool: its folders are completed in place, and never lose the real files again.

use std::fs;

use crate::share::{new_store, pin_trees};
use crate::support::archives::members;
use crate::support::{Run, World, sha256};

const READ: &str = "/bin/cat $LIBRARY/libx.so";

/// A tool with a library that has a stand-in. Also gives the real library's file in the mirror.
fn project() -> (World, std::path::PathBuf) {
    let world = World::new();
    let real = members().file("lib/libx.so", "real").file("lib/libx.so.1", "real").pack("x-1.tar");
    let (dev, core) =
        (members().file("lib/libx.so", "stub").pack("dev-1.tar"), members().file("lib/core", "").pack("core-1.tar"));
    let mut recipe = String::from(
        "name = 'x'\nversion = '1'\n\
         [[part]]\narchives = 'core'\nenv.LIBRARY = '@ENV@/x/lib'\n\
         [[part]]\narchives = 'real'\nseparate = true\nfetch = 'full'\n\
         [[part]]\narchives = 'dev'\nseparate = true\nfetch = 'link-only'\n[pins.main]\n",
    );
    for (name, archive) in [("real", &real), ("dev", &dev), ("core", &core)] {
        fs::write(world.outside("mirror").join(sha256(&archive.bytes)), &archive.bytes).unwrap();
        recipe += &format!("{name} = {}\n", archive.pin(&["http://127.0.0.1:9/unused"]));
    }
    world.write(".cutool/recipes/x.toml", recipe).ask_for("x = '1'\n[tasks]\nread = '/bin/cat $LIBRARY/libx.so'");
    let real = world.outside("mirror").join(sha256(&real.bytes));
    (world, real)
}

#[test]
fn a_plain_fetch_completes_the_same_folders() {
    let (world, real) = project();
    let aside = world.outside("aside");
    fs::rename(&real, &aside).unwrap();
    world.ok("fetch --link-only --all");
    world.sh("--link-only", READ).prints("stub").says("link-only").says("cutool fetch");
    world.ok("run --link-only read").prints("stub");
    let (lock, variables) = (world.read("cutool.lock"), world.ok("env --link-only --json").json());
    // What a build tool asks for from outside a shell.
    let print_env = std::path::Path::new(variables["CUTOOL_STABLE_ENV"].as_str().unwrap()).with_file_name("print-env");
    Run::of(world.program(&print_env).arg("bash")).exits(0);
    world.fails("shell -- true").says("fetched with --link-only");
    world.ok("store gc --older-than 0");
    world.ok("store verify");

    fs::rename(aside, real).unwrap();
    let script = fs::read(&print_env).unwrap();
    world.sh("", "/bin/cat $LIBRARY/libx.so.1").prints("real").lacks("repairing").lacks("have changed");
    world.sh("--link-only", READ).prints("real").lacks("link-only");
    assert_eq!(world.ok("env --link-only --json").json(), variables);
    assert_eq!((world.read("cutool.lock"), fs::read(print_env).unwrap()), (lock, script));
    world.ok("store verify");
}

#[test]
fn the_variable_is_as_the_option_and_reaches_commands_in_the_shell() {
    let (world, _) = project();
    world.sh("--link-only", "echo $CUTOOL_LINK_ONLY").prints("1");
    world.set("CUTOOL_LINK_ONLY", "true").sh("", READ).prints("stub");
    world.ok("matrix read").says("stub");
    world.set("CUTOOL_LINK_ONLY", "maybe").fails("fetch").says("set it to 1 or 0");
    world.set("CUTOOL_LINK_ONLY", "0").sh("", READ).prints("real");
}

#[test]
fn a_repair_keeps_a_folder_as_complete_as_it_was() {
    for (options, repair, content) in [
        ("", "fetch --link-only", "real"),
        ("", "store verify --repair", "real"),
        ("--link-only", "store verify --repair", "stub"),
    ] {
        let (world, _) = project();
        world.ok("fetch --link-only");
        let library = world.sh(options, "/usr/bin/realpath $LIBRARY/libx.so").stdout;
        let remove = "chmod u+w ${0%/*} && rm $0";
        Run::of(world.program("sh").args(["-c", remove, library.trim()])).exits(0);
        world.ok(repair);
        assert_eq!(fs::read_to_string(library.trim()).unwrap(), content, "{repair}");
    }
}

#[test]
fn a_cache_and_a_bundle_serve_either_way() {
    let (world, _) = project();
    world.ok("fetch --link-only");
    pin_trees(&world);
    world.set("CUTOOL_LINK_ONLY", "1").ok("cache push ../cache");
    world.unset("CUTOOL_LINK_ONLY").ok("bundle create ../bundle").says("packing 1 env");
    world.set("CUTOOL_MIRROR", world.outside("nothing"));
    new_store(&world, "from-bundle");
    world.ok("bundle import ../bundle");
    world.sh("--link-only", READ).prints("stub");
    new_store(&world, "from-cache");
    world.set("CUTOOL_CACHE", world.outside("cache")).sh("--link-only", READ).prints("stub");
    world.sh("", READ).prints("real");
}
