//! A project's own source recipe.

use super::{lock, project, real_tests};
use crate::support::archives::{Archive, members};
use crate::support::server::{Reply, Server};
use crate::support::{World, sha256};

real_tests! {
    a_folder_is_built_once_for_each_content => by_content();
    a_failure_shows_the_log_and_publishes_nothing => failure();
    a_pinned_source_is_patched => pinned();
    a_build_reaches_neither_files_nor_network => confined();
}

const RECIPE: &str = ".cutool/recipes/greet.toml";

/// The shared store outlives a test, so each project's source is its own.
fn greet() -> World {
    let world = project("", &["tests/projects/recipe"]);
    world.write("greet/unique", world.project().to_str().unwrap());
    world
}

fn by_content() {
    let world = greet();
    let original = world.read("greet/greet.c");
    world.ok("shell -- greet").says("building greet").prints("hello");
    world.ok("shell --sandbox -- greet").lacks("building").prints("hello");
    world.write("greet/greet.c", original.replace("hello", "bye"));
    world.ok("shell -- greet").says("building greet").prints("bye");
    world.write("greet/greet.c", original);
    world.ok("shell -- greet").lacks("building").prints("hello");
}

fn failure() {
    let world = greet();
    world.write(RECIPE, world.read(RECIPE).replace("ninja install", "ninja install; echo gave up; false"));
    for _ in 0..2 {
        let run = world.fails("shell -- greet").says("cannot build greet").says("gave up");
        let log = run.stderr.trim_end().rsplit("the whole log is ").next().unwrap();
        assert!(std::fs::read_to_string(log).unwrap().contains("compiler identification"));
    }
}

/// Swaps the mirror for one that holds only `archive`, and returns its pin.
pub fn pin_alone(world: &World, archive: &Archive) -> String {
    std::fs::write(world.outside("mirror").join(sha256(&archive.bytes)), &archive.bytes).unwrap();
    world.set("CUTOOL_MIRROR", world.outside("mirror"));
    archive.pin(&["http://127.0.0.1:9/unused"])
}

fn pinned() {
    let world = greet();
    world.ok("fetch");
    let pin = pin_alone(&world, &members().file("greet-1.0/word", "old\n").pack("greet-1.0.tar.gz"));
    let build = "source = 'greet'\nlayout.move = [['^[^/]+/', '']]\npatches = [\"{{ file('new.patch') }}\"]";
    let script = "script = 'cp \"$src/word\" \"$out\"'";
    world.write(
        RECIPE,
        format!("name = 'greet'\nversion = '1.0'\n[build]\n{build}\n{script}\n[pins.main]\ngreet = {pin}"),
    );
    world.write(".cutool/recipes/files/new.patch", "--- a/word\n+++ b/word\n@@ -1 +1 @@\n-old\n+new\n");
    world.write("cutool.toml", "[tools]\ngreet = '1'");
    world.sh("", "cat $CUTOOL_ENV/greet/word").prints("new");
}

fn confined() {
    let (world, server) = (greet(), Server::start(|_| Reply::status(200)));
    world.write("../home/secret", "text");
    let (home, port) = (world.outside("home"), server.url.rsplit(':').next().unwrap());
    let tries =
        [format!("cat {home:?}/secret"), format!("touch {home:?}/new"), format!("echo >/dev/tcp/127.0.0.1/{port}")];
    let lines =
        tries.map(|command| format!("if ({command}); then echo done; else echo refused; fi >>\"$out/tries\"\n"));
    world.write(RECIPE, world.read(RECIPE).replace("ninja install\n", &lines.concat()));
    lock(&world);
    world.sh("", "cat $CUTOOL_ENV/greet/tries").prints("refused\nrefused\nrefused");
}
