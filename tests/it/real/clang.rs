use super::{cuda_with, manifest, project, real_tests};
use crate::support::Run;

real_tests! {
    programs_find_their_runtimes => runtime();
    host_compiler_of_cuda_12_8 => host("12.8", "x86_64");
    host_compiler_of_cuda_13_0_for_sbsa => host("13.0", "sbsa");
    cuda_compiler => cuda("19", "12.8", "x86_64", "");
    cuda_compiler_in_the_sandbox => cuda("19", "12.8", "x86_64", "--sandbox");
    cuda_compiler_for_sbsa => cuda("19", "12.8", "sbsa", "");
}

mod prove {
    super::real_tests! {
        clang_17_compiles_cuda_12_4 => super::cuda("17", "12.4", "x86_64", "");
        clang_18_compiles_cuda_12_6 => super::cuda("18", "12.6", "x86_64", "");
        clang_19_compiles_cuda_12_9 => super::cuda("19", "12.9", "x86_64", "");
        clang_20_compiles_cuda_13_0 => super::cuda("20", "13.0", "x86_64", "");
        clang_21_compiles_cuda_13_3 => super::cuda("21", "13.3", "x86_64", "");
        clang_22_compiles_cuda_13_5 => super::cuda("22", "13.5", "x86_64", "");
    }
}

fn runtime() {
    let world = project("[tools]\nclang = 19", &["tests/projects/runtime"]);
    for flags in ["-fopenmp", "-fsanitize=address,undefined", "-flto -O2", "-static", "-fuse-ld=bfd --coverage"] {
        world.sh("", &format!("$CXX -Werror -std=c++20 {flags} runtime.cpp -o program"));
        Run::of(world.program(world.path("program")).env_clear()).exits(0).says("caught 4950");
    }
    Run::of(world.program("ldd").arg("program")).exits(0).says("libstdc++").lacks("/envs/");
    world.sh("", "clang -fsyntax-only -include omp.h -xc /dev/null; find $CUTOOL_ENV/clang -xtype l").prints("");
    world.sh("", "clang -v").says("clang version 19");

    // CMake scans C++20 sources for modules, with a program of clang's.
    let lists = "cmake_minimum_required(VERSION 3.28)\nproject(p CXX)\nadd_executable(program runtime.cpp)";
    world.write("CMakeLists.txt", lists);
    let build = "cmake -G Ninja -B build -DCMAKE_CXX_STANDARD=20; cmake --build build; build/program";
    world.sh("--sandbox", build).says("Clang 19").says("caught 4950");
}

fn host(cuda: &str, target: &str) {
    let tools = format!("{}\nclang = 19", cuda_with(cuda, "cublas"));
    let world = project(&manifest(&tools, target), &["tests/projects/cmake"]);
    world.sh("", "cmake -G Ninja -B build; cmake --build build").says("with host compiler Clang 19");
    world.ok("shell -- build/blas").says(&format!("runtime {cuda}"));
    world.inspect_gpu_code(&format!("build/blas --target {target}"));
}

fn cuda(clang: &str, cuda: &str, target: &str, options: &str) {
    let tools = format!("cuda = '{cuda}'\nclang = {{ version = '{clang}', features = ['cuda'] }}");
    let world = project(&manifest(&tools, target), &["tests/projects/clang-cuda"]);
    let archs = world.ok("arch --format clang").stdout;
    world.sh(options, &format!("clang++ -Werror kernel.cu -lcudart -o direct {archs}"));
    world
        .sh(options, "cmake -G Ninja -B build; cmake --build build")
        .says(&format!("CUDA compiler identification is Clang {clang}"))
        .lacks("ABI info - failed")
        .lacks("Warning");
    for program in ["./direct", "build/kernel", "build/separable"] {
        world.ok(&format!("shell {options} -- {program}")).says(&format!("built by clang {clang}"));
        world.inspect_gpu_code(&format!("{program} --gpu h100 --target {target}")).says("sm_90");
    }
}
