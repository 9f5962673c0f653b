//! Runs the host's shell in real sandboxes. Tests say so and pass where the kernel offers none.

use std::os::unix::process::ExitStatusExt;

use super::*;

struct Fixture {
    folder: tempfile::TempDir,
}

impl Fixture {
    fn new() -> Self {
        let fixture = Self { folder: tempfile::tempdir().unwrap() };
        for name in ["project", "env"] {
            std::fs::create_dir(fixture.path(name)).unwrap();
        }
        std::fs::write(fixture.path("secret"), "secret").unwrap();
        fixture
    }

    fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    fn sandbox(&self) -> Sandbox {
        let mut mounts: Vec<_> = host_programs().iter().map(|path| Mount::new(path, path, Access::ReadOnly)).collect();
        mounts.push(Mount::new(self.path("env"), ENV, Access::ReadOnly));
        mounts.push(Mount::new(self.path("project"), PROJECT, Access::Writable));
        Sandbox { mounts, ..Sandbox::default() }
    }

    fn job(&self, script: &str) -> Job {
        Job {
            command: ["bash", "-c", script].map(Into::into).into(),
            variables: [("PATH".into(), "/usr/bin:/bin".into()), ("OUTSIDE".into(), self.folder.path().into())].into(),
            directory: PROJECT.into(),
            streams: Streams::Log(self.path("log")),
        }
    }

    fn log(&self) -> String {
        std::fs::read_to_string(self.path("log")).unwrap()
    }
}

fn host_programs() -> Vec<PathBuf> {
    host::existing(["/usr", "/bin", "/lib", "/lib64"])
}

macro_rules! or_skip {
    ($result:expr) => {
        match $result {
            Err(error @ (Error::Forbidden { .. } | Error::NoLandlock)) => return eprintln!("skipped: {error}"),
            result => result,
        }
    };
}

#[test]
fn shows_only_what_it_is_given() {
    let fixture = Fixture::new();
    let script = "
        cat $OUTSIDE/secret 2>/dev/null
        mount -o remount,bind,rw /cutool/env 2>/dev/null
        touch /cutool/env/new /new /proc/sys/kernel/core_pattern 2>/dev/null && echo wrote
        echo $(ls -A /cutool/env /cutool/home /tmp) $(ls /etc) $(uname -n) $$ ${HOME-unset}
        echo made > made";
    assert!(or_skip!(fixture.sandbox().run(&fixture.job(script))).unwrap().success());
    assert_eq!(fixture.log(), "/cutool/env: /cutool/home: /tmp: group hosts nsswitch.conf passwd cutool 2 unset\n");
    let made = std::fs::metadata(fixture.path("project/made")).unwrap();
    assert_eq!(std::os::unix::fs::MetadataExt::uid(&made), User::current().uid);
}

#[test]
fn reports_codes_and_signals() {
    let fixture = Fixture::new();
    let run = |script| fixture.sandbox().run(&fixture.job(script));
    assert_eq!(or_skip!(run("exit 143")).unwrap().code(), Some(143));
    assert_eq!(run("kill -TERM $$").unwrap().signal(), Some(libc::SIGTERM));
    assert_eq!(run("kill -KILL $$").unwrap().signal(), Some(libc::SIGKILL));
}

#[test]
fn reaps_orphans_and_waits_for_none() {
    let fixture = Fixture::new();
    let script = "orphan=$(true & echo $!); sleep 600 &
        for _ in {1..500}; do [ -e /proc/$orphan ] || exit 0; sleep 0.01; done; exit 1";
    assert!(or_skip!(fixture.sandbox().run(&fixture.job(script))).unwrap().success());
}

#[test]
fn reaches_the_hosts_loopback_only_with_network() {
    let fixture = Fixture::new();
    let listener = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let job = fixture.job(&format!("echo > /dev/tcp/127.0.0.1/{}", listener.local_addr().unwrap().port()));
    assert!(!or_skip!(fixture.sandbox().run(&job)).unwrap().success());
    assert!(fixture.log().contains("refused"), "its own loopback is up: {}", fixture.log());
    assert!(Sandbox { network: Network::Host, ..fixture.sandbox() }.run(&job).unwrap().success());
}

#[test]
fn can_pose_as_another_user() {
    let fixture = Fixture::new();
    let sandbox = Sandbox { user: Some(User { uid: 4242, gid: 43 }), ..fixture.sandbox() };
    or_skip!(sandbox.run(&fixture.job("echo $(id -u) $(id -g) $(id -un)"))).unwrap();
    assert_eq!(fixture.log(), "4242 43 cutool\n");
}

#[test]
fn names_what_is_wrong_with_its_input() {
    let fixture = Fixture::new();
    let run = |job| fixture.sandbox().run(&job);
    let absent = or_skip!(run(Job { command: vec!["absent".into()], ..fixture.job("") }));
    assert!(matches!(absent, Err(Error::Start { .. })), "{absent:?}");
    assert!(matches!(run(Job { command: vec![], ..fixture.job("") }), Err(Error::NoCommand)));
    let astray = run(Job { directory: "/absent".into(), ..fixture.job("") });
    assert_eq!(astray.unwrap_err().to_string(), "cannot set up the sandbox: cannot enter \"/absent\"");
    for destination in ["/", "relative", "/a/../b", "/.host/tmp"] {
        let sandbox = Sandbox { mounts: vec![Mount::new("/tmp", destination, Access::ReadOnly)], ..Sandbox::default() };
        assert!(matches!(sandbox.run(&fixture.job("")), Err(Error::Destination(_))), "{destination}");
    }
}

#[test]
fn forbidden_namespaces_are_an_error_of_their_own() {
    let fixture = Fixture::new();
    // Enter a namespace of our own, and allow no more inside it.
    let mut steps = view::isolated().unwrap();
    steps.retain(|step| !matches!(step, step::Step::Mount { .. }));
    steps.push(step::Step::MapIds { file: c"/proc/sys/user/max_user_namespaces", text: "0".into() });
    steps.extend(view::sandbox(&fixture.sandbox(), Path::new(PROJECT)).unwrap());
    let job = fixture.job("touch ran");
    let result = launch::run(job.to_command().unwrap(), &job.streams, steps);
    assert!(matches!(result, Err(Error::Forbidden { .. })), "{result:?}");
    assert!(!fixture.path("project/ran").exists());
}

#[test]
fn landlock_keeps_a_build_to_its_paths_and_off_the_network() {
    let fixture = Fixture::new();
    let listener = std::net::UdpSocket::bind("127.0.0.1:0").unwrap();
    let script = format!(
        "exec 2>/dev/null; cat $OUTSIDE/secret; touch ../env/new && echo wrote
        echo > /dev/udp/127.0.0.1/{} && echo sent; ls ../env && echo made > made && cat made",
        listener.local_addr().unwrap().port()
    );
    let read_only = [host_programs(), vec![fixture.path("env")]].concat();
    let confinement = Confinement { read_only, writable: vec![fixture.path("project")] };
    or_skip!(confinement.run(&Job { directory: fixture.path("project"), ..fixture.job(&script) })).unwrap();
    assert_eq!(fixture.log(), "made\n");
}

#[test]
fn the_loader_finds_the_driver_by_its_soname() {
    let fixture = Fixture::new();
    let build = "echo 'int answer(void) { return 42; }' | cc -xc - -shared -Wl,-soname,libdriver.so.1 -o libdriver.so.570.1
        echo 'int answer(void); int main(void) { return answer(); }' | cc -xc - -xnone libdriver.so.570.1 -o project/app";
    assert!(Command::new("sh").args(["-ec", build]).current_dir(&fixture.folder).status().unwrap().success());
    let job = Job { command: vec!["./app".into()], ..fixture.job("") };
    let mounts = vec![Mount::new(fixture.path("project"), PROJECT, Access::ReadOnly)];
    let mut sandbox = Sandbox { mounts, ..Sandbox::default() };
    assert_eq!(or_skip!(sandbox.run(&job)).unwrap().code(), Some(127));
    sandbox.gpu = Gpu::Host { driver_libraries: vec![fixture.path("libdriver.so.570.1")] };
    assert_eq!(sandbox.run(&job).unwrap().code(), Some(42), "{}", fixture.log());
}

#[test]
fn parses_mount_options() {
    let parse = |text: &str| text.parse::<Mount>().map(|mount| (mount.destination, mount.access)).ok();
    assert_eq!(parse("/dev"), Some(("/dev".into(), Access::ReadOnly)));
    assert_eq!(parse("/proc/../dev:rw"), Some(("/dev".into(), Access::Writable)));
    assert_eq!(parse("/absent:ro"), None);
}
