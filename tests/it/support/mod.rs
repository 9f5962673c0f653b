//! A private home, project and mirror for each test.

pub mod archives;
pub mod server;

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::ffi::OsString;
use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Output, Stdio};

use sha2::Digest;

pub const CUTOOL: &str = env!("CARGO_BIN_EXE_cutool");

/// The shipped default tools are large, so a project of small archives leaves them out.
pub const NO_DEFAULTS: &str = "base = false\ngcc = false\ncmake = false\nninja = false\n";

pub struct World {
    root: tempfile::TempDir,
    env: RefCell<BTreeMap<String, OsString>>,
}

impl World {
    /// Has an empty store, and an empty folder as its mirror.
    pub fn new() -> Self {
        let root = tempfile::tempdir().unwrap();
        fs::set_permissions(root.path(), PermissionsExt::from_mode(0o755)).unwrap();
        let world = Self { root, env: RefCell::default() };
        for (name, folder) in [("HOME", "home"), ("CUTOOL_HOME", "store"), ("CUTOOL_MIRROR", "mirror")] {
            fs::create_dir(world.outside(folder)).unwrap();
            world.set(name, world.outside(folder));
        }
        fs::create_dir(world.project()).unwrap();
        world.set("PATH", "/usr/bin:/bin");
        world
    }

    pub fn with_manifest(manifest: &str) -> Self {
        let world = Self::new();
        world.write("cutool.toml", manifest);
        world
    }

    /// A project with one tool, whose program `hello` prints "hello".
    pub fn with_hello() -> Self {
        let world = Self::new();
        world.publish("hello", "1.0", &archives::hello());
        world.ask_for("hello = \"1\"");
        world
    }

    pub fn set(&self, name: &str, value: impl Into<OsString>) -> &Self {
        self.env.borrow_mut().insert(name.into(), value.into());
        self
    }

    pub fn unset(&self, name: &str) -> &Self {
        self.env.borrow_mut().remove(name);
        self
    }

    pub fn project(&self) -> PathBuf {
        self.outside("project")
    }

    /// A path beside the project.
    pub fn outside(&self, name: &str) -> PathBuf {
        self.root.path().join(name)
    }

    pub fn store(&self) -> PathBuf {
        Path::new(&self.env.borrow()["CUTOOL_HOME"]).join("v1")
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.project().join(name)
    }

    /// Text that starts with `#!` becomes executable.
    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) -> &Self {
        let path = self.path(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(&path, &content).unwrap();
        if content.as_ref().starts_with(b"#!") {
            fs::set_permissions(path, PermissionsExt::from_mode(0o755)).unwrap();
        }
        self
    }

    pub fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap()
    }

    /// Copies a folder of the repository into the project, without its build folder or its lock.
    pub fn copy(&self, folder: &str) -> &Self {
        let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join(folder);
        let wanted = |entry: &walkdir::DirEntry| entry.file_name() != "build" && entry.file_name() != "cutool.lock";
        for entry in walkdir::WalkDir::new(&folder).into_iter().filter_entry(wanted).flatten() {
            if entry.file_type().is_file() {
                let name = entry.path().strip_prefix(&folder).unwrap().to_str().unwrap();
                self.write(name, fs::read(entry.path()).unwrap());
            }
        }
        self
    }

    pub fn settings(&self, text: &str) -> &Self {
        self.write("../home/.config/cutool/config.toml", text)
    }

    /// Writes a manifest with just `tools`, and whatever tables follow them.
    pub fn ask_for(&self, tools: &str) -> &Self {
        let manifest = format!("[tools]\n{NO_DEFAULTS}{tools}\n");
        // A manifest that lists no hosts is for x86_64.
        let needs_host = cfg!(target_arch = "aarch64") && !tools.contains("[build]");
        self.write("cutool.toml", manifest + if needs_host { "[build]\nhosts = 'aarch64'\n" } else { "" })
    }

    /// Puts `archive` in the mirror, and gives the project a recipe that unpacks it.
    pub fn publish(&self, tool: &str, version: &str, archive: &archives::Archive) -> &Self {
        self.publish_at(tool, version, archive, &["http://127.0.0.1:9/unused"])
    }

    pub fn publish_at(&self, tool: &str, version: &str, archive: &archives::Archive, from: &[&str]) -> &Self {
        fs::write(self.outside("mirror").join(sha256(&archive.bytes)), &archive.bytes).unwrap();
        let part = format!("[[part]]\narchives = \"it\"\npaths.PATH = [\"{tool}/bin\"]");
        let recipe =
            format!("name = \"{tool}\"\nversion = \"{version}\"\n{part}\n[pins.main]\nit = {}\n", archive.pin(from));
        self.write(&format!(".cutool/recipes/{tool}-{version}.toml"), recipe)
    }

    /// Any program, in the project, with this world's variables alone.
    pub fn program(&self, program: impl AsRef<std::ffi::OsStr>) -> Command {
        let mut command = Command::new(program);
        command.current_dir(self.project()).env_clear().envs(self.env.borrow().iter()).stdin(Stdio::null());
        command
    }

    /// `line` is split into words as a shell would.
    pub fn command(&self, line: &str) -> Command {
        let mut command = self.program(CUTOOL);
        command.args(shlex::split(line).unwrap());
        command
    }

    pub fn run(&self, line: &str) -> Run {
        Run::of(&mut self.command(line))
    }

    #[track_caller]
    pub fn ok(&self, line: &str) -> Run {
        self.run(line).exits(0)
    }

    #[track_caller]
    pub fn fails(&self, line: &str) -> Run {
        self.run(line).exits(1)
    }

    /// Runs `script` with `sh -e` in `cutool shell OPTIONS`, and expects success.
    #[track_caller]
    pub fn sh(&self, options: &str, script: &str) -> Run {
        Run::of(self.command(&format!("shell {options} -- /bin/sh -ec")).arg(script)).exits(0)
    }

    /// Runs `inspect`, and expects no problem but a library that has yet to be packed.
    #[track_caller]
    pub fn inspect_gpu_code(&self, options: &str) -> Run {
        let run = self.run(&format!("inspect {options}")).says("verdict");
        let mut problems = run.stdout.lines().filter(|line| line.contains("problem:"));
        assert!(problems.all(|line| line.contains("neither on its run path nor a system library")), "{}", run.stdout);
        run
    }

    /// The root of the environment that `options` select.
    pub fn env_root(&self, options: &str) -> PathBuf {
        self.ok(&format!("env --json {options}")).json()["CUTOOL_ENV"].as_str().unwrap().into()
    }

    /// How many files and links one of the store's folders holds, at any depth.
    pub fn count(&self, area: &str) -> usize {
        walkdir::WalkDir::new(self.store().join(area))
            .into_iter()
            .flatten()
            .filter(|entry| !entry.file_type().is_dir())
            .count()
    }
}

impl Drop for World {
    fn drop(&mut self) {
        // An environment's folders are read-only.
        let _ = Command::new("chmod").args(["-Rf", "u+w"]).arg(self.root.path()).status();
    }
}

pub fn sha256(bytes: &[u8]) -> String {
    const_hex::encode(sha2::Sha256::digest(bytes))
}

#[derive(Debug)]
pub struct Run {
    pub code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl From<Output> for Run {
    fn from(output: Output) -> Self {
        let text = |bytes| String::from_utf8_lossy(bytes).into_owned();
        Self { code: output.status.code(), stdout: text(&output.stdout), stderr: text(&output.stderr) }
    }
}

impl Run {
    pub fn of(command: &mut Command) -> Self {
        command.output().unwrap().into()
    }

    fn all(&self) -> String {
        format!("{}{}", self.stdout, self.stderr)
    }

    #[track_caller]
    pub fn exits(self, code: i32) -> Self {
        assert!(self.code == Some(code), "exit {:?}, not {code}:\n{}", self.code, self.all());
        self
    }

    /// In either stream.
    #[track_caller]
    pub fn says(self, text: &str) -> Self {
        assert!(self.all().contains(text), "{text:?} is not in:\n{}", self.all());
        self
    }

    #[track_caller]
    pub fn lacks(self, text: &str) -> Self {
        assert!(!self.all().contains(text), "{text:?} is in:\n{}", self.all());
        self
    }

    /// The whole of stdout, but for white space at its end.
    #[track_caller]
    pub fn prints(self, text: &str) -> Self {
        assert_eq!(self.stdout.trim_end(), text, "{}", self.stderr);
        self
    }

    #[track_caller]
    pub fn json(&self) -> serde_json::Value {
        serde_json::from_str(&self.stdout).unwrap()
    }
}
