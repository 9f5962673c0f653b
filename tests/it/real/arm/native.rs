//! What QEMU's user mode cannot show, since it has no namespaces, seccomp or Landlock.

use super::{EVERY_UTILITY, arm_project};
use crate::real::{project, real_tests};

real_tests! {
    the_example_builds_and_starts => example();
    the_base_utilities_work_in_the_sandbox => arm_project("", &[]).sh("--sandbox", EVERY_UTILITY);
    two_builds_in_the_sandbox_are_identical => identical();
}

fn example() {
    let world = project("", &["examples/saxpy"]);
    for options in ["", "--sandbox"] {
        world.sh(&format!("--profile cuda13 {options}"), "rm -rf build; ./run.sh").says("built by nvcc 13.0");
    }
    world.ok("inspect build/cuda13-sbsa/saxpy --target sbsa --gpu gh200");
    world.ok("doctor --profile cuda13").says("aarch64-linux");
}

fn identical() {
    let world = arm_project("cuda = '13.0'", &["examples/saxpy"]);
    world.sh("--sandbox", "nvcc saxpy.cu -o first; sleep 1; nvcc saxpy.cu -o second; cmp first second");
}
