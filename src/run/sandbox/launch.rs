//! Starts a command at the end of a list of steps, and waits for it.

use std::io::{Read, Write};
use std::os::unix::process::CommandExt;
use std::process::{Command, ExitStatus};
use std::sync::Arc;

use super::restrict::{self, Filter};
use super::step::Step;
use super::{Error, Streams, supervise};

pub fn run(mut command: Command, streams: &Streams, steps: Vec<Step>) -> Result<ExitStatus, Error> {
    let steps = Arc::new(steps);
    // `spawn` reports only an error number, so the child tells which step it belongs to.
    let (mut failure, reporter) = std::os::unix::net::UnixStream::pair()?;
    failure.set_nonblocking(true)?;
    let detached = matches!(streams, Streams::Log(_));
    let (filter, caller, child_steps) = (Filter::sandbox(), rustix::process::getpid(), Arc::clone(&steps));
    let prepare = move || {
        supervise::die_with(caller)?;
        if detached {
            rustix::process::setsid()?;
        }
        let mut init = supervise::Init::new();
        for (index, step) in child_steps.iter().enumerate() {
            if let Err(error) = step.apply(&mut init) {
                (&reporter).write_all(&index.to_ne_bytes())?;
                return Err(error);
            }
        }
        init.fork_command()?;
        if detached {
            restrict::withhold_descriptors()?;
        }
        restrict::drop_privileges()?;
        filter.install()
    };
    // SAFETY: `prepare` makes system calls on values built beforehand; it neither allocates nor locks.
    let started = unsafe { command.pre_exec(prepare) }.spawn();
    let mut child = started.map_err(|source| match failed_step(&mut failure, &steps) {
        Some(step) => step.failed(source),
        None => Error::Start { program: command.get_program().to_owned(), source },
    })?;
    let _forwarding = (!detached).then(|| supervise::Forwarding::to(&child));
    Ok(child.wait()?)
}

fn failed_step<'a>(failure: &mut impl Read, steps: &'a [Step]) -> Option<&'a Step> {
    let mut index = [0; size_of::<usize>()];
    failure.read_exact(&mut index).ok()?;
    steps.get(usize::from_ne_bytes(index))
}
