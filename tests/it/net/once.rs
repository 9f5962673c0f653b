//! No byte is downloaded twice: not by commands side by side, nor after an interruption, nor after conda.

use std::io::{BufRead, BufReader};
use std::process::{Child, Stdio};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, RwLock};
use std::time::Duration;

use super::network::{fetching, large, serve, works};
use crate::support::archives::{Archive, hello, hello_members, members, noise};
use crate::support::server::{Reply, Request, Server};
use crate::support::{World, sha256};

const FOR_EVER: Duration = Duration::from_secs(600);

#[track_caller]
fn wait_until(condition: impl Fn() -> bool) {
    assert!((0..6000).any(|_| {
        std::thread::sleep(Duration::from_millis(10));
        condition()
    }));
}

fn partial(world: &World, archive: &Archive) -> std::path::PathBuf {
    world.store().join(format!("tmp/download-{}", sha256(&archive.bytes)))
}

/// How many bytes the record in an unfinished download lists.
fn arrived(path: &std::path::Path) -> Option<u64> {
    let line = BufReader::new(std::fs::File::open(path).ok()?).lines().next()?.ok()?;
    let record: serde_json::Value = serde_json::from_str(&line).ok()?;
    record["arrived"].as_array()?.iter().map(|range| Some(range["end"].as_u64()? - range["start"].as_u64()?)).sum()
}

/// Kills a fetch once each of its `connections` has had `cut` bytes. From then on the server answers with `later`.
fn interrupted(
    archive: &Archive,
    connections: usize,
    cut: usize,
    later: fn(&Request, &[u8]) -> Reply,
) -> (World, Server) {
    let is_over = Arc::new(AtomicBool::new(false));
    let flag = Arc::clone(&is_over);
    let (world, server) = serve(archive, move |request, bytes| match flag.load(Ordering::SeqCst) {
        false => Reply::ranged(request, bytes).cut(cut, FOR_EVER),
        true => later(request, bytes),
    });
    let mut fetch = world.command("-q fetch").spawn().unwrap();
    wait_until(|| arrived(&partial(&world, archive)) == Some((connections * cut) as u64));
    fetch.kill().and_then(|()| fetch.wait()).unwrap();
    is_over.store(true, Ordering::SeqCst);
    (world, server)
}

#[test]
fn a_killed_download_resumes_in_the_next_run() {
    for (archive, connections, cut) in [(hello(), 1, 50), (large(), 4, 100_000)] {
        let (world, server) = interrupted(&archive, connections, cut, Reply::ranged);
        works(&world);
        let asked = |request: &Request| {
            let (first, last) = request.headers["range"][6..].split_once('-').unwrap();
            last.parse::<usize>().unwrap() + 1 - first.parse::<usize>().unwrap()
        };
        let again: usize = server.requests()[connections..].iter().map(asked).sum();
        assert_eq!(again, archive.bytes.len() - connections * cut);
        assert!(!partial(&world, &archive).exists());
    }
}

#[test]
fn what_cannot_be_resumed_is_downloaded_whole() {
    works(&interrupted(&large(), 4, 100_000, |_, bytes| Reply::whole(bytes)).0);
    for at in [0, 4100] {
        let (world, _server) = interrupted(&hello(), 1, 50, Reply::ranged);
        let mut bytes = std::fs::read(partial(&world, &hello())).unwrap();
        bytes[at] ^= 1;
        std::fs::write(partial(&world, &hello()), bytes).unwrap();
        works(&world);
    }
}

#[test]
fn filling_a_mirror_resumes_too_and_leaves_only_archives() {
    let (world, server) = serve(&hello(), |request, bytes| match request.number {
        0 => Reply::ranged(request, bytes).cut(50, Duration::ZERO),
        1 => Reply::status(403),
        _ => Reply::ranged(request, bytes),
    });
    world.fails("mirror ../new");
    world.ok("mirror ../new");
    assert!(server.requests()[2].headers["range"].starts_with("bytes=50-"));
    assert_eq!(std::fs::read_dir(world.outside("new")).unwrap().count(), 1);
}

#[test]
fn gc_removes_an_unfinished_download() {
    let (world, _server) = interrupted(&hello(), 1, 50, Reply::ranged);
    world.ok("store gc");
    assert!(!partial(&world, &hello()).exists());
}

/// Four fetches of environments that share `hello`. The first has asked for it, and the others wait. The server holds
/// its answer back until `then` has run.
fn side_by_side(then: impl FnOnce(&mut Vec<Child>)) -> usize {
    let gate = Arc::new(RwLock::new(()));
    let (closed, passing) = (gate.write().unwrap(), Arc::clone(&gate));
    let (world, server) =
        serve(&hello(), move |request, bytes| passing.read().map(|_| Reply::ranged(request, bytes)).unwrap());
    let mut manifest = "hello = '1'\n".to_owned();
    for tool in ["a", "b", "c", "d"] {
        let archive = members().file(tool, tool).pack("it.tar");
        let own = Server::of_folder(world.outside("mirror"));
        world.publish_at(tool, "1", &archive, &[&format!("{}/{}", own.url, sha256(&archive.bytes))]);
        manifest += &format!("[profile.{tool}]\ntools.{tool} = '1'\n");
    }
    world.ask_for(&manifest).ok("lock");
    let start = |profile| world.command(&format!("fetch -p {profile}")).stderr(Stdio::piped()).spawn().unwrap();
    let mut fetches = vec![start("a")];
    wait_until(|| server.requests().len() == 1);
    for profile in ["b", "c", "d"] {
        let mut fetch = start(profile);
        assert!(BufReader::new(fetch.stderr.as_mut().unwrap()).lines().any(|line| line.unwrap().contains("waiting")));
        fetches.push(fetch);
    }
    then(&mut fetches);
    drop(closed);
    for fetch in fetches {
        crate::support::Run::from(fetch.wait_with_output().unwrap()).exits(0);
    }
    world.ok("--offline shell -p d -- hello").prints("hello");
    assert!(!partial(&world, &hello()).exists());
    server.requests().len()
}

#[test]
fn environments_that_are_fetched_at_once_share_a_download() {
    assert_eq!(side_by_side(|_| ()), 1);
}

#[test]
fn one_waiting_fetch_takes_over_from_one_that_dies() {
    let kill_first = |fetches: &mut Vec<Child>| {
        let mut first = fetches.remove(0);
        first.kill().and_then(|()| first.wait()).unwrap();
    };
    assert_eq!(side_by_side(kill_first), 2);
}

#[test]
fn an_archive_in_condas_cache_is_used_if_its_hash_is_right() {
    let archive = hello_members().file("noise", noise(3, 1000)).pack("hello-1-0.conda");
    for cache in
        ["home/.conda/pkgs", "home/.cache/rattler/cache/pkgs", "named", "home/micromamba/pkgs/https/host/chan/noarch"]
    {
        let world = fetching(&archive, &["conda:chan/noarch"]);
        world.settings("conda-channels.chan = 'http://127.0.0.1:9'").set("CONDA_PKGS_DIRS", world.outside("named"));
        world
            .write(&format!("../{cache}/{}", archive.name), &archive.bytes)
            .ok("--offline shell -- hello")
            .prints("hello");
    }
    let (world, server) = serve(&archive, |_, bytes| Reply::whole(bytes));
    let (cached, wrong) = (format!("../home/.conda/pkgs/{}", archive.name), "x".repeat(archive.bytes.len()));
    works(world.write(&cached, &wrong));
    assert_eq!((server.requests().len(), world.read(&cached)), (1, wrong));
}

#[test]
fn a_package_that_pixi_has_unpacked_is_used_if_it_gives_the_locks_tree() {
    let program = "#!/bin/sh\necho hello\n";
    let archive = members().file("bin/hello", program).pack("hello-1-0.conda");
    let (world, server) = serve(&archive, |_, bytes| Reply::whole(bytes));
    let cached = "../home/.cache/rattler/cache/pkgs/hello-1-0/bin/hello";
    // As yet the lock has no hash to check the folder by.
    crate::share::pin_trees(world.write(cached, program));
    assert_eq!(server.requests().len(), 1);

    crate::share::new_store(&world, "second");
    world.ok("--offline shell -- hello").prints("hello");

    crate::share::new_store(&world, "third");
    works(world.write(cached, "#!/bin/sh\necho changed\n"));
    assert_eq!(server.requests().len(), 2);
}
