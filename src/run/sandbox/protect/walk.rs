//! Finds cutool's files and git's folders at any depth of a project.

use std::fs::{self, Permissions};
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};

use rustix::fs::Access;

use crate::project::{catalog, lock, manifest};

/// The names that cutool reads in a project.
pub const CUTOOL_FILES: [&str; 3] = [manifest::FILE, lock::FILE, catalog::PROJECT_FOLDER];

#[derive(Debug, Default)]
pub struct Found {
    pub cutool_files: Vec<PathBuf>,
    /// Each `.git` that is a file or a symlink.
    pub git_links: Vec<PathBuf>,
    /// Each `.git` folder, and any other that git would take for a repository.
    pub git_folders: Vec<PathBuf>,
}

/// Searches `root`, but not the folders for which `skip` holds. It follows no symlink.
pub fn find(root: &Path, skip: impl Fn(&Path) -> bool, unlocked: &mut Unlocked) -> Found {
    let (mut found, mut folders) = (Found::default(), vec![root.to_owned()]);
    while let Some(folder) = folders.pop() {
        unlocked.allow(&folder, Access::READ_OK | Access::EXEC_OK);
        let mut has_head = false;
        for entry in fs::read_dir(&folder).into_iter().flatten().flatten() {
            let (name, is_folder) = (entry.file_name(), entry.file_type().is_ok_and(|kind| kind.is_dir()));
            // On a file system that ignores case, `.GIT` is `.git`.
            let is = |wanted: &str| name.eq_ignore_ascii_case(wanted) && exists(&folder.join(wanted));
            if let Some(name) = CUTOOL_FILES.into_iter().find(|name| is(name)) {
                found.cutool_files.push(folder.join(name));
            } else if is(".git") {
                if is_folder { &mut found.git_folders } else { &mut found.git_links }.push(folder.join(".git"));
            }
            has_head |= is("HEAD");
            if is_folder && !skip(&entry.path()) {
                folders.push(entry.path());
            }
        }
        let has = |name| exists(&folder.join(name));
        if has_head && !folder.ends_with(".git") && (has("commondir") || has("objects") && has("refs")) {
            found.git_folders.push(folder);
        }
    }
    found
}

/// Unlike [`Path::exists`], counts a symlink that leads nowhere.
pub fn exists(path: &Path) -> bool {
    path.symlink_metadata().is_ok()
}

/// The text of a regular file of a sane size. Reading anything else might never end.
pub fn read(path: &Path) -> Option<String> {
    path.metadata().ok().filter(|file| file.is_file() && file.len() < 1 << 24)?;
    Some(String::from_utf8_lossy_owned(fs::read(path).ok()?))
}

/// Folders of the user's whose mode would hide their content, opened until this value is dropped.
#[derive(Debug, Default)]
pub struct Unlocked(Vec<(PathBuf, Permissions)>);

impl Unlocked {
    pub fn allow(&mut self, folder: &Path, access: Access) {
        if rustix::fs::access(folder, access) != Err(rustix::io::Errno::ACCESS) {
            return;
        }
        if let Ok(before) = folder.metadata()
            && fs::set_permissions(folder, Permissions::from_mode(before.mode() | 0o700)).is_ok()
        {
            self.0.push((folder.to_owned(), before.permissions()));
        }
    }
}

impl Drop for Unlocked {
    fn drop(&mut self) {
        for (folder, mode) in self.0.drain(..).rev() {
            // It fails for a folder that has been renamed.
            let _ = fs::set_permissions(folder, mode);
        }
    }
}
