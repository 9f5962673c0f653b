//! Collecting the store.

use std::fs;
use std::path::Path;
use std::process::{Child, Stdio};
use std::time::{Duration, SystemTime};

use super::{running_shell, two_profiles};
use crate::support::archives::hello_members;
use crate::support::{Run, World};

fn age(root: &Path, days: u64) {
    let lease = fs::File::open(root.join(".cutool/lease")).unwrap();
    lease.set_modified(SystemTime::now() - Duration::from_secs(days * 24 * 3600)).unwrap();
}

#[test]
fn gc_keeps_what_was_used_lately_and_lists_what_goes() {
    let world = two_profiles();
    let (plain, more) = (world.env_root(""), world.env_root("-p more"));
    let other = more.join("other").canonicalize().unwrap();
    world.ask_for("hello = '1'").ok("lock");
    age(&plain, 90);
    age(&more, 29);
    world.ok("store gc").says("removed 0");
    world.ok("store gc --older-than 4w --dry-run").says("would remove 1").says("unused for 29 days").says("other 1");
    assert!(other.exists());
    age(&more, 31);
    world.ok("store gc").says("removed 1").says("other 1");
    assert!(plain.join("hello/bin/hello").exists() && !other.exists());

    world.ok("shell -- hello");
    fs::rename(world.project(), world.outside("renamed")).unwrap();
    fs::create_dir(world.project()).unwrap();
    world.ok("store gc").says("removed 0");
    world.run("store gc --older-than soon").exits(2).says("7d");
}

#[test]
fn gc_keeps_what_projects_and_shells_use() {
    let world = two_profiles();
    let (plain, more) = (world.env_root(""), world.env_root("-p more"));
    world.ok("store gc --older-than 0").says("removed 0");

    let shell = running_shell(&mut world.command("shell -p more"));
    world.ask_for("hello = '1'").ok("lock");
    world.ok("store gc --older-than 0").says("removed 0");
    Run::from(shell.wait_with_output().unwrap()).exits(0).prints("hello");
    let objects = world.count("objects");
    world.ok("store gc --older-than 0").says("removed 1");
    assert!(plain.exists() && !more.exists() && world.count("objects") < objects);
    world.ok("store verify");
    world.unset("CUTOOL_MIRROR").ok("--offline shell -- hello");

    world
        .write("cutool.lock", "damaged")
        .ok("store gc --older-than 0")
        .says("cannot read the project")
        .says("removed 0");
    fs::remove_file(world.path("cutool.toml")).unwrap();
    world.ok("store gc --older-than 0").says("removed 1");
    assert_eq!(["objects", "trees", "envs", "tmp", "roots", "cache", "projects"].map(|area| world.count(area)), [0; 7]);
}

#[test]
fn a_second_checkout_needs_no_archive_and_is_known_to_gc() {
    let world = World::with_hello();
    let root = world.env_root("");
    fs::rename(world.project(), world.outside("second")).unwrap();
    fs::create_dir(world.project()).unwrap();
    assert_eq!(world.unset("CUTOOL_MIRROR").env_root("--offline -C ../second"), root);
    world.ok("store gc --older-than 0").says("removed 0");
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
