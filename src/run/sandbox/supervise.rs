//! Makes a command in a PID namespace behave like an ordinary child.
//!
//! ```text
//! caller ─ monitor ─┤ init ─ command
//! ```
//!
//! Init reaps orphans, and spares the command the special signal rules of process 1. It cannot die of a
//! signal itself, so it sends the command's status to the monitor, which ends in the same way. All four
//! share a process group, so Ctrl-C and Ctrl-Z reach the command directly. A signal for the caller alone
//! is passed down with `sigqueue`, which tells it apart from one that the command has already had.

use std::ffi::{c_int, c_void};
use std::io::{self, Read, Write};
use std::mem::zeroed;
use std::os::fd::{AsRawFd, OwnedFd};
use std::os::unix::net::UnixStream;
use std::os::unix::process::ExitStatusExt;
use std::process::{Child, ExitStatus};
use std::ptr::null_mut;
use std::sync::atomic::{AtomicI32, Ordering};

use rustix::process::{self, DumpableBehavior, Pid, Signal, WaitOptions};

use super::restrict::{descriptor_list, each_descriptor};
use super::step::check;

const FORWARDED: [c_int; 6] = [libc::SIGHUP, libc::SIGINT, libc::SIGQUIT, libc::SIGTERM, libc::SIGUSR1, libc::SIGUSR2];

/// The two forks. Like a step, it must not allocate.
pub struct Init {
    /// Init's end of its connection to the monitor.
    monitor: Option<UnixStream>,
    awaited: libc::sigset_t,
    original_mask: libc::sigset_t,
}

impl Init {
    pub fn new() -> Self {
        let awaited = signal_set(FORWARDED.into_iter().chain([libc::SIGCHLD]));
        // Were it ignored, children would vanish without a status.
        set_action(libc::SIGCHLD, &action(libc::SIG_DFL));
        Self { monitor: None, awaited, original_mask: mask(libc::SIG_BLOCK, &awaited) }
    }

    /// Returns in init; the calling process becomes the monitor.
    pub fn fork(&mut self) -> io::Result<()> {
        let (mut to_init, to_monitor) = UnixStream::pair()?;
        // Once init changes the root, the monitor is left with the sandbox's /proc, which does not list it.
        let descriptors = descriptor_list()?;
        let Some(init) = fork()? else {
            process::set_parent_process_death_signal(Some(Signal::KILL))?;
            // This process holds a copy of the caller's memory and variables.
            process::set_dumpable_behavior(DumpableBehavior::NotDumpable)?;
            drop(to_init);
            // Fails if the monitor died too early to raise the signal.
            (&to_monitor).write_all(&[0])?;
            self.monitor = Some(to_monitor);
            return Ok(());
        };
        drop(to_monitor);
        close_private_descriptors(descriptors, &to_init);
        let had_terminal = is_foreground();
        let own_status = self.wait_for(init);
        if had_terminal {
            reclaim_terminal();
        }
        let mut message = [0; 1 + size_of::<c_int>()];
        let status = to_init.read_exact(&mut message).map_or(own_status, |()| {
            let [_, status @ ..] = message;
            c_int::from_ne_bytes(status)
        });
        exit_like(ExitStatus::from_raw(status))
    }

    /// Returns in the command's process; the calling one stays behind as init.
    pub fn fork_command(&self) -> io::Result<()> {
        let mut monitor = self.monitor.as_ref().ok_or(io::ErrorKind::NotConnected)?;
        let descriptors = descriptor_list()?;
        let Some(command) = fork()? else {
            mask(libc::SIG_SETMASK, &self.original_mask);
            return Ok(());
        };
        close_private_descriptors(descriptors, monitor);
        let reported = monitor.write_all(&self.wait_for(command).to_ne_bytes());
        exit(reported.is_err().into())
    }

    /// Reaps children and passes signals on until `child` ends; returns its raw status.
    fn wait_for(&self, child: Pid) -> c_int {
        loop {
            while let Ok(Some((ended, status))) = process::wait(WaitOptions::NOHANG) {
                if ended == child {
                    return status.as_raw();
                }
            }
            // SAFETY: `siginfo_t` is plain data, and both pointers are valid.
            let (signal, info) = unsafe {
                let mut info = zeroed();
                (libc::sigwaitinfo(&self.awaited, &mut info), info)
            };
            if FORWARDED.contains(&signal) && info.si_code == libc::SI_QUEUE {
                queue(child.as_raw_pid(), signal);
            }
        }
    }
}

/// Ends this process as another one ended: with the same code, or by the same signal.
///
/// Runs no destructor and flushes nothing.
pub fn exit_like(status: ExitStatus) -> ! {
    if let Some(signal) = status.signal() {
        // The core dump that matters has been written.
        let _ = process::set_dumpable_behavior(DumpableBehavior::NotDumpable);
        set_action(signal, &action(libc::SIG_DFL));
        mask(libc::SIG_UNBLOCK, &signal_set([signal]));
        queue(process::getpid().as_raw_pid(), signal);
    }
    exit(status.code().unwrap_or(128 + status.signal().unwrap_or(0)))
}

/// Has the kernel kill this new process when `parent` dies.
pub fn die_with(parent: Pid) -> io::Result<()> {
    process::set_parent_process_death_signal(Some(Signal::KILL))?;
    if process::getppid() == Some(parent) { Ok(()) } else { Err(rustix::io::Errno::SRCH.into()) }
}

/// While it lives, the caller outlasts its signals and passes them to the monitor.
pub struct Forwarding(Option<[libc::sigaction; FORWARDED.len()]>);

static MONITOR: AtomicI32 = AtomicI32::new(0);

impl Forwarding {
    /// Handlers belong to the whole process, so only the first of several commands gets them.
    pub fn to(monitor: &Child) -> Self {
        let first = MONITOR.compare_exchange(0, monitor.id().cast_signed(), Ordering::SeqCst, Ordering::SeqCst).is_ok();
        let handler = action(forward as *const () as libc::sighandler_t);
        Self(first.then(|| FORWARDED.map(|signal| set_action(signal, &handler))))
    }
}

impl Drop for Forwarding {
    fn drop(&mut self) {
        let Some(actions) = &self.0 else { return };
        for (signal, action) in FORWARDED.into_iter().zip(actions) {
            set_action(signal, action);
        }
        MONITOR.store(0, Ordering::SeqCst);
    }
}

extern "C" fn forward(signal: c_int, info: &libc::siginfo_t, _: *mut c_void) {
    // The terminal signals the whole group, but its hang-up may reach the session's leader alone.
    let monitor = MONITOR.load(Ordering::SeqCst);
    if monitor != 0 && (info.si_code != libc::SI_KERNEL || signal == libc::SIGHUP) {
        queue(monitor, signal);
    }
}

/// Closes what an `exec` would have, but for `keep`. Inherited descriptors, such as leases, stay open.
fn close_private_descriptors(list: OwnedFd, keep: &UnixStream) {
    let _ = each_descriptor(list, |descriptor| {
        let private = rustix::io::fcntl_getfd(descriptor).is_ok_and(|flags| !flags.is_empty());
        if private && descriptor.as_raw_fd() != keep.as_raw_fd() {
            // SAFETY: this process never returns to the descriptor's owner.
            unsafe { rustix::io::close(descriptor.as_raw_fd()) };
        }
        Ok(())
    });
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

/// A shell in the sandbox cannot name the group from which it took the terminal, so cannot give it back.
fn reclaim_terminal() {
    let holder = Pid::from_raw(foreground_group().max(0));
    if holder.is_some_and(|group| process::test_kill_process_group(group) == Err(rustix::io::Errno::SRCH)) {
        mask(libc::SIG_BLOCK, &signal_set([libc::SIGTTOU]));
        // SAFETY: neither has preconditions.
        unsafe { libc::tcsetpgrp(libc::STDIN_FILENO, libc::getpgrp()) };
    }
}

fn fork() -> io::Result<Option<Pid>> {
    // SAFETY: this process is itself a fresh fork, so it has one thread.
    let child = unsafe { libc::fork() };
    check(child).map(|()| Pid::from_raw(child))
}

fn exit(code: c_int) -> ! {
    // SAFETY: it has no preconditions.
    unsafe { libc::_exit(code) }
}

fn queue(process: libc::pid_t, signal: c_int) {
    // SAFETY: the value is never dereferenced.
    unsafe { libc::sigqueue(process, signal, libc::sigval { sival_ptr: null_mut() }) };
}

fn signal_set(signals: impl IntoIterator<Item = c_int>) -> libc::sigset_t {
    // SAFETY: on Linux, zeroes are the empty set.
    let mut set = unsafe { zeroed() };
    for signal in signals {
        // SAFETY: `set` is initialised.
        unsafe { libc::sigaddset(&mut set, signal) };
    }
    set
}

/// Returns the mask as it was.
fn mask(how: c_int, signals: &libc::sigset_t) -> libc::sigset_t {
    let mut previous = signal_set([]);
    // SAFETY: both sets are initialised.
    unsafe { libc::sigprocmask(how, signals, &mut previous) };
    previous
}

fn action(handler: libc::sighandler_t) -> libc::sigaction {
    // SAFETY: `sigaction` is plain data.
    libc::sigaction { sa_sigaction: handler, sa_flags: libc::SA_SIGINFO | libc::SA_RESTART, ..unsafe { zeroed() } }
}

/// Returns the action as it was.
fn set_action(signal: c_int, new: &libc::sigaction) -> libc::sigaction {
    let mut previous = action(libc::SIG_DFL);
    // SAFETY: both are initialised, and the one handler in this file is async-signal-safe.
    unsafe { libc::sigaction(signal, new, &mut previous) };
    previous
}
