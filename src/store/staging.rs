//! Files on their way into the store. Nothing is visible until [`Staging::publish`].

use std::collections::HashMap;
use std::io::{self, Read, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use fs_err::File;

use super::{MTIME, Object, Scratch, Store, Tree};
use crate::base::atomic::reserve;
use crate::base::digest::{ContentHash, Key};

/// A file up to this size is hashed before it is written, so that a duplicate is never written.
const CHUNK: usize = 256 << 10;

#[derive(Debug)]
pub enum AddError {
    Read(io::Error),
    Write(io::Error),
}

#[derive(Debug)]
pub struct Staging<'a> {
    store: &'a Store,
    folder: Scratch,
    files: HashMap<Object, PathBuf>,
    buffer: Vec<u8>,
}

impl<'a> Staging<'a> {
    pub(super) fn new(store: &'a Store) -> io::Result<Self> {
        Ok(Self { store, folder: store.scratch()?, files: HashMap::new(), buffer: Vec::new() })
    }

    /// Stages exactly `size` bytes of `content`.
    pub fn add(&mut self, content: &mut dyn Read, size: u64, executable: bool) -> Result<Object, AddError> {
        let mut buffer = std::mem::take(&mut self.buffer);
        buffer.resize(CHUNK, 0);
        let object = match usize::try_from(size).ok().and_then(|size| buffer.get_mut(..size)) {
            Some(whole) => {
                content.read_exact(whole).map_err(AddError::Read)?;
                self.add_bytes(whole, executable).map_err(AddError::Write)?
            }
            None => self.add_stream(content, size, executable, &mut buffer)?,
        };
        self.buffer = buffer;
        Ok(object)
    }

    pub fn add_bytes(&mut self, content: &[u8], executable: bool) -> io::Result<Object> {
        let object = Object { hash: ContentHash::of(content), size: content.len() as u64, executable };
        if self.is_new(&object) {
            let path = self.next_path();
            write_new(&path, content, executable)?;
            self.files.insert(object, path);
        }
        Ok(object)
    }

    fn add_stream(
        &mut self,
        content: &mut dyn Read,
        size: u64,
        executable: bool,
        buffer: &mut [u8],
    ) -> Result<Object, AddError> {
        let path = self.next_path();
        let mut file = File::create_new(&path).map_err(AddError::Write)?;
        reserve(file.file(), size);
        let mut hasher = blake3::Hasher::new();
        while hasher.count() < size {
            let chunk = &mut buffer[..(size - hasher.count()).min(CHUNK as u64) as usize];
            content.read_exact(chunk).map_err(AddError::Read)?;
            hasher.update(chunk);
            file.write_all(chunk).map_err(AddError::Write)?;
        }
        let object = Object { hash: hasher.finalize().into(), size, executable };
        if self.is_new(&object) {
            freeze(&file, executable).map_err(AddError::Write)?;
            self.files.insert(object, path);
        } else {
            fs_err::remove_file(path).map_err(AddError::Write)?;
        }
        Ok(object)
    }

    fn is_new(&self, object: &Object) -> bool {
        !self.files.contains_key(object) && !self.store.holds(object)
    }

    fn next_path(&self) -> PathBuf {
        self.folder.path().join(self.files.len().to_string())
    }

    /// Objects go first, so that a listed tree always has its files.
    pub fn publish<'t>(self, trees: impl IntoIterator<Item = (Key, &'t Tree)>) -> io::Result<()> {
        // Another archive may have brought the same file since, and an environment may be linked to that one.
        for (object, path) in self.files.iter().filter(|(object, _)| !self.store.holds(object)) {
            fs_err::rename(path, self.store.object_path(object))?;
        }
        trees.into_iter().try_for_each(|(key, tree)| self.store.write_sealed(&self.store.tree_path(key), tree))
    }
}

pub(super) fn write_new(path: &Path, content: &[u8], executable: bool) -> io::Result<()> {
    let mut file = File::create_new(path)?;
    file.write_all(content)?;
    freeze(&file, executable)
}

/// Gives a file the mode and the mtime of the store, whatever the umask and the clock.
pub(super) fn freeze(file: &File, executable: bool) -> io::Result<()> {
    file.set_permissions(PermissionsExt::from_mode(if executable { 0o555 } else { 0o444 }))?;
    file.set_modified(SystemTime::UNIX_EPOCH + Duration::from_secs(MTIME.unsigned_abs()))
}

#[cfg(test)]
mod tests {
    use std::os::unix::fs::MetadataExt;

    use super::*;

    #[test]
    fn a_file_that_two_archives_stage_at_once_is_stored_once() {
        let home = tempfile::tempdir().unwrap();
        let store = Store::new(home.path());
        let writer = store.writer().unwrap();
        let [mut first, mut second] = [(); 2].map(|()| writer.stage().unwrap());
        let [object, _] = [&mut first, &mut second].map(|staging| staging.add_bytes(b"same", false).unwrap());
        let link = home.path().join("link");
        first.publish([]).unwrap();
        store.link(&object, &link).unwrap();
        second.publish([]).unwrap();
        assert_eq!(link.metadata().unwrap().nlink(), 2);
    }
}
