//! Keeps a sandboxed command from changing what cutool or git would later run outside the sandbox.
//!
//! A guard process does this in three parts:
//!
//! 1. [`survey`] finds those files. The sandbox mounts each read-only, and pins the folders and symlinks that lead to
//!    it, since a mount point cannot be renamed or removed.
//! 2. A mount needs something to cover, so the likeliest paths that are absent get a [`placeholder`].
//! 3. When the command has ended, [`sweep`] renames what it created anywhere else.
//!
//! The guard has a session of its own, so it finishes even if the command kills its process group, cutool included.

mod git_config;
mod placeholder;
mod survey;
mod sweep;
mod walk;

use std::ffi::OsString;
use std::io::{self, BufRead, BufReader, Read, Write};
use std::path::{Path, PathBuf};
use std::process::{Child, Stdio};
use std::time::Duration;

use super::launch::{self, mode};
use super::{Access, Error, Mount, signals};
use survey::Survey;

/// How long a sandbox's processes may outlive a cutool that was killed.
const TIME_TO_DIE: Duration = Duration::from_millis(50);

/// The running guard process. Dropping this value waits for its sweep.
pub struct Guard {
    process: Child,
    /// Paths in the sandbox that cannot be renamed or removed, outer ones first.
    pub pins: Vec<(PathBuf, Access)>,
}

impl Guard {
    /// Protects `project`, wherever one of `mounts` makes a part of it or of its repository writable.
    pub fn start(project: &Path, mounts: &[Mount]) -> Result<Self, Error> {
        let mut writable = Vec::new();
        for mount in mounts.iter().filter(|mount| mount.access == Access::Writable) {
            writable.push((fs_err::canonicalize(&mount.source)?, &mount.destination));
        }
        let failed = |source| Error::Setup { action: "protect the project's settings".into(), source };
        let mut helper = launch::helper(mode::GUARD);
        helper.arg(fs_err::canonicalize(project)?).args(writable.iter().map(|(source, _)| source));
        let process = helper.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().map_err(failed)?;
        let mut guard = Self { process, pins: Vec::new() };

        let mut reply = String::new();
        if let Some(output) = guard.process.stdout.take() {
            BufReader::new(output).read_line(&mut reply)?;
        }
        let on_host: Vec<(OsString, Access)> = serde_json::from_str(&reply).map_err(|error| failed(error.into()))?;
        for (source, destination) in writable {
            for (path, access) in &on_host {
                if let Some(inner) = Path::new(path).strip_prefix(&source).ok().filter(|inner| *inner != Path::new(""))
                {
                    guard.pins.push((destination.join(inner), *access));
                }
            }
        }
        Ok(guard)
    }
}

impl Drop for Guard {
    fn drop(&mut self) {
        // Neither fails unless the guard has ended.
        let _ = self.process.stdin.take().map(|mut input| input.write_all(b"\n"));
        let _ = self.process.wait();
    }
}

/// The guard process's `main`. It prints the pins, and sweeps when its input has a byte or ends.
pub fn serve(project: &Path, writable: &[PathBuf]) -> io::Result<()> {
    rustix::process::setsid()?;
    signals::block_interruptions();
    let survey = Survey::of(project, writable);
    let pins = Vec::from_iter(survey.pins.iter().map(|(path, access)| (path.as_os_str(), access)));
    writeln!(io::stdout(), "{}", serde_json::to_string(&pins)?)?;
    if io::stdin().read_exact(&mut [0]).is_err() {
        std::thread::sleep(TIME_TO_DIE);
    }
    for warning in sweep::sweep(&survey) {
        // There may be no terminal left.
        let _ = writeln!(io::stderr(), "warning: {warning}");
    }
    Ok(())
}
