//! The store: what it holds, and where it can be.

mod folders;
mod gc;
mod link_only;
pub mod repair;
use std::fs;
use std::io::{BufRead, BufReader};
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::Path;
use std::process::{Child, Command, Stdio};

use crate::support::archives::members;
use crate::support::{Run, World};

fn force(path: &Path, change: impl FnOnce(&Path) -> std::io::Result<()>) {
    fs::set_permissions(path.parent().unwrap(), PermissionsExt::from_mode(0o755)).unwrap();
    if path.is_file() {
        fs::set_permissions(path, PermissionsExt::from_mode(path.metadata().unwrap().mode() | 0o200)).unwrap();
    }
    change(path).unwrap();
}

/// A shell that has started, and that ends when its input does.
pub fn running_shell(command: &mut Command) -> Child {
    command.args(["--", "/bin/sh", "-c", "echo started; read line; hello"]);
    let mut shell = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    BufReader::new(shell.stdout.as_mut().unwrap()).read_line(&mut String::new()).unwrap();
    shell
}

/// Two environments that share the files of `hello`.
fn two_profiles() -> World {
    let world = World::with_hello();
    world.publish("other", "1", &members().file("same", "a note\n").file("own", "own").pack("other.tar"));
    world.ask_for("hello = '1'\n[profile.more]\ntools.other = '1'").ok("fetch --all");
    world
}

#[test]
fn identical_files_are_stored_once_and_read_only() {
    let world = two_profiles();
    let (plain, more) = (world.env_root(""), world.env_root("-p more"));
    let files = [plain.join("hello/share/note"), more.join("hello/share/note"), more.join("other/same")]
        .map(|path| path.metadata().unwrap());
    assert!(files.iter().all(|file| file.ino() == files[0].ino() && file.mode() & 0o222 == 0));
    assert_eq!(plain.join("hello/share").metadata().unwrap().mode() & 0o222, 0);
    let usage = world.ok("store du --json").json();
    let by_du = Run::of(world.program("du").args(["-sB1"]).arg(world.store())).stdout;
    assert_eq!(usage["bytes"].to_string(), by_du.split('\t').next().unwrap());
    assert_eq!(usage["environments"].as_array().unwrap().len(), 2);
}

#[test]
fn a_store_that_was_moved_or_restored_keeps_working() {
    for copy in ["mv store new", "cp -r store new", "mkdir new; tar -cC store . | tar -xC new"] {
        let world = World::with_hello();
        let recipe = ".cutool/recipes/hello-1.0.toml";
        world.write(
            recipe,
            world.read(recipe).replace("[[part]]", "[[part]]\nfiles.'hello/bin/where' = \"#!/bin/sh\\necho @ENV@\""),
        );
        world.ok("fetch");
        Run::of(world.program("sh").current_dir(world.outside("")).args(["-ec", copy])).exits(0);
        world.set("CUTOOL_HOME", world.outside("new")).unset("CUTOOL_MIRROR");
        world.ok("--offline shell -- where").prints(world.env_root("").to_str().unwrap()).says("/new/");
        world.ok("store verify");
    }
}

#[test]
fn a_strict_umask_changes_no_file_of_an_environment() {
    let world = World::with_hello();
    Run::of(world.program("sh").args(["-c", "umask 077; exec \"$0\" fetch", crate::support::CUTOOL])).exits(0);
    let mode = |path: &str| world.env_root("").join(path).metadata().unwrap().mode() & 0o777;
    assert_eq!([mode("hello/bin/hello"), mode("hello/share/note"), mode("hello/share")], [0o555, 0o444, 0o555]);
}

#[test]
fn an_odd_path_is_worked_round_or_refused_at_the_start() {
    let world = World::with_hello();
    world.set("CUTOOL_HOME", world.outside("störe"));
    assert!(world.env_root("").starts_with(world.outside("störe")));
    // The link to such a store lasts as long as the user's own files do.
    for (home, place) in [("home", "home/.local/state/cutool"), ("a home", "")] {
        world.set("CUTOOL_HOME", world.outside("it's a store")).set("HOME", world.outside(home));
        world.ok("shell -- hello").prints("hello");
        let root = world.env_root("");
        assert_eq!(root.ancestors().nth(4).unwrap(), world.outside(place));
        assert!(!root.to_str().unwrap().contains([' ', '\'']) && world.count("objects") > 0);
    }
    for name in ["a:b", "a;b", "a$b", "a\"b"] {
        world.set("CUTOOL_HOME", world.outside(name)).fails("fetch").says("set CUTOOL_HOME").lacks("fetching");
    }
}

#[test]
fn the_program_is_position_independent() {
    const ET_DYN: u8 = 3;
    let mut header = [0; 17];
    std::io::Read::read_exact(&mut fs::File::open(crate::support::CUTOOL).unwrap(), &mut header).unwrap();
    assert_eq!(header[16], ET_DYN);
}
