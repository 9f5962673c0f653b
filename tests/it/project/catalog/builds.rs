//! Builds with each kind of recipe. `prove` repeats them for every version.

use crate::real::{ALL_COMPONENTS, cuda_with, manifest, project, real_tests};
use crate::support::World;

pub const NEWEST_CUDA: &str = "13.5";

real_tests! {
    the_newest_cuda => saxpy(NEWEST_CUDA, "x86_64");
    the_newest_cuda_for_sbsa => saxpy(NEWEST_CUDA, "sbsa");
    fortran_calls_cuda => fortran("", "x86_64");
    gdb_prints_a_vector => debugger("gdb = '*'", "gdb", "{7, 8}");
}

/// Runs a program of the target's.
const RUN: &str = "${CUTOOL_EMULATOR:+\"$CUTOOL_EMULATOR\"}";

pub fn saxpy(cuda: &str, target: &str) {
    let world = project(&manifest(&format!("cuda = '{cuda}'"), target), &["examples/saxpy"]);
    world.ok("shell -- ./run.sh").says(&format!("built by nvcc {cuda}."));
    world.ok(&format!("inspect build/default-{target}/saxpy --gpu h100"));
}

pub fn every_component(cuda: &str, target: &str) {
    let components = format!("{ALL_COMPONENTS},npp,nvjpeg,cufile,nvfatbin,nvptxcompiler,nvml,culibos");
    let tools = format!("{}\nnccl = '2.32'", cuda_with(cuda, &components));
    let world = project(&manifest(&tools, target), &["tests/projects/components"]);
    let build = format!("cmake -G Ninja -B b; cmake --build b; cuobjdump -sass b/components; {RUN} b/components");
    world.sh("", &build).says("sm_90").says("nvrtc compiled").says("nccl 23207");
    world.sh("", "nvcc -dlto -arch=sm_90 -c components.cu; nvcc -dlto -arch=sm_90 -dlink components.o");
    let build = format!("cmake -G Ninja -B c; cmake --build c; readelf -d c/nvml; {RUN} c/libraries");
    world.copy("tests/projects/toolkit").sh("", &build).says("libnvidia-ml.so.1").says(&format!("compiler {cuda}"));
}

pub fn fortran(gcc: &str, target: &str) {
    let cuda = if gcc.is_empty() { "12.8" } else { NEWEST_CUDA };
    let world =
        project(&manifest(&format!("cuda = '{cuda}'\ngfortran = '*'\n{gcc}"), target), &["tests/projects/fortran"]);
    world.sh("", &format!("cmake -G Ninja -B b; cmake --build b; {RUN} b/app")).says("threads 3 T");
    world.write("lto.f90", "print '(i0)', 6 * 7\nend\n");
    world.sh("--sandbox", &format!("gfortran -O2 -flto lto.f90; {RUN} ./a.out")).prints("42");
}

pub fn debugger(tools: &str, program: &str, printed: &str) {
    let world = project(&format!("[tools]\n{tools}"), &[]);
    world.write("v.cpp", "#include <vector>\nvoid stop() {}\nint main() { std::vector<int> v{7, 8}; stop(); }\n");
    let session = "--batch -ex 'break stop' -ex run -ex up -ex 'print v'";
    world.sh("", &format!("c++ -g v.cpp; {program} {session} ./a.out")).says(printed).lacks("Python Exception");
}

/// A project whose `a.out` has a kernel.
pub fn with_a_kernel(tools: &str) -> World {
    let world = project(&manifest(tools, "x86_64"), &["examples/saxpy"]);
    world.sh("", "nvcc -arch=sm_90 saxpy.cu");
    world
}
