use serde_json::json;

use crate::support::{World, archives, sha256};

#[test]
fn a_solvers_plan_becomes_pins_that_name_no_server() {
    let archive = archives::hello_members().pack("hello-tools-1.0-h0_1.conda");
    let hash = sha256(&archive.bytes);
    let url = format!("http://127.0.0.1:9/t/secret/chan/linux-64/{}", archive.name);
    let record = |url: &str| json!({ "url": url, "size": archive.bytes.len(), "sha256": hash, "license": "MIT" });
    let plan = json!({ "actions": { "LINK": [record(&url), record(&url.replace("hello-tools", "unwanted"))] } });

    for input in [plan.to_string(), format!("\u{feff}# platform: linux-64\r\n@EXPLICIT\r\n{url}#{hash}\r\n")] {
        let world = World::new();
        let recipe =
            "# Ours.\nname = 'hello'\nversion = '1'\n[[part]]\narchives = 'hello-tools'\npaths.PATH = ['hello/bin']\n";
        world
            .write("input", input)
            .write(".cutool/recipes/hello.toml", recipe)
            .write(&format!("../mirror/{hash}"), &archive.bytes);
        world.ok("recipe import input --into .cutool/recipes/hello.toml --skip 'un*'");
        let text = world.read(".cutool/recipes/hello.toml");
        assert!(text.starts_with(recipe) && text.contains("conda:chan/linux-64"), "{text}");
        assert!(!text.contains("127.0.0.1") && !text.contains("secret") && !text.contains("unwanted"));
        world.ask_for("hello = '1'").ok("shell -- hello").prints("hello");
    }
}

#[test]
fn a_vendors_manifest_is_read_in_all_its_shapes() {
    let entry =
        |path: &str| json!({ "relative_path": path, "sha256": sha256(path.as_bytes()), "md5": "", "size": "7" });
    let manifest = json!({
        "release_product": "cuda", "release_label": "1.0",
        "plain": { "license": "Theirs", "linux-sbsa": entry("plain/odd-name.tar.xz"), "linux-x86_64": entry("x86.tar.xz") },
        "split": { "cuda_variant": ["12"], "linux-sbsa": { "cuda12": entry("split/12.tar.xz"), "cuda13": entry("13.tar.xz") } },
        "absent": { "windows-x86_64": entry("no.zip") },
    });
    let world = World::new();
    let pins = world
        .write("m.json", manifest.to_string())
        .ok("recipe import m.json --platform linux-sbsa/cuda12 --from http://127.0.0.1:9/r");
    pins.says("http://127.0.0.1:9/r/plain/odd-name.tar.xz")
        .says("size = 7")
        .says(&sha256(b"split/12.tar.xz"))
        .lacks("13.tar")
        .lacks("x86")
        .lacks("absent");
}

#[test]
fn an_archive_on_disk_is_hashed() {
    let world = World::new();
    world.write("my_lib-1.0-py3-none-any.whl", "bytes").write("tool-2.tar.gz", "bytes");
    world.ok("recipe import my_lib-1.0-py3-none-any.whl").says("wheel:my-lib").says(&sha256(b"bytes"));
    world.fails("recipe import tool-2.tar.gz").says("--from");
    world.ok("recipe import tool-2.tar.gz --from http://127.0.0.1:9/").says("9/tool-2.tar.gz");
}

#[test]
fn a_list_with_no_sha256_is_refused() {
    let world = World::new();
    world.write("list", "@EXPLICIT\nhttp://127.0.0.1:9/c/noarch/a-1-0.conda#d41d8cd98f00b204e9800998ecf8427e\n");
    world.fails("recipe import list").says("line 2").says("--sha256");
    world.write("plan", "{\"success\": false}").fails("recipe import plan").says("lists no packages");
}
