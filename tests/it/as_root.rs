//! Stores that several users share.

use std::os::unix::fs::PermissionsExt;
use std::os::unix::process::CommandExt;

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
