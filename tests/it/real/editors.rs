//! What cutool writes for other programs, as those programs read it.

use std::path::Path;

use super::{manifest, project, real_tests};
use crate::support::{CUTOOL, Run, World};

real_tests! {
    clangd_reads_cuda_12_8 => clangd("12.8", "x86_64");
    clangd_reads_cuda_13_0 => clangd("13.0", "x86_64");
    clangd_reads_a_cross_build => clangd("12.8", "sbsa");
    direnv_needs_one_line => direnv();
    shells_complete_commands => completions();
    man_shows_the_pages => man();
    a_validator_agrees_with_the_parser => schema();
}

fn bash(world: &World, script: &str) -> Run {
    let path = format!("{}:{}", Path::new(CUTOOL).parent().unwrap().display(), std::env::var("PATH").unwrap());
    Run::of(world.program("/bin/bash").env("PATH", path).args(["-ec", script]))
}

fn clangd(cuda: &str, target: &str) {
    let world = project(&manifest(&format!("cuda = \"{cuda}\""), target), &["tests/projects/editor"]);
    world.ok("ide");
    // As an editor would: with no shell of cutool's.
    let cmake = world.env_root("").join("cmake/bin/cmake");
    bash(&world, &format!("{0} --preset cutool-{target}; {0} --build --preset cutool-{target}", cmake.display()))
        .exits(0);
    let check = |file| bash(&world, &format!("clangd-19 --check={file}"));
    for file in ["kernel.cu", "host.cpp"] {
        check(file).exits(0).says("Compile command from CDB").says(" 0 errors").lacks(" /usr/include");
    }
    world.write("kernel.cu", "__global__ void k() { threadIdx.w; }");
    check("kernel.cu").says("no member named 'w'");
}

fn direnv() {
    let world = World::with_hello();
    world.write(".envrc", "watch_file cutool.toml cutool.lock; eval \"$(cutool env)\"\n");
    let script = r#"direnv allow; hook() { eval "$(direnv export bash)"; }
        hook; hello
        printf '[shell]\nenv.LATER = "seen"\n' >> cutool.toml; touch -d '+5 seconds' cutool.toml; hook; echo $LATER
        cd ..; hook; echo ${CUTOOL_ENV-gone}"#;
    bash(&world, script).exits(0).prints("hello\nseen\ngone");
}

fn completions() {
    let world = World::new();
    let in_bash = "source <(cutool completions bash); COMP_WORDS=(cutool mat) COMP_CWORD=1; _cutool cutool mat cutool";
    bash(&world, &format!("{in_bash}; echo $COMPREPLY")).exits(0).prints("matrix");
    bash(&world, "fish -c 'cutool completions fish | source; complete -C \"cutool shell --sand\"'").says("--sandbox");
    let in_zsh = "autoload compinit; compinit -uD; source <(cutool completions zsh); echo $_comps[cutool]";
    bash(&world, &format!("zsh -fc '{in_zsh}'")).exits(0).prints("_cutool");
}

fn man() {
    let world = World::new();
    bash(&world, "cutool man | /usr/bin/man -l -").exits(0).says("SYNOPSIS").says("--offline");
    bash(&world, "cutool man --into man/man1; /usr/bin/man -M man cutool-store-gc")
        .exits(0)
        .says("Forget all projects");
}

fn schema() {
    let world = World::new();
    world.write("schema.json", world.ok("schema").stdout);
    let agree = |text: &str, code| {
        world.write("manifest.json", serde_json::to_string(&text.parse::<toml::Table>().unwrap()).unwrap());
        let verdict = bash(&world, "/usr/bin/jsonschema -i manifest.json schema.json");
        assert_eq!(verdict.code, Some(code), "{text}\n{}", verdict.stderr);
        world.write("cutool.toml", text).run("lock").exits(code);
    };
    for good in [
        include_str!("../../../examples/saxpy/cutool.toml"),
        "tools = { cuda = 12.8, ninja = false }\nbuild = { targets = 'x86_64, sbsa', gpus = [90, 'a100'], driver = 570 }",
        "tools.cuda = { version = '12.8', components = ['cublas'], from = 'nvidia' }\nprofile.new.tools.cuda = '13'",
        "conda.hdf5 = false\nshell = { host-tools = ['git'], pass-env = ['MY_*'], env = { A = 1 } }",
    ] {
        agree(good, 0);
    }
    for bad in [
        "tools.cdua = '12'",
        "tools.cuda.components = ['cublass']",
        "tools.cuda.from = ['conda', 'nvidia']",
        "tools.cuda.source.path = 'here'",
        "build.targets = ['aarch64']",
        "build.ptx = 'yes'",
        "shell.env.1A = 'x'",
        "profile.default.build.ptx = true",
        "profile.new.tool.cuda = '13'",
    ] {
        agree(bad, 1);
    }
}
