//! The last things taken from a command before it starts: capabilities, descriptors and system calls.

use std::collections::BTreeMap;
use std::io;
use std::mem::MaybeUninit;
use std::os::fd::{AsRawFd, BorrowedFd, RawFd};

use rustix::fs::{Mode, OFlags, RawDir};
use rustix::io::FdFlags;
use rustix::thread::{self, CapabilitySet, CapabilitySets};
use seccompiler::{
    BackendError, BpfProgram, SeccompAction, SeccompCmpArgLen, SeccompCmpOp, SeccompCondition, SeccompFilter,
    SeccompRule,
};

/// Leaves root no way to undo a mount. It keeps only what it needs to map itself into a nested namespace.
pub fn drop_privileges() -> io::Result<()> {
    let kept = thread::capabilities(None)?.permitted & CapabilitySet::SETFCAP;
    thread::set_capabilities(
        None,
        CapabilitySets { effective: kept, permitted: kept, inheritable: CapabilitySet::empty() },
    )?;
    // This also stops `exec` from giving root its capabilities back.
    Ok(thread::set_no_new_privs(true)?)
}

/// Lets only the standard streams survive `exec`. It does not allocate, and the process must have one thread.
pub fn withhold_descriptors() -> io::Result<()> {
    let list = rustix::fs::open(c"/proc/self/fd", OFlags::DIRECTORY | OFlags::CLOEXEC, Mode::empty())?;
    let mut buffer = [MaybeUninit::uninit(); 1024];
    let mut entries = RawDir::new(&list, &mut buffer);
    while let Some(entry) = entries.next() {
        let number = entry?.file_name().to_str().ok().and_then(|name| name.parse::<RawFd>().ok());
        if let Some(number) = number.filter(|&number| number > 2 && number != list.as_raw_fd()) {
            // SAFETY: the kernel has just listed it, and there is no other thread to close it.
            rustix::io::fcntl_setfd(unsafe { BorrowedFd::borrow_raw(number) }, FdFlags::CLOEXEC)?;
        }
    }
    Ok(())
}

/// A seccomp program that fails some system calls with `EPERM`, and kills a program of another architecture.
pub struct Filter(BpfProgram);

/// The kernel's keyrings belong to no namespace, and hold the user's secrets.
const KEYRINGS: [i64; 3] = [libc::SYS_keyctl, libc::SYS_add_key, libc::SYS_request_key];
/// x86_64's x32 ABI passes seccomp's architecture check. It adds this bit to each call's number.
const X32: i64 = 0x4000_0000;
const X32_IOCTL: i64 = X32 | 514;

impl Filter {
    pub fn sandbox() -> Result<Self, BackendError> {
        Self::denying(&KEYRINGS)
    }

    /// Adds what Landlock misses in some or all versions: sockets other than TCP, and truncation by path.
    pub fn landlock() -> Result<Self, BackendError> {
        Self::denying(&[KEYRINGS, [libc::SYS_socket, libc::SYS_io_uring_setup, libc::SYS_truncate]].concat())
    }

    /// Also denies the requests that type into the terminal.
    fn denying(calls: &[i64]) -> Result<Self, BackendError> {
        let is_request = |request: u32| {
            SeccompRule::new(vec![SeccompCondition::new(1, SeccompCmpArgLen::Dword, SeccompCmpOp::Eq, request.into())?])
        };
        let typing = vec![is_request(libc::TIOCSTI as u32)?, is_request(libc::TIOCLINUX as u32)?];
        let mut rules = BTreeMap::from([(libc::SYS_ioctl, typing.clone())]);
        rules.extend(calls.iter().map(|&call| (call, Vec::new())));
        if cfg!(target_arch = "x86_64") {
            rules.extend(calls.iter().map(|&call| (X32 | call, Vec::new())).chain([(X32_IOCTL, typing)]));
        }
        let denied = SeccompAction::Errno(libc::EPERM.cast_unsigned());
        let filter = SeccompFilter::new(rules, SeccompAction::Allow, denied, std::env::consts::ARCH.try_into()?)?;
        Ok(Self(filter.try_into()?))
    }

    /// It does not allocate.
    pub fn install(&self) -> io::Result<()> {
        seccompiler::apply_filter(&self.0).map_err(|error| match error {
            seccompiler::Error::Prctl(error) | seccompiler::Error::Seccomp(error) => error,
            _ => io::ErrorKind::InvalidInput.into(),
        })
    }
}
