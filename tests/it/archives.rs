//! Every format through the one path into the store, and archives from strangers.

use std::os::unix::fs::MetadataExt;

use tar::EntryType;

use crate::support::archives::{Archive, Members, hello_members, members};
use crate::support::{Run, World};

fn with(archive: &Archive) -> World {
    let world = World::new();
    world.publish("hello", "1", archive).ask_for("hello = '1'");
    world
}

#[test]
fn every_format_gives_the_same_tree() {
    let mut hashes = std::collections::BTreeSet::new();
    for ending in ["conda", "whl", "deb", "tar.gz", "tar.xz", "tar.zst", "tar.bz2"] {
        let world = with(&hello_members().pack(&format!("hello-1-0.{ending}")));
        world.ok("shell -- hi").prints("hello");
        hashes.insert(world.ok("recipe trees").stdout.split('"').nth(1).unwrap().to_owned());
    }
    assert_eq!(hashes.len(), 1);
}

/// Nothing may be published, and nothing written beside the store.
#[track_caller]
fn refused(archive: &Archive, why: &str) {
    let world = with(archive);
    // Under a memory cap, since an archive must not be able to ask for much.
    let mut capped = world.program("sh");
    Run::of(capped.args(["-c", "ulimit -d 600000; exec \"$0\" fetch", crate::support::CUTOOL]))
        .exits(1)
        .says(why)
        .says(&archive.name);
    assert_eq!(world.count("objects") + world.count("trees") + world.count("envs"), 0);
    let mut everything = walkdir::WalkDir::new(world.outside("")).into_iter().flatten();
    assert!(!everything.any(|entry| entry.file_name() == "escaped"));
}

#[test]
fn nothing_is_written_outside_a_tree() {
    let link = |members: Members, target| members.entry("escaped", EntryType::Link, 0o644, target);
    for ending in ["tar", "whl"] {
        let refused = |members: Members, why| refused(&members.pack(&format!("bad.{ending}")), why);
        refused(members().file("../../../escaped", "x"), "leads out");
        refused(members().file("a/../../escaped", "x"), "leads out");
        refused(members().file("/tmp/escaped", "x"), "leads out");
        refused(members().symlink("up", "../.."), "points out of its tree");
        refused(members().symlink("root", "/"), "points out of its tree");
        refused(members().symlink("here", ".").file("here/escaped", "x"), "not a folder");
    }
    refused(&link(members(), "/etc/passwd").pack("bad.tar"), "leads out");
    refused(&link(members(), "absent").pack("bad.tar"), "hard link");
    refused(&members().file("a", "1").file("./a", "2").pack("bad.tar"), "appears twice");
}

#[test]
fn a_chain_of_links_cannot_lead_out() {
    // Each link stays inside by its text, and together they would not.
    refused(
        &members().symlink("a/b/up", "../..").symlink("escaped", "a/b/up/../..").pack("bad.tar"),
        "points out of its tree",
    );
}

#[test]
fn devices_and_special_bits_are_not_kept() {
    let odd = hello_members().entry("bin/su", EntryType::Regular, 0o6777, "x").entry(
        "bin/same",
        EntryType::Link,
        0,
        "bin/su",
    );
    let odd = odd.entry("null", EntryType::Char, 0o666, "").entry("pipe", EntryType::Fifo, 0o666, "");
    let world = with(&odd.pack("odd.tar"));
    let root = world.env_root("").join("hello");
    assert_eq!(root.join("bin/su").metadata().unwrap().mode() & 0o7777, 0o555);
    assert_eq!(root.join("bin/same").metadata().unwrap().ino(), root.join("bin/su").metadata().unwrap().ino());
    assert!(!root.join("null").exists() && !root.join("pipe").exists());
}

/// One header that claims `size` bytes, followed by `zeros` of them.
fn claiming(kind: EntryType, size: u64, zeros: u64) -> Archive {
    let mut header = tar::Header::new_gnu();
    header.set_path("huge").unwrap();
    header.set_entry_type(kind);
    header.set_mode(0o644);
    header.set_size(size);
    header.set_cksum();
    let content = std::io::Read::chain(&header.as_bytes()[..], std::io::Read::take(std::io::repeat(0), zeros));
    Archive { name: "bomb.tar.zst".into(), bytes: zstd::encode_all(content, 1).unwrap() }
}

#[test]
fn limits_hold() {
    refused(&claiming(EntryType::Regular, 1 << 40, 0), "over the limit");
    refused(&claiming(EntryType::GNULongName, 1 << 30, 1 << 30), "header is too large");
    refused(&claiming(EntryType::Regular, 1 << 20, 512), "damaged");
    refused(&members().file(&"deep/".repeat(100)[..499], "x").pack("deep.tar"), "64 folders");
    let many = members().entry("folder", EntryType::Directory, 0o755, "").pack("one.tar").bytes[..512].repeat(250_001);
    refused(&Archive { name: "many.tar.zst".into(), bytes: zstd::encode_all(&many[..], 1).unwrap() }, "over the limit");

    let mut wide = zstd::Encoder::new(Vec::new(), 1).unwrap();
    wide.window_log(30).unwrap();
    std::io::Write::write_all(&mut wide, &hello_members().pack("x.tar").bytes).unwrap();
    refused(&Archive { name: "wide.tar.zst".into(), bytes: wide.finish().unwrap() }, "too much memory");
    refused(&Archive { name: "text.conda".into(), bytes: b"no zip".into() }, "damaged");
    refused(&Archive { name: "what.rar".into(), bytes: b"?".into() }, "format is unknown");
}

#[test]
fn two_packages_that_claim_a_path_are_both_named() {
    let two = |first: Members, second: Members| {
        let world = World::new();
        world.publish("one", "1", &first.pack("first.tar")).publish("two", "1", &second.pack("second.tar"));
        let recipe = ".cutool/recipes/two-1.toml";
        world.write(recipe, world.read(recipe).replace("[[part]]", "[[part]]\ninto = 'one'"));
        world.ask_for("one = '1'\ntwo = '1'").run("fetch")
    };
    two(members().file("a", "1"), members().file("a", "1")).exits(0);
    two(members().file("a", "1"), members().file("a", "2"))
        .exits(1)
        .says("first.tar and second.tar both provide one/a");
    two(members().symlink("a", "."), members().file("a/b", "2"))
        .exits(1)
        .says("first.tar and second.tar both provide one/a");
}

#[test]
fn xz_in_many_blocks_is_read_whole() {
    let content = crate::support::archives::noise(0, 300_000);
    let tar = hello_members().file("large", &content).pack("x.tar").bytes;
    let stream = liblzma::stream::MtStreamBuilder::new().preset(0).block_size(20_000).encoder().unwrap();
    let mut bytes = Vec::new();
    std::io::copy(&mut liblzma::read::XzEncoder::new_stream(&tar[..], stream), &mut bytes).unwrap();
    let world = with(&Archive { name: "blocks.tar.xz".into(), bytes });
    assert_eq!(std::fs::read(world.env_root("").join("hello/large")).unwrap(), content);

    let streams = [&tar[..1024], &tar[1024..]].map(|part| liblzma::encode_all(part, 0).unwrap());
    refused(&Archive { name: "two.tar.xz".into(), bytes: streams.concat() }, "several xz streams");
}
