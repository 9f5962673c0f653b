//! The lock: when it changes, and which files can be read.

use std::collections::BTreeSet;

use cutool::base::diagnostic::Source;
use cutool::project::catalog::{Catalog, Files};
use cutool::project::lock::Lock;

use crate::support::{World, archives};

pub fn parsed(world: &World) -> Lock {
    Lock::parse(&Source::read(&world.path("cutool.lock")).unwrap()).unwrap()
}

/// The packages that the project's lock renders to, as JSON.
pub fn rendered(world: &World) -> String {
    let packages = parsed(world).environments.into_iter().flat_map(|environment| environment.packages);
    serde_json::to_string(&Vec::from_iter(packages)).unwrap()
}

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

/// The project of `tests/locks/FOLDER`, with its lock and its archive in place.
fn fixture(folder: &str) -> World {
    let world = World::new();
    world.copy("tests/locks/format-1").copy(&format!("tests/locks/{folder}"));
    let archive = std::fs::read(world.path("hello-1.0.tar")).unwrap();
    world.write(&format!("../mirror/{}", crate::support::sha256(&archive)), archive);
    world.write("cutool.lock", world.read("lock.toml"));
    world
}

const GREET: &str = "hi; echo $GREETING; read note <$CUTOOL_ENV/hello/doc/note; echo $note";

#[test]
fn a_lock_of_format_1_is_enough_and_is_upgraded_with_no_download() {
    let world = fixture("format-1");
    world.sh("--locked", GREET).prints("hello\nfrom the lock\nan edited note");
    world.fails("lock --check").says("run `cutool lock` to upgrade it");
    assert_eq!(world.read("cutool.lock"), world.read("lock.toml"));

    world.set("CUTOOL_MIRROR", world.outside("home"));
    world.ok("lock").says("upgraded cutool.lock");
    world.sh("--offline", GREET).prints("hello\nfrom the lock\nan edited note");
    world.ok("lock --check");
}

#[test]
fn a_lock_of_format_2_renders_as_it_did_and_is_written_as_it_was() {
    let text = fixture("format-2").read("lock.toml");
    let lock = Lock::parse(&Source::new("cutool.lock", &text)).unwrap();
    let hello = lock.environments[0].package("hello").unwrap();
    assert_eq!(hello.env.values().collect::<Vec<_>>(), ["from the lock"]);
    assert!(hello.unpack[0].archives[0].tree.is_some());
    let after_header = |text: &str| text.split_once("[[environment]]").unwrap().1.to_owned();
    assert_eq!(after_header(&lock.to_text().unwrap()), after_header(&text));
}

#[test]
fn a_lock_is_fit_for_review() {
    let manifest = "[tools]\ncuda = '12.8'\n[build]\ngpus = ['a100']\ntargets = ['x86_64']\n";
    let world = World::new();
    let lock = |manifest: &str| {
        world.write("cutool.toml", manifest).ok("lock");
        Vec::from_iter(world.read("cutool.lock").lines().map(String::from))
    };
    let first = lock(manifest);
    let one_more_gpu = lock(&manifest.replace("'a100'", "'a100', 'h100'"));
    assert_eq!(first.len(), one_more_gpu.len());
    assert_eq!(first.iter().zip(&one_more_gpu).filter(|(old, new)| old != new).count(), 2);

    let larger = lock(&(manifest.replace("'x86_64'", "'x86_64', 'sbsa'") + "[profile.new]\ntools.cuda = '13.0'"));
    let mut rest = larger.iter();
    assert!(first.iter().all(|old| rest.any(|new| new == old)), "more environments only add lines");
    let pins = Vec::from_iter(larger.iter().filter(|line| line.contains("sha256 = ")));
    assert!(pins.iter().all(|line| line.contains("file = ") && line.contains("from = ")));
    assert_eq!(BTreeSet::from_iter(&pins).len(), pins.len());
    assert_eq!(larger.iter().filter(|line| line.starts_with("\"recipes/files/repeatable-nvcc.sh@")).count(), 1);
}

#[test]
fn a_lock_is_for_the_hosts_that_the_manifest_lists() {
    let world = World::with_hello();
    world.ok("lock");
    world.ask_for("hello = '1'\n[build]\nhosts = ['x86_64']").ok("lock --check");
    let run = world.ask_for("hello = '1'\n[build]\nhosts = ['x86_64', 'riscv64']").fails("lock");
    run.says("no recipe has compilers that run on riscv64").says("cutool.toml:8:");
}

#[test]
fn changes_are_told_in_words() {
    let world = World::with_manifest("[tools]\ncuda = '12.8'\n[build]\ngpus = ['a100']\n");
    world.ok("lock");
    world.ok("add cuda -o components=cublas").says("x86_64: cuda: + cublas 12.8.4 (471.7 MB)").lacks("-dev");
    world.ok("add cuda -o from=nvidia").says("cuda: now from developer.download.nvidia.com, was from conda-forge");
    world.write("cutool.toml", "[tools]\ncuda = { version = '12.8', from = 'nvidia' }\n[build]\ngpus = ['h100']\n");
    world.ok("lock").says("cuda: - cublas").says("now builds for sm_90");

    let world = World::with_hello();
    world.ok("lock");
    world.publish("hello", "1.0", &archives::members().file("bin/hello", "other").pack("hello-1.0.tar.gz"));
    world.ok("lock").says("hello: another build of hello 1.0");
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
    let world = fixture("format-1");
    let old = world.read("cutool.lock");
    world.ok("lock");
    let good = world.read("cutool.lock");
    for (bad, message) in [
        (good.replace("version = 2\n", "version = 3\nnews = true\n"), "written by a newer cutool"),
        (good.replace("version = 2\n", "<<<<<<< HEAD\nversion = 2\n=======\n>>>>>>> other\n"), "merge conflict"),
        (good[..good.len() / 2].to_owned(), "delete it and run `cutool lock`"),
        (good.replace("http://127.0.0.1:9/hello", "file:///etc/passwd"), "not a location"),
        (old.replace("[package.hello", "[package.other"), "lacks the package `hello`"),
        (old.replace("into = \"hello\"", "into = \"../../outside\""), "leads out of its folder"),
        (old.replace("into = \"hello\"", "into = \"/outside\""), "leads out of its folder"),
        (old.replace("\"toolchain.cmake\" =", "\"../outside\" ="), "leads out of its folder"),
        (old.replace("CUTOOL_TARGET =", "\"X; touch outside\" ="), "not a variable name"),
    ] {
        world.write("cutool.lock", &bad).fails("fetch").says(message);
        assert_eq!(world.read("cutool.lock"), bad);
        assert_eq!(world.count("envs"), 0);
    }
    world.write("cutool.lock", old.replace("into = \"hello\"", "into = \".cutool\""));
    world.fails("--locked fetch").says("the store's own folder");
}

#[test]
fn the_default_tools_have_tree_hashes() {
    let manifest = "[tools]\ncuda = '12.8'\n[build]\ntargets = ['x86_64', 'sbsa']\n[profile.new]\ntools.cuda = '13'";
    let lock = super::rendered::resolved(&Catalog::load(&Files::new()).unwrap(), manifest);
    assert_eq!(lock.archives().find(|archive| archive.tree.is_none()), None, "run scripts/hash-trees");
}

#[test]
fn the_examples_lock_is_current() {
    let run = World::new().run(&format!("-C {}/examples/saxpy lock --check", env!("CARGO_MANIFEST_DIR")));
    assert_eq!(run.code, Some(0), "run `cargo run -- -C examples/saxpy update`\n{}", run.stderr);
}
