//! Manifests as people type them, and the commands that edit them.

use crate::support::{World, archives};

const CLEAN: &str = "[tools]\ncuda = { version = \"12.8\", components = [\"cublas\", \"cufft\"] }\ngcc = \"14\"\n\n\
                     [build]\ntargets = [\"sbsa\"]\ngpus = [\"a100\", \"rtx4090\"]\ndriver = \"570\"\n";

fn lock_of(manifest: &str) -> String {
    let world = World::with_manifest(manifest);
    world.ok("lock");
    world.read("cutool.lock")
}

#[test]
fn every_spelling_gives_the_clean_lock() {
    let clean = lock_of(CLEAN);
    for (from, to) in [
        ("[tools]", "\u{feff}[tools]"),
        ("\n", "\r\n"),
        ("\n", "  \t# a comment\n"),
        ("\"12.8\"", "12.8"),
        ("\"12.8\"", "\"v12.8\""),
        ("\"12.8\"", "\"12.8.*\""),
        ("\"14\"", "14"),
        ("\"570\"", "570"),
        ("cuda", "CUDA"),
        ("[build]", "[Build]"),
        ("cublas", "cuBLAS"),
        ("[\"sbsa\"]", "\"SBSA\""),
        ("[\"cublas\", \"cufft\"]", "\"cufft, cublas\""),
        ("[\"a100\", \"rtx4090\"]", "[\"GeForce RTX 4090\", \"NVIDIA A100-SXM4-80GB\", \"A100\",]"),
    ] {
        assert_eq!(lock_of(&CLEAN.replace(from, to)), clean, "{to:?}");
    }
}

#[test]
fn a_bare_4_10_is_not_4_1() {
    let world = World::new();
    world.publish("hello", "4.1", &archives::hello()).publish("hello", "4.10", &archives::hello());
    for version in ["4.1", "4.10"] {
        assert_eq!(world.ask_for(&format!("hello = {version}")).ok("why hello --json").json()["version"], version);
    }
}

#[test]
fn a_mistake_gets_its_line_and_a_way_out() {
    for (from, to, line, advice) in [
        ("[tools]", "[tool]", 1, "did you mean `tools`?"),
        ("cuda", "cudaa", 2, "did you mean `cuda`?"),
        ("components", "component", 2, "did you mean `components`?"),
        ("cufft", "cuft", 2, "did you mean `cufft`?"),
        ("\"14\"", "14.3.0", 3, "in quotes"),
        ("\"14\"", "“14”", 3, "straight quotes"),
        ("\"14\"", "\"fourteen\"", 3, "not a version"),
        ("\"14\"", "[14]", 3, "expected text"),
        ("\"14\"", "\"9\"", 3, "no recipe for gcc 9 (nearest: 11.3.0)"),
        ("\"14\"", "\"14\"\nGCC = \"13\"", 3, "given twice"),
        ("gcc =", "gcc\u{a0}=", 3, "no-break space"),
        ("\"14\"", "", 3, "give it a value"),
        ("[tools]", "```toml\n[tools]", 1, "Markdown fence"),
        ("\n", "\r", 1, "line ends"),
        ("sbsa", "sbas", 6, "did you mean `sbsa`?"),
        ("gpus", "gpu", 7, "did you mean `gpus`?"),
        ("rtx4090", "rtx409", 7, "did you mean `rtx4090`?"),
        ("driver = \"570\"", "ptx = \"yes\"", 8, "true or false"),
        ("driver = \"570\"", "[shell]\nenv = { \"A B\" = \"\" }", 9, "not a variable name"),
        ("[tools]\n", "", 1, "outside any table"),
        ("gcc = \"14\"\n", "<<<<<<< HEAD\ngcc = 13\n=======\ngcc = 14\n>>>>>>> other\n", 3, "merge conflict"),
    ] {
        World::with_manifest(&CLEAN.replacen(from, to, 1))
            .fails("lock")
            .says(&format!("cutool.toml:{line}:"))
            .says(advice);
    }
    let utf16: Vec<u8> = "\u{feff}[tools]".encode_utf16().flat_map(u16::to_le_bytes).collect();
    World::new().write("cutool.toml", utf16).fails("lock").says("save the file as UTF-8");
}

#[test]
fn the_manifest_is_found_from_below() {
    let world = World::with_manifest(CLEAN);
    world.write("src/deep/file", "");
    world.ok("-C src/deep arch").prints("80 89");
    World::new().fails("lock").says("cutool init");
    world.run("lock --bogus").exits(2);
}

#[test]
fn a_profile_changes_only_what_it_names() {
    let world = World::with_manifest(&format!(
        "{CLEAN}[profile.new]\ntools.cuda = '13.0'\nbuild.driver = 580\nbuild.gpus = ['b200']\n"
    ));
    world.ok("arch --profile new").prints("100");
    assert!(world.read("cutool.lock").contains("nvidia_cufft-12"));
    world.fails("arch --profile neww").says("did you mean `new`?");
    world
        .write("cutool.toml", format!("{CLEAN}[profile.new]\ntools.cuda = '13.0'\n"))
        .fails("lock")
        .says("in the profile new");
}

#[test]
fn add_and_remove_keep_comments() {
    let world = World::with_manifest("# Ours.\r\n[tools]\r\nCUDA = 12.8  # for the cluster\r\n");
    world.ok("add cutlass gcc@13");
    world.ok("add cuda -o components=cublas");
    world.ok("add cuda@12.9 -o components=cufft,cublas");
    world.ok("add cuda@13.0 --profile new");
    world.ok("remove gcc ninja");
    let expected = "# Ours.\n[tools]\nCUDA = { version = \"12.9\", components = [\"cublas\", \"cufft\"] }  # for the cluster\n\
                    cutlass = \"4\"\nninja = false\n\n[profile.new.tools]\ncuda = \"13.0\"\n";
    assert_eq!(world.read("cutool.toml"), expected.replace('\n', "\r\n"));
    world.ok("lock --check");
}

#[test]
fn an_edit_that_fails_changes_nothing() {
    let world = World::with_manifest(CLEAN);
    world.ok("lock");
    let lock = world.read("cutool.lock");
    for line in [
        "add gcc@15",
        "add nonsense",
        "add cuda -o from=moon",
        "remove cutlass",
        "remove cmakee",
        "--locked add cutlass",
    ] {
        world.fails(line);
        assert_eq!((world.read("cutool.toml"), world.read("cutool.lock")), (CLEAN.into(), lock.clone()), "{line}");
    }
}

#[test]
fn a_recipe_cannot_bring_in_a_file_from_outside_the_project() {
    let world = World::with_hello();
    world.write("../home/secret", "secret").write(".cutool/recipes/files/own", "");
    std::os::unix::fs::symlink(world.outside("home/secret"), world.path(".cutool/recipes/files/key")).unwrap();
    world.fails("lock").says("leads out of the project");
}
