//! The lock: when it changes, and which files can be read.

use crate::support::{World, archives};

#[test]
fn pins_stay_until_update() {
    let world = World::with_hello();
    world.ok("lock");
    let version = || world.ok("why hello --json").json()["version"].clone();
    world.publish("hello", "1.1", &archives::hello()).publish("other", "1", &archives::hello());
    world.ok("add other");
    assert_eq!(version(), "1.0");
    world.ok("update other");
    assert_eq!(version(), "1.0");
    world.ok("update hello").says("hello 1.0 -> 1.1");
    assert_eq!(version(), "1.1");
}

#[test]
fn a_shipped_recipe_keeps_its_locked_archives_until_update() {
    let world = World::with_manifest("[tools]\ncuda = '12.8'\n");
    world.ok("lock");
    // As if an earlier cutool had shipped another build.
    let lock = world.read("cutool.lock");
    let line = lock.lines().find(|line| line.contains("file = \"cuda-nvcc-tools")).unwrap();
    let hash = &line[line.find("sha256 = \"").unwrap() + 10..][..64];
    let other = crate::support::sha256(b"another build");
    world.write("cutool.lock", lock.replace(hash, &other));
    world.ok("add cuda -o components=cublas");
    assert!(world.read("cutool.lock").contains(&other));
    world.ok("update");
    assert!(!world.read("cutool.lock").contains(&other));
}

#[test]
fn locked_and_check_never_write() {
    let world = World::with_hello();
    world.fails("lock --check").says("is missing");
    world.fails("--locked shell -- hello");
    world.ok("lock");
    world.ok("--locked --offline shell -- hello").prints("hello");
    let lock = world.read("cutool.lock");
    world.ask_for("hello = '1'\n[build]\nptx = false");
    for line in ["lock --check", "--locked fetch", "--locked shell -- hello", "--locked update"] {
        world.fails(line);
    }
    assert_eq!(world.read("cutool.lock"), lock);
}

#[test]
fn the_lock_says_nothing_of_the_machine() {
    let lock = |mirror: &str| {
        let world = World::with_manifest("[tools]\ncuda = '12.8'\n[build]\ntargets = ['x86_64', 'sbsa', 'jetson']\n");
        world.set("CUTOOL_MIRROR", mirror).write("../home/.condarc", format!("channel_alias: {mirror}")).ok("lock");
        world.read("cutool.lock")
    };
    let first = lock("http://user:secret@127.0.0.1:9/a");
    assert_eq!(first, lock("/elsewhere"));
    assert!(!first.contains("secret") && !first.contains("/tmp/"));
}

#[test]
fn a_lock_of_format_1_is_enough() {
    let world = World::new();
    world.copy("tests/locks/format-1").write("cutool.lock", world.read("lock.toml"));
    let archive = std::fs::read(world.path("hello-1.0.tar")).unwrap();
    world.write(&format!("../mirror/{}", crate::support::sha256(&archive)), archive);
    world
        .sh("--locked", "hi; echo $GREETING; read note <$CUTOOL_ENV/hello/doc/note; echo $note")
        .prints("hello\nfrom the lock\nan edited note");
}

#[test]
fn crlf_in_a_lock_changes_no_byte_of_the_environment() {
    let world = World::with_hello();
    let root = world.env_root("");
    world.write("cutool.lock", world.read("cutool.lock").replace('\n', "\r\n"));
    assert_eq!(world.env_root("--locked"), root);
}

#[test]
fn each_unreadable_lock_has_its_own_message_and_is_left_alone() {
    let world = World::with_hello();
    world.ok("lock");
    let good = world.read("cutool.lock");
    for (bad, message) in [
        (good.replace("version = 1\n", "version = 2\nnews = true\n"), "written by a newer cutool"),
        (good.replace("version = 1\n", "<<<<<<< HEAD\nversion = 1\n=======\n>>>>>>> other\n"), "merge conflict"),
        (good[..good.len() / 2].to_owned(), "delete it and run `cutool lock`"),
        (good.replace("[package.hello", "[package.other"), "lacks the package `hello`"),
        (good.replace("into = \"hello\"", "into = \"../../outside\""), "leads out of its folder"),
        (good.replace("into = \"hello\"", "into = \"/outside\""), "leads out of its folder"),
        (good.replace("\"toolchain.cmake\" =", "\"../outside\" ="), "leads out of its folder"),
        (good.replace("CUTOOL_TARGET =", "\"X; touch outside\" ="), "not a variable name"),
        (good.replace("into = \"hello\"", "into = \".cutool\""), "the store's own folder"),
        (good.replace("http://127.0.0.1:9/unused", "file:///etc/passwd"), "not a location"),
    ] {
        world.write("cutool.lock", &bad).fails("fetch").says(message);
        assert_eq!(world.read("cutool.lock"), bad);
        assert_eq!(world.count("envs"), 0);
    }
}

#[test]
fn the_default_tools_have_tree_hashes() {
    let world = World::with_manifest(
        "[tools]\ncuda = '12.8'\n[build]\ntargets = ['x86_64', 'sbsa']\n[profile.new]\ntools.cuda = '13'",
    );
    world.ok("lock");
    let lock = world.read("cutool.lock");
    let unhashed = lock.lines().find(|line| line.contains("sha256 = ") && !line.contains("tree = "));
    assert_eq!(unhashed, None, "run scripts/hash-trees");
}
