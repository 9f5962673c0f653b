//! Edits to a lock are found and undone, and an honest lock of an earlier release is not taken for one.

use cutool::base::diagnostic::Source;
use cutool::project::catalog::{Catalog, Files, shipped_files};
use cutool::project::conda::NoChannels;
use cutool::project::lock::{Inputs, Lock, ToolInputs, this_release};
use cutool::project::manifest::Manifest;
use cutool::project::resolve::{Checked, Unlock, check, is_current, resolve};

use super::locks::parsed;
use super::rendered::resolved;
use crate::support::{World, sha256};

const CUDA: &str = "[tools]\ncuda = '12.8'\n[build]\ngpus = ['a100']\n";
const NVCC: &str = "recipes/files/repeatable-nvcc.sh";

/// `bad` is refused with a message that names `entry`, and `cutool lock` gives `good` back.
#[track_caller]
fn is_undone(world: &World, good: &str, bad: &str, entry: &str) {
    assert_ne!(good, bad, "the edit to {entry} changed nothing");
    world.write("cutool.lock", bad);
    world.fails("lock --check").says("cutool.lock was edited").says(entry);
    world.fails("--locked shell -- true").says(entry);
    assert_eq!(world.read("cutool.lock"), bad);
    world.ok("lock").says("restored").says(entry);
    assert_eq!(world.read("cutool.lock"), good);
}

fn tool<'i>(inputs: &'i mut Inputs, name: &str) -> &'i mut ToolInputs {
    inputs.tools.iter_mut().find(|tool| tool.tool == name).unwrap()
}

#[test]
fn an_edit_by_hand_is_named_and_undone() {
    let world = World::with_manifest(CUDA);
    world.ok("lock");
    let (good, lock) = (world.read("cutool.lock"), parsed(&world));
    let bash = lock.archives().find(|archive| archive.name() == "bash").unwrap();
    let without = |start: &str| {
        good.lines().filter(|line| !line.starts_with(start)).map(|line| format!("{line}\n")).collect::<String>()
    };
    for (bad, entry) in [
        (good.replace("#!/bin/sh\n", "#!/bin/sh\necho x\n"), "does not match its digest"),
        (
            good.replace("env.CUDA_HOME =", "env.BASH_ENV = 'x'\nenv.CUDA_HOME ="),
            "the text `recipes/cuda-toolkit.toml@",
        ),
        (good.replace(&bash.sha256.to_string(), &sha256(b"other")), "the archive `bash@"),
        (good.replace(&bash.tree.unwrap().to_string(), &sha256(b"other")), "the tree of `bash-"),
        (good.replace("\narchs = [\"sm_80\"]", "\narchs = [\"sm_90\"]"), "`archs`"),
        (without("\"bash@"), "is missing"),
        (without("  \"ninja@"), "lacks `ninja`"),
        (without("  \"gcc-"), "the environment for x86_64"),
    ] {
        is_undone(&world, &good, &bad, entry);
    }
}

#[test]
fn an_edit_with_fresh_digests_is_named_and_undone() {
    let world = World::with_manifest(CUDA);
    world.ok("lock");
    let (good, lock) = (world.read("cutool.lock"), parsed(&world));
    let forged = |edit: &dyn Fn(&mut Inputs)| {
        let mut lock = lock.clone();
        edit(lock.environments[0].inputs.as_mut().unwrap());
        lock.to_text().unwrap()
    };
    let script = forged(&|inputs| inputs.texts.get_mut(NVCC).unwrap().push_str("echo x\n"));
    is_undone(&world, &good, &script, NVCC);
    let claimed_by_the_project = forged(&|inputs| {
        inputs.texts.insert(format!(".cutool/{NVCC}"), "#!/bin/sh\n".into());
    });
    is_undone(&world, &good, &claimed_by_the_project, ".cutool/recipes/files/repeatable-nvcc.sh");
    let other_shipped_archive = forged(&|inputs| {
        let main = tool(inputs, "base").pins.get_mut("main").unwrap();
        main.insert("bash".into(), main["sed"].clone());
    });
    is_undone(&world, &good, &other_shipped_archive, "the archive `sed-");
    let one_less = forged(&|inputs| {
        tool(inputs, "base").pins.get_mut("main").unwrap().remove("bash");
    });
    is_undone(&world, &good, &one_less, "the list `main/*` of base");
}

#[test]
fn a_shell_never_runs_an_edit_to_the_projects_recipe() {
    let world = World::with_hello();
    let recipe = world.read(".cutool/recipes/hello-1.0.toml").replace("[pins", "env.WORD = 'honest'\n[pins");
    world.write(".cutool/recipes/hello-1.0.toml", recipe).sh("", "echo $WORD").prints("honest");
    let (good, mut lock) = (world.read("cutool.lock"), parsed(&world));
    assert_eq!(good.matches("sha256").count(), 1, "the recipe's pins stand once");
    let texts = &mut tool(lock.environments[0].inputs.as_mut().unwrap(), "hello").texts;
    texts.values_mut().for_each(|text| *text = text.replace("honest", "edited"));
    for bad in [good.replace("honest", "edited"), lock.to_text().unwrap()] {
        is_undone(&world, &good, &bad, ".cutool/recipes/hello-1.0.toml");
        world.write("cutool.lock", &bad).sh("--with hello", "echo $WORD").prints("honest");
        world.sh("", "echo $WORD").says("restored").prints("honest");
    }
}

#[test]
fn a_newer_releases_recipes_are_neither_run_nor_overwritten() {
    let world = World::with_hello();
    world.ok("lock");
    let mut lock = parsed(&world);
    let texts = &mut tool(lock.environments[0].inputs.as_mut().unwrap(), "toolchain").texts;
    texts.values_mut().for_each(|text| text.push_str("# Improved.\n"));
    let newer = lock.to_text().unwrap().replace(&format!("written-by = \"{}\"", this_release()), "written-by = \"99\"");
    world.write("cutool.lock", &newer).fails("shell -- hello").says("newer cutool, 99").says("upgrade cutool");
    assert_eq!(world.read("cutool.lock"), newer);
}

/// The shipped files of a later release: another script, another build of bash, no tree hashes, and a new default.
fn later_release() -> Files {
    let mut files = shipped_files().clone();
    files.retain(|path, _| !path.ends_with("/trees.toml") && !path.starts_with("recipes/released/"));
    let pins = "recipes/pins/x86_64-linux/base.toml";
    let bash = regex::Regex::new(r#"(?m)^(bash = .*sha256 = ")\w+"#).unwrap();
    let rebuilt = bash.replace(&files[pins].text, format!("${{1}}{}", sha256(b"rebuilt"))).into_owned();
    for (path, text) in [
        (pins, rebuilt),
        (NVCC, files[NVCC].text.clone() + "# Improved.\n"),
        ("recipes/extra.toml", "name = 'extra'\nversion = '1'\ndefault = 'true'".into()),
    ] {
        files.insert(path.into(), Source::new(path, text));
    }
    files
}

#[test]
fn an_honest_lock_passes_in_a_later_release_and_keeps_its_archives_until_update() {
    let now = Catalog::load(&Files::new()).unwrap();
    let lock = resolved(&now, CUDA);
    let source = Source::new("cutool.lock", lock.to_text().unwrap());
    let mut files = later_release();
    assert!(!check(&source, &Catalog::from_files(&files, &Files::new()).unwrap()).unwrap().edits.is_empty());

    files.insert("recipes/released/now.txt".into(), Source::new("list", now.digests().unwrap()));
    let later = Catalog::from_files(&files, &Files::new()).unwrap();
    let Checked { lock: found, edits, .. } = check(&source, &later).unwrap();
    let manifest = |text: &str| Manifest::parse(&Source::new("cutool.toml", text)).unwrap();
    assert!(edits.is_empty() && found == lock && is_current(&manifest(CUDA), &later, &found).unwrap(), "{edits:?}");

    let relock = |text: &str, unlock| resolve(&manifest(text), &later, &found, unlock, &NoChannels).unwrap();
    assert_eq!(relock(CUDA, Unlock::Nothing), lock);
    let edited = relock(&CUDA.replace("a100", "h100"), Unlock::Nothing);
    assert!(edited.archives().eq(lock.archives()));
    assert!(check(&Source::new("cutool.lock", edited.to_text().unwrap()), &later).unwrap().edits.is_empty());
    let has_rebuilt = |lock: &Lock| lock.archives().any(|archive| archive.sha256.to_string() == sha256(b"rebuilt"));
    assert!(has_rebuilt(&relock(CUDA, Unlock::Everything)));
}

#[test]
fn each_earlier_release_has_its_list_of_digests() {
    let changelog = include_str!("../../../CHANGELOG.md");
    let headings = changelog.lines().filter_map(|line| line.strip_prefix("## ")?.split(' ').next());
    for version in headings.skip(1).chain(["0.1.0"]) {
        let path = format!("recipes/released/{version}.txt");
        assert!(shipped_files().contains_key(&path), "save that release's `cutool list --digests` as {path}");
    }
}
