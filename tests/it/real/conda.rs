//! `[conda]` with real packages, from a channel on loopback.
//!
//! Its records are those that `micromamba create --dry-run --json` prints, without their URLs.

mod build_systems;

use std::process::Command;

use super::{manifest, project, real_tests};
use crate::project::conda::Channel;
use crate::support::{Run, World};

real_tests! {
    hdf5_mpi_and_boost_beside_cuda => native();
    a_noarch_python_package_imports => python();
    libraries_for_a_cross_target => cross();
    mpifort_runs_the_toolchains_gfortran => fortran();
    a_package_in_the_old_format_knows_its_prefix => old_format();
}

fn with_packages(tools: &str, target: &str, packages: &str, folders: &[&str]) -> World {
    with_conda(&manifest(tools, target), packages, folders)
}

/// A locked project of `manifest`, with `packages` as its `[conda]` table.
pub fn with_conda(manifest: &str, packages: &str, folders: &[&str]) -> World {
    let world = project(manifest, folders);
    let channel = Channel::serve(&world);
    for line in include_str!("../../data/conda-records.jsonl").lines() {
        channel.list(serde_json::from_str(line).unwrap());
    }
    world.write("cutool.toml", format!("{manifest}\n[conda]\n{packages}\n"));
    std::fs::remove_file(world.path("cutool.lock")).unwrap();
    world.ok("lock");
    fill_mirror(&world);
    // The loopback channel has no archives.
    world.settings("");
    world
}

/// As [`super::lock`], but for one subdir at a time, since a conda client looks in its own machine's by default.
fn fill_mirror(world: &World) {
    let (Some(fill), Some(mirror)) = (std::env::var_os("CUTOOL_TEST_FILL"), std::env::var_os("CUTOOL_MIRROR")) else {
        return;
    };
    let lock = world.read("cutool.lock");
    let archives = lock.lines().filter(|line| line.contains("sha256 ="));
    let (arm, own): (Vec<_>, Vec<_>) = archives.partition(|line| line.contains("conda:conda-forge/linux-aarch64"));
    for (subdir, lines) in [("linux-64", own), ("linux-aarch64", arm)] {
        world.write("../archives", lines.join("\n"));
        Run::of(Command::new(&fill).arg(&mirror).arg(world.outside("archives")).env("CONDA_SUBDIR", subdir));
    }
}

fn native() {
    let packages = "hdf5 = \"1.14\"\nmpich = \"*\"\nlibboost-headers = \"*\"\nzlib = \"1\"";
    let world = with_packages("cuda = \"12.8\"", "x86_64", packages, &["tests/projects/conda"]);
    world.sh("", "cmake -G Ninja -B build; cmake --build build");
    Run::of(world.program(world.path("build/ranks")).env_clear()).exits(0);
    world.sh("", "h5ls out.h5").says("ranks-1");
    world.sh("", "mpiexec -n 2 build/ranks; h5ls out.h5").says("ranks-2");

    world.write("z.c", "#include <stdio.h>\n#include <zlib.h>\nint main() { puts(zlibVersion()); }");
    let run = world.sh("", "$CC z.c $(pkg-config --cflags --libs zlib) -o z; ./z; pkg-config --modversion zlib");
    assert_eq!(run.stdout, "1.3.2\n1.3.2\n");
    let root = world.env_root("");
    for (library, tool) in [("libstdc++.so.6", "gcc"), ("libgomp.so.1", "gcc"), ("libcudart.so.12", "cuda")] {
        let file = root.join("conda/lib").join(library).canonicalize().unwrap();
        assert!(file.starts_with(root.join(tool).canonicalize().unwrap()), "{}", file.display());
    }
}

fn python() {
    let world = with_packages("cmake = false", "x86_64", "python = \"3.12\"\nsix = \"*\"", &[]);
    let script = "python -c 'import six, ssl, sqlite3; print(six.__file__)'";
    world.sh("", script).says("/conda/lib/python3.12/site-packages/six.py");
}

fn cross() {
    let world = with_packages("gcc = \"14\"", "sbsa", "fmt = \"12\"\nzlib = \"*\"", &["tests/projects/fmt-and-zlib"]);
    world.sh("", "cmake -G Ninja -B build; cmake --build build");
    world.ok("shell -- build/p").prints("zlib 1.3.2");
    world.sh("", "readelf -hd build/p").says("AArch64").says("libfmt.so").lacks("/envs/");

    world.write("z.c", "#include <stdio.h>\n#include <zlib.h>\nint main() { puts(zlibVersion()); }");
    world.sh("", "$CC_FOR_BUILD z.c -lz -o z; ./z").prints("1.3.2");
}

fn fortran() {
    let world = with_packages("gfortran = \"*\"", "x86_64", "mpich = \"*\"", &["tests/projects/conda"]);
    world.sh("", "mpifort ranks.f90 -o ranks; mpiexec -n 2 ./ranks").prints("total 3");
}

fn old_format() {
    let world = with_packages("cmake = false", "x86_64", "sqlite = \"3.32\"", &[]);
    assert!(world.read("cutool.lock").contains("sqlite-3.32.3-hcee41ef_1.tar.bz2"));
    let prefix = world.env_root("").join("conda").canonicalize().unwrap();
    world.sh("", "pkg-config --variable=prefix sqlite3").prints(prefix.to_str().unwrap());
}
