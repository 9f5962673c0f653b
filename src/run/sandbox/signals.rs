//! Blocking, awaiting and forwarding signals.

use std::ffi::{c_int, c_void};
use std::io;
use std::mem::zeroed;
use std::os::unix::process::ExitStatusExt;
use std::process::{Child, ExitStatus};
use std::ptr::{null, null_mut};
use std::sync::atomic::{AtomicI32, Ordering};
use std::time::Duration;

use rustix::process::{self, DumpableBehavior, Pid, Signal};

const FORWARDED: [c_int; 6] = [libc::SIGHUP, libc::SIGINT, libc::SIGQUIT, libc::SIGTERM, libc::SIGUSR1, libc::SIGUSR2];

/// The forwarded signals and `SIGCHLD`, blocked so that they can be awaited.
#[derive(Clone, Copy)]
pub struct Blocked {
    awaited: libc::sigset_t,
    original_mask: libc::sigset_t,
}

impl Blocked {
    pub fn new() -> Self {
        let awaited = signal_set(FORWARDED.into_iter().chain([libc::SIGCHLD]));
        // If it were ignored, children would vanish without a status.
        set_action(libc::SIGCHLD, &action(libc::SIG_DFL));
        Self { awaited, original_mask: mask(libc::SIG_BLOCK, &awaited) }
    }

    pub fn restore(&self) {
        mask(libc::SIG_SETMASK, &self.original_mask);
    }

    /// The next signal, if one comes in time.
    pub fn wait(&self, limit: Option<Duration>) -> Option<libc::siginfo_t> {
        let limit =
            limit.map(|limit| libc::timespec { tv_sec: limit.as_secs() as _, tv_nsec: limit.subsec_nanos().into() });
        // SAFETY: `siginfo_t` is plain data, and each pointer is valid or an allowed null.
        unsafe {
            let mut info = zeroed();
            let signal = libc::sigtimedwait(&self.awaited, &mut info, limit.as_ref().map_or(null(), |limit| limit));
            (signal > 0).then_some(info)
        }
    }
}

pub fn block(signal: c_int) {
    mask(libc::SIG_BLOCK, &signal_set([signal]));
}

/// Blocks the signals that ask a process to end, and the one that stops a background process for printing.
pub fn block_interruptions() {
    mask(libc::SIG_BLOCK, &signal_set(FORWARDED.into_iter().chain([libc::SIGTTOU])));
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
    exit_now(status.code().unwrap_or(128 + status.signal().unwrap_or(0)))
}

pub fn exit_now(code: c_int) -> ! {
    // SAFETY: it has no preconditions.
    unsafe { libc::_exit(code) }
}

/// Has the kernel kill this new process when `parent` dies.
pub fn die_with(parent: Pid) -> io::Result<()> {
    process::set_parent_process_death_signal(Some(Signal::KILL))?;
    if process::getppid() == Some(parent) { Ok(()) } else { Err(rustix::io::Errno::SRCH.into()) }
}

/// While this value lives, the caller survives its signals and passes them to the helper.
pub struct Forwarding(Option<[libc::sigaction; FORWARDED.len()]>);

static HELPER: AtomicI32 = AtomicI32::new(0);

impl Forwarding {
    /// Handlers belong to the whole process, so only the first of several commands gets them.
    pub fn to(helper: &Child) -> Self {
        let first = HELPER.compare_exchange(0, helper.id().cast_signed(), Ordering::SeqCst, Ordering::SeqCst).is_ok();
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
        HELPER.store(0, Ordering::SeqCst);
    }
}

extern "C" fn forward(signal: c_int, info: &libc::siginfo_t, _: *mut c_void) {
    let helper = HELPER.load(Ordering::SeqCst);
    if helper != 0 && may_have_missed_the_command(info) {
        queue(helper, signal);
    }
}

/// The terminal signals the whole process group, but its hang-up may reach the session's leader alone.
pub fn may_have_missed_the_command(info: &libc::siginfo_t) -> bool {
    info.si_code != libc::SI_KERNEL || info.si_signo == libc::SIGHUP
}

pub fn queue(process: libc::pid_t, signal: c_int) {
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
