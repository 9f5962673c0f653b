//! Writing files that others will rely on: whole or not at all, and from sound objects only.

use std::io::{self, Read, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use sha2::{Digest as _, Sha256};
use tempfile::NamedTempFile;

use crate::diagnostic::{Diagnostic, Result};
use crate::digest::Digest;
use crate::store::{Object, Store};

const DRAFT: &str = ".cutool-";

/// A hidden file in `folder`, which is made if need be. The umask decides who can read it.
pub fn draft(folder: &Path) -> io::Result<NamedTempFile> {
    fs_err::create_dir_all(folder)?;
    tempfile::Builder::new().prefix(DRAFT).permissions(PermissionsExt::from_mode(0o666)).tempfile_in(folder)
}

pub fn is_draft(name: &std::ffi::OsStr) -> bool {
    name.as_encoded_bytes().starts_with(DRAFT.as_bytes())
}

/// Gives a draft its name, once it is on the disk.
pub fn publish(draft: NamedTempFile, path: &Path) -> io::Result<()> {
    draft.as_file().sync_all()?;
    fs_err::rename(draft.into_temp_path(), path)
}

pub fn write(path: &Path, mut content: impl Read) -> io::Result<()> {
    let mut file = draft(path.parent().unwrap_or(path))?;
    io::copy(&mut content, &mut file)?;
    publish(file, path)
}

/// Passes bytes on, and keeps their count and their SHA-256.
pub struct Hashing<W> {
    inner: W,
    hasher: Sha256,
    size: u64,
}

impl<W> Hashing<W> {
    pub fn new(inner: W) -> Self {
        Self { inner, hasher: Sha256::new(), size: 0 }
    }

    pub fn finish(self) -> (W, Digest, u64) {
        (self.inner, Digest(self.hasher.finalize().into()), self.size)
    }
}

impl<W: Write> Write for Hashing<W> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let count = self.inner.write(bytes)?;
        self.hasher.update(&bytes[..count]);
        self.size += count as u64;
        Ok(count)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.inner.flush()
    }
}

/// Opens a stored file once its hash has matched, so that damage does not spread to other machines.
pub fn open_object(store: &Store, object: &Object) -> Result<fs_err::File> {
    let path = store.object_path(object);
    if Digest::of_reader(fs_err::File::open(&path)?)? != object.hash {
        return Err(damaged_store(path.display()));
    }
    Ok(fs_err::File::open(path)?)
}

pub fn damaged_store(what: impl std::fmt::Display) -> Diagnostic {
    Diagnostic::new(format!("the store's copy of {what} is damaged")).hint("run `cutool store verify --repair`")
}

/// A tar header that says nothing of the user, the machine or the time.
pub fn header(kind: tar::EntryType, mode: u32, size: u64) -> tar::Header {
    let mut header = tar::Header::new_gnu();
    header.set_entry_type(kind);
    header.set_mode(mode);
    header.set_size(size);
    header.set_uid(0);
    header.set_gid(0);
    header.set_mtime(crate::store::MTIME.unsigned_abs());
    header
}
