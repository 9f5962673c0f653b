//! What a command sees in the shell, and what `env` prints.

use std::io::Write;
use std::os::unix::fs::PermissionsExt;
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
    world.ask_for("hello = '1'\n[shell]\npass-env = ['MINE', 'TEAM_*', 'P*']\nenv = { FIXED = 1, TERM = 'ours' }");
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
    world.sh("", "echo $CUTOOL_PROJECT").prints(world.project().to_str().unwrap());
}

#[test]
fn what_steers_a_run_comes_in_and_what_steers_a_build_does_not() {
    let world = World::with_hello();
    let run =
        "CUDA_LAUNCH_BLOCKING NCCL_DEBUG UCX_TLS OMP_NUM_THREADS HSA_XNACK LOCAL_RANK MAX_JOBS PIP_INDEX_URL UV_INDEX";
    let build = "NCCL_ROOT NCCL_INCLUDE_DIR UCX_HOME HSA_PATH OMPI_CC OMPI_CXXFLAGS CUDA_HOME CUDAFLAGS PIP_TARGET";
    for name in run.split(' ').chain(build.split(' ')) {
        world.set(name, "mine");
    }
    let seen = world.set("MAKEFLAGS", "CC=mine -j 7").ok("shell -- /usr/bin/env").says("MAKEFLAGS=-j7\n");
    let mut passed = Vec::from_iter(seen.stdout.lines().filter_map(|line| line.strip_suffix("=mine")));
    passed.sort_by_key(|name| run.find(name));
    assert_eq!(passed.join(" "), run);
    world.settings("pass-env = ['NCCL_ROOT']").sh("", "echo $NCCL_ROOT").prints("mine");
}

#[test]
fn a_list_is_merged_behind_the_toolchains() {
    let world = World::with_hello();
    world.write("tools/mine", "#!/bin/sh\necho mine").write("tools/hello", "#!/bin/sh\necho theirs");
    world.ask_for("hello = '1'\n[shell]\npaths = { PATH = 'tools', CMAKE_PREFIX_PATH = ['deps', '/opt/a'] }");
    world.sh("-C tools", "hello; mine").prints("hello\nmine");

    world.set("CMAKE_PREFIX_PATH", "/opt/b::/opt/a");
    let merged = format!("{}:/opt/a:/opt/b", world.path("deps").display());
    world.sh("--pass-env CMAKE_PREFIX_PATH", "echo $CMAKE_PREFIX_PATH").prints(&merged);
    world.settings("pass-env = ['PATH']").set("PATH", format!("{}:/usr/bin", world.path("tools").display()));
    world.sh("", "hello; echo ${PATH##*:}").prints("hello\n/usr/bin");
    world.ask_for("[shell]\npaths.PATH = 'a:b'").fails("shell -- true").says("name each folder by itself");
}

#[test]
fn a_prefix_goes_behind_the_toolchain() {
    let world = World::with_hello();
    world.ask_for("hello = '1'\nqemu = false\n[build]\ntargets = ['x86_64', 'sbsa']");
    world.write("../home/site/bin/site", "#!/bin/sh\necho site").write("../home/site/bin/hello", "#!/bin/sh\n");
    world.write("../home/site/include/site.h", "").write("../home/site/lib64/pkgconfig/site.pc", "");
    let site = world.outside("home/site").display().to_string();
    let show =
        "hello; site; echo $CUTOOL_PREFIXES $CMAKE_PREFIX_PATH $C_INCLUDE_PATH $CUTOOL_RUN_PATH $PKG_CONFIG_PATH";
    let expected = format!("hello\nsite\n{site} {site} {site}/include {site}/lib64 {site}/lib64/pkgconfig");
    world.sh(&format!("--prefix ../home/site --prefix {site}/"), show).prints(&expected);
    world.sh("--prefix ../home/site", "cutool env").says(&format!("CUTOOL_PREFIXES='{site}'"));

    world.settings("prefixes = ['~/site', '/absent']").sh("", show).prints(&expected);
    assert_eq!(world.ok("env --json").json()["CUTOOL_PREFIXES"], site);
    world.sh("-t sbsa", "echo ${CUTOOL_PREFIXES-none}").prints("none");
    world.fails("shell --prefix absent -- hello").says("--prefix").says("absent");
    world.fails("shell --prefix cutool.toml -- hello").says("not a folder");
    world.write("usr/include/stdio.h", "").fails("shell --prefix usr -- hello").says("its C library");
}

#[test]
fn everyday_programs_and_the_editor_come_in() {
    let world = World::with_hello();
    world.write("../host/troff", "#!/bin/sh\necho page").write("../host/man", "#!/bin/sh\ntroff");
    world.write("../host/odd-editor", "#!/bin/sh\necho editing $1").write("../host/mine", "#!/bin/sh\necho mine");
    world.set("PATH", world.outside("host")).set("EDITOR", "odd-editor --wait");
    world.sh("", "man; $EDITOR; command -v troff mine ps || echo absent").prints("page\nediting --wait\nabsent");
    world.write("../host/ps", "#!/bin/sh\necho installed since").settings("host-tools = ['mine']");
    world.sh("", "ps; mine").prints("installed since\nmine");
}

#[test]
fn a_missing_command_gets_the_line_that_brings_it() {
    let world = World::with_hello();
    world.run("shell -- nvcc").exits(127).says("`cutool add cuda`");
    world.run("shell -- ninja").exits(127).says("`cutool add ninja`");
    world.run("shell -- odd").exits(127).says("`cutool add conda:odd`").lacks("host-tools");
    world.run("shell -- ./odd").exits(127).lacks("hint");
}

#[test]
fn the_driver_comes_in_under_its_bare_name_but_no_stub_does() {
    let world = World::with_hello();
    for file in ["wsl/libcuda.so", "wsl/libcuda.so.1", "wsl/libother.so", "stubs/libnvidia-ml.so"] {
        world.write(file, "");
    }
    world.set("LD_LIBRARY_PATH", format!("{}:{}", world.path("stubs").display(), world.path("wsl").display()));
    world.sh("", "cd $LD_LIBRARY_PATH; echo *").prints("libcuda.so libcuda.so.1");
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

#[test]
fn a_program_that_the_store_has_lost_is_restored() {
    let world = World::with_hello();
    let program = world.env_root("").join("hello/bin/hello").canonicalize().unwrap();
    for _ in 0..2 {
        std::fs::set_permissions(program.parent().unwrap(), PermissionsExt::from_mode(0o755)).unwrap();
        std::fs::remove_file(&program).unwrap();
        world.ok("shell -- hello").prints("hello");
    }
}
