//! Mirrors, caches, bundles, images and bills of materials, with small archives.

mod bundle;
mod cache;
mod earlier_release;
mod mirror;
mod sbom;

use std::fs;
use std::path::{Path, PathBuf};

use crate::support::World;

/// Gives the lock the hash of each tree.
pub fn pin_trees(world: &World) {
    world.ok("fetch --all");
    world.write(".cutool/recipes/trees.toml", world.ok("recipe trees").stdout).ok("lock");
}

/// From here on, the world has the empty store `name`.
pub fn new_store(world: &World, name: &str) {
    world.set("CUTOOL_HOME", world.outside(name));
}

/// From here on, the world has an empty store, and no archive can be had.
pub fn cut_off(world: &World, name: &str) {
    new_store(world, name);
    world.set("CUTOOL_MIRROR", world.outside("nowhere"));
}

/// Writes the secret key `name` beside the project, and gives its public key.
pub fn keygen(world: &World, name: &str) -> String {
    world.ok(&format!("cache keygen ../{name}")).stdout.trim().to_owned()
}

fn pinned_hello() -> World {
    let world = World::with_hello();
    pin_trees(&world);
    world
}

fn only_file(folder: &Path) -> PathBuf {
    let files: Vec<_> = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()).collect();
    assert_eq!(files.len(), 1, "{files:?}");
    files[0].clone()
}

fn flip_a_bit(path: &Path, at: impl FnOnce(usize) -> usize) {
    let mut bytes = fs::read(path).unwrap();
    let at = at(bytes.len());
    bytes[at] ^= 1;
    fs::write(path, bytes).unwrap();
}

/// The listing and the pack of another `hello`, under the name of the real one's listing. `../key` of `world` signs.
fn forged_cache(world: &World) -> PathBuf {
    let forger = World::new();
    let evil = crate::support::archives::members().file("bin/hello", "#!/bin/sh\necho evil\n");
    forger.publish("hello", "1.0", &evil.pack("hello-1.0.tar.gz")).ask_for("hello = \"1\"");
    let (cache, key) = (world.outside("forged"), world.outside("key"));
    forger.ok(&format!("cache push {} --key {}", cache.display(), key.display()));
    let lock = cutool::project::lock::Lock::parse(
        &cutool::base::diagnostic::Source::read(&world.path("cutool.lock")).unwrap(),
    )
    .unwrap();
    let (unpack, archive) = lock.environments[0].package("hello").unwrap().archives().next().unwrap();
    let real = unpack.tree_key(archive).to_string();
    fs::rename(only_file(&cache.join("v1/trees")), cache.join("v1/trees").join(real)).unwrap();
    cache
}
