//! The sandbox's walls, tried with the host's own programs mounted in it.

use std::os::unix::fs::MetadataExt;
use std::os::unix::process::ExitStatusExt;
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use crate::support::{Run, World};

/// One ignored test for each function. A machine may forbid namespaces.
macro_rules! sandbox_tests {
    ($(fn $name:ident() $body:block)+) => {$(
        #[test]
        #[ignore = "needs user namespaces; run scripts/test"]
        fn $name() $body
    )+};
}
pub(super) use sandbox_tests;

/// Runs `script` with the host's bash in a sandbox that also shows `/usr`.
pub fn sandboxed(world: &World, options: &str, script: &str) -> Command {
    let mounts = ["/usr", "/bin", "/lib"].map(|folder| format!("--mount {folder}")).join(" ");
    let mut command = world.command(&format!("-q shell --sandbox {mounts} {options} -- /bin/bash -c"));
    command.arg(format!("export PATH=/usr/bin:/bin; {script}"));
    command
}

pub fn run(world: &World, script: &str) -> Run {
    Run::of(&mut sandboxed(world, "", script))
}

#[track_caller]
pub fn eventually(what: &str, holds: impl Fn() -> bool) {
    let start = Instant::now();
    while !holds() {
        assert!(start.elapsed() < Duration::from_secs(30), "it never happened: {what}");
        std::thread::sleep(Duration::from_millis(10));
    }
}

/// Starts a sandbox that runs `before`, waits for the end of its input, and runs `after`.
pub fn paused(world: &World, before: &str, after: &str) -> Child {
    let mut command = sandboxed(world, "", &format!("{before}\ntouch paused; read -r _; {after}"));
    let child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    eventually("the sandbox starts", || std::fs::remove_file(world.path("paused")).is_ok());
    child
}

sandbox_tests! {
    fn it_shows_only_what_it_is_given() {
        let world = World::with_hello();
        let secret = world.write("../secret", "secret").set("TOKEN", "secret").outside("secret");
        let script = format!(
            "exec 2>/dev/null; cat {} /proc/1/environ
            mount -o remount,bind,rw /cutool/env
            for file in /cutool/env/new /new /usr/new /proc/sys/kernel/core_pattern; do
                test -w $file -o -w ${{file%/*}}/ && echo can write $file
            done
            echo $(ls -A /cutool/home /tmp) $(ls /etc) $(uname -n) $$ ${{TOKEN-unset}}
            echo made > made",
            secret.display()
        );
        run(&world, &script).exits(0).prints("/cutool/home: /tmp: group hosts nsswitch.conf passwd cutool 2 unset");
        assert_eq!(world.path("made").metadata().unwrap().uid(), world.project().metadata().unwrap().uid());
    }

    fn it_reports_codes_and_signals() {
        let world = World::with_hello();
        let status = |script: &str| sandboxed(&world, "", script).status().unwrap();
        assert_eq!(status("exit 143").code(), Some(143));
        for (script, signal) in [("kill -TERM $$", 15), ("kill -KILL $$", 9), ("kill -PIPE $$", 13)] {
            assert_eq!(status(script).signal(), Some(signal));
            assert_eq!(status(&format!("exec /cutool/isolate bash -c '{script}'")).signal(), Some(signal));
        }
        world.run("shell --sandbox -- absent").exits(127).says("--mount PATH");
        run(&world, "/cutool/isolate absent").exits(1).says("cannot run `absent`");
    }

    fn a_signal_to_cutool_reaches_the_command() {
        let world = World::with_hello();
        let waiting = "trap \"exit 9\" TERM; touch ready; sleep 600 & wait";
        for script in [waiting.to_owned(), format!("exec /cutool/isolate bash -c '{waiting}'")] {
            let mut child = sandboxed(&world, "", &script).spawn().unwrap();
            eventually("the command starts", || std::fs::remove_file(world.path("ready")).is_ok());
            Run::of(Command::new("sh").args(["-c", &format!("kill {}", child.id())])).exits(0);
            assert_eq!(child.wait().unwrap().code(), Some(9));
        }
    }

    fn it_reaps_orphans_and_waits_for_none() {
        let script = "orphan=$(true & echo $!); sleep 600 &
            for _ in {1..500}; do [ -e /proc/$orphan ] || exit 0; sleep 0.01; done; exit 1";
        run(&World::with_hello(), script).exits(0);
    }

    fn it_reaches_the_hosts_loopback_only_with_network() {
        let (world, listener) = (World::with_hello(), std::net::TcpListener::bind("127.0.0.1:0").unwrap());
        let connect = format!("echo > /dev/tcp/127.0.0.1/{}", listener.local_addr().unwrap().port());
        // "Refused" shows that its own loopback is up.
        run(&world, &connect).exits(1).says("refused");
        Run::of(&mut sandboxed(&world, "--network", &connect)).exits(0);
    }

    fn a_nested_command_gets_fresh_process_ids() {
        let twice = "for _ in 1 2; do /cutool/isolate sh -c 'echo $$ $(ls $TMPDIR); touch $TMPDIR/x'; done";
        run(&World::with_hello(), twice).exits(0).prints("2\n2");
    }

    fn the_filter_denies_typing_into_the_terminal() {
        // Without the filter, both requests would fail with "Inappropriate ioctl".
        let ask = |request| format!("perl -e 'my $c = q(x); ioctl(STDIN, {request}, $c) or print $!'");
        run(&World::with_hello(), &ask(libc::TIOCSTI)).prints("Operation not permitted");
        run(&World::with_hello(), &ask(libc::TIOCGWINSZ)).says("Inappropriate ioctl");
    }

    fn the_manifests_variables_do_not_act_outside_it() {
        let world = World::with_hello();
        let log = world.outside("loader");
        world.ask_for(&format!("hello = '1'\n[shell.env]\nLD_DEBUG = 'libs'\nLD_DEBUG_OUTPUT = {log:?}"));
        run(&world, "true").exits(0);
        let beside = std::fs::read_dir(world.outside("")).unwrap().flatten();
        assert_eq!(beside.filter(|file| file.file_name().to_string_lossy().starts_with("loader")).count(), 0);
    }

    fn the_loader_finds_the_driver_by_its_soname() {
        let world = World::with_hello();
        let build = "mkdir ../driver
            echo 'int answer(void) { return 42; }' | cc -xc - -shared -Wl,-soname,libcuda.so.1 -o ../driver/libcuda.so.570.1
            echo 'int answer(void); int main(void) { return answer(); }' | cc -xc - -xnone ../driver/libcuda.so.570.1 -o app";
        Run::of(world.program("sh").args(["-ec", build])).exits(0);
        world.run("shell --sandbox -- ./app").exits(127);
        world.set("LD_LIBRARY_PATH", world.outside("driver")).run("shell --sandbox -- ./app").exits(42);
    }
}

#[test]
fn the_helper_refuses_to_be_called_by_hand() {
    for arguments in ["", "true", "sandbox 99", "sandbox x", "guard"] {
        World::new().fails(&format!("__isolate -- {arguments}")).says("cutool's own use");
    }
}
