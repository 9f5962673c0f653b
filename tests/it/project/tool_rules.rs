//! What the shipped recipes refuse and choose, and the layout of those whose archives no test downloads.

use std::path::Path;

use cutool::project::catalog::{Catalog, Files};

use crate::project::pinned::with_stand_ins;
use crate::support::archives::{Members, members};
use crate::support::{Run, World};

fn world(tools: &str, gpus: &str) -> World {
    World::with_manifest(&format!("[tools]\n{tools}\n[build]\ngpus = [{gpus}]\n"))
}

fn kokkos(version: &str, features: &str) -> String {
    format!("kokkos = {{ version = '{version}', features = '{features}' }}")
}

#[track_caller]
fn refusal(tools: &str, gpus: &str) -> Run {
    let world = world(tools, gpus);
    let run = world.fails("lock");
    assert!(!world.path("cutool.lock").exists());
    run
}

/// The rendered packages, as JSON.
#[track_caller]
fn locked(tools: &str, gpus: &str) -> String {
    let world = world(tools, gpus);
    world.ok("lock");
    super::locks::rendered(&world)
}

#[test]
fn kokkos_refuses_features_that_do_not_go_together() {
    refusal(&kokkos("4.4", "cuda,rdc,shared"), "'h100'").says("only in static libraries").says("remove \"shared\"");
    refusal(&kokkos("4.4", "cuda,hip"), "'h100'").says("one GPU backend");
    refusal(&kokkos("4.4", "rdc"), "").says("rdc needs the feature cuda or hip");
    refusal("kokkos = { version = '4.4', features = 'cuda', cxx-standard = 23 }", "'h100'").says("C++23");
    refusal(&(kokkos("4.4", "cuda") + "\nclang = 19"), "'h100'").says("nvcc and gcc");
}

#[test]
fn kokkos_4_4_refuses_cuda_13_and_names_a_version_that_works() {
    refusal(&(kokkos("4.4", "cuda") + "\ncuda = 13"), "'h100'").says("CUDA 13 changed").says("use kokkos = \"5\"");
    assert!(locked(&(kokkos("4", "cuda") + "\ncuda = 13"), "'h100'").contains("kokkos-4.7.04.tar.gz"));
    assert!(locked(&(kokkos("4.4", "openmp") + "\ncuda = 13"), "").contains("kokkos-4.4.01.tar.gz"));
}

#[test]
fn kokkos_4_4_refuses_newer_gpus_and_names_a_version_that_works() {
    for (gpu, name) in [("sm_87", "AMPERE87"), ("sm_100", "BLACKWELL100"), ("sm_120", "BLACKWELL120")] {
        let gpus = format!("'{gpu}'");
        refusal(&kokkos("4.4", "cuda"), &gpus).says(&format!("does not support {gpu}")).says("use kokkos = \"5\"");
        assert!(locked(&kokkos("4.7", "cuda"), &gpus).contains(&format!("-DKokkos_ARCH_{name}=ON")));
    }
}

#[test]
fn kokkos_never_picks_one_of_several_gpus() {
    refusal(&kokkos("4.4", "cuda"), "'a100', 'h100'").says("exactly one GPU").says("[profile.h100]");
    refusal(&kokkos("4.4", "hip"), "").says("exactly one GPU").says("[profile.gfx942]");
}

#[test]
fn kokkos_has_a_name_for_every_gpu_that_it_takes() {
    for recipe in &Catalog::load(&Files::new()).unwrap().tools["kokkos"] {
        let definition = &recipe.definition;
        for arch in definition.gpus.iter().flat_map(|support| support.supports.iter().flatten()) {
            assert!(definition.facts["arch"].get(arch.short()).is_some(), "{recipe} has no name for {arch}");
        }
    }
}

#[test]
fn kokkos_leaves_cutlass_its_tensor_cores() {
    let lock = locked(&(kokkos("4.4", "cuda") + "\ncutlass = 3.8"), "'h100'");
    assert!(lock.contains("90a-real") && lock.contains("-DKokkos_ARCH_HOPPER90=ON"));
}

#[test]
fn hip_for_nvidia_needs_cuda_12() {
    let hip = "hip = { version = '*', platform = 'nvidia' }";
    refusal(&format!("{hip}\ncuda = 13"), "'h100'").says("CUDA 13 removed").says("use cuda = \"12");
    assert!(locked(hip, "'h100'").contains("cuda-nvcc-tools-12."));
}

#[test]
fn hip_for_amd_refuses_what_it_cannot_build_for() {
    refusal("hip = 6.3", "'h100'").says("nothing in [tools] compiles for h100");
    World::with_manifest("[tools]\nhip = 6.3\n[build]\ntargets = ['sbsa']").fails("lock").says("x86_64 only");
}

#[test]
fn clang_compiles_cuda_only_with_its_own_releases() {
    let clang = "clang = { version = '19', features = 'cuda' }";
    refusal(&format!("{clang}\ncuda = 13"), "'h100'").says("takes CUDA >=12.8, <13").says("use clang = \"22.1\"");
    refusal(clang, "'b200'").says("does not support sm_100");
    assert!(locked("clang = 19\ncuda = 13", "'b200'").contains("NVCC_CCBIN"));
}

#[test]
fn the_examples_resolve() {
    for example in ["cutlass", "hip", "kokkos", "python"] {
        World::new().copy(&format!("examples/{example}")).ok("lock");
    }
}

fn files(top: &str, paths: &str) -> Members {
    paths.split_whitespace().fold(members(), |all, path| all.file(&format!("{top}/{path}"), "#!/bin/sh\necho \"$@\"\n"))
}

#[track_caller]
fn holds(root: &Path, wanted: &str, unwanted: &str) {
    wanted.split_whitespace().for_each(|path| assert!(root.join(path).is_file(), "{path} is missing"));
    unwanted.split_whitespace().for_each(|path| assert!(!root.join(path).exists(), "{path} is there"));
}

fn rocm(file: &str) -> Members {
    let top = "./opt/rocm-6.4.1";
    match file.split('_').next().unwrap() {
        "rocm-llvm" => files(
            &format!("{top}/lib/llvm"),
            "bin/clang-19 bin/lld bin/clang-offload-bundler bin/flang bin/rocm.cfg bin/clang++.cfg lib/libLLVMCore.a
             lib/clang/19/include/stddef.h lib/clang/19/lib/linux/libclang_rt.builtins-x86_64.a",
        )
        .symlink(&format!("{top}/lib/llvm/bin/ld.lld"), "lld")
        .symlink(&format!("{top}/llvm"), "lib/llvm"),
        "rocm-device-libs" => files(top, "lib/llvm/lib/clang/19/lib/amdgcn/bitcode/ocml.bc")
            .symlink(&format!("{top}/amdgcn"), "lib/llvm/lib/clang/19/lib/amdgcn"),
        "hip-runtime-amd" => files(top, "lib/libamdhip64.so.6 lib/cmake/hip-lang/hip-lang-config.cmake")
            .symlink(&format!("{top}/lib/libamdhip64.so"), "libamdhip64.so.6"),
        "hip-dev" => {
            files(top, "include/hip/hip_runtime.h share/hip/version lib/cmake/hip/hip-config.cmake bin/roc-obj")
        }
        _ => files(top, "share/doc/README"),
    }
}

#[test]
fn amds_own_packages_make_a_rocm_root() {
    let world = with_stand_ins("[tools]\nhip = 6.4", &["hip", "clang"], rocm);
    holds(
        &world.env_root(""),
        "hip/include/hip/hip_runtime.h hip/share/hip/version hip/lib/libamdhip64.so hip/amdgcn/bitcode/ocml.bc
         hip/lib/cmake/hip/hip-config.cmake hip/lib/cmake/hip-lang/hip-lang-config.cmake hip/llvm/bin/clang++
         clang/bin/ld.lld clang/bin/clang-offload-bundler clang/lib/clang/19/include/stddef.h
         clang/lib/clang/19/lib/linux/libclang_rt.builtins-x86_64.a",
        "hip/opt hip/bin/roc-obj clang/bin/flang clang/bin/rocm.cfg clang/lib/libLLVMCore.a",
    );
    let compile = world.sh("", "PATH=$PATH:/usr/bin:/bin; hipcc -c k.cpp");
    compile.says("--offload-arch=gfx942").says("-x hip k.cpp").lacks("--hip-link");
}

#[test]
fn an_archive_that_cannot_be_had_brings_up_the_other_recipes() {
    let world = with_stand_ins("[tools]\nhip = 6.4", &["hip"], rocm);
    let pins = world.read(".cutool/recipes/pins/x86_64-linux/hip-6.4.toml");
    let runtime = pins.split("hip-runtime-amd").last().unwrap().split("sha256 = \"").nth(1).unwrap();
    std::fs::remove_file(world.outside("mirror").join(&runtime[..64])).unwrap();
    world.fails("fetch").says("other recipes of hip fit too: 6.3.3");
}

#[test]
fn rocm_7_has_components_and_newer_gpus() {
    refusal("hip = 6.4", "'mi355x'").says("does not support gfx950").says("use hip = \"7");
    let library = |file: &str| match file.split('_').next().unwrap() {
        "rocblas" => files("./opt/rocm-7.2.3", "lib/librocblas.so.5 lib/rocblas/library/kernels.dat bin/rocblas-bench"),
        "rocprim-dev" => files("./opt/rocm-7.2.3", "include/rocprim/rocprim.hpp"),
        _ => rocm(file),
    };
    let world = with_stand_ins("[tools]\nhip = { version = '7', components = 'hipblas,hipcub' }", &["hip"], library);
    holds(
        &world.env_root("").join("hip"),
        "lib/librocblas.so.5 lib/rocblas/library/kernels.dat include/rocprim/rocprim.hpp include/hip/hip_runtime.h
         lib/cmake/AMDDeviceLibs/AMDDeviceLibsConfig.cmake",
        "bin/rocblas-bench",
    );
}

#[test]
fn kokkos_keeps_clear_of_what_is_known_to_fail() {
    let cxx_20 = "kokkos = { version = '4.4', features = 'cuda', cxx-standard = 20 }";
    assert!(locked(cxx_20, "'h100'").contains("cuda-nvcc-tools-12.8"));
    refusal(&(kokkos("4.7", "hip,openmp") + "\nhip = 6.4"), "'mi300x'").says("without an OpenMP runtime");
    refusal(&kokkos("4.4", "apu"), "'mi300a'").says("only from release 4.5");
    refusal(&kokkos("4", "cuda"), "'b300'").says("use kokkos = \"5");
}

#[test]
fn torch_picks_its_cuda_and_a_gcc_that_it_accepts() {
    let lock = |tools: &str| world(tools, "'h100'").ok("lock");
    lock("torch = 2.16").says("cuda 13.2.");
    lock("torch = '2.10'").says("cuda 12.8.").says("gcc 14.");
    lock("torch = { version = '2.11', cuda = '12.8' }").says("cuda 12.8.").says("gcc 13.");
    let packages = locked("torch = '2.14'", "'h100'");
    assert!(packages.contains("libcublas-dev-13.") && !packages.contains("libcublas-13."));
    refusal("torch = '2.16'\ncuda = '12.8'", "'h100'").says("is built with CUDA 13.2");
    refusal("torch = '2.16'\npython = '3.10'", "'h100'").says("needs Python 3.11");
    refusal("torch = '2.14'\nclang = 20", "'h100'").says("takes clang for a gcc");
    refusal("torch = '2.16'", "'100f'").says("does not support sm_100f");
}
