//! What a command sees in the shell, and what `env` prints.

use std::io::Write;
use std::os::unix::process::ExitStatusExt;
use std::process::Stdio;

use crate::support::{Run, World, archives};

/// Would run something, or end early, in any format that did not treat it as text.
pub const HOSTILE: &str = "a b'c\"d $(touch pwned) `touch pwned` ${HOME} $HOME; \\ \\' @ENV@ é\nEOF\n)#";

pub fn with_hostile_value() -> World {
    let world = World::with_hello();
    world.ask_for(&format!("hello = '1'\n[shell]\nenv.ODD = {}", toml::Value::from(HOSTILE)));
    world
}

#[test]
fn the_command_replaces_cutool() {
    let world = World::with_hello();
    world.run("shell -- /bin/sh -c 'exit 42'").exits(42);
    assert_eq!(world.command("shell -- /bin/sh -c 'kill -TERM $$'").status().unwrap().signal(), Some(15));
    // Rust ignores SIGPIPE, and the command must not inherit that.
    assert_eq!(world.command("shell -- /bin/sh -c 'kill -PIPE $$'").status().unwrap().signal(), Some(13));

    let mut command = world.command("shell -- /bin/sh -c 'read line; echo $$ $line'");
    let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    child.stdin.as_mut().unwrap().write_all(b"typed\n").unwrap();
    let expected = format!("{} typed", child.id());
    Run::from(child.wait_with_output().unwrap()).prints(&expected).lacks("ready");
}

#[test]
fn only_listed_variables_come_in() {
    let world = World::with_hello();
    world.ask_for("hello = '1'\n[shell]\npass-env = ['MINE', 'TEAM_*', 'PATH']\nenv = { FIXED = 1, TERM = 'ours' }");
    for name in [
        "MINE",
        "TEAM_A",
        "TERM",
        "LC_ALL",
        "SLURM_JOB_ID",
        "ONCE",
        "LD_PRELOAD_",
        "LD_LIBRARY_PATH",
        "CXX",
        "CONDA_PREFIX",
    ] {
        world.set(name, "C");
    }
    let seen = world.ok("shell --pass-env ONCE -- /usr/bin/env");
    let seen = ["MINE=C", "TEAM_A=C", "LC_ALL=C", "SLURM_JOB_ID=C", "ONCE=C", "FIXED=1", "TERM=ours"]
        .iter()
        .fold(seen, |seen, line| seen.says(line));
    seen.lacks("LD_").lacks("CXX").lacks("CONDA").lacks("/usr/bin");
}

#[test]
fn only_named_host_programs_come_in() {
    let world = World::with_hello();
    world.write("../host/mine", "#!/bin/sh\necho mine").write("../host/hello", "#!/bin/sh\necho theirs");
    world.set("PATH", world.outside("host")).run("shell -- mine").exits(127).says("host-tools = [\"mine\"]");
    world.ask_for("hello = '1'\n[shell]\nhost-tools = ['mine', 'hello', 'absent']");
    world.sh("", "mine; hello; cutool --version").says("mine\nhello\ncutool ");
}

#[test]
fn with_needs_no_manifest_and_writes_none() {
    let world = World::with_hello();
    world
        .publish("extra", "2", &archives::members().file("bin/extra", "#!/bin/sh\necho extra").pack("extra.tar"))
        .ok("lock");
    let lock = world.read("cutool.lock");
    world.sh("--with extra@2", "hello; extra").prints("hello\nextra");
    assert_eq!(world.read("cutool.lock"), lock);

    let empty = World::new();
    empty.ok("arch --with cuda@13 --target jetson-thor").prints("110");
    assert_eq!(std::fs::read_dir(empty.project()).unwrap().count(), 0);
}

#[test]
fn a_change_to_any_project_file_is_seen() {
    let world = World::with_hello();
    world.ok("shell -- hello").prints("hello");
    world.publish("hello", "1.0", &archives::members().file("bin/hello", "#!/bin/sh\necho again").pack("new.tar"));
    world.ok("shell -- hello").prints("again");
    world.ask_for("hello = '1'\n[shell]\nenv.NEW = 'yes'").sh("", "echo $NEW").prints("yes");
}

#[test]
fn values_stay_text() {
    let world = with_hostile_value();
    assert_eq!(world.sh("", "printf %s \"$ODD\"").stdout, HOSTILE);
    assert_eq!(world.ok("env --format json").json()["ODD"], HOSTILE);

    world.write("script", world.ok("env").stdout + "printf %s \"$ODD\"; hello; ls");
    Run::of(world.program("bash").arg("script")).exits(0).says(&format!("{HOSTILE}hello\n")).lacks("pwned\n");

    let github = world.ok("env --format github").stdout;
    let (end, rest) = github.split_once("ODD<<").unwrap().1.split_once('\n').unwrap();
    assert_eq!(rest.split_once(&format!("\n{end}\n")).unwrap().0, HOSTILE);
}
