//! Lints the workflows, and runs the shell steps of the action and of the GitLab example as their runners would.

use std::collections::BTreeMap;
use std::path::Path;

use serde_yaml_ng::Value;

use crate::real::{project, real_tests};
use crate::support::server::{Reply, Server};
use crate::support::{CUTOOL, Run, World, sha256};

const ROOT: &str = env!("CARGO_MANIFEST_DIR");

real_tests! {
    the_workflows_pass_actionlint => lint();
    the_action_gives_later_steps_the_toolchain => action();
    the_gitlab_example_builds => gitlab();
}

fn yaml(path: &str) -> Value {
    serde_yaml_ng::from_str(&std::fs::read_to_string(Path::new(ROOT).join(path)).unwrap()).unwrap()
}

fn scripts(action: &Value) -> impl Iterator<Item = (&Value, &str)> {
    action["runs"]["steps"].as_sequence().unwrap().iter().filter_map(|step| Some((step, step["run"].as_str()?)))
}

fn lint() {
    let world = project("[tools]", &[]);
    Run::of(world.program("actionlint").current_dir(ROOT)).exits(0);
    // actionlint reads no action's steps.
    for path in ["action.yml", ".github/actions/prepare/action.yml"] {
        for (_, script) in scripts(&yaml(path)) {
            Run::of(world.write("step", script).program("shellcheck").args(["--shell=bash", "step"])).exits(0);
        }
    }
}

/// Stands for a released binary, and gives its URL and its hash.
fn release() -> (String, String) {
    let program = format!("#!/bin/sh\nexec '{CUTOOL}' \"$@\"\n");
    let hash = sha256(program.as_bytes());
    (Server::start(move |_| Reply::whole(&program)).url, hash)
}

/// Runs one step, and takes up what it has left for the later ones.
fn step(world: &World, script: &str, variables: BTreeMap<&str, String>) -> Run {
    let run = Run::of(world.program("bash").args(["-eo", "pipefail", "-c", script]).envs(variables));
    let (exported, mut path) = (world.read("../env"), std::env::var("PATH").unwrap());
    let mut lines = exported.lines();
    while let Some(line) = lines.next() {
        let (name, value) = match line.split_once("<<") {
            Some((name, end)) => (name, Vec::from_iter(lines.by_ref().take_while(|line| *line != end)).join("\n")),
            None => line.split_once('=').map(|(name, value)| (name, value.to_owned())).unwrap(),
        };
        if name == "PATH" { path = value } else { _ = world.set(name, value) }
    }
    world.set("PATH", world.read("../path").lines().fold(path, |path, folder| format!("{folder}:{path}")));
    run
}

/// Gives the first step that fails, or else the last.
fn run_action(world: &World, given: &[(&str, &str)]) -> Run {
    for (name, file) in [("GITHUB_ENV", "env"), ("GITHUB_PATH", "path"), ("GITHUB_OUTPUT", "output")] {
        world.write(&format!("../{file}"), "").set(name, world.outside(file));
    }
    world.set("RUNNER_TEMP", world.outside("temp")).set("RUNNER_ARCH", "X64").set("GITHUB_ACTION_PATH", ROOT);
    let action = yaml("action.yml");
    let defaults = action["inputs"].as_mapping().unwrap().iter();
    let defaults = defaults.map(|(name, input)| (name.as_str().unwrap(), input["default"].as_str().unwrap()));
    let inputs: BTreeMap<_, _> = defaults.chain(given.iter().copied()).collect();
    let expand = |text: &Value| {
        let put =
            |text: String, (name, value): (&&str, &&str)| text.replace(&format!("${{{{ inputs.{name} }}}}"), value);
        inputs.iter().fold(text.as_str().unwrap().to_owned(), put)
    };
    let mut last = None;
    for (definition, script) in scripts(&action) {
        let variables = definition["env"].as_mapping().unwrap().iter();
        let run = step(world, script, variables.map(|(name, value)| (name.as_str().unwrap(), expand(value))).collect());
        if last.insert(run).code != Some(0) {
            break;
        }
    }
    last.unwrap()
}

fn action() {
    let (world, (url, hash)) = (project("", &["examples/saxpy"]), release());
    run_action(&world, &[("binary", &url)]).exits(1).says("needs 'sha256'");
    run_action(&world, &[("binary", &url), ("sha256", &sha256(b"other"))]).exits(1).says("FAILED");
    world.write("cutool-aarch64-linux", "other");
    std::os::unix::fs::symlink(CUTOOL, world.path("cutool-x86_64-linux")).unwrap();
    run_action(&world, &[("binary", "cutool-{cpu}-linux"), ("export", "false")]).exits(0);
    let hashes = format!("{}\n{hash}", sha256(b"other"));
    run_action(&world, &[("binary", &url), ("sha256", &hashes), ("target", "x86_64")]).exits(0);
    assert!(world.read("../output").contains(&sha256(world.read("cutool.lock").as_bytes())));
    step(&world, "./run.sh", BTreeMap::new()).exits(0).says("built by nvcc 12.8");

    run_action(&world, &[("binary", CUTOOL), ("link-only", "true"), ("export", "false")]).exits(0);
    assert!(world.read("../output").contains("-link-only-"));
    step(&world, "echo $CUTOOL_LINK_ONLY", BTreeMap::new()).prints("1");

    world.write("cutool.toml", world.read("cutool.toml").replace("a100", "v100"));
    run_action(&world, &[("binary", CUTOOL)]).exits(1).says("cutool lock");
}

fn gitlab() {
    let (world, (url, hash)) = (project("[tools]", &[]), release());
    world.write("CMakeLists.txt", "cmake_minimum_required(VERSION 3.20)\nproject(x C)\nadd_executable(x x.c)");
    world.write("x.c", "int main() {}").set("CUTOOL_URL", url).set("CUTOOL_SHA256", hash).set("TARGET", "x86_64");
    crate::share::new_store(&world, "project/.cutool-home");
    let job = &yaml("examples/gitlab/.gitlab-ci.yml")["build"];
    for part in ["script", "after_script"] {
        let lines = Vec::from_iter(job[part].as_sequence().unwrap().iter().map(|line| line.as_str().unwrap()));
        Run::of(world.program("bash").args(["-eo", "pipefail", "-c", &lines.join("\n")])).exits(0);
    }
    world.ok("inspect build/x86_64/x --target x86_64");
}
