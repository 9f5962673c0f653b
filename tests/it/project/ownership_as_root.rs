//! Projects whose files belong to other users.

use std::os::unix::fs::{PermissionsExt, lchown};
use std::os::unix::process::CommandExt;

use crate::support::{CUTOOL, Run, World};

const ME: u32 = 61001;
const OTHER: u32 = 61002;
const REFUSAL: &str = "belongs to another user (uid 61002)";

/// A locked project that is all `owner`'s, in a folder with `mode`.
fn project(owner: u32, group: u32, mode: u32) -> World {
    let world = World::with_hello();
    world.ok("lock");
    // The checkout may be closed to other users.
    Run::of(world.program("cp").arg(CUTOOL).arg(world.outside("cutool"))).exits(0);
    Run::of(world.program("chown").args(["-R", &format!("{owner}:{group}"), "."])).exits(0);
    std::fs::set_permissions(world.project(), PermissionsExt::from_mode(mode)).unwrap();
    world
}

fn run_as(user: u32, world: &World, line: &str) -> Run {
    Run::of(world.program(world.outside("cutool")).uid(user).gid(user).args(line.split(' ')))
}

#[test]
#[ignore = "needs root; run scripts/test"]
fn each_file_of_a_stranger_is_refused() {
    for file in ["cutool.toml", "cutool.lock", ".cutool", ".cutool/recipes/hello-1.0.toml"] {
        let world = project(ME, ME, 0o1777);
        std::fs::create_dir(world.path("below")).unwrap();
        run_as(ME, &world, "-C below lock").exits(0);
        lchown(world.path(file), Some(OTHER), None).unwrap();
        run_as(ME, &world, "-C below lock").exits(1).says(&format!("{file} {REFUSAL}"));
        run_as(0, &world, "-C below shell --with hello -- hello").exits(1).says("belongs to another user");
    }
}

#[test]
#[ignore = "needs root; run scripts/test"]
fn a_strangers_recipes_and_symlinks_are_refused_too() {
    let world = project(OTHER, OTHER, 0o1777);
    std::fs::remove_file(world.path("cutool.toml")).unwrap();
    run_as(ME, &world, "shell --with hello -- hello").exits(1).says(REFUSAL);
    run_as(ME, &world, "init").exits(1).says(REFUSAL);
    world.write("../roots.toml", "");
    std::os::unix::fs::symlink(world.outside("roots.toml"), world.path("cutool.toml")).unwrap();
    lchown(world.path("cutool.toml"), Some(OTHER), None).unwrap();
    run_as(ME, &world, "lock").exits(1).says(&format!("cutool.toml {REFUSAL}"));
}

#[test]
#[ignore = "needs root; run scripts/test"]
fn root_and_a_group_need_no_setting() {
    run_as(0, &project(OTHER, OTHER, 0o755), "shell -- hello").exits(0).prints("hello");
    run_as(ME, &project(OTHER, ME, 0o2770), "remove hello").exits(0);
    run_as(ME, &project(0, 0, 0o755), "lock").exits(0);
    run_as(ME, &project(OTHER, OTHER, 0o2775), "lock").exits(1).says(REFUSAL);
}

#[test]
#[ignore = "needs root; run scripts/test"]
fn the_user_can_name_a_folder_as_safe() {
    let world = project(OTHER, OTHER, 0o755);
    for (entry, code) in
        [(world.project(), 0), (world.outside("*"), 0), ("*".into(), 0), (world.outside(""), 1), (".".into(), 1)]
    {
        run_as(ME, world.settings(&format!("safe-directories = [{entry:?}]")), "lock").exits(code);
    }
    run_as(ME, world.set("CUTOOL_SAFE_DIRECTORIES", world.project()), "lock").exits(0);
}
