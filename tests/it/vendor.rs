//! Builds with archives from vendors' own sites, which turn a pinned recipe into a proven one.

use crate::real::{manifest, project};
use crate::support::World;

/// One ignored test for each `name => call`.
macro_rules! vendor_tests {
    ($($name:ident => $body:expr;)+) => {$(
        #[test]
        #[ignore = "downloads from vendors' sites"]
        fn $name() {
            $body;
        }
    )+};
}

vendor_tests! {
    kokkos_4_4_00_with_openmp => kokkos_openmp("4.4.00");
    kokkos_4_4_01_with_openmp => kokkos_openmp("4.4.01");
    kokkos_4_4_with_cuda_12 => kokkos_cuda("4.4", "12.8");
    kokkos_4_7_with_cuda_13 => kokkos_cuda("4.7", "13.0");
    kokkos_4_4_with_hip => kokkos_hip();
    kokkos_5_with_cuda_13 => kokkos_cuda("5", "13");
    hip_6_4 => hip("6.4");
    hip_7_2 => hip("7.2");
    rocm_libraries => libraries_of_rocm();
    nvidias_cuda_12 => nvidias_archives("12.8", "x86_64", "h100");
    nvidias_cuda_13 => nvidias_archives("13.1", "x86_64", "h100");
    nvidias_cuda_for_sbsa => nvidias_archives("13.0", "sbsa", "h100");
    tegra_with_cuda_12_6 => nvidias_archives("12.6", "jetson-orin", "orin");
    tegra_with_cuda_12_9 => nvidias_archives("12.9", "jetson-orin", "orin");
    a_recipe_from_nvidias_manifest => from_manifest();
}

/// A mirror would keep cutool from asking the vendor.
fn online(manifest: &str, example: &str) -> World {
    let world = project(manifest, &[example]);
    world.unset("CUTOOL_MIRROR");
    world
}

fn kokkos_openmp(version: &str) {
    let manifest = format!("[tools]\nkokkos = {{ version = '{version}', features = ['openmp', 'debug'] }}");
    online(&manifest, "examples/kokkos").ok("shell -- ./run.sh").says("OpenMP: the sum is right");
}

fn kokkos_for_gpu(manifest: &str, arch: &str) {
    let world = online(manifest, "examples/kokkos");
    world.sh("", "cmake -G Ninja -B build; cmake --build build");
    world.ok("inspect build/reduce").says(arch);
}

fn kokkos_cuda(version: &str, cuda: &str) {
    let kokkos =
        format!("kokkos = {{ version = '{version}', features = ['cuda-constexpr', 'rdc'], cxx-standard = 20 }}");
    kokkos_for_gpu(&manifest(&format!("cuda = '{cuda}'\n{kokkos}"), "x86_64"), "sm_90");
}

fn kokkos_hip() {
    kokkos_for_gpu("[tools]\nkokkos = { version = '4.4', features = ['hip'] }\n[build]\ngpus = ['mi300x']", "gfx942");
}

fn hip(version: &str) {
    let world = online(&format!("[tools]\nhip = '{version}'\n[build]\ngpus = ['mi300x']"), "examples/hip");
    world.ok("shell -- ./run.sh").says(&format!("built with HIP {version} for AMD"));
    world.sh("--sandbox", "hipcc squares.hip -o direct; ./direct").says(&format!("HIP {version}"));
    world.ok("inspect direct").says("gfx942");
}

fn libraries_of_rocm() {
    let hip = "hip = { version = '7.2', components = ['hipblas', 'rocthrust', 'hipcub'] }";
    let world = online(&format!("[tools]\n{hip}\n[build]\ngpus = ['mi300x']"), "examples/hip");
    let includes = "#include <hipblas/hipblas.h>\n#include <hipcub/hipcub.hpp>\n#include <thrust/device_vector.h>";
    world.write(
        "blas.hip",
        format!("{includes}\nint main() {{ puts(hipblasStatusToString(HIPBLAS_STATUS_SUCCESS)); }}"),
    );
    world.sh("", "hipcc blas.hip -lhipblas -lrocblas; ./a.out").says("HIPBLAS_STATUS_SUCCESS");
}

/// With cuBLAS and cuDNN. Tegra's libraries load the board's driver, so a cross program is only linked.
fn nvidias_archives(cuda: &str, target: &str, gpu: &str) {
    let tools = format!("cuda = {{ version = '{cuda}', from = 'nvidia', components = 'cublas' }}\ncudnn = '9.14'");
    let world = online(&manifest(&tools, target).replace("h100", gpu), "tests/projects/cudnn");
    world.sh("", "nvcc loads.cu -lcudnn -lcublas -ldl");
    world.ok(&format!("inspect a.out --target {target}"));
    if target == "x86_64" {
        world.sh("--sandbox", "nvcc loads.cu -lcudnn -ldl; ./a.out").says("cudnn 9.14");
    }
}

fn from_manifest() {
    let world = online("[tools]", "examples/saxpy");
    let manifest = "https://developer.download.nvidia.com/compute/cuda/redist/redistrib_13.0.3.json";
    world.ok(&format!("recipe new cuda@13.0.3 --manifest {manifest}"));
    world.ok("shell --with cuda@13.0.3 -- ./run.sh").says("built by nvcc 13.0");
}
