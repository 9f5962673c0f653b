//! Choices and refusals, with the shipped catalog. Locking needs no archive.

use crate::support::{Run, World};

fn project(tools: &str, build: &str) -> World {
    World::with_manifest(&format!("[tools]\n{tools}\n[build]\n{build}\n"))
}

fn chosen(world: &World, tool: &str) -> String {
    world.ok(&format!("why {tool} --json")).json()["version"].as_str().unwrap().into()
}

/// Expects a refusal that writes nothing, and that each `use TOOL = "V"` in it resolves.
#[track_caller]
fn refused(tools: &str, build: &str) -> Run {
    let world = project(tools, build);
    let run = world.fails("fetch").says("cutool.toml:").lacks("fetching");
    assert!(!world.path("cutool.lock").exists());
    for line in run.stderr.lines().filter_map(|line| line.strip_prefix("hint: use ")) {
        let others = tools.lines().filter(|old| old.split(' ').next() != line.split(' ').next());
        project(&others.chain([line]).collect::<Vec<_>>().join("\n"), build).ok("lock");
    }
    run
}

#[test]
fn the_newest_release_that_fits_the_gpus_is_taken() {
    assert_eq!(chosen(&project("cuda = '>=12.8'", "gpus = ['v100']"), "cuda"), "12.9.1");
    assert_eq!(chosen(&project("cuda = '>=12.8'", "gpus = ['h100']"), "cuda"), "13.5.1");
    assert_eq!(chosen(&project("cuda = '12.8'", ""), "cuda"), "12.8.1");
    project("cuda = '>=12.8'", "gpus = ['v100']").ok("why cuda").says("does not support sm_70");
}

#[test]
fn the_host_compiler_follows_nvcc() {
    assert_eq!(chosen(&project("cuda = '12.6'", ""), "gcc"), "13.4.0");
    assert_eq!(chosen(&project("cuda = '13'", ""), "gcc"), "14.3.0");
    refused("cuda = '12.8'\ngcc = '15'", "")
        .says("cuda = \"12.8\" cannot be used with gcc = \"15\"")
        .says("use gcc = \"14\"");
    refused("cuda = '12.8'\ngcc = false", "").says("remove gcc = false");
}

#[test]
fn a_gpu_that_a_release_lacks_is_refused_with_one_that_has_it() {
    refused("cuda = '13'", "gpus = ['v100', 'h100']")
        .says("cuda = \"13\" cannot build for v100")
        .says("use cuda = \"12.9\"");
    refused("cuda = '12.8'", "gpus = ['sm_121']").says("does not support sm_121").says("use cuda = \"13.5\"");
    refused("cuda = '*'", "gpus = ['sm_35']");
    refused("cuda = '12.8'\ncutlass = '3.8'", "gpus = ['p100', 'a100']").says("move p100 to a profile");
    refused("cuda = '12.8'", "gpus = ['h100', 'mi300x']").says("nothing in [tools] compiles for mi300x");
}

#[test]
fn thor_has_the_number_of_each_release() {
    project("cuda = '12.8'", "gpus = ['thor']").ok("arch").prints("101");
    project("cuda = '13'", "gpus = ['Jetson AGX Thor']").ok("arch").prints("110");
    refused("cuda = '13'", "gpus = ['sm_101']").says("calls that GPU sm_110");
    refused("cuda = '12.8'", "gpus = ['sm_110']").says("calls that GPU sm_101");
}

#[test]
fn the_driver_limits_the_release() {
    assert_eq!(chosen(&project("cuda = '>=12.8'", "driver = '570'"), "cuda"), "12.8.1");
    assert_eq!(chosen(&project("cuda = '13'", "driver = '580.159'"), "cuda"), "13.0.2");
    // Machine code from a later minor release still loads.
    assert_eq!(chosen(&project("cuda = '12.9'", "driver = '535'"), "cuda"), "12.9.1");
    refused("cuda = '13'", "driver = '570'").says("needs driver 580.65.06").says("use cuda = \"12.8\"");
}

#[test]
fn tegra_never_gets_sbsa_libraries() {
    for (target, cuda) in [("jetson-orin", "12.6"), ("jetson-orin", "12.8"), ("jetson", "12.9")] {
        let world = project(
            &format!("cuda = {{ version = '{cuda}', components = ['cublas'] }}\ncudnn = '9'"),
            &format!("targets = ['{target}']"),
        );
        world.ok("lock");
        let lock = super::locks::rendered(&world);
        assert!(lock.contains("libcublas-linux-aarch64") && lock.contains("cudnn-linux-aarch64"));
        assert!(!lock.contains("sbsa") && !lock.contains(".whl"));
    }
    assert_eq!(chosen(&project("cuda = '*'", "targets = ['jetson-orin']"), "cuda"), "12.6.3");
    refused("cuda = '13'", "targets = ['jetson-orin']").says("no Tegra libraries");
    refused("cuda = '12.8'", "targets = ['jetson-thor']").says("JetPack 7 runs CUDA 13");
    refused("cuda = { version = '12.8', from = 'conda' }", "targets = ['jetson']").says("remove from = \"conda\"");
    refused("cuda = '12'", "targets = ['jetson-orin']\ngpus = ['h100']").says("add \"orin\"");
}

#[test]
fn a_bare_aarch64_gets_the_choices() {
    let run = refused("cuda = '12.8'", "targets = ['aarch64']");
    run.says("\"sbsa\": Arm servers").says("\"jetson-orin\"").says("\"jetson-thor\"").says("Tegra");
    project("cuda = '12.8'", "").fails("arch --target arm64").says("\"sbsa\"");
    project("cuda = '12.8'", "").fails("arch --target sbsa").says("targets = [\"x86_64\", \"sbsa\"]");
}

#[test]
fn default_gpus_are_narrowed_to_the_release() {
    for (target, cuda, expected) in [
        ("x86_64", "12.8", "50 60 70 80 90 100 120"),
        ("x86_64", "13.0", "75 80 90 100 110 120"),
        ("sbsa", "12.8", "70 80 90 100 120"),
        ("sbsa", "13.0", "75 80 90 100 110 120"),
        ("jetson", "12.8", "53 62 72 75 87 90a"),
        ("jetson-orin", "12.6", "87"),
        ("jetson-thor", "13", "110"),
    ] {
        project(&format!("cuda = '{cuda}'"), &format!("targets = ['{target}']")).ok("arch").prints(expected);
    }
}

#[test]
fn arch_has_every_format() {
    let world = project("cuda = '12.8'", "gpus = ['H100', 'RTX 4090', 8.6, 'sm_80', 80]");
    world.ok("arch").prints("80 86 89 90");
    world.ok("arch --format cmake").prints("80-real;86-real;89-real;90-real;90-virtual");
    world.ok("arch --format torch").prints("8.0;8.6;8.9;9.0+PTX");
    let world = project("cuda = '12.8'", "gpus = ['a100']");
    world
        .ok("arch --format gencode")
        .prints("-gencode arch=compute_80,code=sm_80 -gencode arch=compute_80,code=compute_80");
    world.ok("arch --format clang").says("--cuda-gpu-arch=sm_80").says("--cuda-include-ptx=sm_80");
    let world = project("cuda = '12.8'", "gpus = ['a100']\nptx = false");
    world.ok("arch --format cmake").prints("80-real");
    world.ok("arch --format gencode").prints("-gencode arch=compute_80,code=sm_80");
}

#[test]
fn cutlass_gets_the_exact_form_and_plain_ptx() {
    let tools = "cuda = '12.8'\ncutlass = '3.8'";
    project(tools, "gpus = ['a100', 'h100']").ok("arch --format cmake").prints("80-real;90a-real;90-virtual");
    project(tools, "gpus = ['sm_90']").ok("arch").prints("90");
}

#[test]
fn a_project_defines_presets_and_gpu_names() {
    let world = project("cuda = '13.0'", "targets = ['cluster']");
    let preset = "description = 'Ours'\ngpus = ['big']\ncmake = 'set(SITE ours)'\n\
                  platform = { cpu = 'aarch64', triple = 'aarch64-conda-linux-gnu', glibc = '2.34' }\n\
                  facts = { cuda_dir = 'sbsa-linux', nvidia_platform = 'linux-sbsa' }";
    world.write(".cutool/toolchains/cluster.toml", preset);
    world.write(".cutool/toolchains/gpus.toml", "gpu = [{ archs = ['sm_103'], names = ['big'] }]");
    world.ok("arch").prints("103");
    assert!(super::locks::rendered(&world).contains("set(SITE ours)"));
    world.write(".cutool/toolchains/cluster.toml", preset.replace("2.34", "2.17"));
    world.fails("lock").says("glibc 2.28");
}

#[test]
fn an_unsupported_host_is_told_so() {
    let catalog = cutool::project::catalog::Catalog::load(&Default::default()).unwrap();
    let error = catalog.host("aarch64-macos").unwrap_err().render();
    assert!(error.contains("aarch64-macos") && error.contains("build on x86_64 or aarch64"), "{error}");
}

#[test]
fn list_tells_proven_from_pinned() {
    let listed = World::new().ok("list cuda --json").json();
    let status = |version: &str, from: &str| {
        let mut recipes = listed.as_array().unwrap().iter();
        recipes.find(|recipe| recipe["version"] == version && recipe["variant"]["from"] == from).unwrap()["status"]
            .clone()
    };
    assert_eq!((status("12.8.1", "conda"), status("12.8.1", "nvidia")), ("proven".into(), "pinned".into()));
    World::new().ok("list targets").says("jetson-thor");
    World::new().ok("list gpus").says("h100");
}
