//! `[tasks]` and `cutool run`.

use super::shell::HOSTILE;
use crate::support::{Run, World};

fn project(tasks: &str) -> World {
    let world = World::with_hello();
    world.ask_for(&format!("hello = '1'\nqemu = false\n[build]\ntargets = ['x86_64', 'sbsa']\n[tasks]\n{tasks}"));
    world
}

#[test]
fn arguments_are_appended_as_they_are() {
    let world = project("show = '''\nhello\nprintf '[%s]' \"it's\"\n'''");
    let mut command = world.command("run show --help -q -- ''");
    Run::of(command.arg(HOSTILE)).exits(0).prints(&format!("hello\n[it's][--help][-q][--][][{HOSTILE}]"));
    world.ok("run show -t sbsa").prints("hello\n[it's][-t][sbsa]");
}

#[test]
fn dependencies_run_first_and_once_in_the_projects_root() {
    let world = project(
        "a = 'echo a $PWD; cd /'\nb = { command = 'echo b', depends-on = 'a' }\n\
         c = { command = 'echo c', depends-on = ['b', 'a'] }\nall = { depends-on = ['c', 'b'] }",
    );
    world.write("sub/file", "");
    let steps = format!("a {}\nb\nc", world.project().display());
    world.ok("-C sub run c 1").prints(&format!("{steps} 1"));
    world.ok("run all").prints(&steps);
    world.fails("run all 1").says("has no command");
}

#[test]
fn a_failure_stops_the_rest_and_keeps_its_code() {
    let world =
        project("bad = '''\n/bin/sh -c 'exit 9'\necho went on'''\nnext = { command = 'hello', depends-on = 'bad' }");
    world.run("run bad").exits(9).prints("");
    world.run("run next").exits(9).prints("").says("task bad failed, so next did not run");
}

#[test]
fn listing_and_mistakes_fetch_nothing() {
    let world = project("build = 'make'\ntest = { command = 'ctest', depends-on = 'build', description = 'Try it' }");
    world.ok("run").prints("build  make\ntest   Try it (after build)");
    world.fails("run tset").says("did you mean `test`?");
    assert_eq!(world.count("envs"), 0);
    World::with_hello().ok("run").says("no tasks");
    World::with_hello().fails("run make").says("cutool shell -- make");

    for (tasks, problem) in [
        ("a = { depends-on = 'b' }\nb = { depends-on = 'c' }\nc = { depends-on = 'b' }", "each other: b -> c -> b"),
        ("a = { depends-on = 'absent' }", "unknown task `absent`"),
        ("a = { comand = 'x' }", "did you mean `command`?"),
        ("a = ' '", "does nothing"),
        ("'-a' = 'x'", "cannot be the name of a task"),
    ] {
        project(tasks).fails("run").says(problem).says("cutool.toml:");
    }
}

#[test]
fn a_long_chain_is_no_problem() {
    let chain: String = (0..3000).map(|n| format!("t{n} = {{ depends-on = 't{}' }}\n", n + 1)).collect();
    project(&format!("{chain}t3000 = 'hello'")).ok("run t0").prints("hello");
}

#[test]
fn matrix_and_shells_run_tasks_in_their_own_environment() {
    let world =
        project("where = 'echo $CUTOOL_TARGET'\n[profile.other]\nbuild.targets = 'sbsa'\ntasks.where = 'echo other'");
    for words in ["where", "run where", "-- cutool run where"] {
        world.ok(&format!("matrix {words} 1")).says("x86_64 1\nsbsa 1\nother 1\n");
    }
    world.sh("-t sbsa", "cutool run where; cutool run -t x86_64 where").prints("sbsa\nx86_64");
    world.ok("run -p other where").prints("other");
}
