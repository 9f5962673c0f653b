//! Reading the user's files and folders.

use std::io;
use std::path::Path;

use crate::base::atomic;
use crate::base::diagnostic::{Diagnostic, Result};
use crate::base::name::RelPath;

/// The content of a regular file.
pub fn map_file(path: &Path) -> Result<memmap2::Mmap> {
    let file = fs_err::File::open(path)?;
    // SAFETY: the map is read-only. As with any tool that maps its input, another process must not rewrite the
    // file meanwhile.
    let map = unsafe { memmap2::Mmap::map(file.file()) };
    map.map_err(|error| Diagnostic::from(error).context(format!("cannot map {}", path.display())))
}

/// Everything under `folder` but the folders, in order. Symlinks are not followed.
pub fn files_in(folder: &Path) -> Result<Vec<RelPath>> {
    let walk = walkdir::WalkDir::new(folder).min_depth(1).sort_by_file_name().into_iter();
    let mut paths = Vec::new();
    for entry in walk.filter_entry(|entry| !atomic::is_temporary(entry.file_name())) {
        let entry = entry.map_err(io::Error::from)?;
        if !entry.file_type().is_dir() {
            let path = entry.path().strip_prefix(folder).ok().and_then(Path::to_str).and_then(|path| path.parse().ok());
            paths.push(path.ok_or_else(|| {
                Diagnostic::new(format!("the path {} is too long or not UTF-8", entry.path().display()))
                    .hint("rename it")
            })?);
        }
    }
    Ok(paths)
}

pub fn file_name(path: &Path) -> String {
    path.file_name().unwrap_or_default().to_string_lossy().into_owned()
}
