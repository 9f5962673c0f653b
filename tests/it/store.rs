//! Verifying, repairing, collecting and moving the store.

use std::fs;
use std::io::{BufRead, BufReader};
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::Path;
use std::process::{Child, Command, Stdio};

use crate::support::archives::{hello_members, members};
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
fn verify_names_each_fault_and_repair_restores_it_everywhere() {
    let world = two_profiles();
    let (plain, more) = (world.env_root(""), world.env_root("-p more"));
    world.ok("store verify");
    force(&plain.join("hello/share/note"), |path| fs::write(path, "a nope\n"));
    force(&plain.join("hello/bin/hi"), |path| fs::remove_file(path));
    force(&more.join("other/stray"), |path| fs::write(path, ""));
    let shell = running_shell(&mut world.command("shell"));

    let report = world.fails("store verify").says("missing: ").says("hello/bin/hi").says("stray: ");
    [&plain, &more]
        .iter()
        .fold(report, |report, root| report.says(&format!("changed: {}/hello/share/note", root.display())));
    world.ok("store verify --repair");
    world.ok("store verify");
    for file in [plain.join("hello/share/note"), more.join("hello/share/note"), more.join("other/same")] {
        assert_eq!(fs::read_to_string(file).unwrap(), "a note\n");
    }
    Run::from(shell.wait_with_output().unwrap()).exits(0).prints("hello");
}

#[test]
fn repair_does_not_write_through_a_link_that_replaced_a_folder() {
    let world = World::with_hello();
    let share = world.env_root("").join("hello/share");
    world.write("precious/note", "mine").write("precious/more", "mine");
    force(&share.join("note"), |path| fs::remove_file(path));
    force(&share, |path| fs::remove_dir(path).and_then(|()| std::os::unix::fs::symlink(world.path("precious"), path)));
    world.ok("store verify --repair");
    assert_eq!(world.read("precious/note") + &world.read("precious/more"), "minemine");
    assert_eq!(fs::read_to_string(share.join("note")).unwrap(), "a note\n");
}

#[test]
fn an_edited_file_does_not_reach_a_new_environment() {
    let world = World::with_hello();
    force(&world.env_root("").join("hello/share/note"), |path| fs::write(path, "a nope\n"));
    world.publish("other", "1", &members().file("own", "own").pack("other.tar")).ok("add other");
    assert_eq!(fs::read_to_string(world.env_root("").join("hello/share/note")).unwrap(), "a note\n");
}

#[test]
fn what_a_power_cut_tore_is_never_entered() {
    for victim in ["hello/bin/hello", ".cutool/assembly", "trees", "cache"] {
        let world = World::with_hello();
        let root = world.env_root("");
        let torn = match victim {
            "trees" | "cache" => {
                fs::read_dir(world.store().join(victim)).unwrap().map(|entry| entry.unwrap().path()).collect()
            }
            _ => vec![root.join(victim)],
        };
        // The size and the mtime reached the disk, and the data did not.
        for path in torn {
            let before = path.metadata().unwrap();
            force(&path, |path| fs::write(path, vec![0; before.len() as usize]));
            fs::File::open(&path).unwrap().set_modified(before.modified().unwrap()).unwrap();
        }
        let mark = fs::read_dir(world.store().join("unsynced")).unwrap().next().unwrap().unwrap().path();
        let earlier = mark.with_file_name("an-earlier-boot");
        fs::rename(&mark, &earlier).unwrap();

        world.ok("shell -- hello").prints("hello");
        world.ok("store verify");
        world.ok("shell -- hello").lacks("damaged");
        assert!(!earlier.exists(), "{victim}");
    }
}

#[test]
fn gc_keeps_what_projects_and_shells_use() {
    let world = two_profiles();
    let (plain, more) = (world.env_root(""), world.env_root("-p more"));
    world.ok("store gc").says("removed 0");

    let shell = running_shell(&mut world.command("shell -p more"));
    world.ask_for("hello = '1'").ok("lock");
    world.ok("store gc").says("removed 0");
    Run::from(shell.wait_with_output().unwrap()).exits(0).prints("hello");
    let objects = world.count("objects");
    world.ok("store gc").says("removed 1");
    assert!(plain.exists() && !more.exists() && world.count("objects") < objects);
    world.ok("store verify");
    world.unset("CUTOOL_MIRROR").ok("--offline shell -- hello");

    world.write("cutool.lock", "damaged").fails("store gc").says("cannot tell what");
    fs::remove_file(world.path("cutool.toml")).unwrap();
    world.ok("store gc").says("removed 1");
    assert_eq!(["objects", "trees", "envs", "tmp", "roots", "cache"].map(|area| world.count(area)), [0; 6]);
}

#[test]
fn a_second_checkout_needs_no_archive_and_is_known_to_gc() {
    let world = World::with_hello();
    let root = world.env_root("");
    fs::rename(world.project(), world.outside("second")).unwrap();
    fs::create_dir(world.project()).unwrap();
    assert_eq!(world.unset("CUTOOL_MIRROR").env_root("--offline -C ../second"), root);
    world.ok("store gc").says("removed 0");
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
        world.ok("store gc");
        world.ok("store verify");
    }
}

#[test]
fn eight_fetches_and_a_gc_can_run_at_once() {
    for round in 0..4 {
        let world = World::new();
        let archive = (0..200)
            .fold(hello_members(), |members, n| members.file(&format!("f/{n}"), n.to_string()))
            .pack("many.tar.zst");
        let profiles: Vec<String> = (0..4).map(|n| format!("[profile.p{n}]\ntools.t{n} = '1'\n")).collect();
        (0..4).fold(&world, |world, n| world.publish(&format!("t{n}"), "1", &archive));
        world.publish("hello", "1", &archive).ask_for(&format!("hello = '1'\n{}", profiles.concat()));

        let spawn = |line: String| world.command(&line).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
        let mut shells: Vec<Child> = (0..8).map(|n| spawn(format!("shell -p p{} -- hello", n % 4))).collect();
        let gc = spawn("store gc --all".into());
        let mut killed = shells.remove(round);
        std::thread::sleep(std::time::Duration::from_millis(60 * round as u64));
        killed.kill().unwrap();
        killed.wait().unwrap();
        shells
            .into_iter()
            .for_each(|shell| drop(Run::from(shell.wait_with_output().unwrap()).exits(0).prints("hello")));
        Run::from(gc.wait_with_output().unwrap()).exits(0);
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
    world.set("CUTOOL_HOME", world.outside("it's a störe"));
    world.ok("shell -- hello").prints("hello");
    assert!(!world.env_root("").to_str().unwrap().contains([' ', '\'', 'ö']) && world.count("objects") > 0);
    for name in ["a:b", "a;b", "a$b", "a\"b"] {
        world.set("CUTOOL_HOME", world.outside(name)).fails("fetch").says("set CUTOOL_HOME").lacks("fetching");
    }
}
