//! `cutool recipe new`, against an index on loopback.

use std::collections::BTreeMap;

use super::builds::NEWEST_CUDA;
use crate::real::{manifest, project, real_tests};
use crate::support::archives::members;
use crate::support::server::{Reply, Server};
use crate::support::{World, sha256};

real_tests! {
    a_hidden_release_is_made_again => made_again();
}

const SHIPPED: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/recipes");

/// Gives `world` an index that lists `wheels`, by file name and hash, and a `cuda-toolkit` for each of `releases`,
/// by version and requirements. It serves only the latter.
fn index(world: &World, releases: &[(&str, &[String])], wheels: &[(String, String)]) -> Server {
    let (mut files, mut listed) = (BTreeMap::<String, Vec<u8>>::new(), wheels.to_vec());
    for (version, requirements) in releases {
        let file = format!("cuda_toolkit-{version}-py2.py3-none-any.whl");
        let metadata =
            String::from_iter(requirements.iter().map(|it| format!("Requires-Dist: {it}; extra == 'all'\n")));
        let bytes = members().file(&format!("cuda_toolkit-{version}.dist-info/METADATA"), metadata).pack(&file).bytes;
        listed.push((file.clone(), sha256(&bytes)));
        files.insert(format!("/files/{file}"), bytes);
    }
    for (file, hash) in listed {
        let page = files.entry(format!("/simple/{}/", file.split('-').next().unwrap().replace('_', "-"))).or_default();
        page.extend(format!("<a href=\"../../files/{file}#sha256={hash}\">{file}</a>\n").bytes());
    }
    let server = Server::start(move |request| files.get(&request.path).map_or(Reply::status(404), Reply::whole));
    world.settings(&format!("wheel-index = '{}/simple'", server.url)).set("no_proxy", "127.0.0.1");
    server
}

fn made_again() {
    let world = project(&manifest(&format!("cuda = '{NEWEST_CUDA}'"), "x86_64"), &["examples/saxpy"]);
    world.ok("fetch");
    let shipped = |path: &str| std::fs::read_to_string(format!("{SHIPPED}/{path}cuda-{NEWEST_CUDA}.toml")).unwrap();
    let pins: toml::Table = shipped("pins/any/").parse().unwrap();
    let (mut requirements, mut wheels) = (Vec::new(), Vec::new());
    for (name, pin) in pins["pins"]["x86_64"].as_table().unwrap() {
        let file = pin["file"].as_str().unwrap();
        let version = file.split('-').nth(1).unwrap().trim_end_matches(".post1");
        requirements.push(format!("{name}=={version}.*"));
        wheels.push((file.to_owned(), pin["sha256"].as_str().unwrap().to_owned()));
        // Neither a pre-release nor the next release is taken.
        wheels.extend(["rc1", "1"].map(|end| (file.replacen(version, &format!("{version}{end}"), 1), sha256(b""))));
    }
    let version = shipped("").parse::<toml::Table>().unwrap()["version"].as_str().unwrap().to_owned();
    let _index = index(&world, &[(&version, &requirements), ("99.0.0", &[])], &wheels);

    let recipe = format!(".cutool/recipes/cuda-{NEWEST_CUDA}.toml");
    std::fs::remove_file(world.write(&recipe, "").path("cutool.lock")).unwrap();
    world.fails("lock").says("no recipe for cuda");
    world.ok(&format!("recipe new cuda@{NEWEST_CUDA}")).says("is unknown").says("for aarch64; leaving it out");
    assert_eq!(world.read(&recipe), shipped(""));
    world.ok("shell -- ./run.sh").says(&format!("built by nvcc {NEWEST_CUDA}."));

    world.write(&recipe, shipped("") + "# Mine.\n");
    world.fails(&format!("recipe new cuda@{NEWEST_CUDA}")).says("--force");
    assert!(world.read(&recipe).ends_with("# Mine.\n"));
}

#[test]
fn a_release_that_cannot_be_made_leaves_nothing() {
    let world = World::with_manifest("");
    let _index = index(&world, &[("14.0.0", &["nvidia-cuda-nvcc==14.0.1.*".to_owned()])], &[]);
    world.fails("recipe new gcc@17").says("names no CUDA release");
    world.fails("recipe new cuda@14").says("write cuda@13.6");
    world.fails("recipe new cuda@12.5").says("only from CUDA 13").says("--manifest");
    world.fails("recipe new cuda@14.1").says("lists no cuda-toolkit 14.1");
    world.fails("recipe new cuda@14.0").says("lacks nvidia-cuda-nvcc").says("no recipe was written");
    world.write("list.json", r#"{ "release_product": "cuda", "release_label": "14.0.1" }"#);
    world.fails("recipe new cuda@14.1 --manifest list.json").says("describes CUDA 14.0.1");
    world.fails("recipe new cuda@14.0 --manifest cutool.toml").says("not JSON");
    assert!(!world.path(".cutool").exists());
}
