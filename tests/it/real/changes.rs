//! After a change of tools, `cmake --build` gives what a clean build would, and repeats no work that it need not.

use std::collections::BTreeSet;

use proptest::prelude::RngExt;
use proptest::test_runner::{RngAlgorithm, TestRng};

use super::{lock, project, real_tests};
use crate::support::archives::{self, members};
use crate::support::{Run, World};

real_tests! {
    ninja_follows_the_lock => follows("Ninja", "");
    make_follows_the_lock_in_the_sandbox => follows("Unix Makefiles", "--sandbox");
    presets_follow_the_lock_with_no_cutool_command => presets();
    an_old_shell_builds_with_the_new_tools => old_shell();
    a_folder_keeps_to_its_profile => profiles();
    the_users_own_choices_stay => own_choices();
    ccache_keeps_its_hits_and_returns_nothing_stale => ccache();
    a_test_for_a_header_is_repeated_with_ninja => tested_header("Ninja");
    a_test_for_a_header_is_repeated_with_make => tested_header("Unix Makefiles");
    other_amd_gpus_leave_host_code_alone => amd_gpus();
    random_edits_give_what_a_clean_build_does => (1..=2).for_each(random_edits);
}

#[derive(Clone, Copy)]
enum Way {
    Shell(&'static str),
    /// With no variable of cutool's, as from an editor.
    Presets,
}

fn cuda_project(tools: &str, gpu: &str) -> World {
    let world = project("[tools]", &["tests/projects/changes"]);
    change(&world, tools, gpu);
    world
}

fn change(world: &World, tools: &str, gpu: &str) {
    world.write("cutool.toml", format!("[tools]\n{tools}\n[build]\ngpus = ['{gpu}']\n"));
    lock(world);
}

fn cmake(world: &World, way: Way, arguments: &str) -> Run {
    match way {
        Way::Shell(options) => world.sh(options, &format!("cmake {arguments}")),
        Way::Presets => {
            let presets: serde_json::Value = serde_json::from_str(&world.read(".cutool/ide/presets.json")).unwrap();
            // An editor has its own CMake, without cutool's wrapper.
            let cmake = presets["configurePresets"][0]["cmakeExecutable"].as_str().unwrap().replace("wrappers", "bin");
            Run::of(world.program(cmake).args(shlex::split(arguments).unwrap())).exits(0)
        }
    }
}

/// The sources that a build has compiled.
fn compiled(run: &Run) -> String {
    let objects =
        run.stdout.lines().filter(|line| line.contains("Building")).filter_map(|line| line.rsplit('/').next());
    Vec::from_iter(objects.map(|object| object.trim_end_matches(".o")).collect::<BTreeSet<_>>()).join(" ")
}

const ALL: &str = "cutlass.cu host.cpp kernel.cu runtime.cpp";
const BLAS: &str = "cuda = { version = '12.8', components = 'cublas' }";

fn follows(generator: &str, options: &'static str) {
    let way = Way::Shell(options);
    let world = cuda_project("cuda = 12.8\ncutlass = 3.8", "h100");
    cmake(&world, way, &format!("-G '{generator}' -B b -DMINE=7"));
    let step = |tools: &str, gpu: &str, recompiles: &str, prints: &str| {
        change(&world, tools, gpu);
        assert_eq!(compiled(&cmake(&world, way, "--build b")), recompiles, "{tools}");
        world.sh(options, "b/app").prints(prints);
    };
    step("cuda = 12.8\ncutlass = 3.8", "h100", ALL, "gcc 14 mine 7 nvcc 12 sm 900 runtime 12 cutlass 3");
    step(
        "cuda = 12.8\ncutlass = 4.3\npython = 3.12\ngfortran = 14",
        "h100",
        "cutlass.cu",
        "gcc 14 mine 7 nvcc 12 sm 900 runtime 12 cutlass 4",
    );
    step(&format!("{BLAS}\ncutlass = 4.3"), "h100", "blas.cpp", "gcc 14 mine 7 nvcc 12 sm 900 runtime 12 cutlass 4");
    cmake(&world, way, "--build b").lacks("Linking");
    world.sh(options, "b/blas").prints("cublas 12");
    // A Makefile keeps the options of all of a target's languages in one file, which each of its objects depends on.
    step(
        "cuda = 12.8\ncutlass = 4.3\ncmake = 3",
        "a100",
        if generator == "Ninja" { "cutlass.cu kernel.cu" } else { "cutlass.cu host.cpp kernel.cu" },
        "gcc 14 mine 7 nvcc 12 sm 800 runtime 12 cutlass 4",
    );
    assert!(world.read("b/CMakeCache.txt").contains("CMAKE_CACHE_MAJOR_VERSION:INTERNAL=3"));
    step(
        "cuda = 13.0\ncutlass = 4.3\ngcc = 14",
        "a100",
        if generator == "Ninja" { "cutlass.cu kernel.cu runtime.cpp" } else { ALL },
        "gcc 14 mine 7 nvcc 13 sm 800 runtime 13 cutlass 4",
    );
    step("cuda = 13.0\ncutlass = 4.3\ngcc = 15", "a100", ALL, "gcc 15 mine 7 nvcc 13 sm 800 runtime 13 cutlass 4");
}

fn presets() {
    let world = cuda_project("cuda = 12.8\ncutlass = 3.8", "h100");
    world.ok("ide");
    cmake(&world, Way::Presets, "--preset cutool-x86_64 -DMINE=7");
    cmake(&world, Way::Presets, "--build --preset cutool-x86_64");
    change(&world, "cuda = 12.8\ncutlass = 4.3", "h100");
    assert_eq!(compiled(&cmake(&world, Way::Presets, "--build --preset cutool-x86_64")), "cutlass.cu");
    change(&world, "cuda = 13.0\ncutlass = 4.3", "a100");
    cmake(&world, Way::Presets, "--build build/cutool-x86_64");
    let app = Run::of(&mut world.program(world.path("build/cutool-x86_64/app")));
    app.prints("gcc 14 mine 7 nvcc 13 sm 800 runtime 13 cutlass 4");
}

/// A C project whose program prints what it was built from. `number` is a header library with several versions.
fn small_project() -> World {
    let world = project("[tools]\nclang = 19\n[profile.new]\ntools.gcc = 15\ntools.cmake = 3", &[]);
    world.ok("fetch --all");
    world.set("CUTOOL_MIRROR", world.outside("mirror")).publish("hello", "1", &archives::hello());
    for version in ["1", "2"] {
        let recipe = format!(".cutool/recipes/number-{version}.toml");
        world.publish(
            "number",
            version,
            &members().file("number.h", format!("#define NUMBER {version}")).pack("n.tar"),
        );
        world.write(&recipe, world.read(&recipe).replace("[[part]]", "[[part]]\npaths.C_INCLUDE_PATH = ['number']"));
    }
    let lists = "cmake_minimum_required(VERSION 3.24)\nproject(p C)\ninclude(CheckIncludeFile)
        check_include_file(number.h HAVE_NUMBER)\nconfigure_file(config.h.in config.h)
        add_executable(app main.c number.c)\ntarget_include_directories(app PRIVATE ${PROJECT_BINARY_DIR})";
    world.write("CMakeLists.txt", lists).write("config.h.in", "#cmakedefine HAVE_NUMBER");
    let number = "#include <config.h>\n#ifdef HAVE_NUMBER\n#include <number.h>\n#else\n#define NUMBER 0\n#endif";
    world.write("number.c", format!("{number}\nint number = NUMBER;"));
    world.write(
        "main.c",
        "#include <stdio.h>\nextern int number;\nint main() { printf(\"%d %s\", number, __VERSION__); }",
    );
    world.write("cutool.toml", "[tools]\nnumber = 1\n[profile.two]\ntools.number = 2");
    world
}

fn tested_header(generator: &str) {
    let world = small_project();
    let test = "#if __has_include(<number.h>)\nint number = 5;\n#else\nint number = 6;\n#endif";
    world.write("a tést.h", test).write("number.c", "#include \"a tést.h\"").write("cutool.toml", "[tools]");
    world.sh("", &format!("cmake -G '{generator}' -B b; cmake --build b"));
    let hello = ".cutool/recipes/hello-1.toml";
    world.write(hello, world.read(hello).replace("[[part]]", "[[part]]\npaths.C_INCLUDE_PATH = ['hello/absent']"));
    let steps = [
        ("number = 1", "number.c", "5"),
        ("number = 1\nhello = 1", "", "5"),
        ("number = 1", "", "5"),
        ("", "number.c", "6"),
    ];
    for (tools, recompiles, prints) in steps {
        world.write("cutool.toml", format!("[tools]\n{tools}"));
        assert_eq!(compiled(&world.sh("", "cmake --build b")), recompiles, "{tools}");
        world.sh("", "b/app").says(&format!("{prints} 14."));
    }
}

fn amd_gpus() {
    let world = project("[tools]\nhip = 6.3\n[build]\ngpus = ['gfx90a']", &["examples/hip"]);
    world.write("host.cpp", "").write("CMakeLists.txt", world.read("CMakeLists.txt") + "add_library(host host.cpp)");
    world.sh("", "cmake -G Ninja -B b; cmake --build b");
    change(&world, "hip = 6.3", "gfx942");
    assert_eq!(compiled(&world.sh("", "cmake --build b")), "squares.hip");
    world.ok("inspect b/squares").says("gfx942").lacks("gfx90a");
}

fn old_shell() {
    let world = small_project();
    let script = "cmake -G Ninja -B b >&2; ninja -C b >&2; cutool add number@2; cd b; ninja >&2; ./app";
    world.sh("", script).says("2 14.").says("run `cutool shell` again");
}

fn profiles() {
    let world = small_project();
    world.sh("", "cmake -G Ninja -B one");
    world.sh("-p two", "cmake -B two; cmake --build two; two/app").says("2 14.");
    for command in ["cmake --build one", "ninja -C one", "cmake -B one", "cmake --build two"] {
        let profile = if command.contains("one") { "two" } else { "default" };
        world.fails(&format!("shell -p {profile} -- {command}")).says("--fresh");
    }
    world.sh("", "cmake --build one; one/app").says("1 14.");

    // A folder that cannot follow is refused.
    world.write("own.cmake", "").sh("", "cmake -B own --toolchain own.cmake; cmake --build own");
    world.ok("add gcc@15");
    world.fails("shell -- cmake --build own").says("with other tools");
}

fn own_choices() {
    let world = cuda_project("cuda = 12.8\ncutlass = 3.8", "h100");
    world.sh(
        "",
        "cmake -G Ninja -B b -DMINE=7 -DCMAKE_CUDA_ARCHITECTURES=86 -DCMAKE_CUDA_FLAGS=-I$CUTLASS_PATH/include",
    );
    change(&world, "cuda = 12.8\ncutlass = 4.3", "a100");
    world.sh("", "cmake --build b; b/app").says("sm 860 runtime 12 cutlass 4");
    assert!(world.read("b/CMakeCache.txt").contains("CUTLASS_NVCC_ARCHS:STRING=80\n"));
}

fn ccache() {
    let world = cuda_project("cuda = 12.8\ncutlass = 3.8\nccache = '*'", "h100");
    let misses = |tools: &str, gpu: &str, prints: &str| {
        change(&world, &format!("{tools}\nccache = '*'"), gpu);
        let script = "{ ccache --zero-stats; ccache c++ -DMINE=7 -c host.cpp; ccache nvcc -c kernel.cu
            ccache nvcc -c cutlass.cu; c++ -c runtime.cpp; nvcc *.o -o app; ./app; } >&2; ccache --print-stats --format=json";
        world.sh("", script).says(prints).json()["cache_miss"].as_u64().unwrap()
    };
    assert_eq!(misses("cuda = 12.8\ncutlass = 3.8", "h100", "sm 900 runtime 12 cutlass 3"), 3);
    assert_eq!(misses(&format!("{BLAS}\ncutlass = 4.3\npython = 3.12"), "h100", "sm 900 runtime 12 cutlass 4"), 1);
    assert_eq!(misses("cuda = 12.8\ncutlass = 4.3", "a100", "sm 800 runtime 12 cutlass 4"), 2);
}

/// Edits the manifest and the sources, builds and collects, in an order that `seed` decides.
fn random_edits(seed: u8) {
    let world = small_project();
    // `gc` must have a store to itself.
    let copy = "mkdir -p ../store/v1; cp -al $0/objects $0/trees ../store/v1 || cp -a $0/objects $0/trees ../store/v1";
    Run::of(world.program("sh").args(["-c", copy]).arg(world.store()));
    world.set("CUTOOL_HOME", world.outside("store"));
    let keeper = "[tools]\nclang = 19\n[profile.new]\ntools.gcc = 15\ntools.cmake = 3";
    world.write("../keeper/cutool.toml", keeper).ok("-C ../keeper fetch");

    let mut random = TestRng::from_seed(RngAlgorithm::ChaCha, &[seed; 32]);
    let choices: [&[&str]; 5] = [
        &["", "number = 1", "number = 2"],
        &["gcc = 14", "gcc = 14", "gcc = 15"],
        &["", "", "clang = 19"],
        &["cmake = 4", "cmake = 3"],
        &["", "hello = 1"],
    ];
    let (generator, options) = if seed.is_multiple_of(2) { ("Ninja", "--sandbox") } else { ("Unix Makefiles", "") };
    let mut lines = choices.map(|choice| choice[0]);
    let write = |lines: &[&str]| world.write("cutool.toml", format!("[tools]\n{}\n", lines.join("\n")));
    write(&lines).sh(options, &format!("cmake -G '{generator}' -B b"));
    for step in 0..10 {
        for _ in 0..2 {
            let line = random.random_range(0..lines.len());
            lines[line] = choices[line][random.random_range(0..choices[line].len())];
        }
        write(&lines).ok("lock");
        match random.random_range(0..4) {
            0 => drop(world.ok("store gc --older-than 0")),
            1 => drop(world.write("main.c", world.read("main.c") + "\n")),
            _ => {}
        }
        let clean = format!("rm -rf clean; cmake -G '{generator}' -B clean >&2; cmake --build clean >&2; clean/app");
        let incremental = world.sh(options, "cmake --build b >&2; b/app").stdout;
        assert_eq!(incremental, world.sh(options, &clean).stdout, "seed {seed}, step {step}: {lines:?}");
    }
}
