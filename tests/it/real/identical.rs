//! The same bytes from two builds, and the table of that in the manual.

use std::collections::BTreeSet;

use super::{manifest, project, real_tests};
use crate::support::{Run, World};

real_tests! {
    cuda_12_8_native => column("12.8", "x86_64");
    cuda_13_0_native => column("13.0", "x86_64");
    cuda_12_8_sbsa => column("12.8", "sbsa");
    cuda_13_0_sbsa => column("13.0", "sbsa");
    repro_names_what_differs => differences();
}

const CASES: [(&str, &str); 9] = [
    ("An object", "plain.o"),
    ("`-g`", "debug.o"),
    ("`-lineinfo`", "lines.o"),
    ("`-rdc`, linked", "rdc"),
    ("A file with no external symbol", "hidden.o"),
    ("Two files of one name", "twins.so"),
    ("A static library", "static.a"),
    ("A shared library", "shared.so"),
    ("A CMake project", "build/saxpy"),
];

/// Builds in two folders with other mtimes and `-j` levels, and returns the outputs that match.
fn identical(world: &World, options: &str, second_store: bool) -> BTreeSet<&'static str> {
    for (folder, day, jobs) in [("one", "2001-01-01", 1), ("second", "2002-02-02", 3)] {
        let copy = format!("rm -rf ../{folder}; cp -r . ../{folder}; find ../{folder} -exec touch -d {day} {{}} +");
        Run::of(world.program("sh").args(["-ec", &copy])).exits(0);
        if second_store && jobs > 1 {
            world.set("CUTOOL_HOME", world.outside("store"));
        }
        world.ok(&format!("-C ../{folder} shell {options} -- make -j{jobs}"));
    }
    let read = |folder: &str, file: &str| std::fs::read(world.outside(folder).join(file)).unwrap();
    CASES.iter().map(|(_, file)| *file).filter(|file| read("one", file) == read("second", file)).collect()
}

/// Checks the manual's cells for one release and target. Outside the sandbox, nvcc is left as it is.
fn column(cuda: &str, target: &str) {
    let world = project(&manifest(&format!("cuda = {cuda}"), target), &["examples/saxpy", "tests/projects/identical"]);
    let manual = include_str!("../../../docs/sandbox.md");
    let plain = (target == "x86_64").then(|| identical(&world, "", false));
    let sandboxed = identical(&world, "--sandbox", cuda == "13.0" && target == "x86_64");
    for (title, file) in CASES {
        let row = manual.lines().find(|line| line.starts_with(&format!("| {title} |"))).unwrap();
        let cells: Vec<&str> = row.split('|').map(str::trim).collect();
        let word = |same: &BTreeSet<&str>| if same.contains(file) { "identical" } else { "differs" };
        plain.iter().for_each(|plain| assert_eq!(cells[2], word(plain), "{title}, with plain nvcc"));
        assert_eq!(cells[3], word(&sandboxed), "{title}, in the sandbox");
    }
}

fn differences() {
    let world = project(&manifest("cuda = 12.8", "x86_64"), &["examples/saxpy"]);
    world.ok("repro -- ./run.sh").says("files are identical");
    world
        .write("clock.c", "const char *built = __TIME__;")
        .write("dice.c", "long seed = SEED;")
        .write("calm.c", "int calm;");
    let run = world
        .fails("repro -- bash -ec 'cc -c clock.c calm.c; cc -c dice.c -DSEED=$SRANDOM'")
        .says("2 of 3 files differ");
    let (clock, dice) = run.stdout.split_once("dice.o").unwrap();
    assert!(clock.contains("clock.o") && clock.contains(".rodata") && clock.contains("__TIME__"), "{clock}");
    assert!(dice.contains(".data") && dice.contains("random"), "{dice}");
    world.fails("repro -- sh -c 'echo broken; false'").says("broken");
}
