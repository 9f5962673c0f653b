//! Kills cutool at the Nth call of each kind that changes a file, and checks the store's promise each time.

use std::os::unix::process::CommandExt;

use super::{fault_tests, faulty};
use crate::support::archives::{hello_members, noise};
use crate::support::server::Server;
use crate::support::{Run, World};

fault_tests! {
    in_a_fetch => fetch();
    in_a_gc => gc();
    in_a_repair => repair();
    while_the_manifest_and_the_lock_are_written => edit();
    by_ctrl_c => interrupt();
}

const CALLS: [&str; 12] = [
    "write",
    "pwrite64",
    "fsync",
    "mkdir",
    "rename",
    "linkat",
    "symlink",
    "chmod",
    "fchmod",
    "utimensat",
    "unlink",
    "rmdir",
];

/// For each kind of call: at its first use, its second and so on in growing steps, until a run gets through. Expects `at_least` kills.
fn kill_everywhere(line: &str, at_least: usize, prepare: impl Fn() -> World, check: impl Fn(&World)) {
    let mut kills = 0;
    for call in CALLS {
        for nth in std::iter::successors(Some(1), |nth| Some(nth + 1 + nth / 6)).take(14) {
            let world = prepare();
            let run = Run::of(&mut faulty(&world, &[&format!("{call}:signal=KILL:when={nth}")], line));
            eprintln!("{call} {nth}: {:?}", run.code);
            check(&world);
            if run.code == Some(0) {
                break;
            }
            kills += 1;
        }
    }
    println!("{kills} kills in `{line}`");
    assert!(kills >= at_least, "only {kills} kills");
}

fn project() -> World {
    let archive = (0..12).fold(hello_members(), |members, n| {
        members.file(&format!("d{n}/file"), noise(n, 300)).symlink(&format!("d{n}/link"), "file")
    });
    let world = World::new();
    world
        .publish("hello", "1", &archive.file("large", noise(0, 600_000)).pack("hello-1-0.conda"))
        .ask_for("hello = '1'");
    world.set("CUTOOL_MIRROR", Server::of_folder(world.outside("mirror")).url);
    world
}

/// The store holds only whole trees, the same command works, and `gc` clears every leftover.
fn recovers(world: &World) {
    world.ok("store verify");
    world.ok("shell -- hello").prints("hello");
    world.ok("store gc --all");
    assert_eq!(["objects", "trees", "envs", "tmp"].map(|area| world.count(area)), [0; 4]);
}

fn fetch() {
    kill_everywhere("fetch", 80, project, recovers);
}

fn gc() {
    let filled = || {
        let world = project();
        world.ok("fetch");
        world
    };
    kill_everywhere("store gc --all", 30, filled, recovers);
}

fn repair() {
    let damaged = || {
        let world = project();
        let script = "cd $0/hello; chmod u+w bin/hello d1 d2; echo false >bin/hello; rm -f d1/* d2/*";
        Run::of(world.program("sh").args(["-ec", script]).arg(world.env_root(""))).exits(0);
        world
    };
    kill_everywhere("store verify --repair", 40, damaged, |world| {
        world.ok("store verify --repair");
        recovers(world);
    });
}

fn edit() {
    let locked = || {
        let world = project();
        world.publish("other", "1", &hello_members().pack("other.tar")).ok("lock");
        world
    };
    let (before, after) = (locked(), locked());
    after.ok("add other");
    kill_everywhere("add other", 8, locked, |world| {
        for file in ["cutool.toml", "cutool.lock"] {
            assert!([before.read(file), after.read(file)].contains(&world.read(file)), "{file} is torn");
        }
        world.ok("add other");
        assert_eq!(world.read("cutool.lock"), after.read("cutool.lock"));
    });
}

fn interrupt() {
    for nth in [2, 5, 9] {
        let world = project();
        let mut fetch = faulty(&world, &[&format!("utimensat:signal=INT:when={nth}")], "fetch");
        // A suite that was started in the background ignores SIGINT, and so would its children.
        // SAFETY: `signal` is async-signal-safe.
        unsafe {
            fetch.pre_exec(|| {
                libc::signal(libc::SIGINT, libc::SIG_DFL);
                Ok(())
            })
        };
        assert_eq!(Run::of(&mut fetch).code, None);
        assert!(world.count("tmp") > 0);
        world.ok("store gc");
        assert_eq!(["objects", "trees", "envs", "tmp"].map(|area| world.count(area)), [0; 4]);
    }
}
