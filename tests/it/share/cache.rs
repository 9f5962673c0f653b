use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::process::Stdio;
use std::time::Duration;

use cutool::share::listing::Listing;

use super::{cut_off, flip_a_bit, forged_cache, keygen, new_store, only_file, pin_trees, pinned_hello};
use crate::support::archives::{members, noise};
use crate::support::server::{Reply, Server};
use crate::support::{Run, World, sha256};

/// Has pushed to `../cache`, and reads from it.
fn pushed() -> World {
    let world = pinned_hello();
    world.ok("cache push ../cache").says("wrote 1 trees");
    world.set("CUTOOL_CACHE", world.outside("cache"));
    world
}

#[test]
fn a_folder_gives_the_same_environment_with_no_archive() {
    let world = pushed();
    let name = world.env_root("").file_name().unwrap().to_owned();
    cut_off(&world, "second");
    world.ok("--offline shell -- hi").prints("hello").says("the cache had 1 of 1");
    assert_eq!(world.env_root("").file_name().unwrap(), name);
    world.ok("store verify");
}

#[test]
fn http_gets_credentials_and_resumes() {
    let world = pushed();
    let cache = world.outside("cache");
    let server = Server::start(move |request| {
        let reply = Reply::ranged(request, &fs::read(cache.join(&request.path[1..])).unwrap());
        if matches!(request.number, 0 | 2) { reply.cut(20, Duration::ZERO) } else { reply }
    });
    world.set("CUTOOL_CACHE", &server.url).settings("tokens = { \"127.0.0.1\" = \"sesame\" }");
    cut_off(&world, "second");
    world.fails("--offline fetch");
    assert!(server.requests().is_empty());
    world.ok("shell -- hello").prints("hello").lacks("warning");
    assert!(server.requests().iter().all(|request| request.headers["authorization"] == "Bearer sesame"));
    assert!(server.requests()[3].headers["range"].starts_with("bytes=20-"));
    world.fails("cache push").says("cannot be written over plain HTTP");
}

#[test]
fn an_absent_or_refusing_cache_falls_back_to_the_source() {
    let world = pinned_hello();
    let (empty, refusing) = (Server::start(|_| Reply::status(404)), Server::start(|_| Reply::status(403)));
    let portal = Server::start(|_| Reply::whole("<html>log in</html>"));
    let with_password = refusing.url.replace("//", "//me:hunter2@");
    let caches =
        [("../absent", false), (&empty.url, false), (&with_password, true), (&portal.url, true), ("x://y", true)];
    for (index, (cache, warns)) in caches.into_iter().enumerate() {
        new_store(&world, &format!("store-{index}"));
        let run = world.set("CUTOOL_CACHE", cache).ok("shell -- hello").prints("hello").lacks("hunter2");
        assert_eq!(run.stderr.contains("warning"), warns, "{}", run.stderr);
    }
}

#[test]
fn damage_falls_back_to_the_source_and_a_push_mends_it() {
    for (part, removed, options) in [("trees", false, ""), ("packs", true, ""), ("packs", false, "--force")] {
        let world = pushed();
        let file = only_file(&world.outside("cache/v1").join(part));
        if removed {
            fs::remove_file(file).unwrap()
        } else {
            flip_a_bit(&file, |size| size / 2)
        }
        new_store(&world, "second");
        world.ok("shell -- hello").prints("hello").says("warning").says("the cache had 0 of 1");
        world.ok(&format!("cache push {options}")).says("wrote 1 trees");
        cut_off(&world, "third");
        world.ok("shell -- hello").prints("hello");
    }
}

#[test]
fn a_tree_with_no_hash_needs_a_trusted_signature() {
    let world = World::with_hello();
    world.fails("cache push ../cache").says("cutool cache keygen");
    let (first, second) = (keygen(&world, "first"), keygen(&world, "second"));
    world.ok("cache push ../cache --key ../first");
    world.set("CUTOOL_CACHE", "../cache").settings(&format!("trusted-keys = [\"{second}\"]"));
    cut_off(&world, "reader");
    world.fails("fetch").says("none of your trusted-keys");

    new_store(&world, "store");
    world.set("CUTOOL_SIGNING_KEY", world.read("../second")).ok("cache push").says("wrote 1 trees");
    new_store(&world, "reader");
    world.ok("shell -- hello").prints("hello");
    new_store(&world, "other-reader");
    world.settings("").set("CUTOOL_TRUSTED_KEYS", first).ok("shell -- hello").prints("hello");
}

#[test]
fn a_signed_tree_cannot_pass_as_another() {
    for (world, why) in [(pinned_hello(), "not the one in the lock"), (World::with_hello(), "trusted-keys")] {
        world.set("CUTOOL_TRUSTED_KEYS", keygen(&world, "key")).ok("fetch");
        world.set("CUTOOL_CACHE", forged_cache(&world));
        new_store(&world, "second");
        world.ok("shell -- hello").prints("hello").says(why);
    }
}

#[test]
fn a_true_listing_with_false_packs_adds_nothing() {
    let world = pushed();
    let path = only_file(&world.outside("cache/v1/trees"));
    let mut listing = Listing::decode(&fs::read(&path).unwrap()).unwrap();
    let pack = zstd::encode_all(&[b'x'; 1000][..], 1).unwrap();
    (listing.packs[0].sha256, listing.packs[0].size) = (sha256(&pack).parse().unwrap(), pack.len() as u64);
    fs::write(world.outside("cache/v1/packs").join(sha256(&pack)), pack).unwrap();
    fs::write(path, listing.encode().unwrap()).unwrap();
    cut_off(&world, "second");
    world.fails("fetch").says("other files than its tree lists");
    assert_eq!((world.count("objects"), world.count("trees")), (0, 0));
}

#[test]
fn one_projects_false_hash_does_not_poison_anothers_tools() {
    let world = pinned_hello();
    keygen(&world, "key");
    let (cache, honest) = (forged_cache(&world), world.read(".cutool/recipes/trees.toml"));
    let listing = only_file(&cache.join("v1/trees"));
    let forged = Listing::decode(&fs::read(&listing).unwrap()).unwrap();
    let key = cutool::project::package::pinned_tree_key(honest[..64].parse().unwrap(), forged.tree.hash());
    fs::rename(&listing, listing.with_file_name(key.to_string())).unwrap();
    new_store(&world, "second");
    world.write(".cutool/recipes/trees.toml", format!("{} = \"{}\"", &honest[..64], forged.tree.hash()));
    world.set("CUTOOL_CACHE", cache).ok("shell -- hello").prints("evil");
    world.write(".cutool/recipes/trees.toml", honest).ok("shell -- hello").prints("hello");
}

#[test]
fn pushes_race_and_repeat() {
    let world = pinned_hello();
    let start = |level| world.command(&format!("cache push ../cache --level {level}")).stderr(Stdio::piped()).spawn();
    let racers: Vec<_> = (1..=6).map(start).collect();
    for racer in racers {
        Run::from(racer.unwrap().wait_with_output().unwrap()).exits(0);
    }
    assert_eq!(world.ok("cache push ../cache --json").json()["written"], 0);
    cut_off(&world, "second");
    world.set("CUTOOL_CACHE", "../cache").ok("shell -- hello").prints("hello");
}

#[test]
fn a_damaged_store_is_not_pushed() {
    let world = pinned_hello();
    let note = world.env_root("").join("hello/share/note");
    let modified = note.metadata().unwrap().modified().unwrap();
    fs::set_permissions(&note, PermissionsExt::from_mode(0o644)).unwrap();
    flip_a_bit(&note, |_| 0);
    fs::File::open(note).unwrap().set_modified(modified).unwrap();
    world.fails("cache push ../cache").says("store verify --repair");
    assert!(!world.outside("cache/v1/trees").exists());
}

#[test]
fn a_secret_key_is_private_and_never_replaced_or_shown() {
    let world = World::with_hello();
    keygen(&world, "key");
    let secret = world.read("../key");
    assert_eq!(world.outside("key").metadata().unwrap().permissions().mode() & 0o777, 0o600);
    world.fails("cache keygen ../key").says("exists");
    assert_eq!(world.read("../key"), secret);
    world.settings(&format!("trusted-keys = [\"{}\"]", secret.trim())).fails("fetch").lacks(&secret[20..40]);
}

#[test]
fn a_bucket_is_read_with_signed_links_that_no_message_shows() {
    let world = pinned_hello();
    let server = Server::start(|_| Reply::status(403));
    world.set("CUTOOL_CACHE", "s3://team/tools").set("AWS_ENDPOINT_URL", &server.url);
    world.set("AWS_ACCESS_KEY_ID", "alice").set("AWS_SECRET_ACCESS_KEY", "sesame");
    new_store(&world, "second");
    world.ok("shell -- hello").prints("hello").says("403").lacks("X-Amz").lacks("sesame");
    let path = &server.requests()[0].path;
    assert!(path.starts_with("/team/tools/v1/trees/") && path.contains("X-Amz-Signature"), "{path}");
}

#[test]
fn a_bucket_with_no_keys_is_read_as_a_public_one() {
    let world = pinned_hello();
    world.ok("cache push ../buckets/team");
    let server = Server::of_folder(world.outside("buckets"));
    world.set("CUTOOL_CACHE", "s3://team").set("AWS_ENDPOINT_URL", &server.url);
    // Any request that is not for the endpoint would arrive here, and go no further.
    let proxy = Server::start(|_| Reply::status(403));
    world.set("ALL_PROXY", &proxy.url).set("NO_PROXY", "127.0.0.1");
    cut_off(&world, "second");
    world.ok("shell -- hello").prints("hello");
    world.fails("cache push").says("AWS_ACCESS_KEY_ID");
    assert!(proxy.requests().is_empty());
}

#[test]
fn a_program_comes_back_from_a_smaller_pack() {
    let (world, program) = (World::new(), fs::read("/bin/bash").unwrap());
    world.publish("hello", "1", &members().file("program", &program).pack("hello.tar")).ask_for("hello = '1'");
    pin_trees(&world);
    let bytes = world.ok("cache push ../cache --level 3 --json").json()["bytes"].as_u64().unwrap();
    if cfg!(target_arch = "x86_64") {
        assert!(bytes < zstd::encode_all(&program[..], 3).unwrap().len() as u64 * 95 / 100, "{bytes}");
    }
    cut_off(&world, "second");
    assert!(fs::read(world.set("CUTOOL_CACHE", "../cache").env_root("").join("hello/program")).unwrap() == program);
}

#[test]
fn like_files_of_one_tool_are_compressed_together_and_can_be_taken_apart() {
    let (world, common) = (World::new(), noise(1, 4 << 20));
    let pins = ["a", "b"].map(|name| {
        let archive = members().file(name, [name.as_bytes(), &common].concat()).pack(&format!("{name}.tar"));
        world.write(&format!("../mirror/{}", sha256(&archive.bytes)), &archive.bytes);
        format!("{name} = {}", archive.pin(&["http://127.0.0.1:9/unused"]))
    });
    let recipe = |archives| {
        format!("name = 'two'\nversion = '1'\n[[part]]\narchives = '{archives}'\n[pins.main]\n{}", pins.join("\n"))
    };
    pin_trees(world.write(".cutool/recipes/two.toml", recipe("a b")).ask_for("two = '1'"));
    let bytes = world.ok("cache push ../cache --level 1 --json").json()["bytes"].as_u64().unwrap();
    assert!(bytes < 5 << 20, "{bytes}");
    assert_eq!(world.ok("cache push ../cache --json").json()["written"], 0);

    world.set("CUTOOL_CACHE", "../cache");
    for (archives, files) in [("a b", 2), ("a", 1), ("b", 1)] {
        cut_off(&world, &archives.replace(' ', "-"));
        world.write(".cutool/recipes/two.toml", recipe(archives)).ok("fetch").says("fetching 1 archive");
        let stored = walkdir::WalkDir::new(world.store().join("objects")).into_iter().flatten();
        assert_eq!(stored.filter(|file| file.metadata().unwrap().len() > 4 << 20).count(), files);
    }
}
