//! Runs the commands of the Dockerfile and the devcontainer that the manual gives.

use std::path::Path;

use crate::real::{project, real_tests};
use crate::support::{CUTOOL, Run};

real_tests! {
    the_commands_of_the_dockerfile_and_the_devcontainer_work => docker();
}

fn docker() {
    let world = project("[tools]\ncuda = '12.8'\n[build]\ngpus = ['h100']", &["examples/saxpy", "examples/docker"]);
    let (dockerfile, devcontainer) = (world.read("Dockerfile"), world.read(".devcontainer.json"));
    let guide = std::fs::read_to_string(Path::new(env!("CARGO_MANIFEST_DIR")).join("docs/guides/team.md")).unwrap();
    assert!(guide.contains(&dockerfile) && guide.contains(&devcontainer));

    let build = dockerfile.split_once("\\\n").unwrap().1.lines().next().unwrap();
    let devcontainer: serde_json::Value = serde_json::from_str(&devcontainer).unwrap();
    for script in [build, devcontainer["postCreateCommand"].as_str().unwrap()] {
        let script = format!("cutool() {{ '{CUTOOL}' \"$@\"; }}; {script}");
        Run::of(world.program("sh").args(["-c", &script])).exits(0);
    }
    Run::of(world.program(world.path("dist/bin/saxpy")).env_clear()).says("built by nvcc 12.8");
    assert!(world.path("CMakeUserPresets.json").exists());
}
