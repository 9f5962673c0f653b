//! The files that `ide` writes, and those that it leaves alone.

use serde_json::Value;

use crate::support::World;

#[test]
fn each_environment_gets_a_preset_and_text_stays_text() {
    let world = World::with_hello();
    world.ask_for("hello = \"1\"\n[shell]\nenv.MINE = '${sourceDir}\"'\n[profile.two]\n[profile.\"../../up\"]");
    world.ok("ide").says("cutool-x86_64, ").says("cutool-x86_64-two");
    let presets: Value = serde_json::from_str(&world.read(".cutool/ide/presets.json")).unwrap();
    let presets = presets["configurePresets"].as_array().unwrap();
    assert_eq!(presets.len(), 3);
    assert_eq!(presets[0]["environment"]["MINE"], "${dollar}{sourceDir}\"");
    assert!(presets.iter().all(|preset| !preset["binaryDir"].as_str().unwrap().contains("..")));
    world.ok("lock --check");
}

#[test]
fn its_own_files_are_renewed_until_they_are_edited() {
    let world = World::with_hello();
    world.ask_for("hello = \"1\"\n[profile.two]").ok("ide");
    world.ok("ide -p two").lacks("warning");
    assert!(world.read(".clangd").contains("build/cutool-x86_64-two"));
    let edited = world.read(".clangd") + "Index:\n  Background: Skip\n";
    world.write(".clangd", &edited).ok("ide").says(".clangd is yours").says(".cutool/ide/x86_64.clangd");
    assert_eq!(world.read(".clangd"), edited);
}

#[test]
fn the_users_files_are_never_overwritten() {
    let world = World::with_hello();
    let files = ["CMakePresets.json", "CMakeUserPresets.json", ".clangd", "notes"];
    files.iter().fold(&world, |world, file| world.write(file, "mine"));
    std::fs::create_dir_all(world.path(".cutool/ide")).unwrap();
    std::os::unix::fs::symlink(world.path("notes"), world.path(".cutool/ide/presets.json")).unwrap();
    world.ok("ide").says("add \"include\": [\".cutool/ide/presets.json\"]");
    assert_eq!(files.map(|file| world.read(file)), ["mine"; 4]);
}
