//! Starts the helper process that builds a sandbox, tells it what to do, and waits for it.

use std::ffi::OsString;
use std::io::{self, Write};
use std::net::Shutdown;
use std::os::fd::AsRawFd;
use std::os::unix::net::UnixStream;
use std::os::unix::process::CommandExt;
use std::process::{Command, ExitStatus};

use serde::{Deserialize, Serialize};

use super::step::Step;
use super::{Error, ISOLATE_VERB, Job, Streams, signals};

/// The first argument of the helper, for each of its jobs.
pub mod mode {
    /// Builds a sandbox. The next argument is the descriptor on which the [`Instructions`](super::Instructions) come.
    pub const SANDBOX: &str = "sandbox";
    /// Runs the command that follows in a PID namespace of its own, inside a sandbox.
    pub const NESTED: &str = "nested";
    /// Protects the project while a sandbox runs. The arguments are the writable folders, the project first.
    pub const GUARD: &str = "guard";
}

/// What the helper is to do. The command's variables travel here, so that none of them acts on the helper itself.
#[derive(Debug, Serialize, Deserialize)]
pub struct Instructions {
    pub steps: Vec<Step>,
    pub command: Vec<OsString>,
    pub variables: Vec<(OsString, OsString)>,
    /// Whether the command is cut off from the terminal and from inherited descriptors.
    pub detached: bool,
}

/// Why the command never started.
#[derive(Debug, Serialize, Deserialize)]
pub struct StartFailure {
    /// The index of the step that failed; none if the command itself could not be run.
    pub step: Option<usize>,
    pub errno: i32,
}

impl StartFailure {
    pub fn new(step: Option<usize>, error: &io::Error) -> Self {
        Self { step, errno: error.raw_os_error().unwrap_or(libc::EINVAL) }
    }

    pub fn explain(&self, steps: &[Step], command: &Command) -> Error {
        let source = io::Error::from_raw_os_error(self.errno);
        match self.step.and_then(|index| steps.get(index)) {
            Some(step) => step.failed(source),
            None => Error::Start { program: command.get_program().to_owned(), source },
        }
    }
}

/// This program again, as a helper. A new process has one thread, which creating a user namespace requires.
pub fn helper(mode: &str) -> Command {
    // Unlike its name on disk, this path still leads to the same program after an upgrade.
    let mut helper = Command::new("/proc/self/exe");
    helper.arg0("cutool").args([ISOLATE_VERB, "--", mode]);
    helper
}

pub fn run(job: &Job, steps: Vec<Step>) -> Result<ExitStatus, Error> {
    let command = super::parse_command(&job.command)?;
    let detached = matches!(job.streams, Streams::Log(_));
    let variables = job.variables.clone().into_iter().collect();
    let instructions = Instructions { steps, command: job.command.clone(), variables, detached };

    let (mut socket, helpers_end) = UnixStream::pair()?;
    let mut helper = helper(mode::SANDBOX);
    helper.arg(helpers_end.as_raw_fd().to_string());
    job.streams.connect(&mut helper)?;
    let caller = rustix::process::getpid();
    let prepare = move || {
        signals::die_with(caller)?;
        Ok(rustix::io::fcntl_setfd(&helpers_end, rustix::io::FdFlags::empty())?)
    };
    // SAFETY: `prepare` only makes system calls; it neither allocates nor locks.
    let started = unsafe { helper.pre_exec(prepare) }.spawn();
    drop(helper);
    let mut child = started.map_err(|source| Error::Setup { action: "start its helper".into(), source })?;
    let _forwarding = (!detached).then(|| signals::Forwarding::to(&child));

    // If the helper is gone already, its status says why.
    let message = serde_json::to_vec(&instructions).map_err(io::Error::from)?;
    let _ = socket.write_all(&message).and_then(|()| socket.shutdown(Shutdown::Write));
    let status = child.wait()?;
    socket.set_nonblocking(true)?;
    match serde_json::Deserializer::from_reader(&socket).into_iter::<StartFailure>().next() {
        Some(Ok(failure)) => Err(failure.explain(&instructions.steps, &command)),
        _ => Ok(status),
    }
}
