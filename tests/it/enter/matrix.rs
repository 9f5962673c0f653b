use serde_json::json;

use crate::support::World;

fn project() -> World {
    let world = World::with_hello();
    world.ask_for("hello = \"1\"\nqemu = false\n[build]\ntargets = [\"x86_64\", \"sbsa\"]\n[profile.arm]\nbuild.targets = \"sbsa\"");
    world
}

#[test]
fn with_no_command_it_lists_a_ci_matrix() {
    let world = project();
    let row = |profile, target| json!({ "profile": profile, "target": target });
    let rows = [row("default", "x86_64"), row("default", "sbsa"), row("arm", "sbsa")];
    world.ok("matrix --json").prints(&json!({ "include": rows }).to_string());
    assert_eq!(world.count("envs"), 0);
    world.ok("matrix -t grace").prints("PROFILE  TARGET\ndefault  sbsa\narm      sbsa");
    world.fails("matrix -p arm -t x86_64").says("none of these profiles builds for x86_64");
    world.fails("matrix -p amr").says("did you mean `arm`?");
}

#[test]
fn a_failure_does_not_stop_the_others_unless_asked() {
    let world = project();
    let script = "-- /bin/sh -c 'hello; test $CUTOOL_PROFILE-$CUTOOL_TARGET != default-sbsa'";
    let run = world.fails(&format!("matrix {script}")).says("default  sbsa    failed (exit status: 1)");
    assert_eq!(run.says("arm      sbsa    ok").stdout.matches("hello").count(), 3);

    let report = world.fails(&format!("matrix --json --fail-fast {script}")).json();
    let results: Vec<_> = report["include"].as_array().unwrap().iter().map(|row| row["result"].clone()).collect();
    assert_eq!(results, ["ok", "failed (exit status: 1)", "skipped"]);
    world.ok("matrix -- hello").lacks("failed");
    world.fails("matrix -- absent").says("cannot run absent").says("failed (did not start)");
}
