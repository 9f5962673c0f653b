//! Commands that change one project at the same time.

use std::fs::File;
use std::io::{BufRead, BufReader};
use std::process::{Child, Stdio};

use crate::support::{CUTOOL, Run, World, archives};

fn with_tools(names: &[&str]) -> World {
    let world = World::with_hello();
    for name in names {
        world.publish(name, "1", &archives::members().file(name, name).pack("it.tar"));
    }
    world
}

/// Starts a command while the project is held, and returns once it says that it waits.
fn waiting(world: &World, line: &str) -> (File, Child) {
    let folder = File::open(world.project()).unwrap();
    folder.lock().unwrap();
    let mut child = world.command(line).stderr(Stdio::piped()).spawn().unwrap();
    let mut first = String::new();
    BufReader::new(child.stderr.as_mut().unwrap()).read_line(&mut first).unwrap();
    assert!(first.contains("waiting for another command"), "{line}: {first}");
    (folder, child)
}

#[test]
fn edits_at_once_are_all_kept_and_leave_no_file_behind() {
    let names = ["a", "b", "c", "d", "e", "f"];
    let world = with_tools(&names);
    let lines =
        names.iter().map(|name| format!("add {name}")).chain(["remove hello", "lock", "update"].map(Into::into));
    let children: Vec<_> = lines.map(|line| world.command(&format!("-q {line}")).spawn().unwrap()).collect();
    for mut child in children {
        assert!(child.wait().unwrap().success());
    }
    let manifest = world.read("cutool.toml");
    assert!(names.iter().all(|name| manifest.contains(&format!("\n{name} = "))), "{manifest}");
    assert!(!manifest.contains("hello"), "{manifest}");
    world.ok("lock --check");
    assert_eq!(std::fs::read_dir(world.project()).unwrap().count(), 3);
}

#[test]
fn a_command_that_waited_reads_the_project_again() {
    for line in ["lock", "update", "fetch", "shell -- hello", "add b"] {
        let world = with_tools(&["a", "b"]);
        let (folder, child) = waiting(&world, line);
        world.ask_for("hello = '1'\na = '1'");
        folder.unlock().unwrap();
        Run::from(child.wait_with_output().unwrap()).exits(0);
        world.ok("--locked why a");
    }
}

#[test]
fn init_keeps_a_manifest_that_appeared_while_it_waited() {
    let world = World::new();
    let (folder, child) = waiting(&world, "init");
    world.write("cutool.toml", "# mine");
    folder.unlock().unwrap();
    Run::from(child.wait_with_output().unwrap()).exits(1).says("exists already");
    assert_eq!(world.read("cutool.toml"), "# mine");
}

#[test]
fn a_project_whose_lock_is_current_is_used_without_waiting() {
    let world = World::with_hello();
    world.ok("lock");
    let folder = File::open(world.project()).unwrap();
    folder.lock().unwrap();
    Run::of(world.program("timeout").args(["60", CUTOOL, "shell", "--", "hello"])).exits(0).prints("hello");
}
