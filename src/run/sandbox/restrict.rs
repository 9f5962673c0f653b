//! The last things taken from a command before it starts: capabilities, descriptors and system calls.

use std::io;
use std::mem::{MaybeUninit, offset_of};
use std::os::fd::{AsRawFd, BorrowedFd, OwnedFd, RawFd};

use libc::{c_long, seccomp_data, sock_filter};
use rustix::fs::{Mode, OFlags, RawDir};
use rustix::io::FdFlags;
use rustix::thread::{self, CapabilitySet, CapabilitySets};

use super::step::check;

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

/// Lets only the standard streams survive `exec`.
pub fn withhold_descriptors() -> io::Result<()> {
    each_descriptor(descriptor_list()?, |descriptor| Ok(rustix::io::fcntl_setfd(descriptor, FdFlags::CLOEXEC)?))
}

pub fn descriptor_list() -> io::Result<OwnedFd> {
    Ok(rustix::fs::open(c"/proc/self/fd", OFlags::DIRECTORY | OFlags::CLOEXEC, Mode::empty())?)
}

/// Visits the descriptors in `list` beyond the standard streams, without allocating. For a lone thread only.
pub fn each_descriptor(list: OwnedFd, mut visit: impl FnMut(BorrowedFd<'_>) -> io::Result<()>) -> io::Result<()> {
    let mut buffer = [MaybeUninit::uninit(); 1024];
    let mut entries = RawDir::new(&list, &mut buffer);
    while let Some(entry) = entries.next() {
        let number = entry?.file_name().to_str().ok().and_then(|name| name.parse::<RawFd>().ok());
        if let Some(number) = number.filter(|&number| number > 2 && number != list.as_raw_fd()) {
            // SAFETY: the kernel has just listed it, and there is no other thread to close it.
            visit(unsafe { BorrowedFd::borrow_raw(number) })?;
        }
    }
    Ok(())
}

/// A seccomp program that fails some system calls with `EPERM`.
pub struct Filter(Vec<sock_filter>);

/// The kernel's keyrings belong to no namespace, and hold the user's secrets.
const KEYRINGS: [c_long; 3] = [libc::SYS_keyctl, libc::SYS_add_key, libc::SYS_request_key];
const AUDIT_ARCH: u32 = if cfg!(target_arch = "aarch64") { 0xc000_00b7 } else { 0xc000_003e };
const X32_CALLS: u32 = 0x4000_0000;

impl Filter {
    pub fn sandbox() -> Self {
        Self::denying(&KEYRINGS)
    }

    /// Adds what Landlock misses in some or all versions: sockets other than TCP, and truncation by path.
    pub fn landlock() -> Self {
        Self::denying(&[KEYRINGS, [libc::SYS_socket, libc::SYS_io_uring_setup, libc::SYS_truncate]].concat())
    }

    /// Also denies typing into the terminal, and other ABIs, which number their calls differently.
    fn denying(calls: &[c_long]) -> Self {
        let instruction = |code: u32, k: u32, jt: u8, jf: u8| sock_filter { code: code as u16, jt, jf, k };
        let load = |offset: usize| instruction(libc::BPF_LD | libc::BPF_W | libc::BPF_ABS, offset as u32, 0, 0);
        let skip = |test: u32, value: u32, yes: u8, no: u8| instruction(libc::BPF_JMP | test, value, yes, no);
        let allow = instruction(libc::BPF_RET, libc::SECCOMP_RET_ALLOW, 0, 0);
        let deny = instruction(libc::BPF_RET, libc::SECCOMP_RET_ERRNO | libc::EPERM as u32, 0, 0);
        let deny_if = |value: u32| [skip(libc::BPF_JEQ, value, 0, 1), deny];

        let mut program = vec![load(offset_of!(seccomp_data, arch)), skip(libc::BPF_JEQ, AUDIT_ARCH, 1, 0), deny];
        program.extend([load(offset_of!(seccomp_data, nr)), skip(libc::BPF_JGE, X32_CALLS, 0, 1), deny]);
        program.extend(calls.iter().flat_map(|&call| deny_if(call as u32)));
        program.extend([skip(libc::BPF_JEQ, libc::SYS_ioctl as u32, 1, 0), allow]);
        program.push(load(offset_of!(seccomp_data, args) + size_of::<u64>()));
        program.extend([libc::TIOCSTI, libc::TIOCLINUX].into_iter().flat_map(|request| deny_if(request as u32)));
        program.push(allow);
        Self(program)
    }

    pub fn install(&self) -> io::Result<()> {
        let program = libc::sock_fprog { len: self.0.len() as u16, filter: self.0.as_ptr().cast_mut() };
        let mode = libc::c_ulong::from(libc::SECCOMP_MODE_FILTER);
        // SAFETY: the kernel only reads `len` instructions from `filter`.
        check(unsafe { libc::prctl(libc::PR_SET_SECCOMP, mode, &raw const program) })
    }
}
