//! Writes a file whole or not at all: under a temporary name first, and then by a rename.

use std::ffi::OsStr;
use std::io::{self, Read};
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use tempfile::NamedTempFile;

const PREFIX: &str = ".cutool-";

/// A hidden file in `folder`, which is made if need be. The umask decides who can read it.
pub fn temporary(folder: &Path) -> io::Result<NamedTempFile> {
    fs_err::create_dir_all(folder)?;
    tempfile::Builder::new().prefix(PREFIX).permissions(PermissionsExt::from_mode(0o666)).tempfile_in(folder)
}

pub fn is_temporary(name: &OsStr) -> bool {
    name.as_encoded_bytes().starts_with(PREFIX.as_bytes())
}

/// Gives a temporary file its name, once it is on the disk.
pub fn publish(file: NamedTempFile, path: &Path) -> io::Result<()> {
    file.as_file().sync_all()?;
    fs_err::rename(file.into_temp_path(), path)
}

/// Writes `path`. A file that is there keeps its mode, and a symlink is replaced.
pub fn write(path: &Path, mut content: impl Read) -> io::Result<()> {
    let mut file = temporary(path.parent().unwrap_or(path))?;
    io::copy(&mut content, &mut file)?;
    if let Some(old) = path.symlink_metadata().ok().filter(|old| old.is_file()) {
        file.as_file().set_permissions(old.permissions())?;
    }
    publish(file, path)
}

/// Replaces a file of the user's. If it is a symlink, it stays one, and its target changes.
pub fn replace(path: &Path, text: &str) -> io::Result<()> {
    write(&path.canonicalize().or_else(|_| std::path::absolute(path))?, text.as_bytes())
}

/// Allocating a large file at once saves a third of the time to write it. A size is only a claim until the bytes
/// arrive, so there is a limit.
pub fn reserve(file: &std::fs::File, size: u64) {
    // Where this fails, the writes either work without it or report the cause.
    let _ = rustix::fs::fallocate(file, rustix::fs::FallocateFlags::empty(), 0, size.min(1 << 30));
}
