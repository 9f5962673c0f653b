//! Moving a finished pack into the user's folder. It replaces the files of an earlier pack, and no others.

use std::collections::BTreeMap;
use std::io;
use std::path::Path;

use super::RECEIPT;
use crate::base::atomic;
use crate::base::diagnostic::{Diagnostic, Result};
use crate::base::digest::{self, ContentHash};
use crate::base::name::RelPath;
use crate::binary::inspect::files_in;

type Receipt = BTreeMap<RelPath, ContentHash>;

/// `staged` must be on the same file system as `folder`. Gives the earlier pack's files that are now gone.
pub fn publish(staged: &Path, folder: &Path) -> Result<Vec<RelPath>> {
    let new = files_in(staged)?.into_iter().map(|path| Ok((path.clone(), hash(&staged.join(path))?)));
    let new: Receipt = new.collect::<io::Result<_>>()?;
    let old = std::fs::read(folder.join(RECEIPT)).ok().and_then(|text| serde_json::from_slice::<Receipt>(&text).ok());
    let old = old.unwrap_or_default();
    let holds = |path: &RelPath, wanted: &ContentHash| hash(&folder.join(path)).is_ok_and(|found| found == *wanted);
    // A link in place of a folder would lead a write or a removal somewhere else.
    let blocked = |path: &RelPath| {
        path.parents().any(|parent| folder.join(parent).symlink_metadata().is_ok_and(|found| !found.is_dir()))
    };
    for (path, hash) in &new {
        let is_taken = folder.join(path).symlink_metadata().is_ok();
        if blocked(path) || is_taken && !old.get(path).is_some_and(|old| holds(path, old)) && !holds(path, hash) {
            let path = folder.join(path);
            return Err(Diagnostic::new(format!("{} would replace something that no pack wrote", path.display()))
                .hint("remove it, or name another folder"));
        }
    }
    let stale = old.iter().filter(|(path, hash)| !new.contains_key(*path) && !blocked(path) && holds(path, hash));
    let stale: Vec<RelPath> = stale.map(|(path, _)| path.clone()).collect();
    for path in &stale {
        fs_err::remove_file(folder.join(path))?;
        // Fails for a folder that still holds something.
        path.parents().for_each(|parent| drop(std::fs::remove_dir(folder.join(parent))));
    }
    for path in new.keys() {
        fs_err::create_dir_all(folder.join(path.split().0))?;
        fs_err::rename(staged.join(path), folder.join(path))?;
    }
    atomic::write(&folder.join(RECEIPT), digest::to_json(&new).as_slice())?;
    Ok(stale)
}

/// A symlink's content is its target.
fn hash(path: &Path) -> io::Result<ContentHash> {
    match fs_err::symlink_metadata(path)? {
        found if found.is_symlink() => Ok(ContentHash::of(fs_err::read_link(path)?.as_os_str().as_encoded_bytes())),
        found if found.is_file() => ContentHash::of_reader(fs_err::File::open(path)?),
        _ => Err(io::ErrorKind::InvalidInput.into()),
    }
}
