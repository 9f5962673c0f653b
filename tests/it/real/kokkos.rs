//! The steps of the Kokkos recipe, on the source in the folder `CUTOOL_TEST_KOKKOS`.
//!
//! `scripts/test` skips these tests if that is not set.

use std::collections::BTreeMap;
use std::path::PathBuf;

use bstr::ByteSlice;

use super::{lock, project, real_tests};
use crate::support::archives::Archive;
use crate::support::{Run, World, sha256};

real_tests! {
    openmp_is_the_same_in_two_stores => openmp();
    cuda_with_rdc => cuda();
    hip => hip_backend();
    shared_libraries_with_clang => clang();
    shared_debug_libraries_for_sbsa => cross();
}

/// The example, with a Kokkos that has `options`.
fn example(options: &str, rest: &str) -> World {
    let source = std::env::var_os("CUTOOL_TEST_KOKKOS").expect("CUTOOL_TEST_KOKKOS names a folder of Kokkos's source");
    let kokkos = format!("kokkos = {{ version = '4.4', source = {{ path = 'kokkos-src' }}, {options} }}");
    let world = project(&format!("[tools]\n{kokkos}\n{rest}"), &["examples/kokkos"]);
    Run::of(world.program("cp").arg("-r").arg(PathBuf::from(source).join(".")).arg("kokkos-src")).exits(0);
    world
}

/// The hash of each installed file, as the sandbox shows it, less the name of its folder, which depends on the source.
fn installed(world: &World) -> BTreeMap<String, String> {
    let copy = "rm -rf installed; cp -r --no-preserve=mode $Kokkos_ROOT installed; echo ${Kokkos_ROOT%/kokkos}";
    let folder = world.sh("--sandbox", copy).stdout;
    let files = walkdir::WalkDir::new(world.path("installed")).into_iter().map(Result::unwrap);
    let hash = |file: walkdir::DirEntry| {
        let content = std::fs::read(file.path()).unwrap().replace(folder.trim(), "");
        (file.path().display().to_string(), sha256(&content))
    };
    files.filter(|entry| entry.file_type().is_file()).map(hash).collect()
}

fn openmp() {
    let world = example("features = ['openmp', 'aggressive-vectorization']", "gcc = 13");
    world.ok("shell -- ./run.sh").says("OpenMP: the sum is right");
    world.sh("", "cat $Kokkos_ROOT/lib/cmake/Kokkos/KokkosConfigCommon.cmake").says("AGGRESSIVE_VECTORIZATION");
    let first = installed(&world);
    assert!(first.keys().any(|file| file.ends_with("libkokkoscore.a")));

    // The second store gets the source as a release does: in an archive, under one folder.
    let manifest = world.read("cutool.toml").replace("source = { path = 'kokkos-src' }, ", "");
    world.set("CUTOOL_HOME", world.outside("store")).write("cutool.toml", "[tools]\ngcc = 13").ok("fetch");
    let bytes = world.program("tar").args(["-cz", "kokkos-src"]).output().unwrap().stdout;
    world.write(&format!("../mirror/{}", sha256(&bytes)), &bytes).set("CUTOOL_MIRROR", world.outside("mirror"));
    let pin = Archive { name: "kokkos-4.4.01.tar.gz".into(), bytes }.pin(&["http://127.0.0.1:9/unused"]);
    let recipe = format!("extends = 'kokkos-4.4.01'\nversion = '4.4.01'\npins.main.kokkos = {pin}");
    world.write(".cutool/recipes/release.toml", recipe).write("cutool.toml", manifest);
    world.ok("fetch").says("building kokkos");
    assert_eq!(installed(&world), first);
}

fn cuda() {
    let options = "features = ['cuda', 'cuda-constexpr', 'rdc'], cxx-standard = 20";
    let world = example(options, "cuda = 12.8\ngcc = 13\n[build]\ngpus = ['h100']");
    world.sh("", "cmake -G Ninja -B build; cmake --build build");
    world.ok("inspect build/reduce --gpu h100").says("sm_90");

    // Another tool is no reason to build Kokkos again, and the cache must not come between it and nvcc.
    world.write("cutool.toml", world.read("cutool.toml").replace("gcc = 13", "gcc = 13\nccache = '*'"));
    lock(&world);
    world.sh("--sandbox", "cmake -G Ninja -B cached; cmake --build cached").lacks("building kokkos");
    world.inspect_gpu_code("cached/reduce --gpu h100").says("sm_90");
}

fn hip_backend() {
    let world = example("features = ['hip']", "hip = 6.3\ngcc = 13\n[build]\ngpus = ['mi250x']");
    world.sh("", "cmake -G Ninja -B build; cmake --build build");
    world.ok("inspect build/reduce").says("gfx90a").lacks("gfx906");
}

fn clang() {
    let world = example("features = ['openmp', 'shared']", "clang = 19\ngcc = 13");
    world.ok("shell -- ./run.sh").says("OpenMP: the sum is right");
    let loaded = Run::of(world.program("ldd").arg("build/default-x86_64/reduce")).exits(0);
    loaded.says("/kokkos/lib/libkokkoscore").says("libomp").lacks("libgomp");
}

fn cross() {
    let world = example("features = ['openmp', 'serial', 'shared', 'debug']", "[build]\ntargets = ['sbsa']");
    world.ok("shell -- ./run.sh").says("OpenMP: the sum is right");
    world.inspect_gpu_code("build/default-sbsa/reduce --target sbsa");
    world.sh("", "readelf -d build/default-sbsa/reduce").says("libkokkoscore.so");
    let config = world.sh("", "cat $Kokkos_ROOT/include/KokkosCore_config.h");
    config.says("#define KOKKOS_ENABLE_DEBUG_BOUNDS_CHECK").says("#define KOKKOS_ENABLE_SERIAL");
}
