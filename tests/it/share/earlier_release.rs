//! A lock, a store, a team cache and a bundle that release 0.1.0 wrote open whole, with no archive to be had.

use crate::support::{Run, World};

const FIXTURES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/it/share/release-0.1.0");

fn unpack(world: &World, name: &str, into: &str) {
    Run::of(world.program("tar").args(["-xf", &format!("{FIXTURES}/{name}.tar.gz"), "-C", into])).exits(0);
}

/// Runs `provide` for the lock as it was written, and again for the same lock once it is upgraded.
fn opens_whole(provide: impl Fn(&World)) {
    for upgraded in [false, true] {
        let world = World::new();
        unpack(&world, "project", "..");
        world.set("CUTOOL_TRUSTED_KEYS", std::fs::read_to_string(format!("{FIXTURES}/public-key")).unwrap());
        let old = world.read("cutool.lock");
        if upgraded {
            // The tools of a build are part of its key, so an upgraded lock builds again. Unpacked trees stay.
            world.write("cutool.toml", world.read("cutool.toml").replace("built = '1'\n", "")).ok("lock");
            assert!(!world.read("cutool.lock").contains("\nversion = 1\n"));
        }
        provide(&world);
        world.ok("--locked --offline fetch").lacks("building").lacks("warning");
        world.sh("--locked --offline", "hello; loose").prints("hello\nloose");
        if !upgraded {
            assert_eq!(std::fs::read_to_string(world.env_root("--locked").join("built/result")).unwrap(), "built\n");
            assert_eq!(world.read("cutool.lock"), old);
        }
        world.ok("store verify");
        world.unset("CUTOOL_CACHE").ok("store gc");
        world.sh("--locked --offline", "hello").prints("hello").lacks("fetching");
    }
}

#[test]
fn its_store_opens_whole() {
    opens_whole(|world| unpack(world, "store", "../store"));
}

#[test]
fn its_team_cache_opens_whole() {
    opens_whole(|world| unpack(world.set("CUTOOL_CACHE", world.outside("cache")), "cache", ".."));
}

#[test]
fn its_bundle_opens_whole() {
    opens_whole(|world| {
        unpack(world, "bundle", "..");
        world.ok("bundle import ../bundle").lacks("left out");
    });
}
