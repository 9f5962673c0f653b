use std::collections::BTreeSet;

use regex::Regex;

use super::{manifest, project, real_tests};
use crate::support::{Run, World};

real_tests! {
    one_source_builds_for_both_vendors => both_vendors("");
    both_vendors_build_in_the_sandbox => both_vendors("--sandbox");
    hipcc_for_amd => hipcc_amd();
    hipcc_for_nvidia => hipcc_nvidia();
    hip_for_nvidia_builds_for_sbsa => cross();
    only_the_pinned_libstdcxx_is_read => hermetic();
    a_function_that_the_runtime_lacks_fails_to_link => lacking();
    output_is_identical_in_the_sandbox => repeatable();
}

fn example() -> World {
    project("", &["examples/hip", "tests/projects/hip"])
}

fn both_vendors(options: &str) {
    let world = example();
    world.ok(&format!("shell {options} -- ./run.sh")).says("built with HIP 6.3 for AMD");
    world.ok("inspect build/default-x86_64/squares").says("gfx90a").says("gfx942").lacks("gfx906");
    world.ok(&format!("shell {options} --profile nvidia -- ./run.sh")).says("built with HIP 5.7 for NVIDIA");
    world.inspect_gpu_code("build/nvidia-x86_64/squares --gpu h100").lacks("sm_52");
}

fn hipcc_amd() {
    let world = example();
    let hip = world.env_root("").join("hip").canonicalize().unwrap();
    world
        .sh("", "hipconfig --platform -n --version -n --rocmpath")
        .prints(&format!("amd\n6.3.42134\n{}", hip.display()));
    world.sh("", "hipcc --version").says("HIP version: 6.3").says("clang version 19");

    world.sh("", "hipcc -Werror -fgpu-rdc -c twice.cpp; hipcc -Werror -fgpu-rdc main.cpp twice.o -o both");
    world.ok("inspect both").says("gfx90a").says("gfx942");
    Run::of(world.program(world.path("both")).env_clear()).exits(0).says("runtime 6.3");
    world.sh("--sandbox", "hipcc --offload-arch=gfx1100 squares.hip -o own; ./own");
    world.ok("inspect own").says("gfx1100").lacks("gfx942");
    world.sh("--sandbox", "g++ $(hipconfig --cpp_config) rtc.cpp -lhiprtc -o rtc; ./rtc").says("hiprtc compiled");
}

fn hipcc_nvidia() {
    let world = example();
    world.sh("--profile nvidia", "hipcc -dc twice.cpp; hipcc -rdc=true main.cpp twice.cpp -o both");
    world.ok("inspect both --gpu h100").lacks("libcuda.so");
    world
        .sh("--profile nvidia", "hipcc -arch=sm_80 -c host.cpp; hipcc -arch=sm_80 squares.hip host.o -o own; ./own")
        .says("NVIDIA");
    world.ok("inspect own").says("sm_80").lacks("sm_90");
    world.sh("--profile nvidia", "cmake -B build >/dev/null; grep NVGPU build/CMakeCache.txt").says("STRING=90");
}

fn cross() {
    let tools = "cuda = 12.8\nhip = { version = '*', platform = 'nvidia' }";
    let world = project(&manifest(tools, "sbsa"), &["examples/hip"]);
    world.ok("shell -- ./run.sh").says("for NVIDIA");
    world.inspect_gpu_code("build/default-sbsa/squares --target sbsa --gpu h100").lacks("/envs/");
}

fn hermetic() {
    let world = example();
    let root = world.store().join("envs");
    let read = world.sh("", "hipcc -M --cuda-host-only squares.hip; hipcc squares.hip -Wl,--trace").says("libstdc++");
    for file in read.stdout.split_whitespace().filter(|word| word.starts_with('/') && !word.starts_with("/tmp/")) {
        assert!(file.starts_with(root.to_str().unwrap()), "{file} is the host's");
    }
}

/// Takes the address of every function that the headers declare, in a shared library, where a linker is most lenient.
fn lacking() {
    let world = example();
    let names = |pattern: &str, text: &str| -> BTreeSet<String> {
        Regex::new(pattern).unwrap().captures_iter(text).map(|found| found[1].to_owned()).collect()
    };
    let header = world.sh("", "cc -E $(hipconfig -C) $HIP_PATH/include/hip/hip_runtime_api.h").stdout;
    let declared = names(r"\bhipError_t\s+(hip\w+)\s*\(", &header);
    let exported = names(r" T (\w+)", &world.sh("", "nm -D $HIP_PATH/lib/libamdhip64.so").stdout);
    let lacking = &declared - &exported;
    assert!(lacking.contains("hipLinkCreate") && declared.contains("hipMalloc"), "{lacking:?}");

    let list = Vec::from_iter(declared).join(", ");
    world.write("all.c", format!("#include <hip/hip_runtime_api.h>\nvoid* all[] = {{ {list} }};"));
    let link = world.fails("shell -- hipcc -w -shared -fPIC all.c -Wl,--error-limit=0");
    assert_eq!(names(r"undefined hidden symbol: (\w+)", &link.stderr), lacking);
}

fn repeatable() {
    let world = example();
    let build = "cmake -G Ninja -B build -DCMAKE_BUILD_TYPE=RelWithDebInfo; cmake --build build; \
                 hipcc -g -fgpu-rdc -c twice.cpp; hipcc -g -fgpu-rdc main.cpp twice.o -o both";
    world.ok(&format!("repro -- sh -ec '{build}'"));
}
