//! Entering an environment: a look-up and an exec.
//!
//! An [`Entry`] holds all that is needed and is cached under the hash of the project's files, so that this path
//! parses no manifest, lock or recipe, and starts no thread.

mod command;
mod script;

use std::collections::BTreeMap;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

pub use command::{Launch, SandboxOptions};
pub use script::{ScriptFormat, script};
use serde::{Deserialize, Serialize};

use crate::base::digest::Key;
use crate::base::name::Variable;
use crate::project::Project;
use crate::project::catalog::HostAccess;
use crate::project::manifest::Shell;
use crate::project::package::ROOT;
use crate::run::build;
use crate::store::{Lease, Store};

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Entry {
    /// The environment's name in the store.
    pub env: String,
    pub profile: String,
    /// With [`ROOT`] for the environment.
    pub variables: BTreeMap<Variable, String>,
    pub shell: Shell,
    pub access: HostAccess,
    /// Each folder that a tool is built from, relative to the project, with its fingerprint.
    pub sources: Vec<(String, Key)>,
}

/// An environment that exists, and stays while this value does.
#[derive(Debug)]
pub struct Ready {
    pub entry: Entry,
    pub path: PathBuf,
    pub project: PathBuf,
    pub lease: Lease,
}

/// The cache key for `project` and a `choice` of one of its environments.
pub fn key(store: &Store, project: &Project, choice: &impl Serialize) -> Key {
    // Another cutool may have other recipes, or another idea of an entry.
    let program = std::fs::metadata("/proc/self/exe").map(|file| (file.len(), file.mtime(), file.mtime_nsec())).ok();
    Key::of_encoded(&crate::base::digest::to_json(&(project.digest(), choice, program, store.root().to_string_lossy())))
}

impl Ready {
    pub fn look_up(store: &Store, project: &Project, key: Key) -> Option<Self> {
        let entry: Entry = store.cached(key)?;
        let unchanged = entry.sources.iter().all(|(path, was)| build::fingerprint(&project.root.join(path)) == *was);
        let lease = store.lease(&entry.env).filter(|_| unchanged && !store.has_earlier_boots())?;
        Some(Self { path: store.env_path(&entry.env), entry, project: project.root.clone(), lease })
    }

    /// What the recipes and the manifest set, for the environment seen at `root`.
    pub fn variables(&self, root: &Path) -> BTreeMap<String, String> {
        let root = root.to_string_lossy();
        let recipes = self.entry.variables.iter().map(|(name, value)| (name.to_string(), value.replace(ROOT, &root)));
        let manifest = self.entry.shell.env.iter().map(|(name, value)| (name.to_string(), value.clone()));
        recipes.chain([("CUTOOL_PROFILE".into(), self.entry.profile.clone())]).chain(manifest).collect()
    }
}
