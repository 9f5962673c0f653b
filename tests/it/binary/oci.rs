use std::collections::BTreeMap;
use std::io::Read;

use serde_json::Value;

use crate::share::new_store;
use crate::support::{World, archives, sha256};

fn with_sysroot() -> World {
    let world = World::with_hello();
    let sysroot = archives::members().file("lib64/ld-linux-x86-64.so.2", "loader").file("include/stdio.h", "");
    world.publish("libc", "1.0", &sysroot.pack("sysroot-2.28.tar.gz"));
    let recipe = world.read(".cutool/recipes/hello-1.0.toml").replace("[pins", "files.where = \"@ENV@\"\n[pins");
    world.write(".cutool/recipes/hello-1.0.toml", recipe).ask_for("hello = \"1\"\nlibc = \"1\"");
    world
}

fn blob(world: &World, descriptor: &Value) -> Vec<u8> {
    let hash = descriptor["digest"].as_str().unwrap().strip_prefix("sha256:").unwrap();
    let bytes = std::fs::read(world.outside("image/blobs/sha256").join(hash)).unwrap();
    assert_eq!((sha256(&bytes).as_str(), Some(bytes.len() as u64)), (hash, descriptor["size"].as_u64()));
    bytes
}

fn index(world: &World) -> Value {
    serde_json::from_str(&world.read("../image/index.json")).unwrap()
}

#[test]
fn an_image_has_a_layer_for_each_tool_and_the_same_digest_from_any_store() {
    let world = with_sysroot();
    let digest = world.ok("export oci ../image").stdout;
    new_store(&world, "second");
    world.ok("export oci ../again").prints(digest.trim());

    let json = |descriptor: &Value| serde_json::from_slice::<Value>(&blob(&world, descriptor)).unwrap();
    let manifest = json(&index(&world)["manifests"][0]);
    assert!(json(&manifest["config"])["config"]["Env"].as_array().unwrap().contains(&"CUTOOL_ENV=/cutool/env".into()));
    let mut files = BTreeMap::new();
    for (number, layer) in manifest["layers"].as_array().unwrap().iter().enumerate() {
        for entry in tar::Archive::new(&blob(&world, layer)[..]).entries().unwrap() {
            let (mut entry, mut text) = (entry.unwrap(), String::new());
            entry.read_to_string(&mut text).unwrap();
            files.insert(entry.path().unwrap().to_str().unwrap().to_owned(), (number, text));
        }
    }
    assert_eq!(files["usr/lib64/ld-linux-x86-64.so.2"], (0, "loader".into()));
    assert_eq!(files["etc/ld.so.cache"].1, format!("glibc-ld.so.cache1.1{}", "\0".repeat(28)));
    assert!(files["etc/ld.so.conf"].1.contains("ld.so.conf.d") && files.contains_key("etc/ld.so.conf.d/"));
    let layer_of = |end: &str| files.iter().find(|(path, _)| path.ends_with(end)).unwrap().1.0;
    assert_eq!(files["cutool/env/where"].1, "/cutool/env");
    assert!(files.contains_key("cutool/env/hello"));
    assert_ne!(layer_of("/hello/bin/hello"), layer_of("/libc/include/stdio.h"));
}

#[test]
fn nothing_of_the_users_is_replaced() {
    let world = with_sysroot();
    world.fails("export oci .").says("is not an OCI layout");
    for tag in ["old", "latest", "latest"] {
        world.ok(&format!("export oci ../image --tag {tag}"));
    }
    assert_eq!(index(&world)["manifests"].as_array().unwrap().len(), 2);
}

#[test]
fn a_lock_with_no_glibc_for_this_machine_is_refused_before_any_download() {
    let world = World::with_manifest("[build]\ntargets = [\"sbsa\"]");
    world.fails("export oci ../image").says("add \"x86_64\" to targets").lacks("fetching");
}

#[test]
fn two_hosts_share_one_index() {
    let world = with_sysroot();
    let alone = world.ok("export oci ../alone").stdout;
    world.write("cutool.toml", world.read("cutool.toml") + "[build]\nhosts = ['x86_64', 'aarch64']");
    let digest = world.ok("export oci ../image").stdout;
    let tagged = &index(&world)["manifests"][0];
    assert_eq!(tagged["digest"], digest.trim());
    let json = |descriptor: &Value| serde_json::from_slice::<Value>(&blob(&world, descriptor)).unwrap();
    let images = json(tagged)["manifests"].clone();
    for (image, architecture) in [(&images[0], "arm64"), (&images[1], "amd64")] {
        assert_eq!(image["platform"]["architecture"], architecture);
        assert_eq!(json(&json(image)["config"])["architecture"], architecture);
    }
    assert_eq!(images[1]["digest"], alone.trim());
    world.ok("export oci ../image --host arm64").prints(images[0]["digest"].as_str().unwrap());
}
