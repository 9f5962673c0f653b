//! The user's own folder as a source.

use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use crate::base::diagnostic::{Diagnostic, Result};
use crate::base::digest::{ContentHash, Key};
use crate::base::name::RelPath;
use crate::base::settings::Settings;
use crate::store::archive::{self, Node, Visitor};
use crate::store::ingest::Error;
use crate::store::{Entry, Object, Tree};

/// A build can read its source, so a project must not be able to name just any folder of the user's.
pub fn source_folder(project: &Path, path: &str, settings: &Settings) -> Result<PathBuf> {
    let folder = fs_err::canonicalize(project.join(path))
        .map_err(|error| Diagnostic::from(error).hint("`source.path` is a folder, relative to cutool.toml"))?;
    let mut allowed = settings.source_folders.iter().map(PathBuf::as_path).chain([project]);
    if folder.is_dir() && allowed.any(|allowed| allowed.canonicalize().is_ok_and(|allowed| folder.starts_with(allowed)))
    {
        return Ok(folder);
    }
    Err(Diagnostic::new(format!("{} is not a folder inside the project", folder.display()))
        .hint("move it into the project, or list it under source-folders in cutool's settings"))
}

/// The hash that the folder's tree would have in the store.
pub fn hash_folder(folder: &Path) -> Result<ContentHash> {
    struct Hashing(Tree);
    impl Visitor for Hashing {
        type Error = Error;

        fn visit(&mut self, path: RelPath, node: Node<'_>) -> Result<(), Error> {
            let entry = match node {
                Node::File { executable, size, content, .. } => Entry::File(Object {
                    hash: ContentHash::of_reader(content).map_err(Error::Store)?,
                    size,
                    executable,
                }),
                Node::Symlink(target) => Entry::Symlink(target),
                Node::Hardlink(target) => return Err(Error::Hardlink(path, target)),
            };
            Ok(self.0.insert(path, entry)?)
        }
    }
    let mut hashing = Hashing(Tree::default());
    archive::read_folder(folder, &mut hashing)?;
    Ok(hashing.0.hash())
}

/// Changes whenever the folder's content may have, and reads no file.
pub fn fingerprint(folder: &Path) -> Key {
    let entries = walkdir::WalkDir::new(folder).into_iter().filter_entry(|entry| entry.file_name() != ".git");
    let stamps = entries.filter_map(|entry| entry.ok()?.path().symlink_metadata().ok());
    let stamps =
        stamps.map(|stamp| format!("{} {} {} {}", stamp.ino(), stamp.len(), stamp.ctime(), stamp.ctime_nsec()));
    Key::builder("fingerprint").list(stamps).finish()
}
