use super::{lock, manifest, project, real_tests};
use crate::support::World;

real_tests! {
    a_second_build_is_served_from_the_cache => second_build("");
    the_cache_serves_the_sandbox => second_build("--sandbox");
    hip_is_cached => hip();
    another_nvcc_gets_no_hit => other_compiler();
    source_builds_do_without_it => source_build();
}

/// Builds afresh, and says how many compiles were hits and how many were misses.
fn build(world: &World, options: &str) -> (u64, u64) {
    let script = "rm -rf build
                  { cmake -G Ninja -B build; ccache --zero-stats; cmake --build build; } >&2
                  ccache --print-stats --format=json";
    let stats = world.sh(options, script).json();
    let count = |name: &str| stats[name].as_u64().unwrap();
    (count("direct_cache_hit") + count("preprocessed_cache_hit"), count("cache_miss"))
}

fn with_cuda(version: &str) -> String {
    manifest(&format!("cuda = {version}\nccache = '*'"), "x86_64")
}

fn second_build(options: &str) {
    let world = project(&with_cuda("12.8"), &["examples/saxpy"]);
    world.write("more.cpp", "int more;");
    world.write("CMakeLists.txt", world.read("CMakeLists.txt") + "target_sources(saxpy PRIVATE more.cpp)");
    assert_eq!(build(&world, options), (0, 2));
    assert_eq!(build(&world, options), (2, 0));
    world.sh(options, "build/saxpy").says("nvcc 12.8");
}

fn hip() {
    let world = project("[tools]\nhip = 6.3\nccache = '*'\n[build]\ngpus = ['mi300x']", &["examples/hip"]);
    assert_eq!(build(&world, ""), (0, 1));
    assert_eq!(build(&world, ""), (1, 0));

    world.sh("--sandbox", "ccache hipcc -x hip -c squares.hip");
    world.write("cutool.toml", world.read("cutool.toml").replace("mi300x", "mi250x"));
    world.sh("--sandbox", "ccache hipcc -x hip -c squares.hip");
    world.ok("inspect squares.o").says("gfx90a").lacks("gfx942");
}

/// In the sandbox every nvcc is the same script at the same path. This source has no header to tell them apart.
fn other_compiler() {
    let world = project(&with_cuda("12.8"), &[]);
    world.write("version.c", "int minor = __CUDACC_VER_MINOR__;");
    let compile = "ccache nvcc -c version.c; cksum version.o";
    let first = world.sh("--sandbox", compile).stdout;
    world.write("cutool.toml", with_cuda("12.9"));
    lock(&world);
    assert_ne!(world.sh("--sandbox", compile).stdout, first);
}

fn source_build() {
    let world = project("[tools]\nccache = '*'", &[]);
    let script = r#"cmake "$src" -G Ninja; ninja -t commands >"$out/commands""#;
    world.write(".cutool/recipes/probe.toml", format!("name = 'probe'\nversion = '1'\nbuild.script = '{script}'"));
    world.write("probe/CMakeLists.txt", "cmake_minimum_required(VERSION 3.24)\nproject(p C)\nadd_library(p p.c)");
    world.write("probe/p.c", "int p;");
    world.write("cutool.toml", world.read("cutool.toml") + "\nprobe = { source = { path = 'probe' } }");
    world.sh("", "cat $CUTOOL_ENV/probe/commands").says("p.c").lacks("ccache");
}
