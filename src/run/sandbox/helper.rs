//! The helper process: cutool started again under [`ISOLATE_VERB`](super::ISOLATE_VERB).

use std::ffi::OsString;
use std::io::{self, Read, Write};
use std::os::fd::FromRawFd;
use std::os::unix::net::UnixStream;
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::ExitStatus;

use super::launch::{Instructions, mode};
use super::restrict::{self, Filter};
use super::supervise::{self, Relay};
use super::{Error, parse_command, protect, view};

/// The helper's `main`. The process must have one thread.
pub fn isolate(arguments: &[OsString]) -> Result<ExitStatus, Error> {
    match arguments {
        [mode, descriptor] if mode == mode::SANDBOX => sandbox(inherited_socket(descriptor)?),
        [mode, command @ ..] if mode == mode::NESTED => nested(command),
        [mode, project, others @ ..] if mode == mode::GUARD => {
            protect::serve(project.as_ref(), &Vec::from_iter(others.iter().map(PathBuf::from)))?;
            Ok(ExitStatus::default())
        }
        _ => Err(Error::HelperMisused),
    }
}

fn inherited_socket(number: &OsString) -> Result<UnixStream, Error> {
    let number = number.to_str().and_then(|number| number.parse().ok()).ok_or(Error::HelperMisused)?;
    // SAFETY: the call takes no pointer, and fails if the descriptor is not open.
    if unsafe { libc::fcntl(number, libc::F_SETFD, libc::FD_CLOEXEC) } == -1 {
        return Err(Error::HelperMisused);
    }
    // SAFETY: it is open, and nothing else in this new process owns it.
    Ok(unsafe { UnixStream::from_raw_fd(number) })
}

fn sandbox(mut caller: UnixStream) -> Result<ExitStatus, Error> {
    let mut message = Vec::new();
    caller.read_to_end(&mut message)?;
    let Instructions { steps, command, variables, detached } =
        serde_json::from_slice(&message).map_err(|_| Error::HelperMisused)?;
    if detached {
        rustix::process::setsid().map_err(io::Error::from)?;
        restrict::withhold_descriptors()?;
    }
    let (mut command, filter) = (parse_command(&command)?, Filter::sandbox()?);
    command.env_clear().envs(variables);
    // SAFETY: the process that forks has one thread.
    unsafe { command.pre_exec(move || filter.install()) };
    supervise::run(&steps, &mut command, Relay::Queued).or_else(|failure| {
        caller.write_all(&serde_json::to_vec(&failure).map_err(io::Error::from)?)?;
        Ok(ExitStatus::default())
    })
}

/// Runs `command` with process ids that start afresh and an empty `TMPDIR` of its own, so that the names it derives
/// from either are the same however many others run beside it. The sandbox's filter is inherited.
fn nested(command: &[OsString]) -> Result<ExitStatus, Error> {
    let (mut command, steps) = (parse_command(command)?, view::nested()?);
    command.env("TMPDIR", view::PRIVATE_TMP);
    supervise::run(&steps, &mut command, Relay::FromProcesses).map_err(|failure| failure.explain(&steps, &command))
}
