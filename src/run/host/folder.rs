//! Small generated folders: links to the host's programs and libraries, and shells' start-up files.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::io;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use crate::base::digest::ContentHash;
use crate::base::home::private_folder;

#[derive(Debug, Clone)]
pub enum Member {
    Link(PathBuf),
    /// An executable file with this text.
    Script(String),
}

pub type Members = BTreeMap<OsString, Member>;

pub fn links(targets: impl IntoIterator<Item = (OsString, PathBuf)>) -> Members {
    targets.into_iter().map(|(name, target)| (name, Member::Link(target))).collect()
}

/// A folder with just `members`: in `cache`, or else, if that is read-only, in the user's private folder.
pub fn holding(cache: &Path, members: &Members) -> io::Result<PathBuf> {
    create(cache, members).or_else(|_| create(&private_folder()?, members))
}

/// As [`holding`], but calls `members` only if it has not been called for `inputs` before.
pub fn remembered(cache: &Path, inputs: ContentHash, members: impl FnOnce() -> Members) -> io::Result<PathBuf> {
    let note = format!("host-for-{}", inputs.short());
    let recall = |parent: &Path| {
        // Another shell may be writing the note just now.
        let name = std::fs::read_to_string(parent.join(&note)).ok().filter(|name| !name.is_empty())?;
        Some(parent.join(name)).filter(|folder| folder.is_dir())
    };
    let is_read_only = || rustix::fs::access(cache, rustix::fs::Access::WRITE_OK).is_err();
    if let Some(folder) = recall(cache).or_else(|| is_read_only().then(|| recall(&private_folder().ok()?))?) {
        return Ok(folder);
    }
    let folder = holding(cache, &members())?;
    // Without the note, the next shell only takes longer.
    let _ = std::fs::write(folder.with_file_name(note), folder.file_name().unwrap_or_default().as_encoded_bytes());
    Ok(folder)
}

/// The folder is named after its content, so it is made once.
fn create(parent: &Path, members: &Members) -> io::Result<PathBuf> {
    let fields = members.iter().flat_map(|(name, member)| match member {
        Member::Link(target) => [name.as_encoded_bytes(), target.as_os_str().as_encoded_bytes()],
        Member::Script(text) => [name.as_encoded_bytes(), text.as_bytes()],
    });
    let folder = parent.join(format!("host-{}", ContentHash::of(&Vec::from_iter(fields).join(&0)).short()));
    if folder.exists() {
        return Ok(folder);
    }
    let staged = tempfile::tempdir_in(parent)?;
    for (name, member) in members {
        let path = staged.path().join(name);
        match member {
            Member::Link(target) => fs_err::os::unix::fs::symlink(target, path)?,
            Member::Script(text) => {
                fs_err::write(&path, text)?;
                fs_err::set_permissions(path, PermissionsExt::from_mode(0o555))?;
            }
        }
    }
    // Whoever may use or clear the parent may do so with this.
    fs_err::set_permissions(staged.path(), fs_err::metadata(parent)?.permissions())?;
    // Another shell may have made it in the meantime.
    fs_err::rename(staged.path(), &folder).or_else(|error| if folder.exists() { Ok(()) } else { Err(error) })?;
    Ok(folder)
}
