//! The store folders of tools, and what a change of tools does to them.

use crate::support::World;
use crate::support::archives::{hello_members, members};

#[test]
fn one_hash_under_two_names_gives_each_its_own_tree() {
    for odd in ["a.zip", "z.zip"] {
        let world = World::new();
        let archive = hello_members().pack("hello-1-0.conda");
        world.publish("hello", "1", &archive).ask_for("hello = '1'");
        let recipe = world.read(".cutool/recipes/hello-1.toml");
        let twin = recipe.replace("hello-1-0.conda", odd).replace("hello", &odd[..1]);
        world.write(".cutool/recipes/twin.toml", twin).ask_for(&format!("hello = '1'\n{} = '1'", &odd[..1]));
        world.ok("shell -- hello").prints("hello");
        assert!(world.env_root("").join(&odd[..1]).join("metadata.json").exists());
    }
}

#[test]
fn a_tools_path_depends_on_that_tool_alone() {
    let world = World::with_hello();
    let place = || world.sh("", "command -v hello").stdout;
    let first = place();
    world.publish("other", "1", &members().file("own", "own").pack("other.tar")).ok("add other");
    assert_eq!(place(), first);
    world.publish_at("hello", "1.0", &crate::support::archives::hello(), &["http://127.0.0.1:9/moved"]);
    assert_eq!(place(), first);
    world.publish("hello", "1.0", &hello_members().file("more", "").pack("hello.tar"));
    assert_ne!(place(), first);
}

#[test]
fn a_recipe_reaches_the_tools_that_it_names_and_can_add_to_their_folders() {
    let world = World::with_hello();
    world.publish("other", "1", &members().file("share/added", "added\n").pack("other.tar"));
    let more = r##"[[part]]
        into = "hello"
        files."other/bin/absolute" = "#!/bin/sh\n@ENV@/hello/bin/hello"
        files."other/bin/relative" = "#!/bin/sh\n${0%/*}/../../hello/bin/hello"
        links."other/whole" = "../hello/share"
        env.BOTH = "@ENV@/hello/share"
        paths.EACH = ["hello*/share"]"##;
    let recipe = ".cutool/recipes/other-1.toml";
    let before = world.sh("", "command -v hello").stdout;
    world.write(recipe, world.read(recipe).replace("[[part]]", more)).ok("add other");
    world.sh("", "absolute; relative").prints("hello\nhello");
    for folder in ["$BOTH", "$CUTOOL_ENV/hello/share", "$CUTOOL_ENV/other/whole"] {
        world.sh("", &format!("/bin/cat {folder}/note {folder}/added")).prints("a note\nadded");
    }
    assert_eq!(world.sh("", "echo $EACH").stdout.split(':').count(), 2);
    assert_eq!(world.sh("", "command -v hello").stdout, before);
    world.ok("store verify");
}

#[test]
fn the_first_entry_after_a_change_of_tools_says_so_once() {
    let world = World::with_hello();
    let publish = |version: &str| {
        let recipe = format!(".cutool/recipes/hello-{version}.toml");
        world.publish("hello", version, &hello_members().file("version", version).pack("hello.tar"));
        world.write(&recipe, world.read(&recipe).replace("[[part]]", "[[part]]\nenv.CC = '@ENV@/hello/bin/hello'"));
    };
    publish("1.0");
    world.ok("shell -- hello").lacks("stale");
    world.publish("other", "1", &members().file("own", "own").pack("other.tar")).ok("add other");
    world.ok("shell -- hello").lacks("stale");
    publish("2");
    world.ok("add hello@2");
    world.ok("fetch").lacks("stale");
    world.ok("shell -- hello").says("hello 1.0 -> 2").says("stale");
    world.ok("shell -- hello").lacks("stale");
}

#[test]
fn a_tool_that_comes_on_demand_is_fetched_by_its_first_use() {
    let world = World::new();
    let archive = crate::support::archives::hello();
    world.publish("hello", "1", &archive).ask_for("");
    let wrapper = r##"
[[part]]
paths.PATH = ["front"]
files."front/greet" = """#!/bin/sh
[ -d @ENV@/hello ] || cutool ${CUTOOL_OFFLINE:+--offline} fetch --environment $CUTOOL_ENV_ID || exit
exec @ENV@/hello/bin/hello
"""
"##;
    let recipe = world.read(".cutool/recipes/hello-1.toml");
    world.write(".cutool/recipes/hello-1.toml", format!("default = 'true'\non-demand = true\n{recipe}{wrapper}"));

    let root = world.env_root("");
    let is_there = || root.join("hello").exists();
    world.ok("store verify");
    world.ok("fetch --offline");
    world.ok("doctor");
    assert!(!is_there());
    world.sh("--offline", "echo $CUTOOL_OFFLINE").prints("1");
    world.sh("", "greet").prints("hello").says("fetching");
    world.ok("store gc --older-than 0");
    world.sh("", "greet").prints("hello").lacks("fetching");
    assert_eq!(world.env_root(""), root);
    world.ok("store verify");
    world.fails("fetch --environment ../x").says("no environment");

    world.ok("store gc --all");
    world.env_root("");
    assert!(!is_there());
    world.ok("fetch");
    assert!(is_there());
}
