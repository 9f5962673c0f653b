//! A tree: paths, and the content of each by hash.

use std::collections::{BTreeMap, btree_map};
use std::ops::Bound;

use serde::{Deserialize, Serialize};

use crate::base::digest::ContentHash;
use crate::base::name::RelPath;
use crate::store::archive::Placeholder;

#[derive(Debug, thiserror::Error)]
pub enum TreeError {
    #[error("{0} appears twice, with different content")]
    Twice(RelPath),
    #[error("{0} lies inside {1}, which is not a folder")]
    NotAFolder(RelPath, String),
    #[error("the symlink {0} points out of its tree, to {1:?}")]
    Escapes(RelPath, String),
}

/// One stored file. Hard links share their mode, so the executable bit is part of its identity.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Object {
    pub hash: ContentHash,
    pub size: u64,
    #[serde(rename = "x", default, skip_serializing_if = "std::ops::Not::not")]
    pub executable: bool,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Entry {
    File(Object),
    /// Each environment gets a copy with its own path in place of the placeholder.
    Template(Object, Placeholder),
    Symlink(String),
}

impl Entry {
    pub fn object(&self) -> Option<&Object> {
        match self {
            Self::File(object) | Self::Template(object, _) => Some(object),
            Self::Symlink(_) => None,
        }
    }
}

/// Sorted, so that its hash does not depend on the order of an archive's entries.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Tree(BTreeMap<RelPath, Entry>);

impl Tree {
    pub fn insert(&mut self, path: RelPath, entry: Entry) -> Result<(), TreeError> {
        match self.0.entry(path) {
            btree_map::Entry::Vacant(slot) => drop(slot.insert(entry)),
            btree_map::Entry::Occupied(slot) if *slot.get() == entry => {}
            btree_map::Entry::Occupied(slot) => return Err(TreeError::Twice(slot.key().clone())),
        }
        Ok(())
    }

    /// Makes a template of the file at `path`, if there is one.
    pub fn add_placeholder(&mut self, path: &RelPath, placeholder: Placeholder) {
        if let Some(entry) = self.0.get_mut(path)
            && let Entry::File(object) = *entry
        {
            *entry = Entry::Template(object, placeholder);
        }
    }

    pub fn get(&self, path: &str) -> Option<&Entry> {
        self.0.get(path)
    }

    /// The empty path is the tree's root.
    pub fn has_folder(&self, path: &str) -> bool {
        let start = if path.is_empty() { String::new() } else { format!("{path}/") };
        let mut rest = self.0.range::<str, _>((Bound::Included(start.as_str()), Bound::Unbounded));
        rest.next().is_some_and(|(first, _)| first.as_str().starts_with(&start))
    }

    pub fn iter(&self) -> impl Iterator<Item = (&RelPath, &Entry)> {
        self.0.iter()
    }

    pub fn objects(&self) -> impl Iterator<Item = &Object> {
        self.0.values().filter_map(Entry::object)
    }

    pub fn hash(&self) -> ContentHash {
        ContentHash::of(&crate::base::digest::to_json(self))
    }

    /// Refuses a tree that could not be written out without leaving its folder.
    pub fn check(&self) -> Result<(), TreeError> {
        for (path, entry) in &self.0 {
            if let Some(parent) = path.parents().find(|parent| self.0.contains_key(*parent)) {
                return Err(TreeError::NotAFolder(path.clone(), parent.to_owned()));
            }
            if let Entry::Symlink(target) = entry
                && !path.keeps_inside(target)
            {
                return Err(TreeError::Escapes(path.clone(), target.clone()));
            }
        }
        Ok(())
    }
}
