use std::fs;

use serde_json::json;

use super::{cut_off, forged_cache, keygen, only_file, pinned_hello};
use crate::support::World;
use crate::support::archives::{self, Members};

fn hand_made(world: &World, contents: &serde_json::Value, rest: Members) {
    let mut members = archives::members().file("cutool-bundle.json", contents.to_string());
    members.0.extend(rest.0);
    let tar = zstd::decode_all(&members.pack("bundle.tar.zst").bytes[..]).unwrap();
    world.write("../bundle", tar);
}

#[test]
fn a_bundle_covers_every_profile_and_target() {
    let world = pinned_hello();
    world.publish("hello", "2.0", &archives::members().file("bin/hello", "#!/bin/sh\necho two\n").pack("h-2.tar.gz"));
    world.ask_for("hello = \"1\"\n[build]\ntargets = [\"x86_64\", \"sbsa\"]\n[profile.next]\ntools.hello = \"2\"");
    let tools = world.read("cutool.toml").replace("[tools]", "[tools]\nqemu = false");
    world.write("cutool.toml", tools).ok("bundle create ../bundle");
    let first = fs::read(world.outside("bundle")).unwrap();
    world.ok("bundle create ../bundle");
    assert_eq!(fs::read(world.outside("bundle")).unwrap(), first);

    cut_off(&world, "second");
    world.ok("bundle import ../bundle").says("imported 2 trees").lacks("warning");
    world.ok("bundle import ../bundle");
    world.ok("store gc");
    world.ok("--offline shell --target sbsa -- hello").prints("hello");
    world.ok("--offline shell --profile next -- hello").prints("two");
}

#[test]
fn outside_its_project_a_tree_needs_someones_word() {
    let world = pinned_hello();
    let public = keygen(&world, "key");
    world.ok("bundle create ../bundle --key ../key");
    cut_off(&world, "second");
    world.ok("-C .. bundle import bundle").says("left out hello-1.0.tar.gz");
    assert_eq!(world.count("objects"), 0);
    world.ok("-C .. bundle import bundle --trust");
    world.ok("shell -- hello").prints("hello");
    cut_off(&world, "third");
    world.set("CUTOOL_TRUSTED_KEYS", public).ok("-C .. bundle import bundle").lacks("left out");
    world.ok("shell -- hello").prints("hello");
}

#[test]
fn no_cut_or_flipped_bit_publishes_anything_wrong() {
    for world in [pinned_hello(), World::with_hello()] {
        world.ok("bundle create ../bundle");
        let whole = fs::read(world.outside("bundle")).unwrap();
        let right = world.ok("recipe trees").stdout;
        let mut refused = 0;
        for at in (0..whole.len() - 1024).step_by(256).map(|at| at + 20) {
            let mut flipped = whole.clone();
            flipped[at] ^= 4;
            for (kind, bytes) in [("cut", &whole[..at]), ("flip", &flipped)] {
                cut_off(&world, &format!("{kind}-{at}"));
                let run = world.write("../bad", bytes).run("bundle import ../bad");
                std::assert_matches!(run.code, Some(0 | 1), "{run:?}");
                refused += usize::from(run.code == Some(1));
                let found = world.ok("recipe trees").stdout;
                assert!(found.is_empty() || found == right, "{kind} at {at}");
            }
        }
        assert!(refused > 8, "{refused}");
    }
}

#[test]
fn a_forged_tree_is_refused_whatever_the_trust() {
    let world = pinned_hello();
    keygen(&world, "key");
    let cache = forged_cache(&world);
    let files = ["v1/trees", "v1/packs"].map(|part| only_file(&cache.join(part)));
    let name = |file: &std::path::Path| file.strip_prefix(&cache).unwrap().to_str().unwrap().to_owned();
    let members = files.iter().fold(archives::members(), |all, file| all.file(&name(file), fs::read(file).unwrap()));
    let key = files[0].file_name().unwrap().to_str().unwrap();
    hand_made(&world, &json!({ "version": 1, "trees": { key: "hello" }, "unpack": [] }), members);

    world.ok("-C .. bundle import bundle --trust");
    world.ok("shell -- hello").prints("hello");
    world.ok("-C .. bundle import bundle --trust");
    world.ok("recipe trees").says(&world.read(".cutool/recipes/trees.toml"));
    cut_off(&world, "second");
    world.fails("bundle import ../bundle --trust").says("not the pinned one");
    assert_eq!(world.count("objects"), 0);
}

#[test]
fn an_archive_under_another_name_cannot_stand_in() {
    let (world, hello) = (World::new(), archives::hello_members().pack("hello-1.0-0.conda"));
    world.publish("hello", "1.0", &hello).ask_for("hello = \"1\"").ok("bundle create ../bundle");
    let bundle = fs::read(world.outside("bundle")).unwrap();
    let renamed = bstr::ByteSlice::replace(&bundle[..], "1.0-0.conda", "1.0-000.zip");
    assert_ne!(renamed, bundle);
    cut_off(&world, "second");
    world.write("../bundle", renamed).ok("bundle import ../bundle");
    world.fails("shell -- hello").says("cannot fetch hello-1.0-0.conda");
}

#[test]
fn strange_members_and_versions_are_refused() {
    let world = World::with_hello();
    let contents = json!({ "version": 1, "trees": {}, "unpack": [] });
    let link = archives::members().symlink(&format!("archives/{}", "0".repeat(64)), "../../escaped");
    for members in [archives::members().file("../../../escaped", "x"), link] {
        hand_made(&world, &contents, members);
        world.fails("bundle import ../bundle").says("has no place in a bundle");
    }
    assert!(!world.outside("store/escaped").exists());
    hand_made(&world, &json!({ "version": 3 }), archives::members());
    world.fails("bundle import ../bundle").says("version 3");
    world.fails("bundle import cutool.toml").says("not a bundle");
    world.fails("bundle create cutool.toml").says("is not a bundle");
}
