//! The system calls that build a sandbox.

use std::ffi::{CStr, CString};
use std::io;
use std::os::fd::AsRawFd;

use rustix::fs::{FileType, Mode, OFlags, StatVfsMountFlags};
use rustix::mount::{self, MountFlags, MountPropagationFlags, UnmountFlags};
use rustix::net::{AddressFamily, SocketType};
use rustix::process::{chdir, pivot_root};
use rustix::thread::UnshareFlags;
use serde::{Deserialize, Serialize};

use super::{Access, Error};

/// Where the host's files are, from [`Step::NewRoot`] until [`Step::LeaveHost`].
pub const HOST_ROOT: &CStr = c"/.host";

#[derive(Debug, Serialize, Deserialize)]
pub enum Step {
    /// Holds the bits of [`UnshareFlags`].
    Unshare(u32),
    MapIds {
        file: CString,
        text: String,
    },
    /// Later steps run in process 1 of the new PID namespace.
    ForkInit,
    HostName(String),
    Loopback,
    NewRoot,
    Folder(CString),
    File {
        path: CString,
        text: String,
        mode: u32,
    },
    Symlink {
        path: CString,
        target: CString,
    },
    Mount {
        kind: CString,
        path: CString,
        options: CString,
    },
    Bind {
        source: CString,
        path: CString,
        access: Access,
    },
    /// Mounts a path over itself, so that it cannot be renamed or removed.
    Pin {
        path: CString,
        access: Access,
    },
    LeaveHost,
    Enter(CString),
}

impl Step {
    pub fn apply(&self) -> io::Result<()> {
        match self {
            // SAFETY: only unsharing the descriptor table is unsound, and no caller asks for it.
            Self::Unshare(namespaces) => {
                unsafe { rustix::thread::unshare_unsafe(UnshareFlags::from_bits_retain(*namespaces)) }?
            }
            Self::MapIds { file, text } => write(file, OFlags::empty(), 0, text)?,
            // The fork is up to the caller.
            Self::ForkInit => {}
            Self::HostName(name) => rustix::system::sethostname(name.as_bytes())?,
            Self::Loopback => raise_loopback()?,
            Self::NewRoot => {
                mount::mount_change(c"/", MountPropagationFlags::PRIVATE | MountPropagationFlags::REC)?;
                // Any folder will do: the pivot uncovers it again.
                mount::mount(c"tmpfs", c"/dev", c"tmpfs", MountFlags::NOSUID, c"mode=755")?;
                chdir(c"/dev")?;
                rustix::fs::mkdir(&HOST_ROOT[1..], Mode::RWXU)?;
                pivot_root(c".", &HOST_ROOT[1..])?;
            }
            Self::Folder(path) => rustix::fs::mkdir(path.as_c_str(), Mode::from_raw_mode(0o755))?,
            Self::File { path, text, mode } => write(path, OFlags::CREATE | OFlags::EXCL, *mode, text)?,
            Self::Symlink { path, target } => rustix::fs::symlink(target.as_c_str(), path.as_c_str())?,
            Self::Mount { kind, path, options } => {
                mount::mount(
                    kind.as_c_str(),
                    path.as_c_str(),
                    kind.as_c_str(),
                    MountFlags::NOSUID,
                    options.as_c_str(),
                )?;
            }
            Self::Bind { source, path, access } => bind(source, path, *access)?,
            Self::Pin { path, .. } if is_symlink(path) => {
                // By its name, `mount` would follow the link.
                let link = rustix::fs::open(path, OFlags::PATH | OFlags::NOFOLLOW | OFlags::CLOEXEC, Mode::empty())?;
                let link_itself = format!("/proc/self/fd/{}", link.as_raw_fd());
                mount::mount_bind(&link_itself, &link_itself)?;
            }
            Self::Pin { path, access } => bind(path, path, *access)?,
            Self::LeaveHost => {
                mount::unmount(HOST_ROOT, UnmountFlags::DETACH)?;
                rustix::fs::rmdir(HOST_ROOT)?;
                remount_read_only(c"/")?;
            }
            Self::Enter(path) => chdir(path.as_c_str())?,
        }
        Ok(())
    }

    /// Repeats a read-only pin that has lapsed. The kernel drops it when the file is replaced from outside the
    /// sandbox, as editors, git and cutool do.
    pub fn renew(&self) {
        if let Self::Pin { path, access: Access::ReadOnly } = self
            && rustix::fs::statvfs(path).is_ok_and(|mount| !mount.f_flag.contains(StatVfsMountFlags::RDONLY))
            && !is_symlink(path)
        {
            // If it fails, the next call tries again.
            let _ = self.apply();
        }
    }

    /// Explains a failure of this step. Security policies refuse the first steps; the input is to blame for the rest.
    pub fn failed(&self, source: io::Error) -> Error {
        let (policy, action) = match self {
            Self::Unshare(_) => (true, "create them".into()),
            Self::MapIds { .. } => (true, "map the user into them".into()),
            Self::HostName(_) => (true, "set the host name".into()),
            Self::NewRoot => (true, "change the root folder".into()),
            Self::Mount { path, .. } => (true, format!("mount {path:?}")),
            Self::Loopback => (true, "bring up the loopback interface".into()),
            Self::ForkInit => (false, "start its first process".into()),
            Self::Folder(path) | Self::File { path, .. } | Self::Symlink { path, .. } => {
                (false, format!("create {path:?}"))
            }
            Self::Bind { path, .. } => (false, format!("mount {path:?}")),
            Self::Pin { path, .. } => (false, format!("protect {path:?}")),
            Self::LeaveHost => (false, "hide the host's files".into()),
            Self::Enter(path) => (false, format!("enter {path:?}")),
        };
        use libc::{EACCES, EINVAL, ENOSPC, ENOSYS, EPERM, EUSERS};
        match source.raw_os_error() {
            // The kernel's word for this, "No space left on device", would mislead.
            Some(ENOSPC) if policy => Error::Forbidden { action, source: io::Error::other("their limit is reached") },
            Some(EPERM | EACCES | EINVAL | ENOSYS | EUSERS) if policy => Error::Forbidden { action, source },
            _ => Error::Setup { action, source },
        }
    }
}

/// Turns the -1 of a C function into its error.
pub fn check(result: impl Into<i64>) -> io::Result<()> {
    if result.into() == -1 { Err(io::Error::last_os_error()) } else { Ok(()) }
}

fn write(path: &CStr, flags: OFlags, mode: u32, text: &str) -> io::Result<()> {
    let file = rustix::fs::open(path, flags | OFlags::WRONLY | OFlags::CLOEXEC, Mode::from_raw_mode(mode))?;
    io::Write::write_all(&mut std::fs::File::from(file), text.as_bytes())
}

fn is_symlink(path: &CStr) -> bool {
    rustix::fs::lstat(path).is_ok_and(|file| FileType::from_raw_mode(file.st_mode) == FileType::Symlink)
}

fn bind(source: &CStr, path: &CStr, access: Access) -> io::Result<()> {
    mount::mount_bind_recursive(source, path)?;
    if access == Access::ReadOnly { make_read_only(path) } else { Ok(()) }
}

/// Covers the mounts below `path` too.
fn make_read_only(path: &CStr) -> io::Result<()> {
    let change = libc::mount_attr { attr_set: libc::MOUNT_ATTR_RDONLY, attr_clr: 0, propagation: 0, userns_fd: 0 };
    let size = size_of_val(&change);
    // SAFETY: both pointers outlive the call, and `size` is that of the second one's value.
    let result = check(unsafe {
        libc::syscall(
            libc::SYS_mount_setattr,
            libc::AT_FDCWD,
            path.as_ptr(),
            libc::AT_RECURSIVE,
            &raw const change,
            size,
        )
    });
    match result {
        // Before Linux 5.12 only one mount can be changed, so hide any below it or fail.
        Err(error) if error.raw_os_error() == Some(libc::ENOSYS) => {
            mount::mount_bind(path, path)?;
            remount_read_only(path)
        }
        result => result,
    }
}

fn remount_read_only(path: &CStr) -> io::Result<()> {
    // A user namespace may not drop these flags, which statvfs and mount number alike.
    let locked = MountFlags::NOSUID | MountFlags::NODEV | MountFlags::NOEXEC;
    let current = MountFlags::from_bits_truncate(rustix::fs::statvfs(path)?.f_flag.bits() as u32);
    Ok(mount::mount_remount(path, current & locked | MountFlags::BIND | MountFlags::RDONLY, c"")?)
}

fn raise_loopback() -> io::Result<()> {
    let socket = rustix::net::socket(AddressFamily::INET, SocketType::DGRAM, None)?;
    let mut ifr_name = [0; libc::IFNAMSIZ];
    ifr_name[..2].copy_from_slice(&[b'l' as _, b'o' as _]);
    let request = libc::ifreq { ifr_name, ifr_ifru: libc::__c_anonymous_ifr_ifru { ifru_flags: libc::IFF_UP as _ } };
    // SAFETY: this request reads one `ifreq`.
    check(unsafe { libc::ioctl(socket.as_raw_fd(), libc::SIOCSIFFLAGS as _, &raw const request) })
}
