//! bash, zsh and fish themselves.

use std::io::{Read, Write};
use std::process::Stdio;

use super::real_tests;
use crate::enter::shell::{HOSTILE, with_hostile_value};
use crate::support::{CUTOOL, Run, World};

real_tests! {
    bash => shell("bash");
    zsh => shell("zsh");
    fish => shell("fish");
    a_terminal_gets_a_progress_bar => progress();
}

/// Runs `line` on a terminal. Each of `keys` is typed once the text before it has appeared.
pub fn on_terminal(world: &World, line: &str, keys: &[(&str, &str)]) -> Run {
    let mut script = world.program("timeout");
    script.env("TERM", "xterm").args([
        "120",
        "script",
        "-qefc",
        &format!("stty cols 100 rows 30; exec {CUTOOL} {line}"),
        "/dev/null",
    ]);
    let mut child = script.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    let (mut input, mut output, mut screen) = (child.stdin.take().unwrap(), child.stdout.take().unwrap(), Vec::new());
    for (awaited, typed) in keys {
        let (start, mut byte) = (screen.len(), [0]);
        while !screen[start..].ends_with(awaited.as_bytes()) {
            assert!(output.read(&mut byte).unwrap() == 1, "no {awaited:?} in:\n{}", String::from_utf8_lossy(&screen));
            screen.extend(byte);
        }
        input.write_all(typed.as_bytes()).unwrap();
    }
    output.read_to_end(&mut screen).unwrap();
    Run { code: child.wait().unwrap().code(), stdout: String::from_utf8_lossy(&screen).into(), stderr: String::new() }
}

fn shell(name: &str) {
    let world = with_hostile_value();
    world.write("script", world.ok(&format!("env --format {name}")).stdout + "printf %s \"$ODD\"; hello; ls");
    Run::of(world.program(name).arg("script")).exits(0).says(&format!("{HOSTILE}hello\n")).lacks("pwned\n");

    for file in [".bashrc", ".zshrc", ".config/fish/config.fish"] {
        world.write(&format!("../home/{file}"), "export PATH=/usr/bin");
    }
    world.set("SHELL", format!("/usr/bin/{name}"));
    let keys = [("(cutool x86_64) ", "hi; echo $PATH; exit 7\n")];
    on_terminal(&world, "shell", &keys).exits(7).says("hello\r\n").lacks("/usr/bin");
}

fn progress() {
    on_terminal(&World::with_hello(), "fetch", &[]).exits(0).says("░");
    World::with_hello().ok("fetch").says("fetching 1 archive").lacks("░").lacks("\x1b");
}
