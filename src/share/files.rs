//! Reading stored files for other machines, and the tar headers that they travel under.

use crate::base::diagnostic::{Diagnostic, Result};
use crate::base::digest::ContentHash;
use crate::store::{Object, Store};

/// Opens a stored file once its hash has matched, so that damage does not spread to other machines.
pub fn open_object(store: &Store, object: &Object) -> Result<fs_err::File> {
    let path = store.object_path(object);
    if ContentHash::of_reader(fs_err::File::open(&path)?)? != object.hash {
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
