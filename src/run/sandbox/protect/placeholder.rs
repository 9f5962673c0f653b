//! An empty folder or a harmless file that stands where a sandbox needs a mount point.
//!
//! Sandboxes that run at once share it: each holds a shared lock, and the last to end removes it.

use std::fs::{self, File};
use std::io::{self, Write};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

/// The mtime that marks a placeholder. Whoever writes to it changes that, and so makes it their own.
const MARK: Duration = Duration::from_secs(1_111_111_110);

#[derive(Debug, Clone, Copy)]
pub enum Content {
    Folder,
    Text(&'static str),
}

#[derive(Debug)]
pub struct Placeholder {
    path: PathBuf,
    lock: File,
}

impl Placeholder {
    /// Makes or shares a placeholder. There is none if something else is at `path`, or its folder is read-only.
    pub fn hold(path: &Path, content: Content) -> Option<Self> {
        // A second try is needed if another sandbox removes it before the lock is taken.
        for _ in 0..10 {
            if !super::walk::exists(path) {
                create(path, content).ok()?;
            }
            if path.symlink_metadata().is_ok() && !is_marked(path) {
                return None;
            }
            let Ok(lock) = File::open(path) else { continue };
            // A file system without locks still gets its placeholder.
            let _ = lock.lock_shared();
            if is_same(&lock, path) {
                return Some(Self { path: path.to_owned(), lock });
            }
        }
        None
    }
}

impl Drop for Placeholder {
    fn drop(&mut self) {
        let _ = self.lock.unlock();
        let in_use = matches!(self.lock.try_lock(), Err(fs::TryLockError::WouldBlock));
        if !in_use && is_same(&self.lock, &self.path) && is_marked(&self.path) {
            let mut unlocked = super::walk::Unlocked::default();
            unlocked.allow(self.path.parent().unwrap_or(&self.path), rustix::fs::Access::WRITE_OK);
            // If it stays, the next sandbox removes it.
            let _ = fs::remove_dir(&self.path).or_else(|_| fs::remove_file(&self.path));
        }
    }
}

/// It appears whole, since git may read it at any moment. Another sandbox may be first.
fn create(path: &Path, content: Content) -> io::Result<()> {
    let (mut builder, parent) = (tempfile::Builder::new(), path.parent().unwrap_or(path));
    builder.prefix(".cutool-").permissions(std::os::unix::fs::PermissionsExt::from_mode(0o777));
    let result = match content {
        Content::Folder => {
            let folder = builder.tempdir_in(parent)?;
            File::open(folder.path())?.set_modified(SystemTime::UNIX_EPOCH + MARK)?;
            let (here, flags) = (rustix::fs::CWD, rustix::fs::RenameFlags::NOREPLACE);
            match rustix::fs::renameat_with(here, folder.path(), here, path, flags) {
                // NFS lacks the flag. A plain rename replaces nothing but an empty folder.
                Err(rustix::io::Errno::INVAL) => fs::rename(folder.path(), path),
                result => Ok(result?),
            }
        }
        Content::Text(text) => {
            let mut file = crate::base::atomic::temporary(parent)?;
            file.write_all(text.as_bytes())?;
            file.as_file().set_modified(SystemTime::UNIX_EPOCH + MARK)?;
            file.persist_noclobber(path).map(drop).map_err(|error| error.error)
        }
    };
    result.or_else(|error| if error.kind() == io::ErrorKind::AlreadyExists { Ok(()) } else { Err(error) })
}

fn is_marked(path: &Path) -> bool {
    path.symlink_metadata().and_then(|file| file.modified()).is_ok_and(|time| time == SystemTime::UNIX_EPOCH + MARK)
}

fn is_same(file: &File, path: &Path) -> bool {
    file.metadata().is_ok_and(|held| path.symlink_metadata().is_ok_and(|named| named.ino() == held.ino()))
}
