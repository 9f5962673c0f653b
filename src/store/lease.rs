//! Claims that keep `gc` away: a writer's on the whole store, and a shell's on its environment.
//!
//! A claim is a shared file lock. Where locks do not work, it is a file that names the host and the process.

use std::fs::{File, TryLockError};
use std::io;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::Duration;

use rustix::fs::{Timespec, Timestamps};
use rustix::process::{Pid, test_kill_process};

use super::{Area, Staging, Store, assemble, file_name, set_mode};

/// No one can ask whether a process on another host still runs, so its claim counts for this long.
const REMOTE_CLAIM: Duration = Duration::from_secs(30 * 24 * 3600);
/// An empty file, made when a cutool that records each use of an environment first wrote to the store.
pub(super) const USE_RECORDED_SINCE: &str = "use-recorded-since";
const WHOLE_STORE: &str = "store";

#[derive(Debug)]
pub struct Lease {
    file: File,
    claim: Option<PathBuf>,
}

impl Lease {
    /// Lets the claim live on in the program that this process becomes, and in its children.
    pub fn inherit_across_exec(&self) -> io::Result<()> {
        // Scripts take low descriptors for their own.
        let copy = rustix::io::fcntl_dupfd_cloexec(&self.file, 100).or_else(|_| rustix::io::dup(&self.file))?;
        rustix::io::fcntl_setfd(&copy, rustix::io::FdFlags::empty())?;
        std::mem::forget(copy);
        Ok(())
    }
}

/// The right to add to the store.
#[derive(Debug)]
pub struct Writer<'a> {
    store: &'a Store,
    lease: Lease,
}

impl Drop for Writer<'_> {
    fn drop(&mut self) {
        // The process may live on as a shell, which must not keep `gc` waiting.
        self.lease.claim.iter().for_each(|claim| drop(std::fs::remove_file(claim)));
        let _ = self.lease.file.unlock();
        self.store.sync_in_background();
    }
}

impl<'a> Writer<'a> {
    pub fn stage(&self) -> io::Result<Staging<'a>> {
        Staging::new(self.store)
    }

    /// Waits for any other process that is doing the job called `name`. This only saves work.
    pub fn take_turn(&self, name: &str) -> io::Result<Lease> {
        let file = open_lock(&self.store.area(Area::Tmp).join(format!("{name}.turn")))?;
        let _ = file.lock();
        Ok(Lease { file, claim: None })
    }
}

impl std::ops::Deref for Writer<'_> {
    type Target = Store;

    fn deref(&self) -> &Store {
        self.store
    }
}

/// What `gc` finds when it asks for sole use.
pub(super) enum Access {
    Sole(Option<File>),
    InUse,
}

impl Store {
    pub fn writer(&self) -> io::Result<Writer<'_>> {
        crate::base::threads::start();
        self.create_folders()?;
        let lease = self.claim(open_lock(&self.lock_path())?, WHOLE_STORE);
        self.mark_unsynced()?;
        Ok(Writer { store: self, lease })
    }

    /// Claims an environment if it exists, and records that it was used now.
    pub fn lease(&self, env: &str) -> Option<Lease> {
        let path = self.env_path(env).join(assemble::LEASE);
        let lease = self.claim(File::open(&path).ok()?, env);
        // In a read-only store, nothing is collected either.
        let now = Timespec { tv_sec: 0, tv_nsec: rustix::fs::UTIME_NOW };
        let _ = rustix::fs::futimens(&lease.file, &Timestamps { last_access: now, last_modification: now });
        // `gc` may have taken the folder away while this process waited for the lock.
        (path.metadata().ok()?.ino() == lease.file.metadata().ok()?.ino()).then_some(lease)
    }

    fn claim(&self, file: File, what: &str) -> Lease {
        let name = |_| self.area(Area::Leases).join(format!("{what}.{}.{}", std::process::id(), host()));
        // If it cannot be written either, the store is read-only, and `gc` cannot harm it.
        let claim = file.lock_shared().err().map(name).filter(|claim| File::create(claim).is_ok());
        Lease { file, claim }
    }

    pub(super) fn create_folders(&self) -> io::Result<()> {
        let shards = (0..16).map(|shard| self.area(Area::Objects).join(format!("{shard:x}")));
        let areas = Area::ALL.into_iter().map(|area| self.area(area));
        for folder in [self.root.clone()].into_iter().chain(areas).chain(shards).filter(|folder| !folder.is_dir()) {
            fs_err::create_dir_all(&folder)?;
            self.share(&folder)?;
        }
        let since = self.root.join(USE_RECORDED_SINCE);
        if since.exists() { Ok(()) } else { open_lock(&since).map(drop) }
    }

    fn lock_path(&self) -> PathBuf {
        self.root.join("lock")
    }

    pub(super) fn access_store(&self) -> io::Result<Access> {
        self.create_folders()?;
        self.access(open_lock(&self.lock_path()).ok(), WHOLE_STORE)
    }

    /// As [`Self::access_store`], but makes nothing: the user may be deleting the store.
    pub(super) fn access_existing_store(&self) -> io::Result<Access> {
        self.access(File::options().write(true).open(self.lock_path()).ok(), WHOLE_STORE)
    }

    pub(super) fn has_lockless_writer(&self) -> io::Result<bool> {
        Ok(matches!(self.access(None, WHOLE_STORE)?, Access::InUse))
    }

    pub(super) fn access_env(&self, env: &str) -> io::Result<Access> {
        let path = self.env_path(env).join(assemble::LEASE);
        // NFS grants an exclusive lock only to a writer.
        self.access(File::options().write(true).open(&path).or_else(|_| File::open(&path)).ok(), env)
    }

    fn access(&self, file: Option<File>, what: &str) -> io::Result<Access> {
        let mut in_use = matches!(file.as_ref().map(File::try_lock), Some(Err(TryLockError::WouldBlock)));
        for claim in self.list(Area::Leases)? {
            match live_claim(&claim) {
                Some(claimed) => in_use |= claimed == what,
                None => super::remove(&claim)?,
            }
        }
        Ok(if in_use { Access::InUse } else { Access::Sole(file) })
    }
}

/// What a claim file is about, if its process may still run.
fn live_claim(path: &Path) -> Option<&str> {
    let mut parts = file_name(path).splitn(3, '.');
    let (what, pid, claimant) = (parts.next()?, Pid::from_raw(parts.next()?.parse().ok()?)?, parts.next()?);
    let live = if claimant == host() {
        test_kill_process(pid) != Err(rustix::io::Errno::SRCH)
    } else {
        path.metadata().ok()?.modified().ok()?.elapsed().unwrap_or_default() < REMOTE_CLAIM
    };
    live.then_some(what)
}

fn host() -> String {
    rustix::system::uname().nodename().to_string_lossy().into_owned()
}

pub(super) fn open_lock(path: &Path) -> io::Result<File> {
    let file = fs_err::OpenOptions::new().read(true).append(true).create(true).open(path)?;
    // It holds no data, and everyone who shares the store must be able to lock it. Only its owner can say so.
    let _ = set_mode(path, 0o664);
    Ok(file.into())
}
