mod ci;
mod docker;
mod service;

use std::process::Stdio;

use service::Service;

use super::{manifest, project, real_tests};
use crate::share::{cut_off, keygen, new_store, pin_trees};
use crate::support::{CUTOOL, Run, World, archives};

real_tests! {
    cuda_builds_from_a_bundle_with_no_network => air_gap();
    a_team_builds_once_by_way_of_s3 => s3();
    a_bundled_build_is_taken_on_trust_or_run_again => bundled_build();
    an_image_from_a_registry_compiles_a_kernel => native_image();
    an_image_can_cross_compile => cross_image();
    the_bill_of_materials_is_valid_cyclonedx => sbom();
}

#[track_caller]
fn host(world: &World, script: &str) -> Run {
    Run::of(world.program("bash").args(["-euc", script]).env("CUTOOL", CUTOOL)).exits(0)
}

fn air_gap() {
    let world = project(&manifest("cuda = 12.8", "x86_64"), &["examples/saxpy"]);
    pin_trees(&world);
    world.ok("bundle create ../bundle --level 1");
    cut_off(&world, "air-gapped");
    let script = "$CUTOOL bundle import ../bundle
        $CUTOOL --locked shell -- nvcc --version
        $CUTOOL --locked shell --sandbox -- sh -ec 'cmake -G Ninja -B build; cmake --build build; build/saxpy'";
    let run = Run::of(
        world.unset("CUTOOL_MIRROR").program("unshare").args(["-rn", "sh", "-ec", script]).env("CUTOOL", CUTOOL),
    );
    run.exits(0).says("built by nvcc").lacks("warning");
}

/// A project with a tool that is built from source, and never twice with the same result.
fn with_a_build() -> World {
    let world = project("[tools]\ngcc = false\ncmake = false\nninja = false\n", &[]);
    let source = archives::members().file("name", "stamp").pack("stamp-1.tar.gz");
    let server = crate::support::server::Server::start({
        let bytes = source.bytes.clone();
        move |_| crate::support::server::Reply::whole(&bytes)
    });
    // The large file makes a pack that goes to a bucket in several parts.
    let script = "(cat $src/name; echo \" $out\"; date +%N) >$out/stamp; head -c 20M /dev/urandom >$out/large";
    let build =
        format!("[build]\nsource = 'it'\nscript = '{script}'\n[pins.main]\nit = {}", source.pin(&[&server.url]));
    world.write(".cutool/recipes/stamp-1.toml", format!("name = 'stamp'\nversion = '1'\n{build}"));
    world.ok("mirror ../mirror");
    world.write("cutool.toml", world.read("cutool.toml") + "stamp = '1'");
    world.unset("CUTOOL_MIRROR").ok("mirror ../mirror");
    world.set("CUTOOL_MIRROR", world.outside("mirror"));
    new_store(&world, "builder");
    world
}

/// What tells one run of the build from another.
fn stamp(world: &World) -> String {
    let folder = world.env_root("").join("stamp").canonicalize().unwrap();
    let text = std::fs::read_to_string(folder.join("stamp")).unwrap();
    let (named, time) = text.strip_prefix("stamp ").unwrap().split_once('\n').unwrap();
    assert_eq!(std::fs::canonicalize(named).unwrap(), folder);
    time.to_owned()
}

fn s3() {
    let world = with_a_build();
    let _server = Service::s3(&world);
    let (public, built) = (keygen(&world, "key"), stamp(&world));
    let push = || world.command("cache push s3://team/tools --key ../key --level 1").stderr(Stdio::piped()).spawn();
    for racer in [push(), push()] {
        Run::from(racer.unwrap().wait_with_output().unwrap()).exits(0);
    }
    world.set("CUTOOL_CACHE", "s3://team/tools");

    new_store(&world, "sceptic");
    world.ok("fetch").says("building stamp").says("trusted-keys");
    assert_ne!(stamp(&world), built);
    world.ok("cache push --key ../key").says("wrote 0 trees");
    world.set("AWS_SECRET_ACCESS_KEY", "mistaken").fails("cache push --key ../key").says("403").lacks("mistaken");

    cut_off(&world, "colleague");
    world.set("AWS_SECRET_ACCESS_KEY", "sesame").set("CUTOOL_TRUSTED_KEYS", public);
    world.ok("fetch").lacks("building").lacks("warning");
    assert_eq!(stamp(&world), built);
}

fn bundled_build() {
    let world = with_a_build();
    world.ok("bundle create ../bundle --level 1");
    let built = stamp(&world);
    cut_off(&world, "sceptic");
    world.ok("bundle import ../bundle").says("left out the build of stamp");
    world.ok("--offline fetch").says("building stamp");
    cut_off(&world, "believer");
    world.ok("bundle import ../bundle --trust");
    assert_eq!(stamp(&world), built);
}

/// Runs `script` in the image that is unpacked in `../unpacked`, with the image's variables and nothing of the host's.
fn inside(world: &World, script: &str) -> Run {
    let config: serde_json::Value = serde_json::from_str(&world.read("../unpacked/config.json")).unwrap();
    let variables = config["process"]["env"].as_array().unwrap().iter().map(|entry| entry.as_str().unwrap());
    let enter = "root=../unpacked/rootfs; mkdir -p $root/dev $root/proc
        mount --bind . $root/work; mount --rbind /dev $root/dev; mount --rbind /proc $root/proc
        exec unshare --root $root --wd /work /usr/bin/env -i \"$@\"";
    let mut command = world.program("unshare");
    command.args(["-rmn", "sh", "-ec", enter, "sh"]).args(variables).args(["/bin/sh", "-ec", script]);
    Run::of(&mut command).exits(0)
}

fn native_image() {
    let world = project(&manifest("cuda = 12.8", "x86_64"), &["examples/saxpy"]);
    let digest = world.ok("export oci ../image").stdout;
    let registry = Service::registry(&world);
    let name = format!("docker://{}/saxpy:latest", registry.address);
    host(&world, &format!("skopeo copy -q --preserve-digests --dest-tls-verify=false oci:../image:latest {name}"));
    host(
        &world,
        &format!(
            "rm -r ../image; skopeo copy -q --preserve-digests --src-tls-verify=false {name} oci:../pulled:latest"
        ),
    );
    assert!(world.read("../pulled/index.json").contains(digest.trim()));
    host(&world, "umoci unpack --rootless --image ../pulled:latest ../unpacked");
    inside(&world, "cmake -G Ninja -B build; cmake --build build; build/saxpy").says("built by nvcc");
    world.ok("inspect build/saxpy --gpu h100");
}

fn cross_image() {
    let world = project("[tools]\ncmake = false\n[build]\ntargets = ['sbsa', 'x86_64']", &["tests/projects/runtime"]);
    world.ok("export oci ../image");
    host(&world, "umoci unpack --rootless --image ../image:latest ../unpacked");
    inside(&world, "$CXX -std=c++20 -fopenmp runtime.cpp -o program; emulate ./program").says("caught 4950");
    world.ok("inspect program --target sbsa");
}

fn sbom() {
    const VALIDATE: &str = "import sys
from cyclonedx.schema import SchemaVersion
from cyclonedx.validation.json import JsonStrictValidator
sys.exit(JsonStrictValidator(SchemaVersion.V1_6).validate_str(open('bom.json').read()))";
    let world = project("", &["examples/saxpy"]);
    let validate = |bom: &str| Run::of(world.write("bom.json", bom).program("cyclonedx-python").args(["-c", VALIDATE]));
    let bom = world.ok("sbom").stdout;
    validate(&bom).exits(0);
    validate(&bom.replace("SHA-256", "SHA-257")).exits(1).says("SHA-257");
    world.write("cutool.toml", manifest("cuda = { version = \"12.9\", from = \"nvidia\" }", "x86_64"));
    validate(&world.ok("sbom").stdout).exits(0);
}
