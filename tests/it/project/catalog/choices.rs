//! Which of the shipped recipes a manifest gets.

use crate::real::{cuda_with, manifest};
use crate::support::World;

#[track_caller]
fn locked(tools: &str, target: &str) -> String {
    let world = World::with_manifest(&format!("[tools]\n{tools}\n[build]\ntargets = '{target}'"));
    world.ok("lock");
    world.read("cutool.lock")
}

#[test]
fn a_component_never_moves_the_toolkit_to_nvidias_archives() {
    let list = World::new().ok("list cuda --json").json();
    let components = list[0]["options"]["components"].as_array().unwrap();
    for (cuda, target) in [("12.6", "x86_64"), ("12.8", "sbsa"), ("13.0", "x86_64")] {
        let mut accepted = Vec::new();
        for component in components.iter().map(|component| component.as_str().unwrap()) {
            let world = World::with_manifest(&manifest(&cuda_with(cuda, component), target));
            if world.run("lock").code == Some(0) {
                assert!(!world.read("cutool.lock").contains("-archive.tar.xz"), "{component} of {cuda} for {target}");
                accepted.push(component);
            }
        }
        assert!(["nvml", "npp", "nvjpeg", "cufile"].iter().all(|name| accepted.contains(name)), "{accepted:?}");
    }
}

#[test]
fn a_driver_prefers_the_newest_release_that_is_known_to_fit() {
    for (driver, nvcc) in [("595.45", "nvcc-13.2."), ("700", "nvcc-13.3.")] {
        let world = World::with_manifest(&format!("[tools]\ncuda = '13'\n[build]\ndriver = '{driver}'"));
        world.ok("lock");
        assert!(world.read("cutool.lock").contains(nvcc), "driver {driver}");
    }
}

#[test]
fn gfortran_follows_gcc() {
    assert!(locked("gfortran = '*'", "x86_64").contains("gfortran_impl_linux-64-14."));
    assert!(locked("gfortran = '*'\ngcc = 13", "x86_64").contains("gfortran_impl_linux-64-13."));
    assert!(locked("gfortran = '*'", "sbsa").contains("gfortran_impl_linux-aarch64-15."));
}

#[test]
fn debuggers_follow_cuda() {
    let tools = "cuda-gdb = '*'\ncompute-sanitizer = '*'\nncu = '*'";
    let (old, new) =
        (locked(&format!("{tools}\ncuda = 12.4"), "x86_64"), locked(&format!("{tools}\ncuda = 13"), "x86_64"));
    assert!(["cuda-gdb-12.", "sanitizer-api-12.", "compute-2025."].iter().all(|file| old.contains(file)));
    assert!(["cuda-gdb-13.", "sanitizer_api-13.", "compute-2026."].iter().all(|file| new.contains(file)));
}

#[test]
fn tegra_libraries_get_a_sysroot_that_can_link_them() {
    assert!(locked(&cuda_with("12.8", "cublas"), "jetson-orin").contains("sysroot_linux-aarch64-2.34"));
}

#[test]
fn the_list_has_one_line_for_each_tool() {
    let world = World::with_manifest("[tools]\ncuda = '12.8'");
    world.ok("lock");
    let list = world.ok("list").stdout;
    let [cuda] = Vec::from_iter(list.lines().filter(|line| line.starts_with("cuda ")))[..] else { panic!("{list}") };
    assert!(cuda.contains("12.4 12.6 [12.8] 12.9 13.0"), "{cuda}");
    world.ok("list cuda").says("12.8.1 (from = \"nvidia\")").says("nvml");
}
