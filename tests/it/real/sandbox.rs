//! `cutool shell --sandbox`.

use std::os::unix::fs::MetadataExt;

use super::builds::NO_NAMESPACES;
use super::shells::on_terminal;
use super::{faulty, project, real_tests};
use crate::support::server::{Reply, Server};
use crate::support::{Run, World};

real_tests! {
    it_shows_nothing_else_of_the_host => view();
    only_the_command_line_widens_it => widening();
    it_behaves_as_a_shell_does => behaviour();
    it_never_runs_unconfined => forbidden();
}

fn small(more: &str) -> World {
    project(&format!("[tools]\ngcc = false\ncmake = false\nninja = false\n{more}"), &[])
}

fn view() {
    let world = small("");
    world.write("../home/secret", "").write("src/file", "");
    let script = "pwd; echo $CUTOOL_ENV $HOME; ls -A $HOME /tmp /usr/bin";
    world.fails("shell --sandbox -- touch /cutool/env/base/x").says("Read-only");
    world.fails("shell --sandbox -- test -e /usr/include");
    let seen = world.sh("-C src --sandbox", script);
    seen.prints("/cutool/project/src\n/cutool/env /cutool/home\n/cutool/home:\n\n/tmp:\n\n/usr/bin:\nenv");

    world.write("../home/cutool.toml", world.read("cutool.toml"));
    world.fails("-C ../home shell --sandbox -- true").says("whole home folder");
}

fn widening() {
    let server = Server::start(|_| Reply::status(200));
    let world = small("[shell]\npass-env = ['TOKEN']\nhost-tools = ['perl']");
    let data = world.write("../data/file", "data").set("TOKEN", "secret").outside("data").display().to_string();
    let connect = format!("echo >/dev/tcp/127.0.0.1/{}", server.url.rsplit(':').next().unwrap());
    for (script, option) in [
        (connect, "--network".to_owned()),
        (format!("cat {data}/file"), format!("--mount {data}")),
        (format!("touch {data}/new"), format!("--mount {data}:rw")),
        ("test $TOKEN".to_owned(), "--pass-env TOKEN".to_owned()),
    ] {
        world.fails(&format!("shell --sandbox -- bash -c '{script}'"));
        world.ok(&format!("shell --sandbox {option} -- bash -c '{script}'"));
    }
    world.fails(&format!("shell --sandbox --mount {data} -- touch {data}/other"));
    world.sh("--sandbox", "command -v perl || echo absent").prints("absent");
}

fn behaviour() {
    let world = small("");
    world.run("shell --sandbox -- sh -c 'touch made; exit 42'").exits(42);
    assert_eq!(world.path("made").metadata().unwrap().uid(), world.project().metadata().unwrap().uid());
    world.run("shell --sandbox -- absent").exits(127);
    let sleep = "sh -c 'echo as$0; exec sleep 600' leep\n";
    let keys = [
        ("(cutool x86_64) ", sleep),
        ("asleep", "\x03"),
        ("(cutool", sleep),
        ("asleep", "\x1a"),
        ("Stopped", "kill -9 %1; wait; exit 7\nexit 7\n"),
    ];
    on_terminal(&world, "shell --sandbox", &keys).exits(7);
}

fn forbidden() {
    let world = small("");
    world.ok("fetch");
    Run::of(&mut faulty(&world, &[NO_NAMESPACES], "shell --sandbox -- touch ran"))
        .exits(1)
        .says("namespaces")
        .says("hint:");
    assert!(!world.path("ran").exists());
}
