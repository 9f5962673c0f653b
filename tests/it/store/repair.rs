//! Noticing and mending damage.

use std::fs;
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::Path;
use std::time::{Duration, SystemTime};

use super::{force, running_shell, two_profiles};
use crate::support::{Run, World};

#[test]
fn verify_names_each_fault_and_repair_restores_it_everywhere() {
    let world = two_profiles();
    let (plain, more) = (world.env_root(""), world.env_root("-p more"));
    world.ok("store verify");
    force(&plain.join("hello/share/note"), |path| fs::write(path, "a nope\n"));
    force(&plain.join("hello/bin/hi"), |path| fs::remove_file(path));
    force(&more.join("other/stray"), |path| fs::write(path, ""));
    let shell = running_shell(&mut world.command("shell"));

    let report = world.fails("store verify").says("missing: ").says("hello/bin/hi").says("stray: ");
    [plain.join("hello/share/note"), more.join("other/same")]
        .iter()
        .fold(report, |report, file| report.says(&format!("changed: {}", file.canonicalize().unwrap().display())));
    world.ok("store verify --repair");
    world.ok("store verify");
    for file in [plain.join("hello/share/note"), more.join("hello/share/note"), more.join("other/same")] {
        assert_eq!(fs::read_to_string(file).unwrap(), "a note\n");
    }
    Run::from(shell.wait_with_output().unwrap()).exits(0).prints("hello");
}

#[test]
fn repair_does_not_write_through_a_link_that_replaced_a_folder() {
    let world = World::with_hello();
    let share = world.env_root("").join("hello/share");
    world.write("precious/note", "mine").write("precious/more", "mine");
    force(&share.join("note"), |path| fs::remove_file(path));
    force(&share, |path| fs::remove_dir(path).and_then(|()| std::os::unix::fs::symlink(world.path("precious"), path)));
    world.ok("store verify --repair");
    assert_eq!(world.read("precious/note") + &world.read("precious/more"), "minemine");
    assert_eq!(fs::read_to_string(share.join("note")).unwrap(), "a note\n");
}

#[test]
fn fetch_doctor_and_a_failed_start_restore_what_is_missing_or_changed() {
    let edit: fn(&Path) = |root| force(&root.join("hello/share/note"), |path| fs::write(path, "a nope\n"));
    let delete: fn(&Path) = |root| force(&root.join("hello/bin/hello"), |path| fs::remove_file(path));
    let chmod: fn(&Path) =
        |root| fs::set_permissions(root.join("hello/bin/hello"), PermissionsExt::from_mode(0o444)).unwrap();
    for (damage, line) in
        [(edit, "fetch"), (edit, "doctor"), (edit, "fetch --all"), (chmod, "fetch"), (delete, "shell -- hello")]
    {
        let world = two_profiles();
        let root = world.env_root("");
        damage(&root);
        world.ok(line).says("repairing");
        assert_eq!(fs::read_to_string(root.join("hello/share/note")).unwrap(), "a note\n", "{line}");
        world.ok("shell -- hello").prints("hello");
        world.ok("fetch").lacks("repairing");
    }
}

#[test]
fn a_purge_of_old_files_is_noticed_on_entry() {
    let world = World::with_hello();
    world.ok("fetch");
    let purge = "chmod -R u+w $CUTOOL_HOME; find $CUTOOL_HOME -type f -mtime +30 -delete";
    Run::of(world.program("sh").args(["-ec", purge])).exits(0);
    world.sh("", "hello").prints("hello").says("repairing");
    world.ok("store verify");
}

/// Waits for the background sync, and then leaves a mark as a boot that lost power would.
pub fn cut_the_power(world: &World) -> std::path::PathBuf {
    wait_for_the_disk(world);
    let mark = world.store().join("unsynced/an-earlier-boot");
    fs::write(&mark, "").unwrap();
    fs::write(&mark, mark.metadata().unwrap().ino().to_string()).unwrap();
    mark
}

pub fn wait_for_the_disk(world: &World) {
    let is_synced = || world.count("unsynced") == 0 || (std::thread::sleep(Duration::from_millis(20)), false).1;
    assert!((0..15_000).any(|_| is_synced()), "the mark of unsynced writes stays");
}

/// The size and the mtime reached the disk, and the data did not.
pub fn tear(path: &Path) {
    let before = path.metadata().unwrap();
    force(path, |path| fs::write(path, vec![0; before.len() as usize]));
    fs::File::open(path).unwrap().set_modified(before.modified().unwrap()).unwrap();
}

#[test]
fn what_a_power_cut_tore_is_never_entered() {
    for victim in ["hello/bin/hello", ".cutool/assembly", "environment.json", "trees", "cache"] {
        let world = World::with_hello();
        let root = world.env_root("");
        let mark = cut_the_power(&world);
        // As if the clock had stepped back since.
        fs::File::open(&mark).unwrap().set_modified(SystemTime::now() + Duration::from_secs(3600)).unwrap();
        match victim {
            "trees" | "cache" => {
                fs::read_dir(world.store().join(victim)).unwrap().for_each(|it| tear(&it.unwrap().path()))
            }
            _ => tear(&root.join(victim)),
        }
        world.ok("shell -- hello").prints("hello");
        world.ok("store verify");
        world.ok("shell -- hello").lacks("damaged");
    }
}

#[test]
fn after_a_power_cut_a_fault_in_one_environment_stops_no_other() {
    let world = two_profiles();
    let more = world.env_root("-p more");
    let shell = running_shell(&mut world.command("shell -p more"));
    force(&more.join("other/stray"), |path| fs::write(path, ""));
    cut_the_power(&world);
    world.ok("shell -- hello").prints("hello").lacks("damaged");

    tear(&more.join("other/own"));
    fs::write(world.store().join("unsynced/another-boot"), "").unwrap();
    world.set("CUTOOL_MIRROR", world.outside("nowhere"));
    world.ok("shell -- hello").prints("hello");
    world.fails("shell -p more -- hello").says("is damaged");
    shell.wait_with_output().unwrap();
}

#[test]
fn a_copy_of_a_store_is_not_taken_for_one_that_lost_power() {
    let world = World::with_hello();
    let root = world.env_root("");
    cut_the_power(&world);
    // Only hashing the store would find this.
    tear(&root.join("hello/share/note"));
    Run::of(world.program("cp").args(["-a", "../store", "../copy"])).exits(0);
    world.ok("shell -- hello").says("power cut");
    world.set("CUTOOL_HOME", world.outside("copy")).ok("shell -- hello").lacks("power cut");
}
