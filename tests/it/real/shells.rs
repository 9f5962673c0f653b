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
    bash_keeps_the_users_setup => users_setup("bash");
    zsh_keeps_the_users_setup => users_setup("zsh");
    fish_keeps_the_users_setup => users_setup("fish");
    bash_only_adds_to_its_history => history("bash");
    zsh_only_adds_to_its_history => history("zsh");
    fish_only_adds_to_its_history => history("fish");
    bash_notices_a_new_lock => new_lock("bash");
    zsh_notices_a_new_lock => new_lock("zsh");
    fish_notices_a_new_lock => new_lock("fish");
    a_shell_on_a_pipe_reads_no_startup_file => piped();
    a_terminal_gets_a_progress_bar => progress();
}

/// Runs `line` on a terminal. Each of `keys` is typed once the text before it has appeared.
pub fn on_terminal(world: &World, line: &str, keys: &[(&str, &str)]) -> Run {
    let mut script = world.program("timeout");
    script.env("TERM", "xterm").args([
        "60",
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

    set_up(&world, name, "export PATH=/usr/bin ODD=other");
    let keys = [(MARK, "hi; echo $PATH; printf %s \"$ODD\" >odd; exit 7\n")];
    on_terminal(&world, "shell", &keys).exits(7).says("hello\r\n").lacks("/usr/bin");
    assert_eq!(world.read("odd"), HOSTILE);
}

const MARK: &str = "(cutool x86_64) ";

fn set_up(world: &World, shell: &str, startup: &str) {
    let file = if shell == "fish" { ".config/fish/config.fish".into() } else { format!(".{shell}rc") };
    // fish runs these two, which the default tools have, and starts a job to fill this folder if it is absent.
    world.settings("host-tools = ['mkdir', 'uname']").write("../home/.local/share/fish/generated_completions/none", "");
    world.write(&format!("../home/{file}"), startup).set("SHELL", format!("/usr/bin/{shell}")).ok("fetch");
}

fn with_shell(name: &str, startup: &str) -> World {
    let world = World::with_hello();
    set_up(&world, name, startup);
    world
}

fn users_setup(name: &str) {
    let common = "export PATH=\"$HOME/bin:$PATH\" CPATH=/usr/include CUTOOL_TARGET=other MINE=kept EDITOR=edit
        alias greet='echo aliased'\n";
    let own = match name {
        "bash" => "PROMPT_COMMAND='PS1=\"mine$?> \"'; f() { echo f-$MINE; }; export -f f; complete -W completed f",
        "zsh" => {
            "own() { PS1='mine%?> ' }; precmd_functions=(own); f() { echo f-$MINE; }; compctl -k '(completed)' f
            unsetopt prompt_sp"
        }
        _ => {
            "function fish_prompt; echo -n \"mine$status> \"; end; function f; echo f-$MINE; end
            complete -fc f -a completed; set -Ux CFLAGS -universal; set -Ux UNIVERSAL kept"
        }
    };
    let world = with_shell(name, &format!("{common}{own}\n"));
    world.write("../home/bin/hello", "#!/bin/sh\necho theirs").write("../home/bin/edit", "#!/bin/sh\necho editing");
    world.write("../home/bin/odd", "#!/bin/sh\n").set("LDFLAGS", "-callers");
    let keys = [
        (
            "(cutool x86_64) mine",
            "greet; f; hello; $EDITOR; echo \"[$CPATH]\"; /usr/bin/env >seen; /bin/sh -c 'exit 3'\n",
        ),
        ("(cutool x86_64) mine3> ", "odd\n"),
        ("(cutool x86_64) mine127> ", "f com\t"),
        ("pleted", "\nexit 7\n"),
    ];
    (on_terminal(&world, "shell", &keys).exits(7).says("aliased\r\nf-kept\r\nhello\r\nediting\r\n[]"))
        .says("host-tools = [\"odd\"]");

    let seen = world.read("seen");
    assert!(seen.contains("CUTOOL_TARGET=x86_64\n"), "{seen}");
    for unwanted in
        ["CPATH", "MINE", "-callers", "-universal", "kept", "home/bin", "CUTOOL_STARTUP", "BASH_FUNC", "ZDOTDIR"]
    {
        assert!(!seen.contains(unwanted), "{unwanted} in {seen}");
    }
    if name == "fish" {
        assert!(world.read("../home/.config/fish/fish_variables").contains("CFLAGS"));
    }
}

fn history(name: &str) {
    let (file, entry, limits) = match name {
        "bash" => (".bash_history", "echo N\n", "HISTSIZE=10 HISTFILESIZE=10"),
        "zsh" => {
            (".zsh_history", "echo N\n", "HISTFILE=~/.zsh_history HISTSIZE=10 SAVEHIST=10; unsetopt append_history")
        }
        _ => (".local/share/fish/fish_history", "- cmd: echo N\n  when: 1\n", ""),
    };
    let old: String = (0..3000).map(|number| entry.replace('N', &format!("old-{number}"))).collect();
    for (startup, line) in [(limits, "shell"), (limits, &*format!("shell -- /usr/bin/{name}")), ("", "shell")] {
        let (world, file) = (with_shell(name, startup), format!("../home/{file}"));
        world.write(&file, &old);
        let has_history = name != "zsh" || !startup.is_empty();
        let recalled = if has_history { [(MARK, "\x10"), ("old-2999", "-new\n")] } else { [(MARK, ""), ("", "\n")] };
        on_terminal(&world, line, &[&recalled[..], &[(MARK, "exit 7\n")]].concat()).exits(7);
        let now = world.read(&file);
        assert!(now.starts_with(&old), "{} of {} bytes are left", now.len(), old.len());
        assert_eq!(now.contains("old-2999-new"), has_history);
    }
    if name == "bash" {
        let world = with_shell(name, "");
        world.write("../home/.bash_history", &old);
        on_terminal(&world, "shell -- /bin/bash --norc", &[("bash-", "exit 7\n")]).exits(7);
        assert!(world.read("../home/.bash_history").starts_with(&old));
    }
}

fn new_lock(name: &str) {
    let world = with_shell(name, "");
    let notice = "cutool.lock has changed";
    let keys =
        [(MARK, "/bin/cp cutool.lock copy; /bin/mv copy cutool.lock; hello\n"), ("hello\r\n", ""), (MARK, "exit 7\n")];
    on_terminal(&world, "shell", &keys).exits(7).lacks(notice);

    let keys = [(MARK, "cd ..; echo '# new' >>project/cutool.lock\n"), (notice, "hello\n"), ("hello\r\n", "exit 7\n")];
    assert_eq!(on_terminal(&world, "shell", &keys).exits(7).stdout.matches(notice).count(), 1);
}

fn piped() {
    for name in ["bash", "zsh", "fish"] {
        let world = with_shell(name, "echo started");
        let script = std::fs::File::open(world.write("script", "hello; echo \"[$CPATH]\"").path("script")).unwrap();
        Run::of(world.set("CPATH", "/usr/include").command("shell").stdin(script)).exits(0).prints("hello\n[]");
    }
}

fn progress() {
    on_terminal(&World::with_hello(), "fetch", &[]).exits(0).says("░");
    World::with_hello().ok("fetch").says("fetching 1 archive").lacks("░").lacks("\x1b");
}
