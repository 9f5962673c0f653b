//! Lets processes that want the same archive take turns, so that it is downloaded once.
//!
//! Each archive has two bytes of one lock file, so any number of claims takes one descriptor. The first byte is locked
//! by the process that fetches the archive, and the second by those that wait for it. Claims only save work: where the
//! file system has no locks, every process downloads for itself.

use std::fs::File;
use std::io;
use std::os::fd::AsRawFd;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use libc::{F_OFD_GETLK, F_OFD_SETLK, F_OFD_SETLKW, F_RDLCK, F_UNLCK, F_WRLCK, c_int};

use crate::base::digest::Sha256;

pub const LOCK_FILE: &str = "downloads.lock";

pub struct Claims {
    folder: PathBuf,
    file: Option<File>,
}

/// The right to fetch one archive, until it is dropped.
pub struct Claim<'a> {
    claims: &'a Claims,
    archive: Sha256,
    is_locked: bool,
}

impl Claims {
    pub fn open(folder: &Path) -> Self {
        let file = File::options().read(true).append(true).create(true).open(folder.join(LOCK_FILE)).ok();
        // It holds no data, and everyone who shares the store must be able to lock it. Only its owner can say so.
        let _ = file.as_ref().map(|file| file.set_permissions(PermissionsExt::from_mode(0o664)));
        Self { folder: folder.to_owned(), file }
    }

    /// `None` if another process has the archive. This one then counts as waiting for it.
    pub fn try_claim(&self, archive: Sha256) -> Option<Claim<'_>> {
        match self.fcntl(F_OFD_SETLK, F_WRLCK, fetcher_byte(archive)) {
            Err(error) if matches!(error.raw_os_error(), Some(libc::EAGAIN | libc::EACCES)) => {
                let _ = self.fcntl(F_OFD_SETLK, F_RDLCK, fetcher_byte(archive) + 1);
                None
            }
            locked => Some(Claim { claims: self, archive, is_locked: locked.is_ok() }),
        }
    }

    pub fn wait_for(&self, archive: Sha256) -> Claim<'_> {
        let is_locked = self.fcntl(F_OFD_SETLKW, F_WRLCK, fetcher_byte(archive)).is_ok();
        let _ = self.fcntl(F_OFD_SETLK, F_UNLCK, fetcher_byte(archive) + 1);
        Claim { claims: self, archive, is_locked }
    }

    /// Gives the lock's kind as the call leaves it.
    fn fcntl(&self, command: c_int, kind: c_int, byte: i64) -> io::Result<c_int> {
        let file = self.file.as_ref().ok_or(io::ErrorKind::Unsupported)?;
        let mut lock =
            libc::flock { l_type: kind as _, l_whence: libc::SEEK_SET as _, l_start: byte, l_len: 1, l_pid: 0 };
        // SAFETY: the descriptor is open, and these commands use only `lock`, which outlives the call.
        match unsafe { libc::fcntl(file.as_raw_fd(), command, &raw mut lock) } {
            -1 => Err(io::Error::last_os_error()),
            _ => Ok(lock.l_type.into()),
        }
    }
}

fn fetcher_byte(archive: Sha256) -> i64 {
    archive.0[..7].iter().fold(0, |number, byte| number << 8 | i64::from(*byte)) * 2
}

impl Claim<'_> {
    /// Where the download can outlast this process. Without a lock there is no such place.
    pub fn partial_file(&self) -> Option<PathBuf> {
        self.is_locked.then(|| self.claims.folder.join(format!("download-{}", self.archive)))
    }

    pub fn discard_download(&self) {
        // What cannot be removed now is left for `gc`.
        let _ = self.partial_file().map(std::fs::remove_file);
    }

    /// Removes the download, unless a process that waits may want to unpack it in another way.
    pub fn finish(self) {
        let waiter = self.claims.fcntl(F_OFD_GETLK, F_WRLCK, fetcher_byte(self.archive) + 1);
        if !waiter.is_ok_and(|kind| kind != F_UNLCK) {
            self.discard_download();
        }
    }
}

impl Drop for Claim<'_> {
    fn drop(&mut self) {
        let _ = self.claims.fcntl(F_OFD_SETLK, F_UNLCK, fetcher_byte(self.archive));
    }
}
