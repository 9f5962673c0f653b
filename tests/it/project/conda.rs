//! `[conda]`, with made-up packages in a channel on loopback.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::fs;
use std::path::PathBuf;

use serde_json::{Value, json};

use crate::support::archives::{Members, members};
use crate::support::server::{Reply, Server};
use crate::support::{World, sha256};

const SUBDIRS: [&str; 3] = ["linux-64", "linux-aarch64", "noarch"];

/// Stands in for conda-forge in one world's settings.
pub struct Channel {
    server: Server,
    folder: PathBuf,
    records: RefCell<Vec<Value>>,
}

impl Channel {
    pub fn serve(world: &World) -> Self {
        let folder = world.outside("channel");
        let channel = Self { server: Server::of_folder(folder.clone()), folder, records: RefCell::default() };
        SUBDIRS.iter().for_each(|subdir| fs::create_dir_all(channel.folder.join(subdir)).unwrap());
        use_channel(world, &channel.server.url);
        channel
    }

    /// Adds a record, whose `fn` is its file's name.
    pub fn list(&self, record: Value) {
        let mut records = self.records.borrow_mut();
        records.push(record);
        for subdir in SUBDIRS {
            let own = records.iter().filter(|record| record["subdir"] == subdir);
            let packages: BTreeMap<_, _> = own.map(|record| (record["fn"].as_str().unwrap(), record)).collect();
            let text = json!({ "packages.conda": packages }).to_string();
            fs::write(self.folder.join(subdir).join("repodata.json"), text).unwrap();
        }
    }

    /// `package` is `SUBDIR/NAME-VERSION`, and `more` holds further fields of its record.
    fn publish_files(&self, package: &str, more: Value, files: &Members) {
        self.publish_as("conda", package, more, files);
    }

    fn publish_as(&self, format: &str, package: &str, more: Value, files: &Members) {
        let (subdir, stem) = package.split_once('/').unwrap();
        let (name, version) = stem.rsplit_once('-').unwrap();
        let archive = files.pack(&format!("{stem}-0.{format}"));
        fs::write(self.folder.join(subdir).join(&archive.name), &archive.bytes).unwrap();
        let mut record = json!({
            "fn": archive.name, "subdir": subdir, "name": name, "version": version, "build": "0", "build_number": 0,
            "sha256": sha256(&archive.bytes), "size": archive.bytes.len(),
        });
        record.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
        self.list(record);
    }

    /// A package whose program, which has its name, prints `package`.
    fn publish(&self, package: &str, depends: &[&str]) -> &Self {
        let name = package.split_once('/').unwrap().1.rsplit_once('-').unwrap().0;
        let files = members().file(&format!("bin/{name}"), format!("#!/bin/sh\necho {package}\n"));
        self.publish_files(package, json!({ "depends": depends }), &files);
        self
    }
}

fn use_channel(world: &World, address: &str) {
    world.settings(&format!("conda-channels.conda-forge = \"{address}\""));
}

fn world_with(packages: &str) -> (World, Channel) {
    let world = World::new();
    world.unset("CUTOOL_MIRROR").ask_for(&format!("[conda]\n{packages}"));
    let channel = Channel::serve(&world);
    (world, channel)
}

#[test]
fn a_package_comes_with_its_needs_and_a_bare_version_is_a_prefix() {
    let (world, channel) = world_with("app = 1.1");
    channel.publish("linux-64/app-1.1.5", &["data >=2"]).publish("linux-64/app-1.10", &[]);
    channel.publish("noarch/data-1", &[]).publish("noarch/data-2", &[]).publish("noarch/other-1", &[]);
    world.sh("", "app; data").prints("linux-64/app-1.1.5\nnoarch/data-2");
    let lock = world.read("cutool.lock");
    assert!(lock.contains("conda:conda-forge/noarch") && !lock.contains("127.0.0.1") && !lock.contains("other-1"));
}

#[test]
fn prefixes_are_rewritten_and_python_packages_find_their_place() {
    let (world, channel) = world_with("pure = \"*\"");
    let paths = json!({ "paths_version": 1, "paths": [
        { "_path": "share/where", "path_type": "hardlink", "file_mode": "text", "prefix_placeholder": "/built/here" },
    ]});
    let files = members().file("info/paths.json", paths.to_string()).file("share/where", "/built/here/lib");
    let files = files.file("site-packages/pure.py", "").file("python-scripts/pure", "#!/bin/sh\necho script");
    channel.publish("linux-64/python-3.11.4", &[]).publish_files(
        "noarch/pure-1",
        json!({ "depends": ["python"] }),
        &files,
    );
    world.sh("", "pure").prints("script");
    let prefix = world.env_root("").join("conda").canonicalize().unwrap();
    assert_eq!(fs::read_to_string(prefix.join("share/where")).unwrap(), format!("{}/lib", prefix.display()));
    assert!(prefix.join("lib/python3.11/site-packages/pure.py").is_file());
}

#[test]
fn prefixes_are_rewritten_in_the_old_format_too() {
    let (world, channel) = world_with("listed = \"*\"\nolder = \"*\"");
    let entry =
        |path| json!({ "_path": path, "path_type": "hardlink", "file_mode": "text", "prefix_placeholder": "/old" });
    let paths = json!({ "paths_version": 1, "paths": [entry("share/one"), entry("share/two")] });
    let files = members().file("share/one", "/old/1 ").entry("share/two", tar::EntryType::Link, 0o644, "share/one");
    channel.publish_as("tar.bz2", "linux-64/listed-1", json!({}), &files.file("info/paths.json", paths.to_string()));
    let files = members().file("info/has_prefix", "/old text share/three\n").file("share/three", "/old/3");
    channel.publish_as("tar.bz2", "linux-64/older-1", json!({}), &files);
    let prefix = world.env_root("").join("conda").canonicalize().unwrap();
    let texts = ["one", "two", "three"].map(|name| fs::read_to_string(prefix.join("share").join(name)).unwrap());
    assert_eq!(texts.concat(), "@/1 @/1 @/3".replace('@', prefix.to_str().unwrap()));
    assert!(!prefix.join("info").exists());
    world.ok("store verify");
}

#[test]
fn entry_points_start_the_prefixs_python() {
    let (world, channel) = world_with("new = \"*\"\nold = \"*\"");
    let python = members().file("bin/python", "#!/bin/sh\nshift 2; echo \"${1##*/} $2\"");
    channel.publish_files("linux-64/python-3.12.1", json!({}), &python);
    for (name, format) in [("new", "conda"), ("old", "tar.bz2")] {
        let link =
            json!({ "noarch": { "type": "python", "entry_points": [format!("{name} = {name}.cli:App.run [x]")] } });
        let files = members().file(&format!("site-packages/{name}.py"), "").file("info/link.json", link.to_string());
        channel.publish_as(format, &format!("noarch/{name}-1"), json!({ "depends": ["python"] }), &files);
    }
    world.sh("", "new 'a  b'; old c").prints("new a  b\nold c");
    let script = fs::read_to_string(world.env_root("").join("conda/bin/new")).unwrap();
    assert!(script.contains("from new.cli import App\n") && script.contains("sys.exit(App.run())"), "{script}");
}

#[test]
fn declared_variables_are_set_and_no_script_is_run() {
    let (world, channel) = world_with("app = \"*\"\n[shell]\nenv.MINE = \"manifest\"");
    let declared = json!({ "MODE": "a $b", "LEVEL": 3, "MINE": "package", "PATH": "/nowhere" });
    let script = format!("echo >{}\nexport APP_DATA=\"${{CONDA_PREFIX}}/share\"\n", world.path("ran").display());
    let files = members().file("etc/conda/env_vars.d/app.json", declared.to_string());
    let files = files.file("etc/conda/activate.d/app.sh", script).file("share/app", "#!/bin/sh\necho data");
    channel.publish_files("linux-64/app-1", json!({}), &files);
    world.sh("", "echo \"$MODE,$LEVEL,$MINE\"; $APP_DATA/app").prints("a $b,3,manifest\ndata");
    world.sh("", "echo $PATH").lacks("/nowhere");
    assert!(!world.path("ran").exists());
    world.ask_for("").sh("", "echo ${MODE-gone}").prints("gone");
}

#[test]
fn a_cross_shell_has_the_targets_libraries_and_the_build_machines_programs() {
    let (world, channel) = world_with("");
    let ask = |packages: &str| {
        world.ask_for(&format!("qemu = false\n[conda]\n{packages}\n[build]\ntargets = [\"x86_64\", \"sbsa\"]"))
    };
    channel.publish("linux-64/app-2", &[]).publish("linux-64/app-1", &[]).publish("linux-aarch64/app-1", &[]);
    channel.publish("linux-64/generator-1", &[]).publish("noarch/script-1", &["generator"]);
    channel.publish("linux-64/bison-3", &[]).publish("linux-aarch64/bison-3", &[]);
    ask("app = '*'\ngenerator = '*'\nscript = '*'\nbison = '*'").sh("", "app").prints("linux-64/app-2");
    let run = world.sh("-t sbsa", "app; generator; script; bison; cd $CUTOOL_ENV/conda/bin; echo *; ./app");
    run.prints("linux-64/app-1\nlinux-64/generator-1\nnoarch/script-1\nlinux-64/bison-3\napp\nlinux-aarch64/app-1");
    world.ok("lock --check");
    world.ok("why -t sbsa conda:generator").says("only the build machine has it");
    ask("generator = '*'").ok("lock").says("sbsa: only for the build machine: generator");

    channel.publish("linux-64/fast-devel-1", &[]);
    ask("fast-devel = '*'").fails("lock").says("no package `fast-devel` for linux-aarch64");
    ask("app = '2'").fails("lock").says("`app 2.*` cannot be installed for linux-aarch64");
}

#[test]
fn the_toolchain_binds_the_solver_and_is_not_installed_twice() {
    let (world, channel) = world_with("");
    world.write("cutool.toml", "[tools]\ncuda = \"12.8\"\n[conda]\napp = \"*\"\n");
    channel.publish("linux-64/libstdcxx-99", &[]).publish("noarch/cuda-version-13.0", &[]);
    channel.publish("linux-64/app-1", &["libstdcxx >=12", "cuda-cudart >=12.8", "cuda-version 12.*", "__glibc >=2.17"]);
    channel.publish("linux-64/app-2", &["libstdcxx >=99"]).publish("linux-64/app-3", &["__glibc >=2.34"]);
    channel.publish_files("linux-64/app-4", json!({ "constrains": ["cuda-version >=13"] }), &members());
    world.ok("lock").says("app 1,").lacks("libstdcxx").lacks("cuda-version").lacks("cuda-cudart");
    assert!(super::locks::rendered(&world).contains("conda/lib/libcudart.so.12"));

    world.write("cutool.toml", "[tools]\ncuda = \"12.8\"\n[conda]\napp = \"4\"\n");
    world.fails("lock").says("cutool.toml:4:7").says("the toolchain fixes cuda-version 12.8");
}

#[test]
fn fortran_packages_suit_the_compiler_where_they_can() {
    let (world, channel) = world_with("");
    channel.publish("linux-64/libgfortran5-14.3", &[]).publish("linux-64/libgfortran5-15.2", &[]);
    channel.publish("linux-64/mpi-1", &["libgfortran5 >=14"]).publish("linux-64/mpi-2", &["libgfortran5 >=15"]);
    let lock = |tools: &str, version: &str| {
        world.write("cutool.toml", format!("[tools]\ngfortran = '*'\n{tools}\n[conda]\nmpi = '{version}'"));
        let _ = fs::remove_file(world.path("cutool.lock"));
        world.ok("lock")
    };
    lock("", "*").says("gfortran 15.").says("mpi 2,");
    lock("cuda = '12.8'", "*").says("gfortran 14.").says("mpi 1,");
    lock("cuda = '12.8'", "2").says("gfortran 14.").says("mpi 2,");
}

#[test]
fn pins_stay_until_update() {
    let (world, channel) = world_with("app = \"*\"\nlib = \"*\"");
    channel.publish("linux-64/app-1", &[]).publish("linux-64/lib-1", &[]);
    world.ok("lock");
    channel.publish("linux-64/app-2", &[]).publish("linux-64/lib-2", &[]).publish("linux-64/new-1", &[]);
    world.ask_for("[conda]\napp = \"*\"\nlib = \"*\"\nnew = \"*\"");
    world.ok("lock").says("x86_64: new 1 (");
    let size = fs::metadata(channel.folder.join("linux-64/lib-2-0.conda")).unwrap().len();
    world.ok("update lib").says(&format!("x86_64: lib 1 -> 2 ({size} B to download)"));
    world.ok("update").says("x86_64: app 1 -> 2 (");
    world.ok("update conda").says("nothing to update");
    world.fails("update lob").says("did you mean `lib`?");
}

#[test]
fn only_a_change_to_the_problem_asks_the_channel() {
    let (world, channel) = world_with("app = \"*\"");
    channel.publish("linux-64/app-1", &[]);
    world.ok("lock");
    let asked = channel.server.requests().len();
    world.ok("lock");
    world.ask_for("[conda]\napp = \"*\"\n[profile.more]\ntools.ninja = true\n[build]\nptx = false");
    world.ok("lock").says("x86_64 in more: app 1, ninja");
    world.ok("update ninja");
    assert_eq!(channel.server.requests().len(), asked);
}

#[test]
fn offline_uses_the_cached_list_or_says_what_to_do() {
    let (world, channel) = world_with("app = \"1\"");
    channel.publish("linux-64/app-1", &[]).publish("linux-64/app-2", &[]);
    world.fails("lock --offline").says("[conda] needs").says("without --offline");
    assert!(channel.server.requests().is_empty() && !world.path("cutool.lock").exists());
    world.ok("lock");
    world.ask_for("[conda]\napp = \"2\"").ok("lock --offline").says("app 1 -> 2");
}

#[test]
fn a_compressed_list_is_retried_and_is_downloaded_once() {
    let (world, channel) = world_with("app = \"*\"");
    channel.publish("linux-64/app-1", &[]).list(json!({ "fn": "app-2-0.conda", "subdir": "linux-64", "name": 7 }));
    let folder = channel.folder.clone();
    let server = Server::start(move |request| {
        let list = fs::read(folder.join(request.path[1..].strip_suffix(".zst").unwrap())).unwrap();
        let reply = Reply::whole(zstd::encode_all(&list[..], 1).unwrap()).header("ETag", sha256(&list));
        if request.number == 0 { reply.cut(5, std::time::Duration::ZERO) } else { reply }
    });
    use_channel(&world, &server.url);
    world.ok("lock").says("fetching the list").says("app 1,");
    world.ok("update").lacks("fetching the list");
    channel.publish("linux-64/app-3", &[]);
    world.ok("update").says("app 1 -> 3");
}

#[test]
fn a_channel_that_fails_is_named_without_its_token() {
    let (world, _channel) = world_with("app = \"*\"");
    let server = Server::start(|_| Reply::whole("<html>log in</html>"));
    use_channel(&world, &format!("{}/t/secret/conda-forge", server.url));
    world.fails("lock").says("/t/***/conda-forge/linux-64").says("not a list of conda packages").lacks("secret");
}

#[test]
fn a_refusal_names_the_lines_at_fault() {
    let (world, channel) = world_with("app = \"*\"\nbystander = \"*\"\nlib = \"2\"");
    channel.publish("linux-64/app-1", &["lib <2"]).publish("linux-64/bystander-1", &[]);
    channel.publish("linux-64/lib-1", &[]).publish("linux-64/lib-2", &[]);
    world.fails("lock").says("`app *` together with `lib 2.*` cannot be installed").says("cutool.toml:7:7");
    for (line, message) in [
        ("absent = \"*\"", "conda-forge has no package `absent` for linux-64"),
        ("lib = \">>1\"", "is not a version of a conda package"),
        ("lib = \"1[channel=other]\"", "is not a version of a conda package"),
        ("\"l*b\" = \"1\"", "not a valid package name"),
    ] {
        world.ask_for(&format!("[conda]\n{line}")).fails("lock").says(message).says("cutool.toml:7:");
    }
    world.ask_for("conda = \"*\"").fails("lock").says("name the packages under [conda]");
}

#[test]
fn a_package_may_need_an_exact_build_of_a_part_of_the_toolkit() {
    let (world, channel) = world_with("");
    world.write("cutool.toml", "[tools]\ncuda = \"12.8\"\n[conda]\napp = \"*\"\n");
    let cudart = json!({
        "fn": "cuda-cudart-12.8.90-h1_1.conda", "subdir": "linux-64", "name": "cuda-cudart", "version": "12.8.90",
        "build": "h1_1", "build_number": 1, "sha256": sha256(b"cudart"), "depends": ["absent"],
    });
    channel.list(cudart);
    channel.publish("linux-64/app-1", &["cuda-cudart 12.8.90 h1_1", "cuda-cudart-dev", "cuda-cudart-dev_linux-64"]);
    world.ok("lock").says("app 1,").lacks("cuda-cudart");
}

#[test]
fn a_toolkit_from_wheels_provides_its_parts_too() {
    let (world, channel) = world_with("");
    let needs = ["cuda-version >=13.0,<14", "cuda-cudart >=13.0.96,<14", "libcublas >=13.1.0.3,<14"];
    channel.publish("linux-64/app-1", &needs).publish("linux-aarch64/app-1", &needs);
    let manifest = "tools.cuda = { version = '13.5', components = 'cublas' }\nconda.app = '*'\n";
    world.write("cutool.toml", format!("{manifest}build.targets = ['x86_64', 'sbsa']"));
    world.ok("lock").says("x86_64: app 1,").says("sbsa: app 1,").lacks("cuda-cudart");
    assert!(super::locks::rendered(&world).contains("conda/lib/libcublas.so.13"));
}

#[test]
fn a_recipe_tells_the_solver_what_it_provides() {
    let (world, channel) = world_with("");
    world.write(".cutool/recipes/mpi.toml", "name = 'mpi'\nversion = '4.1'\n[[provides]]\nnames = 'mpich'");
    channel.publish("linux-64/mpich-5", &[]).publish("linux-64/app-1", &["mpich 4.*"]);
    channel.publish("linux-64/app-2", &["mpich >=5"]);
    world.ask_for("mpi = '*'\n[conda]\napp = '*'").ok("lock").says("app 1,").lacks("mpich");
}

#[test]
fn an_edited_pin_is_refused_and_then_restored_from_the_channel() {
    let (world, channel) = world_with("app = \"*\"");
    channel.publish("linux-64/app-1", &["lib"]).publish("linux-64/lib-1", &[]);
    world.ok("lock");
    channel.publish("linux-64/app-2", &[]);
    let (good, lock) = (world.read("cutool.lock"), super::locks::parsed(&world));
    let hash = lock.archives().next().unwrap().sha256.to_string();
    let mut redirected = lock.clone();
    let pins = &mut redirected.environments[0].inputs.as_mut().unwrap().tools[0].pins;
    pins.get_mut("target").unwrap().get_mut("app").unwrap().from = vec!["http://127.0.0.1:9/app".parse().unwrap()];
    for (bad, entry) in [
        (good.replace(&hash, &sha256(b"other")), "the archive `app@"),
        (regex::Regex::new(r#", lib = "\w+""#).unwrap().replace(&good, "").into_owned(), "the tool `conda@"),
        (redirected.to_text().unwrap(), "the location of `app-1-0.conda`"),
    ] {
        world.write("cutool.lock", bad).fails("lock --check").says(entry);
        world.ok("lock");
        assert_eq!(world.read("cutool.lock"), good);
    }

    // An edit elsewhere casts no doubt on the pins.
    let asked = channel.server.requests().len();
    world.write("cutool.lock", good.replace("The CMake toolchain file", "x")).ok("lock").says("restored");
    assert_eq!((world.read("cutool.lock"), channel.server.requests().len()), (good, asked));
}

#[test]
fn add_remove_and_why_take_packages() {
    let (world, channel) = world_with("old = \"1\" # stays");
    channel.publish("linux-64/old-1", &[]).publish("linux-64/old-2", &[]).publish("linux-64/lib-3", &[]);
    channel.publish("linux-64/app-1.4.2", &["lib >=3", "__glibc >=2.17"]);
    world.ok("add conda:App conda:old@2").says("app 1.4.2, lib 3, old 2");
    assert!(world.read("cutool.toml").ends_with("[conda]\nold = \"2\" # stays\napp = \"1.4\"\n"));
    world.ok("why conda:app").says("conda:app 1.4.2").says("the manifest asks for \"1.4\"");
    world.ok("why lib").says("app 1.4.2 needs \"lib >=3\"");
    world.ok("why conda:__glibc").says("the tools provide it");
    world.fails("why conda:absent").says("cutool add conda:absent");

    let manifest = world.read("cutool.toml");
    world.ok("add conda:old");
    world.fails("add conda:absent").says("no package `absent`");
    world.fails("add conda:app -o build=x").says("has no options");
    world.fails("remove conda:lib").says("choose from: app, old");
    world.fails("remove app").says("cutool remove conda:app");
    assert_eq!(world.read("cutool.toml"), manifest);

    world.ok("add -p slim 'conda:old<2'").says("x86_64 in slim: app 1.4.2, lib 3, old 1");
    world.ok("remove -p slim conda:app").says("x86_64 in slim: app removed, lib removed");
    assert!(world.read("cutool.toml").ends_with("[profile.slim.conda]\nold = \"<2\"\napp = false\n"));
    world.ok("remove conda:app").says("x86_64: app removed, lib removed");
}

#[test]
fn the_packages_of_a_version_1_lock_need_no_new_download() {
    let (world, channel) = world_with("app = \"*\"");
    let files = members().file("bin/app", "#!/bin/sh\necho ${MODE-unset}");
    channel.publish_files(
        "linux-64/app-1",
        json!({}),
        &files.file("etc/conda/env_vars.d/app.json", r#"{"MODE":"set"}"#),
    );
    let hash = sha256(&fs::read(channel.folder.join("linux-64/app-1-0.conda")).unwrap());
    let lock = format!(
        r#"version = 1
        [[environment]]
        for = {{ host = "x86_64-linux", profile = "default", target = "x86_64" }}
        asked.tools = {{ base = "false", cmake = "false", gcc = "false", ninja = "false" }}
        asked.conda.app = "*"
        asked.ptx = true
        platform = {{ cpu = "x86_64", triple = "x86_64-conda-linux-gnu", glibc = "2.28" }}
        gpus = {{ archs = [], ptx = true }}
        packages = ["conda"]
        [package.conda]
        tool = "conda"
        version = "1"
        recipe = "conda"
        paths.PATH = ["conda/bin"]
        [[package.conda.unpack]]
        into = "conda"
        layout.move = [["^python-scripts/", "bin/"], ["^site-packages/", "lib/python/site-packages/"]]
        layout.drop = ["info/**", "etc/conda/**", "share/{{doc,gtk-doc,info}}/**", "lib/libgomp.so*"]
        layout.relocate = ["**"]
        archives = [{{ file = "app-1-0.conda", sha256 = "{hash}", from = ["conda:conda-forge/linux-64"] }}]"#
    );
    world.write("cutool.lock", lock).sh("--locked", "app").prints("unset");
    world.ok("lock --offline");
    world.sh("--offline", "app").prints("unset");
    assert!(world.read("cutool.lock").contains("version = 2"));
    world.ok("update conda");
    world.sh("", "app").prints("set");
}
