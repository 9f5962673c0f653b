//! What is built with `--link-only` is what the real libraries give, and runs once they are fetched.

use super::{cuda_with, manifest, project, real_tests};
use crate::share::new_store;
use crate::support::World;

real_tests! {
    output_is_the_same_and_runs_after_a_plain_fetch => same_output(&cuda_with("12.8", "curand,nvjitlink"), "x86_64");
}

mod prove {
    use super::*;

    const ALL: &str = "cublas,cufft,curand,cusolver,cusparse,nvrtc,npp,nvjpeg";

    real_tests! {
        every_library_with_cuda_12 => same_output(&cuda_with("12.8", ALL), "x86_64");
        every_library_with_cuda_13_and_clang => same_output(&(cuda_with("13.0", ALL) + "\nclang = 20"), "x86_64");
        every_library_for_sbsa => same_output(&cuda_with("12.8", ALL), "sbsa");
        cudnn => same_output(&(cuda_with("12.8", "curand,nvjitlink") + "\ncudnn = '9.29'"), "x86_64");
    }
}

/// Builds through CMake, and by hand with each way to name a library.
const BUILD: &str = r#"
    cmake -G Ninja -B build; cmake --build build
    echo "$CUDA_HOME/lib64/libcurand.so" -lnvJitLink >options
    c++ -c -I"$CUDA_HOME/include" -DHAS_curand -DHAS_nvJitLink versions.cpp main.cpp
    c++ versions.o main.o -lcurand -lnvJitLink -o build/by-name
    c++ versions.o main.o -L"$CUDA_HOME/lib64" -lcurand -lnvJitLink -o build/by-folder
    c++ versions.o main.o @options -o build/by-file"#;
const PROGRAMS: [&str; 5] = ["build/direct", "build/indirect", "build/by-name", "build/by-folder", "build/by-file"];

fn hashes(world: &World) -> Vec<blake3::Hash> {
    let files = PROGRAMS.into_iter().chain(["build/libversions.so"]);
    files.map(|file| blake3::hash(&std::fs::read(world.path(file)).unwrap())).collect()
}

fn same_output(tools: &str, target: &str) {
    let world = project(&manifest(tools, target), &["tests/projects/link-only"]);
    new_store(&world, "own-store");
    world.sh("--link-only", BUILD).lacks("warning");
    let with_stubs = hashes(&world);
    for program in PROGRAMS {
        let run = world.run(&format!("shell --link-only -- {program}")).exits(127);
        run.says("cannot open shared object file").says("link-only");
    }
    if target == "x86_64" {
        // Not even by force.
        world.sh("--link-only", "LD_PRELOAD=$CUDA_HOME/lib64/libcurand.so env true").says("cannot be preloaded");
    }

    world.ok("fetch");
    for program in PROGRAMS {
        world.ok(&format!("shell -- {program}")).says("curand 10").lacks("link-only");
    }
    world.sh("", "cmake --build build").prints("ninja: no work to do.");
    world.sh("", &format!("rm -r build; {BUILD}"));
    assert_eq!(hashes(&world), with_stubs);
}
