//! Meson, Autotools and cargo, each with its own usual commands. Every project runs a generator of its own, and then
//! builds a program from C and CUDA.

use super::with_packages;
use crate::real::real_tests;
use crate::support::World;

real_tests! {
    meson_builds_natively => meson("x86_64");
    meson_builds_for_sbsa => meson("sbsa");
    autotools_build_natively => autotools("x86_64");
    autotools_build_for_sbsa => autotools("sbsa");
    cargo_builds_natively => cargo("x86_64");
    cargo_builds_for_sbsa => cargo("sbsa");
}

const ANSWER: &str = "answer 42, runtime 13000, cudaSuccess";

fn project(system: &str, target: &str, packages: &[&str]) -> World {
    let packages: String = packages.iter().map(|name| format!("{name} = '*'\n")).collect();
    let folders = ["tests/projects/generated", &format!("tests/projects/{system}")];
    with_packages("cuda = '13.0'", target, &packages, &folders)
}

fn check(world: &World, program: &str, target: &str) {
    world.ok(&format!("shell -- {program}")).prints(ANSWER);
    world.ok(&format!("inspect {program} --target {target} --gpu h100")).says("sm_90");
}

fn meson(target: &str) {
    let world = project("meson", target, &["meson"]);
    world.sh("", "meson setup build; meson test -v -C build").says(ANSWER);
    check(&world, "build/app", target);
}

fn autotools(target: &str) {
    let world = project("autotools", target, &["autoconf", "automake", "libtool"]);
    let is_cross = if target == "sbsa" { "yes" } else { "no" };
    world.sh("", "autoreconf -i; ./configure; make").says(&format!("cross compiling... {is_cross}"));
    check(&world, "./app", target);
}

/// The cc crate comes from cargo's cache, which has it since cutool itself is built with it.
fn cargo(target: &str) {
    let (std, folder) = match target {
        "sbsa" => ("rust-std-aarch64-unknown-linux-gnu", "target/aarch64-unknown-linux-gnu"),
        _ => ("rust-std-x86_64-unknown-linux-gnu", "target"),
    };
    let world = project("cargo", target, &["rust", std]);
    world.set("CARGO_HOME", std::env::var_os("CARGO_HOME").expect("cargo sets it"));
    world.sh("", "cargo run --offline").prints(ANSWER);
    check(&world, &format!("{folder}/debug/app"), target);
}
