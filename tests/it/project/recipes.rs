//! The recipe format: components, rules, pins in their own files, and the project's own tables.

use cutool::project::catalog::{Catalog, Files, project_files};

use super::rendered::resolved;
use crate::support::archives::{hello, members};
use crate::support::{NO_DEFAULTS, World, sha256};

fn recipe(world: &World, tool: &str, version: usize, rest: &str) {
    let text = format!("name = '{tool}'\nversion = '{version}'\n{rest}");
    world.write(&format!(".cutool/recipes/{tool}-{version}.toml"), text);
}

fn catalog(world: &World) -> Catalog {
    Catalog::load(&project_files(&world.project()).unwrap()).unwrap()
}

#[test]
fn each_cuda_component_is_apart_from_a_core_that_stays_the_same() {
    let catalog = Catalog::load(&Files::new()).unwrap();
    for (from, target) in [("conda", "x86_64"), ("conda", "sbsa"), ("nvidia", "x86_64"), ("nvidia", "jetson")] {
        let unpacks = |components: &str| {
            let cuda = format!("{{ version = '12.8', from = '{from}', components = [{components}] }}");
            let lock = resolved(&catalog, &format!("tools.cuda = {cuda}\nbuild.targets = '{target}'"));
            lock.environments[0].package("cuda").unwrap().unpack.clone()
        };
        let (apart, core): (Vec<_>, Vec<_>) =
            unpacks("'cublas', 'cuobjdump', 'nvvm'").into_iter().partition(|unpack| unpack.separate);
        assert_eq!(core, unpacks(""));
        let folders = apart.iter().filter(|unpack| !unpack.fetch.is_some_and(|fetch| fetch.is_addition()));
        assert_eq!(folders.count(), 4, "cuobjdump implies nvdisasm");
        assert!(apart[0].archives.iter().all(|archive| archive.file.as_str().contains("cublas")));
    }
}

#[test]
fn a_component_comes_from_the_first_source_that_has_it() {
    let world = World::new();
    let mut pins = String::new();
    for name in ["main", "first-a", "second-a", "second-b"] {
        let archive = members().file(&format!("bin/{name}"), "#!/bin/sh\n").pack(&format!("{name}-1.tar"));
        world.write(&format!("../mirror/{}", sha256(&archive.bytes)), &archive.bytes);
        pins += &format!("{name} = {}\n", archive.pin(&["http://127.0.0.1:9/unused"]));
    }
    let tables = "core.main = { kind = 'program', first = 'main' }\n\
                  [components]\n\
                  a = { kind = 'program', first = 'first-a', second = 'a' }\n\
                  b = { kind = 'program', second = 'b', implies = ['a'] }\n\
                  nowhere = { kind = 'program' }\n\
                  unpinned = { kind = 'program', first = 'absent' }\n\
                  [[source]]\nname = 'first'\nkinds = ['program']\n\
                  [[source]]\nname = 'second'\nkinds = ['program']\npin = 'second-{{ name }}'\n";
    recipe(&world, "kit", 1, tables);
    world.write(".cutool/recipes/pins/any/kit-1.toml", format!("[pins.main]\n{pins}"));
    world.ask_for("kit = { components = 'b' }").ok("fetch");
    let lock = world.read("cutool.lock");
    assert!(lock.contains("first-a-1.tar") && lock.contains("second-b-1.tar") && !lock.contains("second-a-1.tar"));
    world.ask_for("kit = { components = 'nowhere' }").fails("lock").says("has no nowhere").says("remove \"nowhere\"");
    world.ask_for("kit = { components = 'unpinned' }").fails("lock").says("has no archive `absent`");
    recipe(&world, "kit", 1, &tables.replace("second = 'b'", "secnd = 'b'"));
    world.fails("lock").says("in the component b").says("did you mean `second`?");
}

#[test]
fn pins_of_another_host_or_of_no_recipe_are_not_used() {
    let world = World::new();
    let pins = format!("[pins.main]\nit = {}\n", hello().pin(&["http://127.0.0.1:9/unused"]));
    recipe(&world, "hello", 1, "[[part]]\narchives = 'it'");
    world.ask_for("hello = '1'").write(".cutool/recipes/pins/riscv64-linux/hello-1.toml", &pins);
    world.fails("lock").says("has no archive `it`");
    world.write(".cutool/recipes/pins/x86_64-linux/hello-1.toml", &pins).ok("lock");
    world.write(".cutool/recipes/pins/any/helo.toml", &pins).fails("lock").says("there is no recipe helo.toml");
}

#[test]
fn a_conflict_excludes_a_tool_or_some_of_its_versions() {
    let world = World::new();
    recipe(&world, "b", 1, "");
    recipe(&world, "b", 2, "");
    recipe(&world, "a", 1, "[[rule]]\nconflicts = 'b'\nwhy = 'never together'");
    recipe(&world, "a", 2, "[[rule]]\nconflicts = 'b'\nversion = '2'\nwhy = 'not with the new one'");
    world.ask_for("a = '1'").ok("lock").lacks("b ");
    world.ask_for("a = '1'\nb = '*'").fails("lock").says("never together").says("use a = \"2\"");
    assert_eq!(world.ask_for("a = '2'\nb = '*'").ok("why b --json").json()["version"], "1");
}

#[test]
fn a_source_build_sees_what_its_needs_limit() {
    let world = World::new();
    recipe(&world, "compiler", 1, "");
    recipe(&world, "library", 1, "build.script = ''\n[[rule]]\nlimits = 'compiler'\nwhy = ''");
    recipe(&world, "solver", 1, "build.script = ''\n[[rule]]\nneeds = 'library'\nwhy = ''");
    let lock = resolved(&catalog(&world), &format!("[tools]\n{NO_DEFAULTS}solver = '1'\ncompiler = '1'"));
    let with = &lock.environments[0].package("solver").unwrap().build.as_ref().unwrap().with;
    assert_eq!(*with, ["compiler", "library", "toolchain"]);
}

#[test]
fn a_project_adds_and_replaces_driver_rows() {
    let world = World::new();
    let rows = "{ cuda = '99.0', ptx = '99.0', driver = 990 }, { cuda = '12.8', ptx = '8.7', driver = 571 }";
    world.write(".cutool/toolchains/drivers.toml", format!("releases = [{rows}]"));
    let drivers = catalog(&world).drivers;
    let of = |cuda: &str| {
        Vec::from_iter(drivers.releases.iter().filter(|row| row.cuda.to_string() == cuda).map(|row| row.driver))
    };
    assert_eq!((of("12.8"), of("13.0"), of("99.0"), drivers.zstd), (vec![571], vec![580], vec![990], 550));
    world.write(".cutool/toolchains/drivers.toml", "release = []").fails("list").says("drivers.toml:1");
}

#[test]
fn a_refusal_over_chains_of_many_versions_has_its_fix() {
    let world = World::new();
    for version in 1..=200 {
        for (tool, need) in [("a", "'b'"), ("b", "'c'"), ("c", "'z'\nversion = '2'")] {
            recipe(&world, tool, version, &format!("[[rule]]\nneeds = {need}\nwhy = '{tool} {version} needs it'"));
        }
    }
    (1..=2).for_each(|version| recipe(&world, "z", version, ""));
    world.ask_for("a = '*'\nz = '1'").fails("lock").says("use z = \"2\"");
}

#[test]
fn what_does_not_exist_gets_its_neighbours() {
    let world = World::new();
    [1, 3, 7, 9].into_iter().for_each(|version| recipe(&world, "a", version, ""));
    let run = world.ask_for("a = '4'").fails("lock").says("no recipe for a 4 (nearest: 7, 3)");
    run.says("use a = \"7\"").says("use a = \"3\"").lacks("use a = \"9\"");
    world.ask_for("hdf5 = '1'").fails("lock").says("under [conda]: `cutool add conda:hdf5`");
}
