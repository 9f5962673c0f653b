use super::{flip_a_bit, new_store, only_file};
use crate::support::server::Server;
use crate::support::{World, archives, sha256};

#[test]
fn a_mirror_covers_every_profile_and_stands_in_for_upstream() {
    let world = World::with_hello();
    world.publish("hello", "2.0", &archives::members().file("bin/hello", "#!/bin/sh\necho two\n").pack("h-2.tar.gz"));
    world.ask_for("hello = \"1\"\n[profile.next]\ntools.hello = \"2\"");
    world.write("../copy/mine", "kept").ok("mirror ../copy").says("added 2 archives");
    world.set("CUTOOL_MIRROR", world.outside("copy"));
    new_store(&world, "second");
    world.ok("shell --profile next -- hello").prints("two");
    world.ok("mirror ../copy").says("added 0 archives").says("2 were there");
    assert_eq!(world.read("../copy/mine"), "kept");
    assert_eq!(std::fs::read_dir(world.outside("copy")).unwrap().count(), 3);
}

#[test]
fn a_damaged_archive_is_fetched_again_even_into_the_mirror_in_use() {
    let (world, hello) = (World::new(), archives::hello());
    let server = Server::of_folder(world.outside("mirror"));
    world.publish_at("hello", "1.0", &hello, &[&format!("{}/{}", server.url, sha256(&hello.bytes))]);
    world.ask_for("hello = \"1\"").set("CUTOOL_MIRROR", world.outside("copy")).ok("mirror ../copy");
    let file = only_file(&world.outside("copy"));
    flip_a_bit(&file, |size| size / 2);
    world.ok("mirror ../copy").says("added 1");
    assert_eq!(std::fs::read(file).unwrap(), hello.bytes);
}

#[test]
fn wrong_bytes_do_not_reach_a_mirror() {
    let world = World::with_hello();
    flip_a_bit(&only_file(&world.outside("mirror")), |_| 0);
    world.fails("mirror ../copy").says("SHA-256");
    assert_eq!(std::fs::read_dir(world.outside("copy")).unwrap().count(), 0);
}
