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
    hip_6_4 => hip();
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

fn hip() {
    let world = online("[tools]\nhip = '6.4'\n[build]\ngpus = ['mi300x']", "examples/hip");
    world.ok("shell -- ./run.sh").says("built with HIP 6.4 for AMD");
    world.sh("--sandbox", "hipcc squares.hip -o direct; ./direct").says("HIP 6.4");
    world.ok("inspect direct").says("gfx942");
}
