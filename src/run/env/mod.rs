//! What an environment is made of, worked out from its packages alone.
//!
//! Each tool has store folders of its own, whose names depend only on that tool and on those that it names. An
//! environment is one more folder, of symlinks to them. `units` splits the packages, `folders` groups the pieces and
//! names the result, `overlay` makes the symlinks, and `description` says where each variable leads.

mod declared;
mod description;
mod folders;
mod format1;
mod overlay;
mod units;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

pub use description::variables;
pub use folders::{Folder, Folders, Trees};
use serde::{Deserialize, Serialize};

use crate::base::digest::{ContentHash, Key};
use crate::project::package::{Build, Package, Unpack};
use crate::store::Store;

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Plan {
    pub packages: Vec<Package>,
    /// For each tool that is built from the user's folder: that folder, and the hash of its content.
    #[serde(rename = "folders")]
    pub sources: BTreeMap<String, (PathBuf, ContentHash)>,
    /// Where it will be seen, if not at its place in the store.
    pub seen_at: Option<PathBuf>,
    /// Whether stubs stand in for the libraries that have them. The folders have the same names either way, so that
    /// what is built with stubs finds the real libraries once they are fetched.
    #[serde(default)]
    pub link_only: bool,
}

impl Plan {
    pub fn folders(&self, store: &Store) -> Folders<'_> {
        Folders::of(self, store)
    }

    #[must_use]
    pub fn with_link_only(&self, link_only: bool) -> Self {
        Self { link_only, ..self.clone() }
    }

    /// Whether the tools come from a version 1 lock, and so share one folder.
    fn is_format1(&self) -> bool {
        self.packages.iter().all(|package| !package.separate)
    }

    /// Each after those that it needs.
    pub fn builds(&self) -> impl Iterator<Item = (&Package, &Build)> {
        self.packages.iter().filter_map(|package| Some((package, package.build.as_ref()?)))
    }

    /// The packages that `build` sees. A built one counts only if it comes earlier, so that there is no cycle.
    fn inputs(&self, package: &Package, build: &Build) -> Vec<Package> {
        let own = self.packages.iter().position(|other| other.tool == package.tool).unwrap_or(0);
        let usable = self.packages.iter().enumerate().filter(|(index, other)| other.build.is_none() || *index < own);
        let mut inputs: Vec<Package> =
            usable.map(|(_, other)| other).filter(|other| build.with.contains(&other.tool)).cloned().collect();
        let hidden = self.hidden_from_builds();
        for input in &mut inputs {
            input.on_demand = false;
            input.files.retain(|path, _| !path.parents().any(|folder| hidden.contains(&folder)));
        }
        inputs
    }

    fn hidden_from_builds(&self) -> Vec<&str> {
        if self.is_format1() {
            return vec![format1::HIDDEN_FROM_BUILDS];
        }
        self.packages.iter().flat_map(|package| &package.hide_from_builds).map(|folder| folder.as_str()).collect()
    }

    /// The hash of every input: the source, the script with its options, and the tools with their target and GPUs.
    pub fn build_key(&self, package: &Package, build: &Build) -> Key {
        let inputs = self.inputs(package, build);
        let built: Vec<Key> =
            inputs.iter().filter_map(|input| Some(self.build_key(input, input.build.as_ref()?))).collect();
        let folder = self.sources.get(&package.tool).map(|(_, content)| *content);
        if self.is_format1() {
            return format1::build_key(build, folder, &inputs, &built);
        }
        let trees = |unpack: &Unpack| Vec::from_iter(unpack.archives.iter().map(|archive| unpack.tree_key(archive).0));
        let key = Key::builder("build").field(build.into.as_str()).field(&build.script).list(&build.patches);
        let mut key = key.list(build.source.iter().flat_map(trees)).list(folder.map(|hash| hash.0));
        for input in &inputs {
            key = key.field(units::files_key(&input.files, &input.links).0).list(&input.cmake);
            for unpack in &input.unpack {
                key = key.field(unpack.into.as_str()).list(trees(unpack));
            }
        }
        let variables = crate::project::package::variables(&inputs);
        let key = key.list(variables.iter().flat_map(|(name, value)| [name.as_str(), value]));
        key.list(built.iter().map(|key| key.0)).finish()
    }

    /// The environment that `build` runs in. It has a real folder where the result will be.
    pub fn for_build(&self, package: &Package, build: &Build, seen_at: Option<&Path>) -> Self {
        let mut packages = self.inputs(package, build);
        let files = ".pending".parse().map(|name| (build.into.join(&name), String::new())).into_iter().collect();
        let hide_from_builds = vec![build.into.clone()];
        packages.push(Package { tool: package.tool.clone(), files, hide_from_builds, ..Package::default() });
        Self {
            packages,
            sources: self.sources.clone(),
            seen_at: seen_at.map(Path::to_owned),
            link_only: self.link_only,
        }
    }
}
