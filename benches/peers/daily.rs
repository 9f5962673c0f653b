//! What happens every day, on a warm store.

use std::fs;
use std::process::Command;

use crate::floor;
use crate::lab::{Lab, Project, manifest, solver_set, solver_set_with};
use crate::measure::{Sample, header, lead, race, ratio, side_by_side, time};

/// cutool, pixi and micromamba, installed.
fn installed(lab: &Lab) -> [Project<'_>; 3] {
    let [pixi, micromamba] = lab.peers(&solver_set());
    let all = [lab.cutool(&manifest("12.8", "", "x86_64"), &[]), pixi, micromamba];
    all.iter().for_each(|project| _ = time(&mut project.install()));
    all
}

fn row(job: &str, times: &[Sample]) {
    let lead = lead(times[0], &times[1..]);
    println!("| {job} | {} | {lead:.1}x |", times.iter().map(ToString::to_string).collect::<Vec<_>>().join(" | "));
}

pub fn warm(lab: &Lab) {
    header("Warm store | cutool | pixi | micromamba | Lead");
    let base = installed(lab);
    let in_checkout = |project: &Project<'_>, command: fn(&Project<'_>) -> Command| {
        let checkout = project.checkout();
        let sample = time(&mut command(&checkout));
        checkout.reset(false);
        sample
    };
    let fresh = |project: &Project<'_>| in_checkout(project, |checkout| checkout.install());
    // The peers only install, in both rows.
    let times = race(7, 4, |index| match index {
        0 => in_checkout(&base[0], |checkout| checkout.command("shell --locked -- true")),
        _ => fresh(&base[index - 1]),
    });
    row("New checkout, to its first command", &[times[0], times[2], times[3]]);
    row("New checkout, with every file checked", &times[1..]);

    let larger = lab.cutool(&manifest("12.8", "curand", "x86_64"), &[]);
    let [pixi, micromamba] = lab.peers(&solver_set_with(&larger, &base[0]));
    let larger = [larger, pixi, micromamba];
    let other_gpu = lab.cutool(&manifest("12.8", "curand", "x86_64").replace("90", "120"), &[]);
    let add = |index: usize, stored: bool| {
        let project = base[index].checkout();
        project.reset(true);
        time(&mut project.install());
        if stored {
            // Another project has brought it, for another GPU.
            let other = base[index].checkout();
            other.take_files(if index == 0 { &other_gpu } else { &larger[index] });
            time(&mut other.install());
            other.reset(false);
        }
        project.take_files(&larger[index]);
        rustix::fs::sync();
        let sample = time(&mut project.install());
        project.reset(false);
        sample
    };
    row("Add cuRAND, with its download", &race(5, 3, |index| add(index, false)));
    row("Add cuRAND from the store", &race(5, 3, |index| add(index, true)));

    // Every archive is in the store now. Another GPU makes it an environment that cutool has not assembled.
    let mut gpus = ["70", "75", "80", "86", "89"].iter();
    let mix = |index: usize| {
        let files = match index {
            0 => lab.cutool(&manifest("12.8", "curand", "x86_64").replace("90", gpus.next().unwrap()), &[]),
            _ => larger[index].clone(),
        };
        let project = base[index].checkout();
        project.take_files(&files);
        fresh(&project)
    };
    row("A new mix of tools in the store", &race(5, 3, mix));

    header("Floor | Time");
    let curand = larger[0].archives.iter().find(|archive| archive.name() == "libcurand").unwrap();
    println!("| Decoding cuRAND's zstd frame | {} |", floor::decode(lab, curand));
    base.iter().for_each(|project| project.reset(true));
}

pub fn enter(lab: &Lab) {
    let all @ [cutool, pixi, micromamba] = &installed(lab);
    let mut commands = [
        cutool.command("shell -- /bin/true"),
        pixi.command("run --frozen /bin/true"),
        pixi.command("run --as-is --use-environment-activation-cache /bin/true"),
        micromamba.command("run -p ./env /bin/true"),
        Command::new("/bin/true"),
        Command::new("/usr/bin/env"),
        cutool.command("shell --sandbox -- true"),
    ];
    commands[5].arg("/bin/true");
    let times = race(101, commands.len(), |index| time(&mut commands[index]));
    header("Entering | cutool | pixi | pixi with its activation cache | micromamba | Lead");
    row("Run true in the environment", &times[..4]);
    header("For comparison | A bare `true` | `env true` | `cutool shell --sandbox -- true`");
    println!("| | {} | {} | {} |", times[4], times[5], times[6]);
    all.iter().for_each(|project| project.reset(true));
}

/// The bare compilers are micromamba's copies of the same packages, found on PATH.
pub fn build(lab: &Lab) {
    let all @ [cutool, _, bare] = &installed(lab);
    for project in [cutool, bare] {
        let lists = "cmake_minimum_required(VERSION 3.24)\nproject(p CXX CUDA)\nfile(GLOB files f*)\nadd_library(p SHARED ${files})";
        fs::write(project.folder.join("CMakeLists.txt"), lists).unwrap();
        for n in 0..25 {
            let kernel = format!(
                "__global__ void k{n}(float* p) {{ *p += {n}; }}\nvoid run{n}(float* p) {{ k{n}<<<1, 1>>>(p); }}"
            );
            fs::write(project.folder.join(format!("f{n}.cu")), format!("#include <vector>\n{kernel}")).unwrap();
            let host = format!(
                "#include <map>\n#include <string>\nint count{n}(std::map<std::string, int>& m) {{ return ++m[\"{n}\"]; }}"
            );
            fs::write(project.folder.join(format!("f{n}.cpp")), host).unwrap();
        }
    }
    let script =
        |out| format!("rm -rf {out}; cmake -G Ninja -B {out} -DCMAKE_CUDA_ARCHITECTURES=90 && ninja -C {out} -j1");
    let with_bare = |out| {
        let (bin, mut command) = (bare.folder.join("env/bin"), Command::new("/bin/sh"));
        command.current_dir(&bare.folder).args(["-c", &script(out)]);
        command.env_clear().env("PATH", format!("{}:/bin", bin.display()));
        command.envs(["CXX", "CUDAHOSTCXX"].map(|name| (name, bin.join("x86_64-conda-linux-gnu-g++"))));
        command
    };
    let with_cutool = |options| cutool.command(&format!("shell {options} -- sh -c '{}'", script("build")));
    header("25 CUDA and 25 C++ files | Time | The bare compilers beside it | Ratio | Range");
    for (job, mut command) in [
        ("In the shell", with_cutool("")),
        ("In the sandbox", with_cutool("--sandbox")),
        ("The bare compilers again", with_bare("again")),
    ] {
        let pairs = side_by_side(5, &mut command, &mut with_bare("build"));
        let [low, middle, high] = [0, 2, 4].map(|index| ratio(pairs[index]));
        println!("| {job} | {} | {} | {middle:.3}x | {low:.3} to {high:.3} |", pairs[2].0, pairs[2].1);
    }
    all.iter().for_each(|project| project.reset(true));
}
