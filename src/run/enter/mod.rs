//! Entering an environment: a look-up and an exec.
//!
//! An [`Entry`] holds all that is needed and is cached under the hash of the project's files, so that this path
//! parses no manifest, lock or recipe, and starts no thread.

mod command;
mod script;
mod summary;

use std::collections::BTreeMap;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

pub use command::{Launch, SandboxOptions};
pub use script::{ScriptFormat, script};
use serde::{Deserialize, Serialize};
pub use summary::Summary;

use crate::base::diagnostic::{Diagnostic, Result};
use crate::base::digest::Key;
use crate::base::name::Variable;
use crate::project::Project;
use crate::project::catalog::HostAccess;
use crate::project::manifest::{DEFAULT_HOST, Shell};
use crate::run::host::variables::LINK_ONLY;
use crate::run::{build, env};
use crate::store::{Assembly, LINK_ONLY_RECORD, Lease, ProjectState, Store, linked_folders};

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Entry {
    /// The environment's name in the store.
    pub env: String,
    pub host_cpu: String,
    pub profile: String,
    pub target: String,
    /// The tools that the command line added.
    pub with: Vec<String>,
    /// Whether stubs will do. The environment may have the real libraries all the same.
    pub link_only: bool,
    /// The store folders that are fetched on demand.
    pub on_demand: Vec<String>,
    /// With the placeholders that [`env::variables`] expands.
    pub variables: BTreeMap<Variable, String>,
    pub shell: Shell,
    pub access: HostAccess,
    /// Each folder that a tool is built from, relative to the project, with its fingerprint.
    pub sources: Vec<(String, Key)>,
    /// The text of a [`Summary`].
    pub summary: String,
}

/// An environment that exists, and stays while this value does.
#[derive(Debug)]
pub struct Ready {
    pub entry: Entry,
    pub path: PathBuf,
    /// Leads to `path` now, and to the environments of later locks. It is `path` itself if there is no place for a link.
    pub stable: PathBuf,
    pub project: PathBuf,
    pub lease: Lease,
    state: Option<ProjectState>,
}

/// The cache key for `project` and a `choice` of one of its environments.
pub fn key<'a>(store: &Store, project: &Project, choice: impl Iterator<Item = &'a str>, seen_at: Option<&Path>) -> Key {
    // Another cutool may have other recipes, or another idea of an entry.
    let program = std::fs::metadata("/proc/self/exe").ok();
    let program = program.map(|file| format!("{} {} {}", file.len(), file.mtime(), file.mtime_nsec()));
    let places = [Some(store.root()), seen_at].into_iter().flatten().map(|path| path.as_os_str().as_encoded_bytes());
    Key::builder("entry").field(project.digest().0).list(choice).list(program).list(places).finish()
}

impl Entry {
    pub fn look_up(store: &Store, project: &Project, key: Key) -> Option<(Self, Lease)> {
        let entry: Self = store.cached(key)?;
        let unchanged = entry.sources.iter().all(|(path, was)| build::fingerprint(&project.root.join(path)) == *was);
        let lease = store.lease(&entry.env)?;
        let is_there = if entry.link_only { store.has_record(&entry.env) } else { store.is_complete(&entry.env) };
        let is_sound = is_there && store.torn_folders().is_some_and(|torn| torn.is_empty());
        (unchanged && is_sound).then_some((entry, lease))
    }

    /// A script that prints the variables which this choice of environment has at the time that it runs.
    fn print_env_script(&self, store: &Store, project: &Path) -> Result<Vec<u8>> {
        let quote =
            |word: &[u8]| shlex::bytes::try_quote(word).map(Vec::from).map_err(|error| Diagnostic::caused_by(&error));
        let quote_path = |path: &Path| quote(path.as_os_str().as_encoded_bytes());
        // The name makes the file change with the environment, for build systems that watch it.
        let mut script = format!("#!/bin/sh\n# Last seen with {}.\nprogram=", self.env).into_bytes();
        script.extend(quote_path(&std::env::current_exe()?)?);
        script.extend(b"\n[ -x \"$program\" ] || program=cutool\n");
        // A build that an editor starts must not fetch the real libraries, and fetching them must not change this file.
        script.extend(
            format!("[ ! -e \"${{0%/*}}/env/{LINK_ONLY_RECORD}\" ] || export {LINK_ONLY}=1\nCUTOOL_HOME=").bytes(),
        );
        script.extend(quote_path(store.root().parent().unwrap_or(store.root()))?);
        script.extend(b" exec \"$program\" -C ");
        script.extend(quote_path(project)?);
        script.extend(b" env --format \"$1\"");
        let options = [format!("--target={}", self.target), format!("--profile={}", self.profile)];
        for option in options.into_iter().chain(self.with.iter().map(|tool| format!("--with={tool}"))) {
            script.push(b' ');
            script.extend(quote(option.as_bytes())?);
        }
        script.push(b'\n');
        Ok(script)
    }
}

impl Ready {
    /// Also makes this the environment that the project's stable link leads to.
    pub fn new(store: &Store, entry: Entry, project: PathBuf, lease: Lease, seen_at: Option<&Path>) -> Result<Self> {
        let path = store.env_path(&entry.env);
        let user = rustix::process::geteuid().as_raw().to_le_bytes();
        let name = Key::builder("state").field(user).field(&entry.target).field(&entry.profile).list(&entry.with);
        // Two kinds of machine may share a store and a checkout. Build folders record the usual one's name.
        let name = if entry.host_cpu == DEFAULT_HOST { name } else { name.field(&entry.host_cpu) };
        let state = store.project_state(&project, &name.finish().short()[..8]);
        let stable = match (&state, seen_at) {
            (Some(state), None) => {
                state.update("print-env", &entry.print_env_script(store, &project)?)?;
                state.link("env", &path)?
            }
            // Only `gc` reads this one.
            (Some(state), Some(_)) => state.link("sandbox", &path).map(|_| path.clone())?,
            (None, _) => path.clone(),
        };
        Ok(Self { entry, path, stable, project, lease, state })
    }

    /// What makes the objects from the last entry stale, if anything does. Says so only once.
    pub fn changes_since_last_entry(&self) -> Option<Vec<String>> {
        let last = self.state.as_ref()?.update("entered", self.entry.summary.as_bytes()).ok()??;
        let changes = Summary::parse(self.entry.summary.as_bytes())?.changes_since(&Summary::parse(&last)?);
        Some(changes).filter(|changes| !changes.is_empty())
    }

    /// What the recipes and the manifest set, for the environment seen at `root`.
    pub fn variables(&self, root: &Path) -> BTreeMap<String, String> {
        let stable = if root == self.path { &self.stable } else { root };
        let mut variables = env::variables(&self.entry.env, &self.entry.variables, root, stable);
        variables.insert("CUTOOL_PROFILE".into(), self.entry.profile.clone());
        variables.extend(self.entry.link_only.then(|| (LINK_ONLY.into(), "1".into())));
        variables.extend(self.entry.shell.env.iter().map(|(name, value)| (name.to_string(), value.clone())));
        variables
    }

    /// The name and the assembly of each store folder that the environment needs, and last its own.
    pub fn folders(&self, store: &Store) -> Result<Vec<(String, Assembly)>> {
        let lost = || Diagnostic::new("the store is damaged").hint("run `cutool store verify --repair`");
        let names = linked_folders(&self.path).into_iter().chain([self.entry.env.clone()]);
        names.map(|name| store.assembly(&name).map(|assembly| (name, assembly)).ok_or_else(lost)).collect()
    }
}
