//! File systems that lack something, or run out of it.

use std::os::unix::fs::MetadataExt;

use super::{fault_tests, faulty};
use crate::store::running_shell;
use crate::support::archives::{hello_members, noise};
use crate::support::server::Server;
use crate::support::{CUTOOL, Run, World};

fault_tests! {
    a_full_disk_is_named_and_a_retry_works => full_disk();
    without_hard_links_files_are_copied => no_links();
    without_locks_a_running_shell_is_still_safe => no_locks();
}

/// The store is a small tmpfs, which is also another device than the project's.
fn full_disk() {
    for (kilobytes, over_http) in [(4, false), (16, false), (1000, false), (1000, true), (3000, true)] {
        let world = World::new();
        world
            .publish("hello", "1", &hello_members().file("large", noise(0, 2 << 20)).pack("hello.tar.zst"))
            .ask_for("hello = '1'");
        if over_http {
            world.set("CUTOOL_MIRROR", Server::of_folder(world.outside("mirror")).url);
        }
        let script = format!(
            "mount -t tmpfs -o size={kilobytes}k none $CUTOOL_HOME; $0 fetch && exit 9
             mount -o remount,size=20m $CUTOOL_HOME; $0 store verify && $0 shell -- hello"
        );
        let run = Run::of(world.program("unshare").args(["-Urm", "sh", "-c", &script, CUTOOL])).exits(0);
        run.says("No space left").says("cutool store gc").prints("hello");
    }
}

fn no_links() {
    for fault in ["linkat:error=EPERM", "linkat:error=EXDEV", "linkat:error=EMLINK:when=2+"] {
        let world = World::with_hello();
        Run::of(&mut faulty(&world, &[fault], "shell -- hello")).exits(0).prints("hello");
        assert!(fault.contains("when") || world.env_root("").join("hello/bin/hello").metadata().unwrap().nlink() == 1);
        world.ok("store verify");
    }
}

fn no_locks() {
    let world = World::with_hello();
    let lockless = |line| faulty(&world, &["flock:error=ENOLCK"], line);
    let fetches: Vec<_> = (0..4).map(|_| lockless("-q fetch").spawn().unwrap()).collect();
    assert!(fetches.into_iter().all(|mut fetch| fetch.wait().unwrap().success()));
    let shell = running_shell(&mut lockless("shell"));
    Run::of(&mut lockless("store gc --all")).exits(0).says("removed 0");
    Run::from(shell.wait_with_output().unwrap()).exits(0).prints("hello");
    Run::of(&mut lockless("store gc --all")).exits(0).says("removed 1");
    assert_eq!(world.count("objects") + world.count("leases"), 0);
}
