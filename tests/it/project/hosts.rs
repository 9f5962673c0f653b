//! Locking for x86_64 and aarch64 at once.

use std::collections::BTreeSet;

use crate::support::World;

const BOTH: &str = "hosts = ['x86_64', 'aarch64']";

fn project(tools: &str, build: &str) -> World {
    World::with_manifest(&format!("[tools]\n{tools}\n[build]\n{build}\n"))
}

/// Each environment of the lock, as `HOST TARGET: RECIPE...`.
fn environments(world: &World) -> Vec<String> {
    let lock: toml::Table = world.read("cutool.lock").parse().unwrap();
    let describe = |environment: &toml::Value| {
        let tools = environment["tools"].as_array().unwrap().iter();
        let recipes = Vec::from_iter(tools.map(|tool| tool.as_str().unwrap().split('@').next().unwrap()));
        let [host, target] = ["host", "target"].map(|key| environment["for"][key].as_str().unwrap());
        format!("{host} {target}: {}", recipes.join(" "))
    };
    lock["environment"].as_array().unwrap().iter().map(describe).collect()
}

#[test]
fn each_host_builds_for_itself_and_adding_one_changes_no_line_of_the_other() {
    for first in ["x86_64", "aarch64"] {
        let world = project("cuda = '13.0'\ncutlass = '*'\npython = '3.12'", &format!("hosts = '{first}'"));
        world.ok("lock");
        let before = world.read("cutool.lock");
        world.write("cutool.toml", world.read("cutool.toml").replace(&format!("hosts = '{first}'"), BOTH)).ok("lock");
        let after = world.read("cutool.lock");
        let mut lines = after.lines();
        assert!(before.lines().all(|line| lines.any(|other| other == line)), "a line of {first} has changed");
        let [arm, x86] = &environments(&world)[..] else { panic!("{after}") };
        assert!(arm.starts_with("aarch64-linux sbsa:") && arm.contains(" cuda-13.0-wheel "), "{arm}");
        assert!(x86.starts_with("x86_64-linux x86_64:") && x86.contains(" cuda-13.0 "), "{x86}");
        world.ok("lock --check");
    }
}

#[test]
fn the_order_and_the_spelling_of_the_hosts_do_not_count() {
    let locks = [BOTH, "hosts = 'ARM64, amd64'"].map(|hosts| {
        let world = project("cuda = '13.5'", hosts);
        world.ok("lock").says("sbsa on aarch64: ");
        world.read("cutool.lock")
    });
    assert!(locks[0] == locks[1]);
}

#[test]
fn a_new_host_gets_the_versions_that_are_locked() {
    let world = project("cuda = '12.8'", "");
    world.ok("lock");
    world.write("cutool.toml", format!("[tools]\ncuda = '*'\n[build]\n{BOTH}")).ok("lock");
    assert!(environments(&world)[0].contains(" cuda-12.8-nvidia "), "{:?}", environments(&world));
}

#[test]
fn a_host_takes_the_targets_that_it_has_a_compiler_for() {
    let world = project("", &format!("{BOTH}\ntargets = ['x86_64', 'sbsa']"));
    world.ok("lock");
    let slots = Vec::from_iter(environments(&world).iter().map(|line| line.split(':').next().unwrap().to_owned()));
    assert_eq!(slots, ["aarch64-linux sbsa", "x86_64-linux sbsa", "x86_64-linux x86_64"]);
    project("", &format!("{BOTH}\ntargets = 'x86_64'")).fails("lock").says("add \"sbsa\" to `targets`");
    project("", "hosts = 'aarch64'\ntargets = 'sbsa, x86_64'").fails("lock").says("add \"x86_64\" to `hosts`");
}

#[test]
fn a_machine_that_is_not_listed_is_told_the_line_to_add() {
    let (own, other) = if cfg!(target_arch = "aarch64") { ("aarch64", "x86_64") } else { ("x86_64", "aarch64") };
    let world = project("", &format!("hosts = '{other}'"));
    world.ok("lock");
    for command in ["shell -- true", "fetch --all", "bundle create b"] {
        world.fails(command).says(&format!("under [build] in cutool.toml, write hosts = [\"{other}\", \"{own}\"]"));
    }
    let world = project("", &format!("hosts = '{own}'\n[profile.other]\nbuild.hosts = '{other}'"));
    world.fails("shell -p other -- true").says("under [profile.other.build]");
    world.ok("matrix").lacks("other");
}

#[test]
fn what_is_not_published_for_arm_can_be_kept_for_x86_64() {
    let world = project("cuda = '13.5'\nncu = '*'", BOTH);
    let hint = "ncu = { version = \"*\", hosts = [\"x86_64\"] }";
    world.fails("lock").says("on the host aarch64").says("does not run on aarch64").says(hint);
    world.write("cutool.toml", world.read("cutool.toml").replace("ncu = '*'", hint)).ok("lock");
    assert_eq!(Vec::from_iter(environments(&world).iter().map(|line| line.contains(" ncu-"))), [false, true]);

    let amd = "hip = '6.3'";
    let run = project(amd, &format!("{BOTH}\ngpus = 'gfx942'")).fails("lock");
    run.says("to a profile with build.hosts = [\"x86_64\"]");
    let profile = format!("[profile.amd]\ntools.{amd}\nbuild = {{ hosts = 'x86_64', gpus = 'gfx942' }}");
    project("", &format!("{BOTH}\n{profile}")).ok("lock");
    project("ncu = { hosts = 'vax' }", "").fails("lock").says("run on vax");
}

#[test]
fn an_arm_host_locks_every_tool_that_is_published_for_it() {
    let libraries = "cutlass = '*'\nnccl = '*'\ncudnn = '*'\nkokkos = { features = 'cuda' }\ngfortran = '*'";
    let components = "components = 'cublas,nvml,cuobjdump,nvvm,cupti,nvptxcompiler'";
    let mut projects = Vec::from_iter(
        (0..=5)
            .map(|minor| (format!("cuda = {{ version = '13.{minor}', {components} }}\n{libraries}"), "sbsa", "gh200")),
    );
    for release in ["12.6", "12.8", "12.9"] {
        let tools = format!("cuda = {{ version = '{release}', components = 'cublas,cuobjdump' }}\ncudnn = '*'");
        projects.extend([(tools.clone(), "sbsa", "gh200"), (tools, "jetson-orin", "orin")]);
    }
    projects.push(("cuda = '*'\ncmake = '3'".into(), "jetson-thor", "thor"));
    for (tools, target, gpu) in projects {
        let world = project(&tools, &format!("hosts = 'aarch64'\ntargets = '{target}'\ngpus = '{gpu}'"));
        world.ok("lock");
        // These few hold only headers, or symbols for the linker to read.
        let lock = world.read("cutool.lock");
        let archives = lock.lines().filter(|line| line.contains("file = ") && line.contains("sha256 = "));
        let foreign = archives.filter(|line| ["linux-64", "x86_64", "amd64"].iter().any(|word| line.contains(word)));
        let names = BTreeSet::from_iter(foreign.map(|line| line.split('@').next().unwrap().trim_matches('"')));
        let portable = BTreeSet::from(["cuda-driver-dev_linux-64", "cuda-nvml-dev", "cutlass"]);
        assert!(lock.contains("linux-aarch64") && names.is_subset(&portable), "{tools}: {names:?}");
    }
}
