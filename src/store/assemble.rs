//! How trees make up a store folder: that of a tool, or of an environment.

use std::collections::{BTreeMap, BTreeSet, btree_map};
use std::io;
use std::path::{Path, PathBuf};

use memchr::memmem;
use serde::{Deserialize, Serialize};

use super::staging::{freeze, write_new};
use super::{Entry, Object, Store, Tree, lease, read_sealed, seal, set_mode};
use crate::base::diagnostic::{Diagnostic, Result};
use crate::base::digest::Key;
use crate::base::name::RelPath;
use crate::store::archive::Placeholder;

/// The store's own folder in each environment.
pub(super) const PRIVATE: &str = ".cutool";
pub(super) const LEASE: &str = ".cutool/lease";
const RECORD: &str = ".cutool/assembly";
/// A link-only folder has its record under this name instead, so that one `stat` tells a complete folder.
pub const LINK_ONLY_RECORD: &str = ".cutool/link-only";

pub(super) const USES: &str = ".cutool/uses";

/// The names of the other store folders that `folder` needs beside it.
pub fn linked_folders(folder: &Path) -> Vec<String> {
    std::fs::read_to_string(folder.join(USES)).unwrap_or_default().lines().map(str::to_owned).collect()
}

/// A tree and its place in an environment.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Layer {
    /// What to call it in a message.
    pub name: String,
    /// What it is a part of.
    pub group: String,
    pub into: Option<RelPath>,
    pub tree: Key,
}

impl Layer {
    /// Its folder in an environment at `root`.
    pub(super) fn prefix(&self, root: &Path) -> PathBuf {
        self.into.as_ref().map_or_else(|| root.to_owned(), |into| root.join(into))
    }
}

/// What a store folder is made of. It is kept inside, for `verify` and `gc`.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Assembly {
    pub layers: Vec<Layer>,
    /// The path that templates are filled with. Release 0.1.0 left it out for the folder's real path.
    pub seen_at: Option<PathBuf>,
    /// The names of the folders that it links to, directly or not.
    #[serde(default)]
    pub uses: Vec<String>,
    /// Its tools and their versions, for messages.
    #[serde(default)]
    pub tools: Vec<String>,
    /// Whether it is only a part of environments, and goes when the last of them does.
    #[serde(default)]
    pub is_part: bool,
    /// Whether it, or a folder that it links to, has stubs in place of libraries. It is completed in place.
    #[serde(default)]
    pub is_link_only: bool,
}

/// The file in a folder: its assembly, and whatever its maker needs to make it again.
#[derive(Serialize, Deserialize)]
struct Record<A, O> {
    #[serde(flatten)]
    assembly: A,
    origin: O,
}

#[derive(Debug, Clone, Copy)]
pub struct Placed<'a> {
    pub entry: &'a Entry,
    pub layer: &'a Layer,
}

/// Every path of an environment.
pub type Merged<'a> = BTreeMap<RelPath, Placed<'a>>;

impl Assembly {
    /// `trees` are those of the layers, in their order.
    pub fn merge<'a>(&'a self, trees: impl IntoIterator<Item = &'a Tree>) -> Result<Merged<'a>> {
        let clash = |path: &str, a: &Layer, b: &Layer| {
            let (first, second) = (std::cmp::min(&a.name, &b.name), std::cmp::max(&a.name, &b.name));
            Diagnostic::new(format!("{first} and {second} both provide {path}, with different content")).hint(
                "leave that path out of one of them, with `drop` in its recipe; under [conda], choose other versions",
            )
        };
        let mut merged = Merged::new();
        for (layer, tree) in self.layers.iter().zip(trees) {
            for (path, entry) in tree.iter() {
                match merged.entry(layer.into.as_ref().map_or_else(|| path.clone(), |into| into.join(path))) {
                    btree_map::Entry::Vacant(slot) => drop(slot.insert(Placed { entry, layer })),
                    btree_map::Entry::Occupied(slot) if slot.get().entry == entry => {}
                    btree_map::Entry::Occupied(slot) => {
                        return Err(clash(slot.key().as_str(), slot.get().layer, layer));
                    }
                }
            }
        }
        let folders = folders(&merged);
        if let Some((path, file)) = folders.iter().find_map(|folder| merged.get_key_value(*folder)) {
            let inside = merged.iter().find(|(inner, _)| inner.parents().any(|parent| parent == path.as_str()));
            return Err(clash(path.as_str(), file.layer, inside.map_or(file.layer, |(_, inner)| inner.layer)));
        }
        if folders.contains(PRIVATE) || merged.contains_key(PRIVATE) {
            return Err(Diagnostic::new(format!("a recipe writes to {PRIVATE}, which is the store's own folder")));
        }
        Ok(merged)
    }
}

pub(super) fn folders<'a>(merged: &'a Merged<'_>) -> BTreeSet<&'a str> {
    let mut folders = BTreeSet::new();
    let mut last = "";
    for path in merged.keys().filter(|path| std::mem::replace(&mut last, path.split().0) != last) {
        path.parents().all(|parent| folders.insert(parent));
    }
    folders
}

impl Store {
    pub fn assembly(&self, env: &str) -> Option<Assembly> {
        let mut assembly: Assembly = self.record(env)?;
        if assembly.tools.is_empty() {
            assembly.tools = assembly.layers.iter().map(|layer| layer.group.clone()).collect();
            assembly.tools.dedup();
        }
        Some(assembly)
    }

    /// What the maker of `env` recorded.
    pub fn origin<O: serde::de::DeserializeOwned>(&self, env: &str) -> Option<O> {
        self.record::<Record<Assembly, O>>(env).map(|record| record.origin)
    }

    fn record<T: serde::de::DeserializeOwned>(&self, env: &str) -> Option<T> {
        [RECORD, LINK_ONLY_RECORD].iter().find_map(|name| read_sealed(&self.env_path(env).join(name)))
    }

    /// Costs one `stat` for a complete folder. The record is as old as every stored file, so a purge by age takes it too.
    pub fn has_record(&self, env: &str) -> bool {
        self.is_complete(env) || self.is_link_only(env)
    }

    /// Whether `env` is there, with its real libraries.
    pub fn is_complete(&self, env: &str) -> bool {
        self.env_path(env).join(RECORD).exists()
    }

    pub fn is_link_only(&self, env: &str) -> bool {
        self.env_path(env).join(LINK_ONLY_RECORD).exists()
    }

    /// The content of a template, for an environment that is seen at `root`.
    pub fn fill(&self, object: &Object, placeholder: &Placeholder, layer: &Layer, root: &Path) -> io::Result<Vec<u8>> {
        let prefix = if placeholder.parent { root.parent().unwrap_or(root).to_owned() } else { layer.prefix(root) };
        let content = fs_err::read(self.object_path(object))?;
        replace_prefix(&content, placeholder, prefix.as_os_str().as_encoded_bytes()).ok_or_else(|| {
            let limit = placeholder.text.len();
            io::Error::other(format!("{} needs a path of at most {limit} bytes; use a shorter CUTOOL_HOME", layer.name))
        })
    }

    /// Makes one entry at `path`.
    pub(super) fn place(&self, path: &Path, placed: Placed<'_>, root: &Path) -> io::Result<()> {
        match placed.entry {
            Entry::Symlink(target) => fs_err::os::unix::fs::symlink(target, path),
            Entry::Template(object, placeholder) => {
                write_new(path, &self.fill(object, placeholder, placed.layer, root)?, object.executable)
            }
            Entry::File(object) => self.link(object, path),
        }
    }

    /// Copies where a link fails: on some file systems, at the limit of links to one file, and for another user's file.
    pub(super) fn link(&self, object: &Object, path: &Path) -> io::Result<()> {
        std::fs::hard_link(self.object_path(object), path).or_else(|_| self.copy(object, path))
    }

    /// Writes a copy of `tree` that may be changed into the empty `folder`.
    pub fn copy_out(&self, tree: &Tree, folder: &Path) -> Result<()> {
        tree.check().map_err(|error| Diagnostic::caused_by(&error))?;
        for (path, entry) in tree.iter() {
            fs_err::create_dir_all(folder.join(path.split().0))?;
            let path = folder.join(path);
            match entry {
                Entry::Symlink(target) => fs_err::os::unix::fs::symlink(target, path)?,
                Entry::File(object) | Entry::Template(object, _) => {
                    self.copy(object, &path)?;
                    set_mode(&path, if object.executable { 0o755 } else { 0o644 })?;
                }
            }
        }
        Ok(())
    }

    fn copy(&self, object: &Object, path: &Path) -> io::Result<()> {
        let mut copy = fs_err::File::create_new(path)?;
        io::copy(fs_err::File::open(self.object_path(object))?.file_mut(), copy.file_mut())?;
        freeze(&copy, object.executable)
    }

    /// Read-only, so that nothing is added or replaced by accident; but a group must be able to collect it.
    pub(super) fn folder_mode(&self) -> u32 {
        if self.is_shared() { 0o2775 } else { 0o555 }
    }

    pub(super) fn write_record(folder: &Path, assembly: &Assembly, origin: &impl Serialize) -> io::Result<()> {
        fs_err::create_dir_all(folder.join(PRIVATE))?;
        lease::open_lock(&folder.join(LEASE))?;
        let uses: String = assembly.uses.iter().flat_map(|name| [name, "\n"]).collect();
        let (record, other) =
            if assembly.is_link_only { (LINK_ONLY_RECORD, RECORD) } else { (RECORD, LINK_ONLY_RECORD) };
        super::remove(&folder.join(other))?;
        for (name, content) in [(USES, uses.into_bytes()), (record, seal(&Record { assembly, origin }))] {
            super::remove(&folder.join(name))?;
            write_new(&folder.join(name), &content, false)?;
        }
        Ok(())
    }
}

/// In a binary file each changed string is padded back to its length. `None` if the prefix does not fit.
fn replace_prefix(content: &[u8], placeholder: &Placeholder, prefix: &[u8]) -> Option<Vec<u8>> {
    let old = placeholder.text.as_bytes();
    let replace = |text: &[u8]| {
        let (mut new, mut from) = (Vec::with_capacity(text.len()), 0);
        for at in memmem::find_iter(text, old) {
            new.extend_from_slice(&text[from..at]);
            new.extend_from_slice(prefix);
            from = at + old.len();
        }
        new.extend_from_slice(&text[from..]);
        new
    };
    if !placeholder.binary {
        return Some(replace(content));
    }
    old.len().checked_sub(prefix.len())?;
    let (mut new, mut from) = (content.to_vec(), 0);
    while let Some(start) = memmem::find(&content[from..], old).map(|at| from + at) {
        from = memchr::memchr(0, &content[start..]).map_or(content.len(), |at| start + at).max(start + old.len());
        let mut string = replace(&content[start..from]);
        string.resize(from - start, 0);
        new[start..from].copy_from_slice(&string);
    }
    Some(new)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn binary_strings_keep_their_length() {
        let placeholder = |binary| Placeholder { text: "/old/old".into(), binary, parent: false };
        let content = b"a\0/old/old/x:/old/old/y\0b";
        assert_eq!(
            replace_prefix(content, &placeholder(true), b"/new").unwrap(),
            b"a\0/new/x:/new/y\0\0\0\0\0\0\0\0\0b"
        );
        assert_eq!(replace_prefix(content, &placeholder(false), b"/new").unwrap(), b"a\0/new/x:/new/y\0b");
        assert_eq!(replace_prefix(content, &placeholder(true), b"/much/too/long"), None);
    }
}
