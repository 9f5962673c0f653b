//! Stores that several users share, and the limits that users have.

use std::os::unix::fs::PermissionsExt;
use std::os::unix::process::CommandExt;

use crate::store::repair::{cut_the_power, tear};
use crate::support::{CUTOOL, Run, World, archives};

const GROUP: u32 = 61000;

/// Runs cutool as `user`, with a strict umask.
fn run_as(world: &World, user: u32, line: &str) -> Run {
    // The checkout may be closed to other users.
    let program = world.outside("cutool");
    if !program.exists() {
        Run::of(world.program("cp").arg(CUTOOL).arg(&program)).exits(0);
    }
    Run::of(
        world.program("sh").uid(user).gid(GROUP).arg("-c").arg(format!("umask 077; exec \"$0\" {line}")).arg(program),
    )
}

fn give(world: &World, owner: u32, mode: u32) {
    std::os::unix::fs::chown(world.outside("store"), Some(owner), Some(GROUP)).unwrap();
    std::fs::set_permissions(world.outside("store"), PermissionsExt::from_mode(mode)).unwrap();
}

#[test]
#[ignore = "needs root; run scripts/test"]
fn a_plain_user_fetches_and_cannot_write_by_accident() {
    let world = World::with_hello();
    world.ok("lock");
    give(&world, 61001, 0o700);
    run_as(&world, 61001, "shell -- hello").exits(0).prints("hello");
    for file in ["share/note", "bin/new"] {
        run_as(&world, 61001, &format!("shell -- /bin/sh -c 'echo >$CUTOOL_ENV/hello/{file}'"))
            .says("Permission denied");
    }
    run_as(&world, 61001, "store gc --all").exits(0).says("removed 1");
}

#[test]
#[ignore = "needs root; run scripts/test"]
fn a_read_only_store_can_be_entered() {
    let world = World::with_hello();
    world.ok("fetch");
    run_as(&world, 61001, "shell -- hello").exits(0).prints("hello");
    run_as(&world, 61001, "store verify").exits(0);
    world.publish("other", "1", &archives::members().file("a", "a").pack("other.tar")).ok("add other");
    run_as(&world, 61001, "fetch").exits(1).says("CUTOOL_HOME");
}

#[test]
#[ignore = "needs root; run scripts/test"]
fn a_group_shares_a_store() {
    let world = World::with_hello();
    world.publish("other", "1", &archives::members().file("a", "a").pack("other.tar"));
    world.ask_for("hello = '1'\n[profile.more]\ntools.other = '1'").ok("lock");
    give(&world, 0, 0o2770);
    run_as(&world, 61001, "shell -- hello").exits(0);
    run_as(&world, 61002, "shell -- hello").exits(0).lacks("fetching");
    run_as(&world, 61002, "shell -p more -- hello").exits(0).says("fetching 1 archive");
    run_as(&world, 61001, "store verify").exits(0);
    run_as(&world, 61003, "store gc --all").exits(0).says("removed 2");
    assert_eq!(world.count("objects") + world.count("tmp"), 0);
}

#[test]
#[ignore = "needs root; run scripts/test"]
fn gc_keeps_the_tools_of_a_project_that_it_cannot_read() {
    let world = World::with_hello();
    world.ok("lock");
    give(&world, 0, 0o2770);
    run_as(&world, 61001, "shell -- hello").exits(0);
    std::fs::set_permissions(world.path("cutool.lock"), PermissionsExt::from_mode(0o600)).unwrap();
    run_as(&world, 61002, "store gc --older-than 0").exits(0).says("cannot read the project").says("removed 0");
}

#[test]
#[ignore = "needs root; run scripts/test"]
fn a_read_only_store_is_checked_once_after_a_power_cut() {
    let world = World::with_hello();
    let root = world.env_root("");
    std::os::unix::fs::chown(world.outside("home"), Some(61001), None).unwrap();
    let mark = cut_the_power(&world);
    run_as(&world, 61001, "shell -- hello").exits(0);
    // Only another check would find this.
    tear(&root.join("hello/share/note"));
    run_as(&world, 61001, "shell -- hello").exits(0);
    std::fs::write(mark.with_file_name("another-boot"), "").unwrap();
    run_as(&world, 61001, "shell -- hello").exits(1).says("is damaged");
}

#[test]
#[ignore = "needs root; run scripts/test"]
fn root_cannot_write_to_a_tool_from_a_shell_but_can_add_one() {
    let world = World::with_hello();
    world.run("shell -- /bin/sh -c 'echo >$CUTOOL_ENV/hello/share/note'").exits(2).says("Read-only file system");
    world.ok("store verify");
    world.publish("other", "1", &archives::members().file("a", "a").pack("other.tar"));
    world.sh("", "cutool add other; cutool shell -- /bin/sh -c '/bin/cat $CUTOOL_ENV/other/a'").prints("a");
}

#[test]
#[ignore = "needs root; run scripts/test"]
fn a_fetch_works_with_the_threads_that_it_can_have() {
    for limit in [1, 2, 3, 5] {
        let world = World::new();
        let archive = archives::hello_members().file("large", archives::noise(0, 1 << 20)).pack("hello.tar.xz");
        world.publish("hello", "1", &archive).ask_for("hello = '1'").ok("lock");
        // The limit counts all of a user's processes, so each round has a user of its own.
        let user = 61100 + limit;
        give(&world, user, 0o700);
        Run::of(world.program("cp").arg(CUTOOL).arg(world.outside("cutool"))).exits(0);
        let mut limited = world.program("prlimit");
        limited.uid(user).arg(format!("--nproc={limit}")).args(["../cutool", "shell", "--", "hello"]);
        Run::of(&mut limited).exits(0).prints("hello");
    }
}
