//! A recipe with every choice made: all that decides one tool's files and variables.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::base::artifact::Artifact;
use crate::base::digest::{ContentHash, Key};
use crate::base::layout::Layout;
use crate::base::name::{RelPath, Variable};

/// Stands for the environment's root in variables and generated files.
pub const ROOT: &str = "@ENV@";
/// Stands for the folder that holds the store folders of all tools.
pub const STORE: &str = "@STORE@";
/// Stands, in variables and in files for editors, for a path that leads to the project's environment also after the lock has changed.
pub const STABLE: &str = "@STABLE@";

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Package {
    pub tool: String,
    pub version: String,
    /// The recipe's file name, which tells variants of one version apart.
    pub recipe: String,
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub env: BTreeMap<Variable, String>,
    /// Folders of the environment, for variables that hold a list. Those of later packages come first.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub paths: BTreeMap<Variable, Vec<RelPath>>,
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub links: BTreeMap<RelPath, String>,
    /// One that starts with `#!` is executable.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub files: BTreeMap<RelPath, String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub unpack: Vec<Unpack>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub build: Option<Build>,
    /// Whether the tool has store folders of its own. The tools of a version 1 lock all share one.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub separate: bool,
    /// Whether a shell does without the tool's own folder, until one of its programs asks for it.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub on_demand: bool,
    /// Lines for the CMake toolchain file.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub cmake: Vec<String>,
    /// Folders whose `files`, from any tool, a source build does not see.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub hide_from_builds: Vec<RelPath>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Unpack {
    pub into: RelPath,
    #[serde(default)]
    pub layout: Layout,
    pub archives: Vec<Artifact>,
    /// Whether these archives get a store folder of their own, so that the tool's path does not depend on them.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub separate: bool,
    /// `None` for what `--link-only` has no bearing on.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub fetch: Option<Fetch>,
}

/// Whether archives are unpacked with `--link-only`, or without.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Fetch {
    /// Only without: the real libraries.
    Full,
    /// Only with: what stands in for them. Each of its paths must also be one of theirs.
    LinkOnly,
    /// With and without: the stubs that links use either way.
    Both,
}

impl Fetch {
    /// Whether such archives go with those before them, and into their store folder.
    pub fn is_addition(self) -> bool {
        self != Self::Full
    }
}

impl Unpack {
    pub fn is_fetched(&self, link_only: bool) -> bool {
        self.fetch != Some(if link_only { Fetch::Full } else { Fetch::LinkOnly })
    }

    pub fn each(&self) -> impl Iterator<Item = (&Self, &Artifact)> {
        self.archives.iter().map(move |archive| (self, archive))
    }

    pub fn tree_key(&self, archive: &Artifact) -> Key {
        let key = self.layout.key_for(archive);
        archive.tree.map_or(key, |tree| pinned_tree_key(key, tree))
    }
}

/// A tree may come from a cache on the word of a lock alone. The hash that the lock gives is therefore part of its
/// key in the store, so that a lock which lies cannot change what another project gets.
pub fn pinned_tree_key(key: Key, tree: ContentHash) -> Key {
    Key::of_encoded(format!(r#"["{key}","{tree}"]"#).as_bytes())
}

/// A script that turns a source into the folder `into`.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Build {
    pub into: RelPath,
    /// The tools that the script sees.
    pub with: Vec<String>,
    /// The user's own folder, relative to the manifest, in place of `source`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub path: Option<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub patches: Vec<String>,
    pub script: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub source: Option<Unpack>,
}

impl Package {
    /// Every archive, with the rules that it is unpacked by.
    pub fn archives(&self) -> impl Iterator<Item = (&Unpack, &Artifact)> {
        let source = self.build.iter().filter_map(|build| build.source.as_ref());
        self.unpack.iter().chain(source).flat_map(Unpack::each)
    }
}

/// The variables that `packages` set, with [`ROOT`] for the environment. A later package wins.
pub fn variables<'a>(packages: impl IntoIterator<Item = &'a Package>) -> BTreeMap<Variable, String> {
    let mut variables = BTreeMap::<Variable, String>::new();
    for package in packages {
        variables.extend(package.env.clone());
        for (name, folders) in &package.paths {
            let list = folders.iter().map(|folder| format!("{ROOT}/{folder}")).chain(variables.remove(name));
            variables.insert(name.clone(), list.collect::<Vec<_>>().join(":"));
        }
    }
    variables
}
