//! Runs a command where it sees only what it is given, with no privileges.
//!
//! [`Sandbox`] uses namespaces. `view` turns it into a list of `step`s, using what `host` finds, and `launch` sends
//! them to a `helper` process. There `supervise` carries them out, and then passes signals in and the exit status out.
//! `protect` keeps the command from changing the project's settings.
//!
//! [`Confinement`] is the weaker stand-in for machines that forbid namespaces.

mod confine;
mod error;
mod helper;
mod host;
mod launch;
mod protect;
mod restrict;
mod signals;
mod step;
mod supervise;
mod view;

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};
use std::process::{Command, ExitStatus, Stdio};
use std::str::FromStr;

pub use confine::Confinement;
pub use error::Error;
pub use helper::isolate;
use serde::{Deserialize, Serialize};
pub use signals::exit_like;

/// Where the environment appears.
pub const ENV: &str = "/cutool/env";
/// Where the project appears.
pub const PROJECT: &str = "/cutool/project";
/// The empty home folder.
pub const HOME: &str = "/cutool/home";
/// The variable in which recipes list the libraries, beyond glibc, that programs expect of any system.
pub const SYSTEM_LIBRARIES: &str = "CUTOOL_SYSTEM_LIBRARIES";
/// `cutool ISOLATE_VERB -- ARGUMENTS` must call [`isolate`] with the arguments.
pub const ISOLATE_VERB: &str = "__isolate";

/// What to run.
#[derive(Debug, Clone, Default)]
pub struct Job {
    /// The program, which is looked up on the `PATH` in `variables`, and its arguments.
    pub command: Vec<OsString>,
    /// All of the command's variables: none is inherited.
    pub variables: BTreeMap<OsString, OsString>,
    /// The working folder, as the command sees it.
    pub directory: PathBuf,
    pub streams: Streams,
}

#[derive(Debug, Clone, Default)]
pub enum Streams {
    /// The command stands in for the caller: it gets the terminal, inherited descriptors and signals.
    #[default]
    Inherit,
    /// No input and no inherited descriptor; stdout and stderr are appended to this host file.
    Log(PathBuf),
}

/// What a command can see, beyond `/proc`, a minimal `/dev` and `/etc`, glibc, and an empty home and `/tmp`.
#[derive(Debug, Clone, Default)]
pub struct Sandbox {
    pub mounts: Vec<Mount>,
    pub symlinks: Vec<Symlink>,
    /// Libraries among the mounts that the loader finds with no run path.
    pub system_libraries: Vec<PathBuf>,
    /// Read-only files, each with its path and text.
    pub files: Vec<(PathBuf, String)>,
    /// A project among the mounts. The command cannot change what cutool or git would later run there.
    pub protected: Option<PathBuf>,
    pub network: Network,
    pub gpus: GpuAccess,
    /// Who the command believes it is; by default the caller. Its files belong to the caller either way.
    pub user: Option<User>,
    /// The cutool executable. With it the sandbox has `/cutool/isolate CMD...`, which runs CMD with process
    /// ids and a `TMPDIR` of its own.
    pub helper: Option<PathBuf>,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Mount {
    pub source: PathBuf,
    pub destination: PathBuf,
    pub access: Access,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum Access {
    ReadOnly,
    Writable,
}

#[derive(Debug, Clone)]
pub struct Symlink {
    pub path: PathBuf,
    pub target: PathBuf,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Network {
    /// A private loopback interface and nothing else.
    #[default]
    Off,
    /// The host's network, name resolution and certificate authorities.
    Host,
}

#[derive(Debug, Clone, Default)]
pub enum GpuAccess {
    #[default]
    Off,
    /// The host's GPU devices, and these libraries where the loader finds them.
    Host { driver_libraries: Vec<PathBuf> },
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct User {
    pub uid: u32,
    pub gid: u32,
}

impl Sandbox {
    /// Shows the environment in `env` at [`ENV`], and beside it the store folders that it links to.
    /// `/bin/sh` and its like are those on the `PATH` of `job`.
    pub fn around(env: &Path, job: &Job) -> std::io::Result<Self> {
        let beside = |name: String| (env.with_file_name(&name), Path::new(ENV).with_file_name(name));
        let folders = crate::store::linked_folders(env).into_iter().map(beside).chain([(env.into(), ENV.into())]);
        let mounts: Vec<Mount> = folders.map(|(source, path)| Mount::new(source, path, Access::ReadOnly)).collect();
        let path = job.variables.get(OsStr::new("PATH")).cloned().unwrap_or_default();
        let has_shell = |bin: &PathBuf| {
            let on_host = |mount: &Mount| Some(mount.source.join(bin.strip_prefix(&mount.destination).ok()?));
            mounts.iter().filter_map(on_host).any(|bin| bin.join("sh").exists())
        };
        Ok(Self {
            symlinks: std::env::split_paths(&path).find(has_shell).map_or_else(Vec::new, |bin| Symlink::standard(&bin)),
            system_libraries: super::host::programs::folders(&job.variables, SYSTEM_LIBRARIES),
            mounts,
            helper: Some(std::env::current_exe()?),
            ..Self::default()
        })
    }

    /// Runs `job` to its end. Whatever it leaves running is killed, as is everything if the caller dies.
    pub fn run(&self, job: &Job) -> Result<ExitStatus, Error> {
        let guard = self.protected.as_ref().map(|project| protect::Guard::start(project, &self.mounts)).transpose()?;
        launch::run(job, view::sandbox(self, guard.as_ref().map_or(&[], |guard| &guard.pins), &job.directory)?)
    }
}

impl Streams {
    fn connect(&self, command: &mut Command) -> std::io::Result<()> {
        if let Self::Log(path) = self {
            let log = fs_err::OpenOptions::new().create(true).append(true).open(path)?.into_file();
            command.stdin(Stdio::null()).stdout(log.try_clone()?).stderr(log);
        }
        Ok(())
    }
}

impl Job {
    /// For a user who has agreed to run it with all their own rights.
    pub fn run_unconfined(&self) -> Result<ExitStatus, Error> {
        Ok(self.to_command()?.current_dir(&self.directory).status()?)
    }

    fn to_command(&self) -> Result<Command, Error> {
        let mut command = parse_command(&self.command)?;
        command.env_clear().envs(&self.variables);
        self.streams.connect(&mut command)?;
        Ok(command)
    }
}

fn parse_command(words: &[OsString]) -> Result<Command, Error> {
    let (program, arguments) = words.split_first().ok_or(Error::NoCommand)?;
    let mut command = Command::new(program);
    command.args(arguments);
    Ok(command)
}

impl Mount {
    pub fn new(source: impl Into<PathBuf>, destination: impl Into<PathBuf>, access: Access) -> Self {
        Self { source: source.into(), destination: destination.into(), access }
    }
}

/// `PATH`, `PATH:ro` or `PATH:rw`: a host path that appears under its own name.
impl FromStr for Mount {
    type Err = std::io::Error;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let (path, access) = match text.strip_suffix(":rw") {
            Some(path) => (path, Access::Writable),
            None => (text.trim_suffix(":ro"), Access::ReadOnly),
        };
        let source = fs_err::canonicalize(path)?;
        let named = std::path::absolute(path)?;
        let destination = if view::is_plain(&named) { named } else { source.clone() };
        Ok(Self { source, destination, access })
    }
}

impl Symlink {
    /// The fixed paths that scripts, nvcc and CMake rely on, pointing into the sandbox's folder `bin`.
    pub fn standard(bin: &Path) -> Vec<Self> {
        [("/bin", "sh"), ("/bin", "bash"), ("/bin", "uname"), ("/usr/bin", "env")]
            .map(|(folder, name)| Self { path: Path::new(folder).join(name), target: bin.join(name) })
            .into()
    }
}

impl User {
    pub fn current() -> Self {
        Self { uid: rustix::process::geteuid().as_raw(), gid: rustix::process::getegid().as_raw() }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn parses_mount_options() {
        let parse = |text: &str| text.parse::<Mount>().map(|mount| (mount.destination, mount.access)).ok();
        assert_eq!(parse("/dev"), Some(("/dev".into(), Access::ReadOnly)));
        assert_eq!(parse("/proc/../dev:rw"), Some(("/dev".into(), Access::Writable)));
        assert_eq!(parse("/absent:ro"), None);
    }

    #[test]
    fn refuses_bad_input_before_it_starts_anything() {
        std::assert_matches!(Sandbox::default().run(&Job::default()), Err(Error::NoCommand));
        for destination in ["/", "relative", "/a/../b", "/.host/tmp"] {
            let mounts = vec![Mount::new("/tmp", destination, Access::ReadOnly)];
            let result = Sandbox { mounts, ..Sandbox::default() }.run(&Job::default());
            std::assert_matches!(result, Err(Error::Destination(_)), "{destination}");
        }
    }
}
