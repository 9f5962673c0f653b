//! What an environment is made of, worked out from its packages alone: its name, layers and own files.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::base::diagnostic::{Diagnostic, Result};
use crate::base::digest::{ContentHash, Key};
use crate::project::package::{Build, Package, ROOT};
use crate::store::archive::Placeholder;
use crate::store::{Assembly, Entry, Layer, Staging, Store, Tree};

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Plan {
    pub packages: Vec<Package>,
    /// For each tool that is built from the user's folder: that folder, and the hash of its content.
    pub folders: BTreeMap<String, (PathBuf, ContentHash)>,
    /// Where it will be seen, if not at its place in the store.
    pub seen_at: Option<PathBuf>,
}

impl Plan {
    /// The folder's name in the store. It depends on where the folder is seen only if some file says where.
    pub fn name(&self, store: &Store) -> String {
        let builds: Vec<Key> = self.builds().map(|(package, build)| self.build_key(package, build)).collect();
        let place = (!self.is_relocatable()).then(|| self.seen_at.as_deref().unwrap_or(store.root()).to_string_lossy());
        Key::of_encoded(&crate::base::digest::to_json(&(&self.packages, builds, place))).short()
    }

    fn is_relocatable(&self) -> bool {
        self.packages.iter().all(|package| {
            package.build.is_none()
                && package.unpack.iter().all(|unpack| unpack.layout.relocate.is_empty())
                && package.files.values().all(|text| !text.contains(ROOT))
        })
    }

    /// Each after those that it needs.
    pub fn builds(&self) -> impl Iterator<Item = (&Package, &Build)> {
        self.packages.iter().filter_map(|package| Some((package, package.build.as_ref()?)))
    }

    /// The packages that `build` sees. A built one counts only if it comes earlier, so that there is no cycle.
    ///
    /// Files in `editor/` describe every tool. A build does without them, so that adding a tool does not repeat it.
    fn inputs(&self, package: &Package, build: &Build) -> Vec<Package> {
        let own = self.packages.iter().position(|other| other.tool == package.tool).unwrap_or(0);
        let usable = self.packages.iter().enumerate().filter(|(index, other)| other.build.is_none() || *index < own);
        let mut inputs: Vec<Package> =
            usable.map(|(_, other)| other).filter(|other| build.with.contains(&other.tool)).cloned().collect();
        inputs.iter_mut().for_each(|input| input.files.retain(|path, _| !path.as_str().starts_with("editor/")));
        inputs
    }

    /// The hash of every input: the source, the script with its options, and the tools with their target and GPUs.
    pub fn build_key(&self, package: &Package, build: &Build) -> Key {
        let inputs = self.inputs(package, build);
        let built: Vec<_> =
            inputs.iter().filter_map(|input| Some(self.build_key(input, input.build.as_ref()?))).collect();
        let folder = self.folders.get(&package.tool).map(|(_, content)| content);
        Key::of_encoded(&crate::base::digest::to_json(&(Build { path: None, ..build.clone() }, folder, inputs, built)))
    }

    /// The environment that `build` runs in. It has a folder where the result will be.
    pub fn for_build(&self, package: &Package, build: &Build, seen_at: Option<&Path>) -> Self {
        let mut packages = self.inputs(package, build);
        let files = ".pending".parse().map(|name| (build.into.join(&name), String::new())).into_iter().collect();
        packages.push(Package { tool: package.tool.clone(), files, ..Package::default() });
        Self { packages, folders: self.folders.clone(), seen_at: seen_at.map(Path::to_owned) }
    }

    pub fn assembly(&self) -> Assembly {
        let mut layers = Vec::new();
        for package in &self.packages {
            let mut add = |name, into, tree| layers.push(Layer { name, group: package.tool.clone(), into, tree });
            for unpack in &package.unpack {
                for archive in &unpack.archives {
                    add(archive.file.to_string(), Some(unpack.into.clone()), unpack.tree_key(archive));
                }
            }
            if let Some(build) = &package.build {
                add(format!("the build of {}", package.tool), None, self.build_key(package, build));
            }
            if let Some(key) = own_files_key(package) {
                add(format!("the recipe {}", package.recipe), None, key);
            }
        }
        Assembly { layers, seen_at: self.seen_at.clone(), origin: serde_json::to_value(self).unwrap_or_default() }
    }

    pub fn of_assembly(assembly: &Assembly) -> Option<Self> {
        Self::deserialize(&assembly.origin).ok()
    }
}

/// The key of the tree that holds what a package's recipe writes itself, if it writes anything.
pub fn own_files_key(package: &Package) -> Option<Key> {
    (!package.files.is_empty() || !package.links.is_empty())
        .then(|| Key::of_encoded(&crate::base::digest::to_json(&(&package.files, &package.links))))
}

pub fn stage_own_files(package: &Package, staging: &mut Staging<'_>) -> Result<Tree> {
    let faulty = |error| Diagnostic::caused_by(&error).context(format_args!("in the recipe {}", package.recipe));
    let mut tree = Tree::default();
    for (path, text) in &package.files {
        let object = staging.add_bytes(text.as_bytes(), text.starts_with("#!"))?;
        let placeholder = text.contains(ROOT).then(|| Placeholder { text: ROOT.into(), binary: false });
        let entry = placeholder.map_or(Entry::File(object), |placeholder| Entry::Template(object, placeholder));
        tree.insert(path.clone(), entry).map_err(faulty)?;
    }
    for (path, target) in &package.links {
        tree.insert(path.clone(), Entry::Symlink(target.clone())).map_err(faulty)?;
    }
    tree.check().map_err(faulty)?;
    Ok(tree)
}
