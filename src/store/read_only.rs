//! Keeps root from writing to the store's folders by accident, which file modes cannot.
//!
//! This needs the right to mount, which most containers withhold. There, `fetch` and `doctor` repair the damage.

use std::io;

use rustix::fs::StatVfsMountFlags;
use rustix::mount::{self, MountFlags, MountPropagationFlags, UnmountFlags};
use rustix::thread::UnshareFlags;

use super::{Area, Store};

fn own_mounts() -> io::Result<()> {
    // SAFETY: only unsharing the descriptor table is unsound.
    unsafe { rustix::thread::unshare_unsafe(UnshareFlags::NEWNS) }?;
    // The host's later mounts still show here.
    Ok(mount::mount_change("/", MountPropagationFlags::DOWNSTREAM | MountPropagationFlags::REC)?)
}

impl Store {
    fn mount_flags(&self, area: Area) -> StatVfsMountFlags {
        rustix::fs::statvfs(self.area(area)).map_or(StatVfsMountFlags::empty(), |system| system.f_flag)
    }

    /// Makes the folders read-only for this thread and the program that it becomes, where that is possible.
    pub fn forbid_writes(&self) {
        if !rustix::process::geteuid().is_root() || self.mount_flags(Area::Envs).contains(StatVfsMountFlags::RDONLY) {
            return;
        }
        let envs = self.area(Area::Envs);
        let read_only = MountFlags::BIND | MountFlags::RDONLY | MountFlags::NOSUID | MountFlags::NODEV;
        if own_mounts().is_ok()
            && mount::mount_bind(&envs, &envs).is_ok()
            && mount::mount_remount(&envs, read_only, "").is_err()
        {
            let _ = mount::unmount(&envs, UnmountFlags::DETACH);
        }
    }

    /// Undoes [`Self::forbid_writes`] for a cutool that was started in such a shell. Threads that start later follow.
    pub fn allow_writes(&self) {
        let is_read_only = |area| self.mount_flags(area).contains(StatVfsMountFlags::RDONLY);
        if rustix::process::geteuid().is_root() && is_read_only(Area::Envs) && !is_read_only(Area::Objects) {
            // If this fails, the first write says that the file system is read-only.
            let _ = own_mounts().map(|()| mount::unmount(self.area(Area::Envs), UnmountFlags::DETACH));
        }
    }
}
