//! Knows whether all that was written has reached the disk.
//!
//! Syncing each file would double the time of a fetch. Instead a writer first leaves one synced mark, named after the
//! boot. When it is done, a background process syncs the file system and removes the mark. So a mark of an earlier
//! boot means that the machine may have lost power with writes pending.

use std::io::{self, Write};
use std::os::unix::fs::MetadataExt;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use super::lease::Access;
use super::{Area, Store, file_name, read_sealed, remove, seal, write_unsynced};
use crate::base::digest::Key;
use crate::base::home;

/// The hidden command that must call [`Store::sync`] on the store whose home follows it.
pub const SYNC_VERB: &str = "__sync";

fn boot() -> String {
    std::fs::read_to_string("/proc/sys/kernel/random/boot_id").map_or_else(|_| "unknown".into(), |id| id.trim().into())
}

/// A mark holds its own inode number. In a copy, such as an image layer or a CI cache, that no longer fits, and the
/// copy was read from a running system, which loses no writes.
fn is_copy(mark: &Path) -> bool {
    let written = std::fs::read_to_string(mark).ok().and_then(|text| text.parse::<u64>().ok());
    written.zip(mark.metadata().ok()).is_some_and(|(written, mark)| written != mark.ino())
}

impl Store {
    pub(super) fn mark_unsynced(&self) -> io::Result<()> {
        match fs_err::File::create_new(self.area(Area::Unsynced).join(boot())) {
            Err(error) if error.kind() == io::ErrorKind::AlreadyExists => Ok(()),
            mark => {
                let mut mark = mark?;
                mark.write_all(mark.metadata()?.ino().to_string().as_bytes())?;
                fs_err::File::open(self.area(Area::Unsynced))?.sync_all()
            }
        }
    }

    /// If the process cannot start, the mark stays until a later command's does.
    pub(super) fn sync_in_background(&self) {
        let Some(home) = self.root.parent().filter(|_| self.can_sync) else { return };
        let mut command = Command::new("/proc/self/exe");
        command.arg0("cutool").arg(SYNC_VERB).arg(home).current_dir("/").process_group(0);
        let _ = command.stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null()).spawn();
    }

    /// Waits for the disk, and then removes this boot's mark, unless a writer is at work.
    pub fn sync(&self) -> io::Result<()> {
        // A shell's lease, or a pipe that someone waits on, must not stay open here.
        // SAFETY: this process has opened nothing yet.
        unsafe { libc::syscall(libc::SYS_close_range, 3, u32::MAX, 0) };
        // Writers wait only for the second, short round.
        self.sync_file_system()?;
        self.remove_marks(&[self.area(Area::Unsynced).join(boot())]).map(drop)
    }

    fn sync_file_system(&self) -> io::Result<()> {
        Ok(rustix::fs::syncfs(fs_err::File::open(&self.root)?.file())?)
    }

    fn remove_marks(&self, marks: &[PathBuf]) -> io::Result<bool> {
        let Access::Sole(Some(_lock)) = self.access_existing_store()? else { return Ok(false) };
        self.sync_file_system()?;
        marks.iter().try_for_each(|mark| remove(mark)).map(|()| true)
    }

    fn earlier_marks(&self) -> Vec<PathBuf> {
        let mut marks = self.list(Area::Unsynced).unwrap_or_default();
        if !marks.is_empty() {
            let boot = boot();
            marks.retain(|mark| file_name(mark) != boot && !is_copy(mark));
        }
        marks
    }

    /// Where this user notes the result of a check, when the marks cannot be removed.
    fn note_path(&self, marks: &[PathBuf]) -> io::Result<PathBuf> {
        let stamps = marks.iter().filter_map(|mark| mark.metadata().ok());
        let stamps = stamps.map(|mark| format!("{} {}", mark.ino(), mark.ctime()));
        let key = Key::builder("checked").field(self.root.as_os_str().as_encoded_bytes()).field(boot()).list(stamps);
        Ok(home::private_folder()?.join(format!("checked-{}", key.finish().short())))
    }

    /// The folders that a power cut is known to have damaged, or `None` if one may have and no one has looked.
    pub fn torn_folders(&self) -> Option<Vec<String>> {
        let marks = self.earlier_marks();
        if marks.is_empty() { Some(Vec::new()) } else { read_sealed(&self.note_path(&marks).ok()?) }
    }

    /// Records that the whole store has been checked, and that only `torn` is still damaged.
    pub fn record_check(&self, torn: &[String]) {
        let marks = self.earlier_marks();
        // The store may be read-only, or the mark may be that of another host which is still writing.
        if !(torn.is_empty() && self.remove_marks(&marks).unwrap_or(false))
            && let Ok(note) = self.note_path(&marks)
        {
            // Without the note, the next command checks again.
            let _ = write_unsynced(note.parent().unwrap_or(&note), &note, &seal(&torn), 0o600);
        }
    }

    /// Waits for any other process that is checking the store, also a read-only one. This only saves work.
    pub fn take_turn_to_check(&self) -> Option<std::fs::File> {
        std::fs::File::open(self.area(Area::Unsynced)).ok().filter(|folder| folder.lock().is_ok())
    }
}
