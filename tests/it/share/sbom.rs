use crate::support::World;

#[test]
fn every_locked_archive_is_listed_with_its_hash_and_licence_and_no_address() {
    let world = World::new();
    let run = world.copy("examples/saxpy").ok("sbom");
    // A location that names a registry stays out. Only a plain URL of the lock is passed on.
    let mut addresses = run.stdout.split('"').filter(|text| text.contains("://"));
    assert!(addresses.all(|url| world.read("cutool.lock").contains(url)));
    let bom = run.json();
    let components = bom["components"].as_array().unwrap();
    let lock = cutool::project::Project::open(&world.project()).unwrap().unwrap().lock().unwrap();
    for archive in lock.archives() {
        let hash = archive.sha256.to_string();
        let component = components.iter().find(|component| component["hashes"][0]["content"] == *hash).unwrap();
        assert!(component["purl"].is_string(), "{component}");
        assert_eq!(component["licenses"].is_array(), archive.license.is_some());
    }
    world.ok("sbom").prints(run.stdout.trim_end());
    world.ok("sbom --target x86_64 --profile default").says("12.8").lacks("://").lacks("aarch64").lacks("cuda13");
    world.fails("sbom --target jetson").says("not among this project's targets");
}
