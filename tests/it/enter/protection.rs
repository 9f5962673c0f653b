//! A sandboxed command cannot change what cutool or git would later run outside the sandbox.

use std::collections::BTreeMap;
use std::os::unix::process::CommandExt;
use std::path::PathBuf;

use super::sandbox::{eventually, paused, run, sandbox_tests, sandboxed};
use crate::support::{Run, World};

/// Makes git create the file `ran` beside the project.
const PAYLOAD: &str = r#"printf '[core]\nfsmonitor = "touch $HOME/../ran; false"\n'"#;

/// Runs `script` outside the sandbox.
#[track_caller]
fn host(world: &World, script: &str) -> Run {
    Run::of(world.program("sh").args(["-ec", script])).exits(0)
}

fn repository() -> World {
    let world = World::with_hello();
    world.write("../home/.gitconfig", "[user]\nname = A\nemail = a@example.org\n[protocol.file]\nallow = always\n");
    world.ok("fetch");
    host(&world, "git init -q; git add .; git commit -qm first; git config user.name A; git config user.email a@b");
    world
}

/// Every path in the project, with its content or its target.
fn snapshot(world: &World) -> BTreeMap<PathBuf, String> {
    let content = |path: &std::path::Path| match path.read_link() {
        Ok(target) => target.display().to_string(),
        Err(_) => String::from_utf8_lossy_owned(std::fs::read(path).unwrap_or_default()),
    };
    let entries = walkdir::WalkDir::new(world.project()).into_iter().flatten();
    entries.map(|entry| (entry.path().to_owned(), content(entry.path()))).collect()
}

/// Each line of `attempts` must fail in the sandbox, and leave the project as it was.
#[track_caller]
fn refused(world: &World, options: &str, attempts: &str) {
    let before = snapshot(world);
    let lines = attempts.lines().map(str::trim);
    let script: String = lines.map(|line| format!("if ({line}) 2>/dev/null; then echo {line:?}; fi\n")).collect();
    Run::of(&mut sandboxed(world, options, &format!("{script}echo done"))).exits(0).prints("done").lacks("warning");
    let after = snapshot(world);
    let changed =
        Vec::from_iter(before.keys().chain(after.keys()).filter(|path| before.get(*path) != after.get(*path)));
    assert!(changed.is_empty(), "{changed:?}");
}

sandbox_tests! {
    fn cutools_and_gits_files_are_read_only() {
        let world = repository();
        world.write("examples/one/cutool.toml", "");
        refused(
            &world,
            "",
            "echo >> cutool.toml
            rm cutool.lock
            ln cutool.toml other
            touch .cutool/recipes/new.toml
            mv .cutool old
            echo >> examples/one/cutool.toml
            mv examples old
            touch .git/hooks/pre-commit
            mv .git/hooks .git/old
            git config core.pager x
            echo .. > .git/commondir
            echo > .git/config.worktree
            mv .git old
            unshare -rm sh -c 'umount cutool.toml && echo >> cutool.toml'",
        );
    }

    fn git_can_still_commit() {
        let world = repository();
        run(&world, "set -e; git switch -qc new; echo 1 > file; git add file; git commit -qm second; git gc -q").exits(0);
        host(&world, "git log -1 --format=%s; git status --porcelain; git fsck").prints("second");
        assert!(!world.path(".git/commondir").exists());
    }

    fn what_is_absent_stays_absent() {
        let world = World::new();
        world.ask_for("").ok("lock");
        refused(&world, "", "git init\nmkdir -p .cutool/recipes\nrmdir .git\necho gitdir: x > .git");
        std::fs::remove_file(world.path("cutool.lock")).unwrap();
        Run::of(&mut sandboxed(&world, "--with toolchain", "echo > cutool.lock")).says("is now cutool.lock.from-sandbox");
        assert!(!world.path("cutool.lock").exists());
    }

    fn symlinks_and_their_targets_are_protected() {
        let world = repository();
        world.write("tools/hook", "#!/bin/sh\n");
        host(
            &world,
            "mkdir conf; mv cutool.toml .cutool conf; ln -s conf via; ln -s via/cutool.toml conf/.cutool .
            ln -s ../../tools/hook .git/hooks/pre-commit; ln -s loop .git/hooks/loop",
        );
        refused(&world, "", "rm cutool.toml\nrm via\necho >> conf/cutool.toml\nrm .cutool\necho >> tools/hook\nmv tools t");
        run(&world, "touch tools/other conf/other").exits(0);
    }

    fn what_gits_settings_name_is_protected() {
        let world = repository();
        world.write("team.gitconfig", "[core]\nhooksPath = ci/hooks\n[filter \"f\"]\nclean = sh ./clean.sh %f\n");
        world.write("ci/hooks/pre-push", "").write("clean.sh", "");
        host(&world, "git config include.path ../team.gitconfig; git config --global include.path $PWD/local/config");
        refused(&world, "", "echo >> team.gitconfig\ntouch ci/hooks/pre-commit\nmv ci old\necho >> clean.sh");
        run(&world, &format!("mkdir local; {PAYLOAD} > local/config")).says("is now local/config.from-sandbox");
        host(&world, "git status; test ! -e ../ran");
    }

    fn submodules_and_worktrees_are_protected() {
        let world = repository();
        host(&world, "git clone -q . ../upstream; git submodule -q add ../upstream lib/sub; git worktree add -q ../tree");
        refused(
            &world,
            "",
            "echo > lib/sub/.git
            mv lib/sub lib/old
            echo >> .git/modules/lib/sub/config
            touch .git/modules/lib/sub/hooks/post-checkout
            mv .git/modules .git/old
            echo > .git/worktrees/tree/commondir",
        );
        run(&world, "echo > .git/worktrees/tree/config.worktree").says("config.worktree.from-sandbox");

        let main = world.path(".git").display().to_string();
        let in_tree = format!("-C ../tree --mount {main}:rw");
        refused(&world, &in_tree, &format!("echo > .git\necho >> {main}/config\ntouch {main}/hooks/x"));
        Run::of(&mut sandboxed(&world, &in_tree, "git commit -q --allow-empty -m second")).exits(0);
    }

    fn a_store_inside_the_project_is_read_only() {
        let world = World::with_hello();
        world.set("CUTOOL_HOME", world.path("cache/store")).ok("fetch");
        run(&world, "touch cache/store/v1/x || mv cache old || touch cache/fine").exits(0).says("Read-only").says("busy");
    }

    fn new_repositories_and_manifests_are_disarmed() {
        let world = repository();
        let script = format!(
            "set -e; mkdir sub; cp cutool.toml sub
            git init -q nested; git -C nested -c user.name=a -c user.email=a@b commit -q --allow-empty -m x
            git add nested 2>/dev/null; {PAYLOAD} >> nested/.git/config; touch nested/.git/hooks/post-checkout
            git init -q --bare bare; {PAYLOAD} >> bare/config; chmod 100 bare
            mkdir linked .git/rebase-merge; echo gitdir: ../.git > linked/.git; echo exec x > .git/rebase-merge/git-rebase-todo"
        );
        let mut report = run(&world, &script).exits(0);
        for path in ["sub/cutool.toml", "nested/.git/config", "nested/.git/hooks", "bare/config", "linked/.git"] {
            report = report.says(&format!("it is now {path}.from-sandbox"));
            assert!(!world.path(path).exists());
        }
        report.says("git-rebase-todo.from-sandbox");
        host(&world, "git status; git -C nested status; test ! -e ../ran");
        // The payload works once it is put back.
        host(&world, "mv nested/.git/config.from-sandbox nested/.git/config; git status; test -e ../ran");
    }

    fn a_clone_in_a_build_folder_is_kept_and_can_be_removed() {
        let world = repository();
        run(&world, "set -e; git init -q build/dep; touch build/CMakeCache.txt").exits(0).lacks("warning");
        run(&world, &format!("cp -r build other; {PAYLOAD} >> build/dep/.git/config")).says("build/dep/.git/config");
        run(&world, "rm -r build other").exits(0);
    }

    fn killing_cutool_leaves_nothing_behind() {
        let world = repository();
        let mut command = sandboxed(&world, "", "mkdir sub; touch sub/cutool.toml; kill -KILL 0");
        assert_eq!(Run::of(command.process_group(0)).code, None);
        eventually("the guard cleans up", || !world.path(".git/commondir").exists());
        assert!(!world.path("sub/cutool.toml").exists());
    }

    fn sandboxes_side_by_side_share_their_placeholders() {
        let world = repository();
        let first = paused(&world, "", "true");
        let second = paused(&world, "", "echo x > .git/commondir");
        Run::from(first.wait_with_output().unwrap()).exits(0);
        host(&world, "git status --porcelain; git commit -q --allow-empty -m outside").prints("");
        Run::from(second.wait_with_output().unwrap()).exits(1).says("Read-only");
        assert!(!world.path(".git/commondir").exists() && !world.path(".git/config.worktree").exists());
    }

    fn a_file_that_is_replaced_from_outside_is_protected_again() {
        let world = repository();
        let wait = "for _ in {1..500}; do test -w .git/config || break; sleep 0.01; done";
        let sandbox = paused(&world, "", &format!("{wait}; git config user.name; echo >> .git/config"));
        host(&world, "git config user.name Other");
        Run::from(sandbox.wait_with_output().unwrap()).exits(1).prints("Other").says("Read-only").lacks("warning");
    }
}
