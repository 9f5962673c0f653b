//! Packing what the real compilers build.

use super::host;
use crate::real::{cuda_with, manifest, project, real_tests};
use crate::support::{Run, World};

real_tests! {
    a_packed_cuda_program_holds_its_libraries_and_no_store_path => native("");
    a_program_from_the_sandbox_is_packed_from_the_environment => native("--sandbox");
    a_packed_cross_program_runs_under_the_emulator => cross();
    the_image_of_the_example_is_small_and_starts => image();
}

const PROGRAM: &str = r#"#include <iostream>
#include <nvrtc.h>
#include <omp.h>
int main() {
    int version = 0;
    cudaRuntimeGetVersion(&version);
    nvrtcProgram program;
    nvrtcCreateProgram(&program, "__global__ void k() {}", "k.cu", 0, nullptr, nullptr);
    std::cout << nvrtcCompileProgram(program, 0, nullptr) << (omp_get_max_threads() > 0);
}"#;
const BUILD: &str = "nvcc -g -arch=sm_90 -cudart=shared -Xcompiler -fopenmp app.cu -lnvrtc -o app";

#[track_caller]
fn assert_no_store_path(world: &World, folder: &str) {
    Run::of(world.program("grep").arg("-rlF").arg(world.store()).arg(folder)).exits(1);
}

fn native(options: &str) {
    let world = project(&manifest(&cuda_with("12.8", "nvrtc"), "x86_64"), &[]);
    world.write("app.cu", PROGRAM).sh(options, BUILD);
    world.run("inspect app --target x86_64 --gpu h100 --json").says("missing-library");
    world.ok("pack app --into dist").says("libnvrtc-builtins.so.12.8").says("NVIDIA").lacks("licence unknown");
    assert_no_store_path(&world, "dist");
    host(&world, "mv dist '../else where'; env -i '../else where/bin/app'").prints("01");
    world.ok("inspect '../else where' --target x86_64 --gpu h100").says("will run");
}

fn cross() {
    let world = project("[tools]\ncuda = '12.8'\ncmake = false\n[build]\ntargets = ['x86_64', 'sbsa']", &[]);
    world.write(
        "app.cu",
        PROGRAM
            .replace("nvrtcCompileProgram(program, 0, nullptr)", "0")
            .replace("    nvrtc", "//")
            .replace("#include <nvrtc.h>", ""),
    );
    world.sh("--target sbsa", &BUILD.replace("-lnvrtc", ""));
    world.ok("pack app --into dist").says("libcudart.so.12").says("libgomp.so.1");
    assert_no_store_path(&world, "dist");
    world.ok("inspect dist --target sbsa").says("will run");
    let trace = world.sh("--target sbsa", "emulate -E LD_DEBUG=libs dist/bin/app").prints("01");
    trace.says(&format!("calling init: {}/dist/bin/../lib/libcudart.so.12", world.project().display()));
}

fn image() {
    let world = project(&manifest("cuda = 12.8", "x86_64"), &["examples/saxpy"]);
    world.sh("", "cmake -G Ninja -B build -DCMAKE_BUILD_TYPE=Release; cmake --build build");
    let digest = world.ok("pack build/saxpy --into ../image --format oci").stdout;
    world.ok("pack build/saxpy --into ../again --format oci").prints(digest.trim());
    let size: u64 = host(&world, "du -sb ../image | cut -f1").stdout.trim().parse().unwrap();
    assert!(size < 20_000_000, "{size}");
    host(
        &world,
        "umoci unpack --rootless --image ../image:latest ../unpacked; grep -F /app/bin/saxpy ../unpacked/config.json",
    );
    let start = "root=../unpacked/rootfs; mkdir $root/proc; mount --rbind /proc $root/proc; unshare --root $root /app/bin/saxpy";
    Run::of(world.program("unshare").args(["-rm", "sh", "-ec", start])).exits(0).says("built by nvcc");
}
