//! Confines a command with Landlock, for machines that forbid namespaces.

use std::os::fd::{AsRawFd, OwnedFd};
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::ExitStatus;

use landlock::{ABI, Access, AccessFs, Ruleset, RulesetAttr, RulesetCreatedAttr, Scope, path_beneath_rules};

use super::restrict::{self, Filter};
use super::step::check;
use super::{Error, Job, host, signals};

/// Older kernels enforce the part that they know.
const LANDLOCK: ABI = ABI::V9;

/// The host paths that a command may use, beyond glibc, `/bin/sh`, `env`, `uname`, `/proc` and the plain devices.
///
/// It has no network. Unlike in a [`Sandbox`](super::Sandbox), paths keep their names, and the command can
/// see which others exist and change the modes and times of its user's files.
#[derive(Debug, Clone, Default)]
pub struct Confinement {
    pub read_only: Vec<PathBuf>,
    pub writable: Vec<PathBuf>,
}

impl Confinement {
    pub fn run(&self, job: &Job) -> Result<ExitStatus, Error> {
        let (ruleset, filter, caller) = (self.ruleset()?, Filter::landlock()?, rustix::process::getpid());
        let mut command = job.to_command()?;
        let prepare = move || {
            signals::die_with(caller)?;
            restrict::withhold_descriptors()?;
            restrict::drop_privileges()?;
            // SAFETY: the call takes no pointers.
            check(unsafe { libc::syscall(libc::SYS_landlock_restrict_self, ruleset.as_raw_fd(), 0) })?;
            filter.install()
        };
        // SAFETY: `prepare` makes system calls on values built beforehand; it neither allocates nor locks.
        let status = unsafe { command.pre_exec(prepare) }.current_dir(&job.directory).status();
        status.map_err(|source| Error::Start { program: command.get_program().to_owned(), source })
    }

    fn ruleset(&self) -> Result<OwnedFd, Error> {
        // The rules below would skip a missing path without a word.
        for path in self.read_only.iter().chain(&self.writable) {
            fs_err::metadata(path)?;
        }
        // Scripts, nvcc and CMake name these programs by path, and the host's builds of them need its libraries.
        let programs = [host::LOADER, "/bin/sh", "/bin/bash", "/bin/uname", "/usr/bin/env"];
        let system = programs.into_iter().chain(["/etc/ld.so.cache", "/proc", "/sys/devices/system/cpu"]);
        let (read, all) = (AccessFs::from_read(LANDLOCK), AccessFs::from_all(LANDLOCK));
        let ruleset = Ruleset::default()
            .handle_access(all)?
            .scope(Scope::from_all(LANDLOCK))?
            .create()?
            .add_rules(path_beneath_rules(system.map(PathBuf::from).chain([host::glibc()?.folder]), read))?
            .add_rules(path_beneath_rules(&self.read_only, read))?
            .add_rules(path_beneath_rules(host::DEVICES, all))?
            .add_rules(path_beneath_rules(&self.writable, all))?;
        Option::from(ruleset).ok_or(Error::NoLandlock)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::run::sandbox::Streams;

    #[test]
    #[ignore = "needs Landlock; run scripts/test"]
    fn keeps_a_build_to_its_paths_and_off_the_network() {
        let folder = tempfile::tempdir().unwrap();
        let [env, work, log] = ["env", "work", "log"].map(|name| folder.path().join(name));
        [&env, &work].map(std::fs::create_dir).into_iter().for_each(Result::unwrap);
        std::fs::write(folder.path().join("secret"), "secret").unwrap();
        let listener = std::net::UdpSocket::bind("127.0.0.1:0").unwrap();
        let script = format!(
            "exec 2>/dev/null; cat ../secret; touch ../env/new && echo wrote
            echo > /dev/udp/127.0.0.1/{} && echo sent; ls ../env && echo made > made && cat made",
            listener.local_addr().unwrap().port()
        );
        let job = Job {
            command: ["bash", "-c", &script].map(Into::into).into(),
            variables: [("PATH".into(), "/usr/bin:/bin".into())].into(),
            directory: work.clone(),
            streams: Streams::Log(log.clone()),
        };
        let read_only = [host::existing(["/usr", "/bin", "/lib", "/lib64"]), vec![env]].concat();
        Confinement { read_only, writable: vec![work] }.run(&job).unwrap();
        assert_eq!(std::fs::read_to_string(log).unwrap(), "made\n");
    }
}
