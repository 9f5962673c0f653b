//! Of a wheel, only the members that a recipe keeps are downloaded.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use super::network::{serve, works};
use crate::share::{new_store, pin_trees};
use crate::support::archives::{Archive, members, noise};
use crate::support::server::{Reply, Request};
use crate::support::{World, sha256};

const KEPT: usize = 1 << 20;

fn wheel() -> Archive {
    let members = members().file("big/first", noise(1, 5 << 20)).file("bin/hello", "#!/bin/sh\necho hello\n");
    let members = members.file("bin/data", noise(2, KEPT)).file("big/last", noise(3, 4 << 20));
    members.pack("hello-1-py3-none-any.whl")
}

/// A project with an empty store, which keeps only `bin` of the wheel, and whose lock has the tree's hash.
/// Also counts the bytes that are asked for from now on.
fn project(handler: fn(&Request, &[u8]) -> Reply) -> (World, Arc<AtomicUsize>) {
    let asked = Arc::new(AtomicUsize::new(0));
    let counter = Arc::clone(&asked);
    let (world, _) = serve(&wheel(), move |request, bytes| {
        let range = request.headers.get("range").and_then(|range| range["bytes=".len()..].split_once('-'));
        let length = range.map(|(start, end)| end.parse::<usize>().unwrap() + 1 - start.parse::<usize>().unwrap());
        counter.fetch_add(length.unwrap_or(bytes.len()), Ordering::Relaxed);
        handler(request, bytes)
    });
    let recipe = ".cutool/recipes/hello-1.toml";
    world.write(recipe, world.read(recipe).replace("paths.PATH", "layout.keep = ['bin/*']\npaths.PATH"));
    pin_trees(world.set("CUTOOL_MIRROR", world.outside("mirror")));
    new_store(world.unset("CUTOOL_MIRROR"), "empty");
    (world, asked)
}

#[test]
fn members_that_are_dropped_stay_on_the_server_but_a_mirror_gets_them() {
    let (world, asked) = project(Reply::ranged);
    works(&world);
    assert!((KEPT..KEPT + (300 << 10)).contains(&asked.load(Ordering::Relaxed)), "{asked:?}");
    world.ok("mirror ../whole");
    assert!(world.outside("whole").join(sha256(&wheel().bytes)).is_file());
}

#[test]
fn a_server_without_ranges_sends_the_wheel_once() {
    let (world, asked) = project(|request, bytes| {
        assert_eq!(request.number, 0);
        Reply::whole(bytes)
    });
    works(&world);
    assert!(asked.load(Ordering::Relaxed) > 0);
}

#[test]
fn without_a_tree_hash_the_whole_wheel_is_checked() {
    let (world, asked) = project(Reply::ranged);
    works(world.write(".cutool/recipes/trees.toml", "").write("cutool.lock", "version = 1\nenvironment = []"));
    assert_eq!(asked.load(Ordering::Relaxed), wheel().bytes.len());
}

#[test]
fn a_changed_member_is_never_published() {
    // A well-formed wheel of the same length, whose program differs.
    let (world, _) = project(|request, bytes| {
        let mut forged = bytes.to_vec();
        for at in Vec::from_iter(memchr::memmem::find_iter(bytes, b"bin/hello")) {
            forged[at + 4] = b'j';
        }
        Reply::ranged(request, &forged)
    });
    world.fails("fetch").says("its SHA-256 is");
    assert_eq!(world.count("objects") + world.count("trees"), 0);
}
