use super::{ALL_COMPONENTS, cuda_with, manifest, project, real_tests};
use crate::support::{Run, World};

real_tests! {
    example_with_cuda_12_8 => example("", "nvcc 12.8.93");
    example_with_cuda_13_0 => example("--profile cuda13", "nvcc 13.0.88");
    cmake_4_and_ninja_with_cuda_12_8 => plain_project("12.8", "", "Ninja");
    cmake_3_and_make_with_cuda_12_8_and_gcc_13 => plain_project("12.8", "cmake = 3\ngcc = 13", "Unix Makefiles");
    cmake_4_and_make_with_cuda_13_0 => plain_project("13.0", "", "Unix Makefiles");
    cmake_3_and_ninja_with_cuda_13_0 => plain_project("13.0", "cmake = 3", "Ninja");
    cuda_12_9 => plain_project("12.9", "", "Ninja");
    cuda_13_1_with_gcc_15 => plain_project("13.1", "gcc = 15", "Ninja");
    components_of_cuda_12_8 => components("12.8");
    components_of_cuda_13_0 => components("13.0");
    cutlass_3_8 => cutlass("12.8", "3.8");
    cutlass_4_3 => cutlass("13.0", "4.3");
    runtime_of_gcc_13 => runtime("13");
    runtime_of_gcc_14 => runtime("14");
    real_compilers_cope_with_odd_paths => odd_paths();
    nothing_of_the_host_takes_part => hermetic();
    an_editor_needs_only_the_toolchain_file => toolchain_file();
    nvcc_builds_for_the_manifests_gpus_unless_told => bare_nvcc();
    plain_compilers_find_the_toolkit => plain_compilers();
}

/// Runs a program of the project's with no variable at all.
fn outside(world: &World, program: &str) -> Run {
    Run::of(world.program(world.path(program)).env_clear())
}

fn example(options: &str, compiler: &str) {
    project("", &["examples/saxpy"]).ok(&format!("shell {options} -- ./run.sh")).says(compiler);
}

fn plain_project(cuda: &str, more: &str, generator: &str) {
    let world =
        project(&manifest(&format!("{}\n{more}", cuda_with(cuda, "cublas")), "x86_64"), &["tests/projects/cmake"]);
    world.sh(
        "",
        &format!("cmake -G '{generator}' -B build; cmake --build build; cmake --install build --prefix out; make"),
    );
    for program in ["build/blas", "out/bin/blas", "by-path", "by-home"] {
        outside(&world, program).exits(0).says(&format!("runtime {cuda}"));
        world.sh("", &format!("./{program}")).says(&format!("runtime {cuda}"));
    }
    for program in ["build/driver", "out/bin/driver"] {
        world.sh("", &format!("readelf -d {program}")).says("libcuda.so.1").lacks("stubs");
    }

    // A driver that only the caller's LD_LIBRARY_PATH knows, beside a library that must stay out.
    for version in [111, 222] {
        world.write("fake.c", format!("int cuDriverGetVersion(int *v) {{ *v = {version}; return 0; }}"));
        world.sh(
            "",
            &format!(
                "mkdir {version}; cc -shared -fPIC fake.c -o {version}/libcuda.so.1; echo >{version}/libstdc++.so.6"
            ),
        );
        world.set(
            "LD_LIBRARY_PATH",
            format!("{0}/cuda/lib64/stubs:{1}", world.env_root("").display(), world.path("driver").display()),
        );
        let _ = std::fs::remove_file(world.path("driver"));
        std::os::unix::fs::symlink(version.to_string(), world.path("driver")).unwrap();
        world.sh("", "out/bin/driver; ls $LD_LIBRARY_PATH").prints(&format!("driver {version}\nlibcuda.so.1"));
    }
}

fn components(cuda: &str) {
    let tools = format!("{}\nnccl = '2.27'", cuda_with(cuda, ALL_COMPONENTS));
    let world = project(&manifest(&tools, "x86_64"), &["tests/projects/components"]);
    world.sh("", "cmake -G Ninja -B build; cmake --build build; cuobjdump -sass build/components").says("sm_90");
    outside(&world, "build/components").exits(0).says("nvrtc compiled").says("nccl 22707");
    world.copy("tests/projects/cmake").sh("", "nvcc -dlto -arch=sm_90 version.cu; ./a.out").says("runtime");
    world.write("cutool.toml", manifest(&format!("cuda = {cuda}"), "x86_64"));
    world.fails("shell -- nvcc -dlto -arch=sm_90 version.cu").says("components=nvvm");
}

fn cutlass(cuda: &str, version: &str) {
    let world =
        project(&manifest(&format!("cuda = {cuda}\ncutlass = {version}"), "x86_64"), &["tests/projects/cutlass"]);
    let expected = format!("cutlass {version}");
    world.sh("", "nvcc -std=c++17 layout.cu -o bare; ./bare").says(&expected);
    world.sh("", "cmake -G Ninja -B build; cmake --build build; build/layout").says(&expected);
    world.ok("inspect build/layout").says("sm_90a");
}

fn runtime(gcc: &str) {
    let world = project(&format!("[tools]\ngcc = {gcc}"), &["tests/projects/runtime"]);
    for flags in [
        "-fopenmp",
        "-fsanitize=address,undefined",
        "-fsanitize=leak",
        "-fsanitize=address,undefined -static-libasan -static-libubsan",
        "-flto -O2",
        "-static",
        "-latomic --coverage",
    ] {
        world.sh("", &format!("c++ -std=c++20 {flags} runtime.cpp -o program"));
        outside(&world, "program").exits(0).says("caught 4950");
    }
    world.sh("", "c++ -std=c++20 -fsanitize=thread runtime.cpp -o program; readelf -d program").says("libtsan");
    world.sh("", "c++ -std=c++20 -fopenmp runtime.cpp -o program");
    let loaded = Run::of(world.program("ldd").arg("program")).exits(0).stdout;
    for library in ["libstdc++", "libgomp", "libgcc_s"] {
        assert!(loaded.lines().any(|line| line.contains(library) && line.contains("/envs/")), "{loaded}");
    }
}

fn hermetic() {
    let world = project(&manifest("cuda = 12.8", "x86_64"), &["tests/projects/cmake"]);
    world.write("poison/stdio.h", "#error the host took part");
    for name in ["CPATH", "C_INCLUDE_PATH", "CPLUS_INCLUDE_PATH", "CUDA_HOME", "CMAKE_PREFIX_PATH", "CC", "CXXFLAGS"] {
        world.set(name, world.path("poison"));
    }
    let root = world.store().join("envs");
    let headers = world.sh("", "nvcc -M version.cu; echo '#include <stdio.h>' | cc -M -x c -").stdout;
    let linked = world.sh("", "nvcc version.cu -Xlinker --trace").stdout;
    for file in headers
        .split_whitespace()
        .chain(linked.lines())
        .filter(|word| word.starts_with('/') && !word.contains("tmpxft") && !word.ends_with("-compat.o"))
    {
        assert!(file.starts_with(root.to_str().unwrap()), "{file} is the host's");
    }

    // Any host has one of these programs, and CMake has these libraries for its own use.
    let probes = "find_program(a NAMES perl ldconfig)\nfind_library(c NAMES ssl z curl)\n\
                  find_path(d stdio.h)\nfind_library(e m)\nfind_package(ZLIB QUIET)\nfind_package(OpenSSL QUIET)";
    let report = "message(STATUS \"found ${a} ${c} ${ZLIB_FOUND} ${OpenSSL_FOUND}\\n${d} ${e}\")";
    world.write("CMakeLists.txt", format!("cmake_minimum_required(VERSION 3.24)\nproject(p C)\n{probes}\n{report}\n"));
    let sysroot = world.env_root("").join("gcc/x86_64-conda-linux-gnu/sysroot/usr").canonicalize().unwrap();
    let sysroot = sysroot.display();
    let found = world.sh("", "cmake -B build").says("found a-NOTFOUND c-NOTFOUND FALSE FALSE");
    found.says(&format!("{sysroot}/include {sysroot}/lib"));
}

fn bare_nvcc() {
    let manifest = manifest(&cuda_with("12.8", "nvvm"), "x86_64").replace("\"h100\"", "'a100', 'h100'");
    let world = project(&manifest, &[]);
    world.write("k.cu", "__global__ void k() {}\nint main() { k<<<1, 1>>>(); }").write("options", "-O2 -arch=sm_86");
    for options in ["", "-Xptxas -v", "-rdc=true", "-dlto", "-dlto -dc k.cu -o k.o; nvcc -dlto k.o -o app #"] {
        world.sh("", &format!("nvcc {options} k.cu -o app"));
        world.ok("inspect app").says("sm_80").says("sm_90");
    }
    for command in [
        "nvcc -arch sm_86",
        "nvcc --gpu-architecture=sm_86",
        "nvcc -gencode=arch=compute_86,code=sm_86",
        "nvcc -optf options",
        "NVCC_APPEND_FLAGS=-arch=sm_86 nvcc",
    ] {
        world.sh("", &format!("{command} -c k.cu"));
        world.ok("inspect k.o").says("sm_86").lacks("sm_90");
    }
    world
        .sh("", "nvcc -E k.cu >k.ii; nvcc -M k.cu >k.d; nvcc -cubin k.cu; nvcc -ptx k.cu; cat k.ptx")
        .says(".target sm_80");
    world.sh("", "echo $CUDAARCHS $CUDA_COMPUTE_CAP").prints("80-real;90 80");
}

fn plain_compilers() {
    let world = project(&manifest(&format!("{}\ncutlass = 4", cuda_with("13.0", "cublas")), "x86_64"), &[]);
    let headers = "#include <cublas_v2.h>\n#include <cuda/std/utility>\n#include <cutlass/version.h>";
    world.write("v.cpp", format!("{headers}\nint main() {{ int v; return cublasGetProperty(MAJOR_VERSION, &v); }}"));
    world.sh("", "c++ -std=c++17 v.cpp -lcublas -o app");
    outside(&world, "app").exits(0);
    world.write("d.c", "#include <cuda.h>\nint main(void) { return cuInit(0); }");
    world.sh("", "cc d.c $(pkg-config --cflags --libs cuda-13.0 cublas-13.0)");
    world.fails("shell -- pkg-config --exists cufft-13.0");
    world.sh("", "cc d.c -lcuda; readelf -d a.out").says("libcuda.so.1").lacks("stubs");
}

fn toolchain_file() {
    let world = project("", &["examples/saxpy"]);
    let root = world.env_root("");
    let mut cmake = world.program(root.join("cmake/bin/cmake"));
    Run::of(cmake.args(["-GNinja", "-Beditor", "--toolchain"]).arg(root.join("toolchain.cmake")))
        .exits(0)
        .says("NVIDIA 12.8");
    Run::of(world.program(root.join("ninja/bin/ninja")).arg("-Ceditor")).exits(0);
    world.ok("inspect editor/saxpy").says("sm_80").says("sm_90");
}

fn odd_paths() {
    let world = project("", &["examples/saxpy"]);
    let folder = "../my prøject";
    Run::of(world.program("cp").args(["-r", ".", folder])).exits(0);
    for (store, options) in [("it's a store (x, y)", ""), ("it's a store (x, y)", "--sandbox"), ("störe", "")] {
        world.set("CUTOOL_HOME", world.outside(store));
        let script = "rm -rf build; ./run.sh; $CXX --version; $CUDA_HOME/bin/nvcc saxpy.cu; ./a.out";
        world.sh(&format!("-C '{folder}' {options}"), script).says("built by nvcc");
    }
}
