use super::{ALL_COMPONENTS, cuda_with, manifest, project, real_tests};
use crate::support::World;

real_tests! {
    sbsa_with_cuda_12_8 => example("cuda = 12.8", "sbsa", "h100");
    sbsa_with_cuda_12_9 => example("cuda = 12.9", "sbsa", "h100");
    sbsa_with_cuda_13_0 => example("cuda = 13.0", "sbsa", "h100");
    sbsa_with_cuda_13_1_and_gcc_15 => example("cuda = 13.1\ngcc = 15", "sbsa", "h100");
    jetson_thor_with_gcc_11 => example("cuda = 13.0\ngcc = 11", "jetson-thor", "thor");
    jetson_thor => example("cuda = 13", "jetson-thor", "thor");
    plain_project_with_cuda_12_8 => plain_project("12.8");
    plain_project_with_cuda_13_0 => plain_project("13.0");
    components_of_cuda_12_8 => components("12.8");
    components_of_cuda_13_0 => components("13.0");
    a_new_standard_library_runs_on_an_old_target => runtime();
}

/// The program holds no path of this machine's, and needs nothing newer than the preset has.
fn fits_target(world: &World, program: &str, target: &str) {
    world.ok(&format!("inspect {program} --target {target}")).says("aarch64");
    world.fails(&format!("inspect {program} --target x86_64"));
    let bytes = std::fs::read(world.path(program)).unwrap();
    assert_eq!(memchr::memmem::find(&bytes, b"/v1/envs/"), None, "{program} holds a store path");
}

fn example(tools: &str, target: &str, gpu: &str) {
    let world = project(&manifest(tools, target).replace("h100", gpu), &["examples/saxpy"]);
    world.sh("", "cmake -G Ninja -B build; cmake --build build; ctest --test-dir build -V").says("built by nvcc");
    world.ok(&format!("shell --target {target} -- build/saxpy")).says("built by nvcc");
    world.ok(&format!("inspect build/saxpy --gpu {gpu}"));
    fits_target(&world, "build/saxpy", target);
    world.sh("--sandbox", "nvcc saxpy.cu; emulate ./a.out").says("built by nvcc");
}

fn plain_project(cuda: &str) {
    let world = project(&manifest(&cuda_with(cuda, "cublas"), "sbsa"), &["tests/projects/cmake"]);
    world.sh("", "cmake -B build; cmake --build build; cmake --install build --prefix out; make");
    for program in ["build/blas", "out/bin/blas", "./by-path", "./by-home"] {
        world.ok(&format!("shell -- {program}")).says(&format!("runtime {cuda}"));
        fits_target(&world, program, "sbsa");
    }
    world.ok("inspect build/driver").says("libcuda.so.1");
    fits_target(&world, "build/driver", "sbsa");
}

fn components(cuda: &str) {
    let tools = format!("{}\nnccl = '*'", cuda_with(cuda, ALL_COMPONENTS));
    let world = project(&manifest(&tools, "sbsa"), &["tests/projects/components"]);
    world.sh("", "cmake -G Ninja -B build; cmake --build build; emulate build/components").says("nvrtc compiled");
    fits_target(&world, "build/components", "sbsa");
}

fn runtime() {
    let world = project(&manifest("", "sbsa"), &["tests/projects/runtime"]);
    world.sh(
        "",
        "c++ -std=c++20 -fopenmp runtime.cpp -o program; c++ -std=c++20 -shared -fPIC runtime.cpp -o library.so",
    );
    world.ok("shell -- ./program").says("caught 4950");
    fits_target(&world, "program", "sbsa");
    fits_target(&world, "library.so", "sbsa");
    world.sh("", "c++ -std=c++20 -fsanitize=address,undefined runtime.cpp -o checked");
}
