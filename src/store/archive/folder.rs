//! A folder on disk, read as if it were an archive.

use std::io;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use super::{Error, Limited, Node, Visitor, text};

/// Symlinks are reported and never followed. Git's own folder is no part of the content.
pub fn read_folder<V: Visitor>(root: &Path, visitor: &mut V) -> Result<(), V::Error> {
    let out = &mut Limited::new(visitor);
    let entries = walkdir::WalkDir::new(root).min_depth(1).into_iter();
    for entry in entries.filter_entry(|entry| entry.file_name() != ".git") {
        let entry = entry.map_err(|error| Error::from(io::Error::from(error)))?;
        let name = entry.path().trim_prefix(root).as_os_str().as_bytes();
        if entry.file_type().is_symlink() {
            let target = fs_err::read_link(entry.path()).map_err(Error::from)?;
            out.count(0)?;
            out.visit(name, Node::Symlink(text(target.as_os_str().as_bytes())?.to_owned()))?;
        } else if entry.file_type().is_file() {
            let mut file = fs_err::File::open(entry.path()).map_err(Error::from)?;
            let metadata = file.metadata().map_err(Error::from)?;
            let (executable, size) = (metadata.permissions().mode() & 0o100 != 0, metadata.len());
            out.count(size)?;
            out.visit(name, Node::File { executable, size, placeholder: None, content: &mut file })?;
        }
    }
    Ok(())
}
