//! `init` in a project that has CMake files.

use crate::support::World;

fn project(cmake: &str) -> World {
    let world = World::new();
    // With no programs to ask, no GPU of this machine's takes part.
    world.set("PATH", "/nowhere").write("CMakeLists.txt", cmake);
    world
}

#[test]
fn tools_versions_components_and_gpus_come_with_their_lines() {
    let world = project(
        "cmake_minimum_required(VERSION 2.8.12)\nproject(p LANGUAGES CXX CUDA)\nfind_package(CUDAToolkit 12.9)\n\
         if(NOT DEFINED CMAKE_CUDA_ARCHITECTURES)\n  set(CMAKE_CUDA_ARCHITECTURES \"80-real;90\")\nendif()\n\
         # target_link_libraries(p CUDA::curand)\nfind_package(Threads)\n",
    );
    world.write("lib/link.cmake", "\ntarget_link_libraries(p\n  CUDA::cublasLt CUDA::cufft)\nfind_package(NCCL)");
    world.write("third_party/x/CMakeLists.txt", "find_package(NvidiaCutlass)");
    world.write("out/CMakeCache.txt", "").write("out/made.cmake", "find_package(CUDNN)");
    (world.ok("init").says("CMakeLists.txt:1: cmake 3").says("CMakeLists.txt:3: cuda >=12.9"))
        .says("CMakeLists.txt:5: gpus 80 90 (under a condition)")
        .says("lib/link.cmake:2: cuda's components: cufft")
        .lacks("could not tell");
    let manifest = world.read("cutool.toml");
    let tools =
        "cmake = \"3\"\ncuda = { version = \">=12.9\", components = [\"cublas\", \"cufft\"] }\nnccl = \"2\"\n\n";
    assert!(manifest.starts_with(&format!("[tools]\n{tools}")), "{manifest}");
    world.ok("arch --locked").prints("80 90");
}

#[test]
fn what_cannot_be_told_or_had_is_said_and_the_manifest_still_locks() {
    let world = project(
        "project(p CUDA)\nfind_package(CUDAToolkit 11.2 EXACT)\nfind_package(HDF5)\nfind_package(Mystery 2)\n\
         set(CMAKE_CUDA_ARCHITECTURES native)\nif(A)\nset(MY_CUDA_ARCHS 87)\nelse()\nset(MY_CUDA_ARCHS 80 90)\nendif()",
    );
    (world.ok("init").says("warning: CMakeLists.txt:2: left out cuda 11.2: "))
        .says("CMakeLists.txt:3: could not tell: it may need hdf5 = \"*\" under [conda]")
        .says("CMakeLists.txt:4: could not tell: no tool is known to provide Mystery")
        .says("CMakeLists.txt:5: could not tell: the GPUs are worked out when CMake runs")
        .says("CMakeLists.txt:7: could not tell: whether the GPUs 87 apply");
    world.ok("lock --check");
}

#[test]
fn the_gpus_narrow_the_version_and_the_command_line_wins() {
    let world = project("enable_language(CUDA)\nadd_compile_options(-gencode arch=compute_70,code=sm_70)");
    world.ok("init --dry-run").says("cuda = \"12.").says("gpus = [\"70\"]");
    world.ok("init --dry-run cuda@13").says("cuda = \"13\"").says("left out gpus 70");
    world.ok("init --dry-run --gpu 'RTX 4090'").says("gpus = [\"rtx4090\"]");
    world.ok("init --dry-run --no-scan").lacks("70");
    assert!(!world.path("cutool.toml").exists() && !world.path("cutool.lock").exists());
}

#[test]
fn a_file_that_is_not_cmake_does_no_harm() {
    let world = project("");
    world.write("CMakeLists.txt", b"\xff\xfe)))(\"\nfind_package(\x1b[2J)\n#[[");
    world.ok("init").lacks("\x1b");
    assert!(world.read("cutool.toml").contains("cuda = "));
}
