//! A project's own source recipes.

use super::{faulty, lock, project, real_tests};
use crate::support::archives::members;
use crate::support::server::{Reply, Server};
use crate::support::{Run, World, sha256};

real_tests! {
    a_result_is_built_once_for_each_set_of_inputs => keyed();
    a_failure_shows_the_log_and_publishes_nothing => failure();
    a_kill_at_any_point_leaves_the_store_whole => killed();
    a_pinned_source_is_patched => patched();
    namespaces_confine_a_recipe => confined(&[]);
    landlock_confines_a_recipe => confined(&[NO_NAMESPACES]);
    with_no_confinement_the_user_must_agree => consent();
    a_source_outside_the_project_is_the_users_choice => outside();
}

pub const NO_NAMESPACES: &str = "unshare:error=EPERM";
const NO_LANDLOCK: &str = "landlock_create_ruleset:error=ENOSYS";
const MANIFEST: &str = "[tools]\ngcc = false\ncmake = false\nninja = false\nown = { source = { path = 'src' } }\n";

fn recipe(world: &World, script: &str) {
    let head = "name = 'own'\nversion = '1'\noptions.features.values = ['a', 'b']\n[[part]]\npaths.PATH = ['own/bin']";
    world.write(".cutool/recipes/own.toml", format!("{head}\n[build]\nscript = '''\n{script}\n'''\n"));
}

/// Its source is new to the shared store.
fn with_recipe(script: &str) -> World {
    let world = project("[tools]", &[]);
    recipe(world.write("cutool.toml", MANIFEST).write("src/unique", world.project().to_str().unwrap()), script);
    lock(&world);
    world
}

fn keyed() {
    let world = with_recipe("cp $src/text $out; echo $out {{ options.features|join }} >$out/where");
    let show = "cat $CUTOOL_ENV/own/text";
    world.write("src/text", "one").sh("", show).prints("one").says("building own");
    world
        .sh("", "cat $CUTOOL_ENV/own/where")
        .prints(world.env_root("").join("own").canonicalize().unwrap().to_str().unwrap())
        .lacks("building");
    world.sh("--sandbox", "cat $(cat $CUTOOL_ENV/own/where)/text").prints("one").lacks("building");
    world.write("src/text", "two").sh("", show).prints("two").says("building own");
    world.write("src/text", "one").sh("", show).prints("one").lacks("building");

    Run::of(world.program("cp").args(["-r", ".", "../second"])).exits(0);
    world.sh("-C ../second", show).prints("one").lacks("building");
    world.ok("add own -o features=b");
    world.sh("", "cat $CUTOOL_ENV/own/where").says("own b").says("building own");
}

fn failure() {
    let world = with_recipe("echo half >$out/half; seq 100; exit 3");
    for _ in 0..2 {
        let run = world.fails("fetch").says("building own").says("    100\n").lacks("    5\n");
        let log = run.stderr.rsplit_once("the whole log is ").unwrap().1.trim();
        assert!(std::fs::read_to_string(log).unwrap().contains("\n5\n"));
    }
    with_recipe("true").fails("fetch").says("wrote nothing");
    with_recipe("ln -s /etc/passwd $out/link").fails("fetch").says("points out of its tree");
}

fn patched() {
    let world = with_recipe("echo >$out/nothing");
    world.ok("fetch");
    let archive =
        members().file("own-1/text", "old\n").file("own-1/unique", world.read("src/unique")).pack("own-1.tar.gz");
    recipe(&world, "cp $src/text $out");
    let steps = format!(
        "source = 'it'\nlayout.move = [['^[^/]+/', '']]\npatches = [\"{{{{ file('fix.patch') }}}}\"]\n[pins.main]\nit = {}",
        archive.pin(&["http://127.0.0.1:9/own"])
    );
    world.write(".cutool/recipes/own.toml", world.read(".cutool/recipes/own.toml") + &steps);
    world.write(".cutool/recipes/files/fix.patch", "--- a/text\n+++ b/text\n@@ -1 +1 @@\n-old\n+new\n");
    world
        .write(&format!("../mirror/{}", sha256(&archive.bytes)), &archive.bytes)
        .set("CUTOOL_MIRROR", world.outside("mirror"));
    world.write("cutool.toml", MANIFEST.replace("{ source = { path = 'src' } }", "1"));
    world.sh("", "cat $CUTOOL_ENV/own/text").prints("new");
}

fn confined(faults: &[&str]) {
    let server = Server::start(|_| Reply::status(200));
    let world = with_recipe("");
    let (secret, project) = (world.write("../home/secret", "secret").outside("home/secret"), world.project());
    let attempts = [
        format!("cat {}", secret.display()),
        format!("echo x >{}", secret.display()),
        format!("echo x >{}/planted", project.display()),
        "echo x >>$CUTOOL_ENV/base/bin/yes".to_owned(),
        format!("echo >/dev/tcp/127.0.0.1/{}", server.url.rsplit(':').next().unwrap()),
        "test -n \"${TOKEN-}\"".to_owned(),
    ];
    let attempts =
        attempts.map(|attempt| format!("if ({attempt}); then echo allowed; else echo denied; fi >>$out/results\n"));
    recipe(&world, &attempts.concat());
    // The store is the test's own, in case the guard fails.
    world.write("cutool.toml", format!("{MANIFEST}[shell]\npass-env = ['TOKEN']")).set("TOKEN", "secret");
    world.set("CUTOOL_HOME", world.outside("store"));
    let mut fetch = if faults.is_empty() { world.command("fetch") } else { faulty(&world, faults, "fetch") };
    Run::of(&mut fetch).exits(0);
    world.sh("", "uniq $CUTOOL_ENV/own/results").prints("denied");
    world.ok("store verify");
}

fn consent() {
    let world = with_recipe("echo built >$out/it");
    Run::of(&mut faulty(&world, &[NO_NAMESPACES, NO_LANDLOCK], "fetch"))
        .exits(1)
        .says("--unconfined-builds")
        .lacks("building");
    Run::of(&mut faulty(&world, &[NO_NAMESPACES, NO_LANDLOCK], "--unconfined-builds fetch")).exits(0).says("building");
}

fn outside() {
    let world = with_recipe("cp $src/secret $out");
    world.write("../home/secret", "mine");
    std::os::unix::fs::symlink("../home", world.path("link")).unwrap();
    for path in ["../home", "link"] {
        world.write("cutool.toml", MANIFEST.replace("src", path)).fails("fetch").says("source-folders");
    }
    world.settings(&format!("source-folders = ['{}']", world.outside("home").display()));
    world.sh("", "cat $CUTOOL_ENV/own/secret").prints("mine");

    let world = with_recipe("cp $src/secret $out");
    std::os::unix::fs::symlink(world.write("../home/secret", "mine").outside("home/secret"), world.path("src/secret"))
        .unwrap();
    world.fails("fetch").says("points out of its tree");
}

fn killed() {
    let world = with_recipe("");
    world.set("CUTOOL_HOME", world.outside("store"));
    let count = std::cell::Cell::new(0);
    let changed = || {
        let script = "mkdir $out/bin; for n in 1 2 3; do echo $n $ROUND >$out/$n; done; printf '#!/bin/sh\\necho built' >$out/bin/it; chmod +x $out/bin/it";
        recipe(&world, &script.replace("$ROUND", &count.replace(count.get() + 1).to_string()));
        world.ok("lock");
        &world
    };
    changed().ok("fetch");
    let mut kills = 0;
    for fault in ["rename", "utimensat", "linkat", "rmdir"]
        .iter()
        .flat_map(|call| (1..=6).map(move |nth| format!("{call}:signal=KILL:when={nth}")))
    {
        kills += usize::from(Run::of(&mut faulty(changed(), &[&fault], "fetch")).code != Some(0));
        world.ok("shell -- it").prints("built");
        world.ok("store gc");
    }
    world.ok("store verify");
    println!("{kills} kills in a source build");
    assert!(kills >= 20, "only {kills} kills");
}
