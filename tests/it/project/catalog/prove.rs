//! Builds and starts a program with every proven recipe that no other test uses.

use super::builds::{NEWEST_CUDA, debugger, every_component, fortran, saxpy, with_a_kernel};
use crate::real::{cuda_with, manifest, project, real_tests};

real_tests! {
    cuda_12_4 => saxpy("12.4", "x86_64");
    cuda_12_6 => saxpy("12.6", "x86_64");
    cuda_13_2 => saxpy("13.2", "x86_64");
    cuda_13_3 => saxpy("13.3", "x86_64");
    cuda_13_4 => saxpy("13.4", "x86_64");
    cuda_13_2_for_sbsa => saxpy("13.2", "sbsa");
    cuda_13_3_for_sbsa => saxpy("13.3", "sbsa");
    cuda_13_4_for_sbsa => saxpy("13.4", "sbsa");
    orin_on_jetpack_7 => orin();
    components_of_cuda_12_8 => every_component("12.8", "x86_64");
    components_of_the_newest_cuda => every_component(NEWEST_CUDA, "x86_64");
    components_of_the_newest_cuda_for_sbsa => every_component(NEWEST_CUDA, "sbsa");
    static_libraries_of_cuda_12_8 => static_libraries();
    nvml_of_cuda_13_0 => nvml();
    tileiras => with_a_kernel(&cuda_with(NEWEST_CUDA, "tileiras")).sh("", "tileiras --version").says(NEWEST_CUDA);
    nvshmem_with_cuda_12 => nvshmem("12.9");
    nvshmem_with_cuda_13 => nvshmem(NEWEST_CUDA);
    cudnn_with_cuda_12 => cudnn(&cuda_with("12.8", "cublas,nvrtc"));
    cudnn_with_cuda_13 => cudnn(&cuda_with(NEWEST_CUDA, "nvtx"));
    gfortran_13 => fortran("gcc = 13", "x86_64");
    gfortran_15 => fortran("gcc = 15", "x86_64");
    gfortran_15_for_sbsa => fortran("gcc = 15", "sbsa");
    gfortran_16 => fortran("gcc = 16", "x86_64");
    gcc_16_with_cuda_13_4 => gcc_16("13.4");
    gcc_16_with_the_newest_cuda => gcc_16(NEWEST_CUDA);
    cuda_gdb_12 => debugger("cuda-gdb = '12'", "cuda-gdb", "{7, 8}");
    cuda_gdb_13 => debugger("cuda-gdb = '13'", "cuda-gdb", "_M_start");
    profilers_of_cuda_12 => profilers("12.8");
    profilers_of_cuda_13 => profilers(NEWEST_CUDA);
    clang_tools_with_cuda_12 => clang_tools("12.8");
    clang_tools_with_cuda_13 => clang_tools(NEWEST_CUDA);
    sccache => second_build_is_cached();
    clang_17 => clang("17", "12.4");
    clang_18 => clang("18", "12.6");
    clang_20 => clang("20", "13.0");
    clang_21 => clang("21", "13.2");
    clang_22 => clang("22", NEWEST_CUDA);
    python_3_10 => python("3.10");
    python_3_11 => python("3.11");
    python_3_13 => python("3.13");
    python_3_14 => python("3.14");
}

fn orin() {
    let world = project("[tools]\ncuda = '*'\n[build]\ntargets = 'jetson-orin-jp7'", &["examples/saxpy"]);
    world.ok("shell -- ./run.sh").says("built by nvcc 13.2.");
    world.ok("inspect build/default-jetson-orin-jp7/saxpy").says("sm_87");
}

fn static_libraries() {
    let names = ["cublas", "cufft", "curand", "cusolver", "cusparse", "npp", "nvjpeg", "nvjitlink", "nvrtc"];
    let components = names.map(|name| format!("{name}-static")).join(",");
    let world = project(&manifest(&cuda_with("12.8", &components), "x86_64"), &[]);
    let libraries = ["cublas", "cufft", "curand", "cusolver", "cusparse", "nppc", "nvjpeg", "nvJitLink", "nvrtc"];
    let libraries = libraries.map(|name| format!("CUDA::{name}_static")).join(" ");
    let cmake = "cmake_minimum_required(VERSION 3.25)\nproject(p CXX)\nfind_package(CUDAToolkit REQUIRED)";
    let app = format!("add_executable(app app.cpp)\ntarget_link_libraries(app {libraries} CUDA::cudart_static)");
    world.write("CMakeLists.txt", format!("{cmake}\n{app}"));
    let calls = "nvrtcVersion(&a, &b) || curandGetVersion(&a) || nvjpegGetProperty(MAJOR_VERSION, &a)";
    let includes = "#include <curand.h>\n#include <nvjpeg.h>\n#include <nvrtc.h>";
    world.write("app.cpp", format!("{includes}\nint main() {{ int a, b; return {calls}; }}"));
    world.sh("", "cmake -G Ninja -B b; cmake --build b; b/app; readelf -d b/app").lacks("[libnv").lacks("[libcu");
}

fn nvml() {
    let world = project(&manifest(&cuda_with("13.0", "nvml,culibos"), "x86_64"), &["tests/projects/toolkit"]);
    world.sh("", "nvcc nvml.cpp -lnvidia-ml -lculibos; readelf -d a.out").says("libnvidia-ml.so.1").lacks("stubs");
}

fn nvshmem(cuda: &str) {
    let world = project(&manifest(&format!("cuda = '{cuda}'\nnvshmem = '*'"), "x86_64"), &[]);
    let kernel = "__global__ void put(int* to) { nvshmem_int_p(to, 1, nvshmem_my_pe()); }";
    let main = "int main() { int a, b, c; nvshmemx_vendor_get_version_info(&a, &b, &c); printf(\"%d.%d\", a, b); }";
    world.write("put.cu", format!("#include <nvshmem.h>\n#include <nvshmemx.h>\n#include <cstdio>\n{kernel}\n{main}"));
    world.sh("", "nvcc -arch=sm_90 -rdc=true put.cu -lnvshmem_host -lnvshmem_device; ./a.out").says("3.9");
}

/// The sandbox has no library of the host's, so all that cuDNN loads must come with it.
fn cudnn(cuda: &str) {
    let world = project(&manifest(&format!("{cuda}\ncudnn = '9'"), "x86_64"), &["tests/projects/cudnn"]);
    world.sh("--sandbox", "nvcc loads.cu -lcudnn -ldl; ./a.out").says("cudnn 9.29");
}

fn gcc_16(cuda: &str) {
    let world = with_a_kernel(&format!("cuda = '{cuda}'\ngcc = 16"));
    world.write(
        "text.cu",
        "#include <format>\n#include <iostream>\nint main() { std::cout << std::format(\"{}\", 42); }",
    );
    world.sh("", "./a.out; nvcc -std=c++20 text.cu; ./a.out").says("with gcc 16").says("42");
}

/// With no driver, only nsys gets as far as the program.
fn profilers(cuda: &str) {
    let world = with_a_kernel(&format!("cuda = '{cuda}'\ncompute-sanitizer = '*'\nncu = '*'\nnsys = '*'"));
    world.run("shell -- compute-sanitizer ./a.out").says("COMPUTE-SANITIZER");
    world.sh("", "ncu --list-sections").says("SpeedOfLight");
    world.sh("", "nsys profile -o trace ./a.out; nsys export --type sqlite trace.nsys-rep; test -s trace.sqlite");
}

fn clang_tools(cuda: &str) {
    let world = project(&manifest(&format!("cuda = '{cuda}'\nclang-tools = '*'"), "x86_64"), &[]);
    let source = "#include <vector>\n#include <mine.h>\nstatic_assert(sizeof TEXT == 4);\nint* none() { return 0; }\n";
    world.write("include/mine.h", "").write("host.cpp", source);
    world.write(
        "kernel.cu",
        format!("{source}__global__ void k(int* n) {{ *n = threadIdx.x; }}\nvoid go() {{ k<<<1, 1>>>(nullptr); }}"),
    );
    world.write(
        "CMakeLists.txt",
        "cmake_minimum_required(VERSION 3.28)\nproject(p CXX CUDA)\nset(CMAKE_CXX_STANDARD 20)\n\
         add_library(l host.cpp kernel.cu)\ntarget_include_directories(l PRIVATE include)\n\
         target_compile_definitions(l PRIVATE \"TEXT=\\\"a b\\\"\")\n\
         target_compile_options(l PRIVATE $<$<COMPILE_LANGUAGE:CUDA>:--extended-lambda -Xcompiler -Wall -lineinfo>)",
    );
    for (generator, folder) in [("Ninja", "build"), ("Unix Makefiles", "other")] {
        world.sh("", &format!("cmake -G '{generator}' -B {folder} -DCMAKE_EXPORT_COMPILE_COMMANDS=ON"));
        let tidy = world.sh("", &format!("clang-tidy -p {folder} -checks=-*,modernize-use-nullptr host.cpp kernel.cu"));
        tidy.says("host.cpp:4:22: warning").says("kernel.cu:4:22: warning").lacks("error");
    }
    world.sh("", "echo 'int  a ;' | clang-format; clangd --version").says("int a;").says("clangd version 22");
}

fn second_build_is_cached() {
    let world = project(&manifest("cuda = '12.8'\nsccache = '*'", "x86_64"), &["tests/projects/editor"]);
    let own_server = "export SCCACHE_DIR=$PWD/cache SCCACHE_SERVER_UDS=$PWD/socket; trap 'sccache --stop-server' EXIT";
    let twice = "cmake -G Ninja -B b; cmake --build b; cmake --build b --clean-first";
    let stats = world.sh("", &format!("{own_server}; {twice}"));
    stats.says("Cache hits (C/C++)").says("Cache hits (CUDA");
}

fn clang(version: &str, cuda: &str) {
    let world = with_a_kernel(&format!("cuda = '{cuda}'\nclang = '{version}'"));
    world.sh("", "./a.out; $CUDAHOSTCXX --version").says("built by nvcc").says(&format!("clang version {version}"));
    world.copy("tests/projects/runtime");
    world.sh("", "$CXX -std=c++20 -fopenmp -fsanitize=undefined runtime.cpp; ./a.out").says("caught 4950");
}

fn python(version: &str) {
    let world = project(&format!("[tools]\npython = '{version}'"), &[]);
    let every_extension = "import importlib, os, sysconfig\n\
        for file in os.listdir(sysconfig.get_config_var('DESTSHARED')): importlib.import_module(file.split('.')[0])";
    world.write("all.py", every_extension).write("version.c", "#include <Python.h>\nconst char* version = PY_VERSION;");
    let script =
        "python all.py; cc -c $(python3-config --includes) version.c; pip --version; python -m venv v; v/bin/pip -V";
    world.sh("--sandbox", script).says(&format!("(python {version})"));
}
