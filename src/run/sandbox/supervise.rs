//! Makes a command in a PID namespace behave like an ordinary child.
//!
//! ```text
//! caller ─ helper ─┤ init ─ command
//! ```
//!
//! Init reaps orphans, and spares the command the special signal rules of process 1. It cannot die of a signal
//! itself, so it sends the command's status to the helper, which ends in the same way. All four share a process
//! group, so Ctrl-C and Ctrl-Z reach the command directly. A signal for the caller alone is passed down with
//! `sigqueue`, which tells it apart from one that the command has already had.

use std::io::{self, Read, Write};
use std::os::unix::net::UnixStream;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::{Command, ExitStatus};
use std::time::Duration;

use rustix::process::{self, DumpableBehavior, Pid, Signal, WaitOptions};

use super::launch::StartFailure;
use super::signals::{self, Blocked};
use super::step::{Step, check};
use super::{Access, restrict};

/// How often init looks for protected files that were replaced from outside.
const RECHECK: Duration = Duration::from_millis(100);

/// Which signals a process passes on to its child.
#[derive(Debug, Clone, Copy)]
pub enum Relay {
    /// Those that its parent passed on.
    Queued,
    /// Those that any process sent. This is for the first process of the chain.
    FromProcesses,
}

/// Carries out `steps` and runs `command`. Those after [`Step::ForkInit`] run in the new namespace's init.
///
/// The process must have one thread.
pub fn run(steps: &[Step], command: &mut Command, relay: Relay) -> Result<ExitStatus, StartFailure> {
    let blocked = Blocked::new();
    let fork_at = steps.iter().position(|step| matches!(step, Step::ForkInit)).unwrap_or(steps.len());
    apply(steps, 0..fork_at)?;
    let fork_failed = |error: io::Error| StartFailure::new(Some(fork_at), &error);
    let (mut to_init, mut to_helper) = UnixStream::pair().map_err(fork_failed)?;
    // SAFETY: this process has one thread.
    let child = unsafe { libc::fork() };
    check(child).map_err(fork_failed)?;
    let Some(init) = Pid::from_raw(child) else {
        drop(to_init);
        let outcome = become_init(&to_helper).map_err(fork_failed).and_then(|()| {
            apply(steps, fork_at..steps.len())?;
            run_as_init(steps, command, &blocked)
        });
        let sent = serde_json::to_vec(&outcome).is_ok_and(|message| to_helper.write_all(&message).is_ok());
        signals::exit_now((!sent).into())
    };

    drop(to_helper);
    let had_terminal = is_foreground();
    let own_status = wait_for(init, &blocked, relay, &[]);
    if had_terminal {
        reclaim_terminal();
    }
    let mut message = Vec::new();
    // With no message, init was killed.
    let _ = to_init.read_to_end(&mut message);
    serde_json::from_slice(&message).unwrap_or(Ok(own_status)).map(ExitStatus::from_raw)
}

fn apply(steps: &[Step], mut range: std::ops::Range<usize>) -> Result<(), StartFailure> {
    range.try_for_each(|index| steps[index].apply().map_err(|error| StartFailure::new(Some(index), &error)))
}

fn become_init(mut helper: &UnixStream) -> io::Result<()> {
    process::set_parent_process_death_signal(Some(Signal::KILL))?;
    // This process holds the caller's variables, and privileges that the command must not borrow.
    process::set_dumpable_behavior(DumpableBehavior::NotDumpable)?;
    // Fails if the helper died too early to raise the signal. JSON allows a leading space.
    helper.write_all(b" ")
}

/// Returns the command's raw status.
fn run_as_init(steps: &[Step], command: &mut Command, blocked: &Blocked) -> Result<i32, StartFailure> {
    let for_command = *blocked;
    let prepare = move || {
        for_command.restore();
        restrict::drop_privileges()
    };
    // SAFETY: this process has one thread.
    let child = unsafe { command.pre_exec(prepare) }.spawn().map_err(|error| StartFailure::new(None, &error))?;
    let protected = steps.iter().filter(|step| matches!(step, Step::Pin { access: Access::ReadOnly, .. }));
    Ok(wait_for(Pid::from_child(&child), blocked, Relay::Queued, &Vec::from_iter(protected)))
}

/// Reaps children, passes signals on and keeps `protected` in force until `child` ends. Returns its raw status.
fn wait_for(child: Pid, blocked: &Blocked, relay: Relay, protected: &[&Step]) -> i32 {
    loop {
        while let Ok(Some((ended, status))) = process::wait(WaitOptions::NOHANG) {
            if ended == child {
                return status.as_raw();
            }
        }
        let received = blocked.wait((!protected.is_empty()).then_some(RECHECK));
        protected.iter().for_each(|step| step.renew());
        let Some(info) = received.filter(|info| info.si_signo != libc::SIGCHLD) else { continue };
        let passes = match relay {
            Relay::Queued => info.si_code == libc::SI_QUEUE,
            Relay::FromProcesses => signals::may_have_missed_the_command(&info),
        };
        if passes {
            signals::queue(child.as_raw_pid(), info.si_signo);
        }
    }
}

fn foreground_group() -> libc::pid_t {
    // SAFETY: it has no preconditions.
    unsafe { libc::tcgetpgrp(libc::STDIN_FILENO) }
}

fn is_foreground() -> bool {
    // SAFETY: it has no preconditions. Unlike rustix's, it allows for a group outside the namespace, which is 0.
    let group = unsafe { libc::getpgrp() };
    group != 0 && foreground_group() == group
}

/// A shell in the sandbox cannot name the group from which it took the terminal, so it cannot give it back.
fn reclaim_terminal() {
    let holder = Pid::from_raw(foreground_group().max(0));
    if holder.is_some_and(|group| process::test_kill_process_group(group) == Err(rustix::io::Errno::SRCH)) {
        signals::block(libc::SIGTTOU);
        // SAFETY: neither has preconditions.
        unsafe { libc::tcsetpgrp(libc::STDIN_FILENO, libc::getpgrp()) };
    }
}
