//! The layout of the lock's file, which `docs/formats.md` describes.
//!
//! Version policy: every released version stays readable. `version` goes up whenever a lock could hold something that
//! an older cutool would not know, which then refuses the file and leaves it alone.
//!
//! Each entry is named `NAME@DIGEST` after its content. So nothing stands twice, no name depends on a neighbour, and
//! a careless edit shows at once. These digests are part of the format.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::{Asked, Slot};
use crate::base::artifact::Artifact;
use crate::base::digest::{ContentHash, Key};
use crate::base::gpu::Arch;
use crate::base::version::Version;

pub const VERSION: u32 = 2;

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
pub struct File {
    pub version: u32,
    /// The release of cutool.
    pub written_by: Version,
    pub environment: Vec<EnvironmentEntry>,
    #[serde(default)]
    pub tool: BTreeMap<String, ToolEntry>,
    #[serde(default)]
    pub archives: BTreeMap<String, Artifact>,
    #[serde(default)]
    pub trees: BTreeMap<String, ContentHash>,
    #[serde(default)]
    pub texts: BTreeMap<String, String>,
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct EnvironmentEntry {
    #[serde(rename = "for")]
    pub slot: Slot,
    pub archs: Vec<Arch>,
    pub tools: Vec<String>,
    pub texts: Vec<String>,
    pub asked: Asked,
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ToolEntry {
    pub name: String,
    pub version: String,
    pub texts: Vec<String>,
    /// By set and package name, the digest in the name of an archive's entry.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub pins: BTreeMap<String, BTreeMap<String, String>>,
}

impl ToolEntry {
    pub fn entry_name(&self, recipe: &str) -> String {
        let pins = self.pins.iter().flat_map(|(set, pins)| pins.iter().flat_map(move |(name, pin)| [set, name, pin]));
        let digest = Key::builder("tool").list([recipe, &self.name, &self.version]).list(&self.texts).list(pins);
        entry_name(recipe, digest.finish())
    }
}

pub fn text_digest(path: &str, text: &str) -> Key {
    Key::builder("text").field(path).field(text).finish()
}

/// Of all that a pin says. The tree's hash is no part of it.
pub fn archive_digest(archive: &Artifact) -> Key {
    Key::builder("archive")
        .field(archive.file.as_str())
        .field(archive.sha256.0)
        .list(archive.size.map(u64::to_le_bytes))
        .list(archive.from.iter().map(ToString::to_string))
        .list(&archive.license)
        .finish()
}

pub fn text_name(path: &str, text: &str) -> String {
    entry_name(path, text_digest(path, text))
}

pub fn archive_name(name: &str, archive: &Artifact) -> String {
    entry_name(name, archive_digest(archive))
}

/// `key` is that of the archive with its layout.
pub fn tree_name(archive: &Artifact, key: Key) -> String {
    entry_name(archive.name(), key)
}

fn entry_name(name: &str, digest: Key) -> String {
    format!("{name}@{}", &digest.short()[..8])
}

/// The name and the digest.
pub fn split_name(entry: &str) -> (&str, &str) {
    entry.rsplit_once('@').unwrap_or((entry, ""))
}
