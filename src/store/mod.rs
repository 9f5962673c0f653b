//! Immutable files and trees by hash, and the folders of tools and environments that are linked from them.
//!
//! Everything is made under `tmp` and published by a rename, so a reader sees it whole or not at all.
//! File locks only keep `gc` away from what is in use; nothing else depends on them.
//! `docs/formats.md` describes the folders.

pub mod archive;
mod assemble;
mod builder;
mod gc;
pub mod ingest;
mod lease;
mod projects;
mod read_only;
mod staging;
mod sync;
mod tree;
mod verify;

use std::ffi::OsStr;
use std::io::{self, Write};
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};

pub use assemble::{Assembly, LINK_ONLY_RECORD, Layer, Merged, Placed, linked_folders};
pub use builder::{Arrived, FolderBuilder};
pub use gc::{Collected, Keep, Removed, Usage};
pub use lease::{Lease, Writer};
pub use projects::ProjectState;
pub use staging::{AddError, Staging};
pub use sync::SYNC_VERB;
pub use tree::{Entry, Object, Tree, TreeError};
pub use verify::{Damage, Fault};

use crate::base::digest::{ContentHash, Key};

/// The format version. A later format gets a folder of its own.
const FORMAT: &str = "v1";

/// Every stored file has this mtime, the second day that a zip file can hold. Writing to the file changes it.
pub const MTIME: i64 = 315_619_200;

/// The store's top-level folders.
#[derive(Debug, Clone, Copy)]
pub enum Area {
    Objects,
    Trees,
    Envs,
    /// The projects that use the store.
    Roots,
    /// For each project, the environment that it has now.
    Projects,
    /// Whatever can be worked out again.
    Cache,
    Logs,
    /// Who is using what, where file locks do not work.
    Leases,
    /// The boots that wrote something which may not have reached the disk.
    Unsynced,
    Tmp,
}

impl Area {
    const ALL: [Self; 10] = [
        Self::Objects,
        Self::Trees,
        Self::Envs,
        Self::Roots,
        Self::Projects,
        Self::Cache,
        Self::Logs,
        Self::Leases,
        Self::Unsynced,
        Self::Tmp,
    ];

    fn name(self) -> &'static str {
        match self {
            Self::Objects => "objects",
            Self::Trees => "trees",
            Self::Envs => "envs",
            Self::Roots => "roots",
            Self::Projects => "projects",
            Self::Cache => "cache",
            Self::Logs => "logs",
            Self::Leases => "leases",
            Self::Unsynced => "unsynced",
            Self::Tmp => "tmp",
        }
    }
}

#[derive(Debug, Clone)]
pub struct Store {
    root: PathBuf,
    /// Whether this program answers to [`SYNC_VERB`].
    can_sync: bool,
}

impl Store {
    /// Touches nothing on disk, so that a read-only store can be entered.
    pub fn new(home: &Path) -> Self {
        Self { root: home.join(FORMAT), can_sync: false }
    }

    /// For a program that answers to [`SYNC_VERB`]: it is started again, in the background, after each write.
    #[must_use]
    pub fn with_background_sync(self) -> Self {
        Self { can_sync: true, ..self }
    }

    pub fn root(&self) -> &Path {
        &self.root
    }

    pub fn area(&self, area: Area) -> PathBuf {
        self.root.join(area.name())
    }

    pub fn object_path(&self, object: &Object) -> PathBuf {
        [self.root.as_os_str(), Area::Objects.name().as_ref(), object_name(object).as_ref()]
            .join(OsStr::new("/"))
            .into()
    }

    fn tree_path(&self, key: Key) -> PathBuf {
        self.area(Area::Trees).join(key.to_string())
    }

    pub fn env_path(&self, name: &str) -> PathBuf {
        self.area(Area::Envs).join(name)
    }

    /// A tree's listing, unless it is absent or damaged. Its objects are not looked at.
    pub fn tree(&self, key: Key) -> Option<Tree> {
        read_sealed(&self.tree_path(key))
    }

    /// A tree, if each of its objects is there and shows no sign of a change.
    pub fn whole_tree(&self, key: Key) -> Option<Tree> {
        self.tree(key).filter(|tree| tree.objects().all(|object| self.holds(object)))
    }

    /// Costs one `stat`, unless the mtime is off: then a copied store and an edited file differ by their hash.
    pub fn holds(&self, object: &Object) -> bool {
        let path = self.object_path(object);
        path.symlink_metadata().is_ok_and(|metadata| {
            metadata.len() == object.size
                && (metadata.mode() & 0o100 != 0) == object.executable
                && (metadata.mtime() == MTIME || verify::is_copy_of(&path, object))
        })
    }

    pub fn cached<T: serde::de::DeserializeOwned>(&self, key: Key) -> Option<T> {
        read_sealed(&self.area(Area::Cache).join(key.to_string()))
    }

    pub fn cache(&self, key: Key, value: &impl serde::Serialize) -> io::Result<()> {
        self.write_sealed(&self.area(Area::Cache).join(key.to_string()), value)
    }

    pub fn envs(&self) -> io::Result<Vec<String>> {
        Ok(self.list(Area::Envs)?.iter().map(|path| file_name(path).to_owned()).collect())
    }

    fn list(&self, area: Area) -> io::Result<Vec<PathBuf>> {
        list(&self.area(area))
    }

    /// A private folder that goes away when dropped, or with the next `gc` after a crash.
    pub fn scratch(&self) -> io::Result<Scratch> {
        let tmp = self.area(Area::Tmp);
        let folder = tempfile::Builder::new().prefix("").rand_bytes(12).tempdir_in(&tmp)?;
        self.share(folder.path())?;
        Ok(Scratch(folder.keep()))
    }

    /// A store in a folder that is setgid and group-writable belongs to that group, whatever a member's umask.
    fn is_shared(&self) -> bool {
        let home = self.root.parent().and_then(|home| home.metadata().ok());
        home.is_some_and(|home| home.mode() & 0o2020 == 0o2020)
    }

    fn share(&self, folder: &Path) -> io::Result<()> {
        if self.is_shared() { set_mode(folder, 0o2775) } else { Ok(()) }
    }

    fn write_sealed(&self, path: &Path, value: &impl serde::Serialize) -> io::Result<()> {
        write_unsynced(&self.area(Area::Tmp), path, &seal(value), 0o444)
    }
}

#[derive(Debug)]
pub struct Scratch(PathBuf);

impl Scratch {
    pub fn path(&self) -> &Path {
        &self.0
    }
}

impl Drop for Scratch {
    fn drop(&mut self) {
        // Whatever stays behind, `gc` clears.
        let _ = remove(&self.0);
    }
}

/// Its path under `objects`.
fn object_name(object: &Object) -> String {
    let hash = const_hex::encode(object.hash.0);
    [&hash[..1], "/", &hash, if object.executable { "x" } else { "" }].concat()
}

/// JSON behind a line that holds its hash, so that a torn or edited record reads as absent.
fn seal(value: &impl serde::Serialize) -> Vec<u8> {
    let json = crate::base::digest::to_json(value);
    [format!("{}\n", ContentHash::of(&json)).into_bytes(), json].concat()
}

fn read_sealed<T: serde::de::DeserializeOwned>(path: &Path) -> Option<T> {
    let text = std::fs::read_to_string(path).ok()?;
    let (hash, json) = text.split_once('\n')?;
    (hash.parse().ok() == Some(ContentHash::of(json.as_bytes()))).then(|| serde_json::from_str(json).ok())?
}

/// An atomic write that does not wait for the disk, for files whose readers notice a torn one.
fn write_unsynced(staging: &Path, path: &Path, content: &[u8], mode: u32) -> io::Result<()> {
    let mut file = crate::base::atomic::temporary(staging)?;
    file.write_all(content)?;
    file.as_file().set_permissions(PermissionsExt::from_mode(mode))?;
    fs_err::rename(file.into_temp_path(), path)
}

fn list(folder: &Path) -> io::Result<Vec<PathBuf>> {
    match fs_err::read_dir(folder) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(Vec::new()),
        entries => entries?.map(|entry| Ok(entry?.path())).collect(),
    }
}

fn file_name(path: &Path) -> &str {
    path.file_name().and_then(|name| name.to_str()).unwrap_or_default()
}

fn set_mode(path: &Path, mode: u32) -> io::Result<()> {
    fs_err::set_permissions(path, PermissionsExt::from_mode(mode))
}

/// Removes a file, or a folder even if it is read-only. What is already gone counts as removed.
fn remove(path: &Path) -> io::Result<()> {
    let result = fs_err::symlink_metadata(path).and_then(|metadata| {
        if !metadata.is_dir() {
            return fs_err::remove_file(path);
        }
        if metadata.mode() & 0o700 != 0o700 {
            set_mode(path, 0o755)?;
        }
        list(path)?.iter().try_for_each(|inner| remove(inner))?;
        fs_err::remove_dir(path)
    });
    result.or_else(|error| if error.kind() == io::ErrorKind::NotFound { Ok(()) } else { Err(error) })
}
