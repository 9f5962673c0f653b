//! `cutool.toml`: what a project asks for. Every value remembers its place, for messages.

pub mod edit;
mod field;
mod parse;
mod tasks;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use serde::{Deserialize, Serialize};
pub use tasks::{Task, Tasks};

use crate::base::diagnostic::{Diagnostic, Result, Source, Span};
use crate::base::name::Variable;
use crate::base::version::{Requirement, Version};

pub const FILE: &str = "cutool.toml";
pub const DEFAULT_PROFILE: &str = "default";
/// The CPU of the host of a manifest that lists none, whichever machine writes the lock.
pub const DEFAULT_HOST: &str = "x86_64";

#[derive(Debug, Clone)]
pub struct Spanned<T> {
    pub value: T,
    /// Absent for what came from the command line or from a default.
    pub span: Option<Span>,
}

impl<T> Spanned<T> {
    pub fn bare(value: T) -> Self {
        Self { value, span: None }
    }

    pub fn with<U>(&self, value: U) -> Spanned<U> {
        Spanned { value, span: self.span.clone() }
    }

    /// Points `error` at this value.
    pub fn blame(&self, error: Diagnostic) -> Diagnostic {
        error.label(self.span.as_ref(), "")
    }
}

/// One entry of `[tools]`.
#[derive(Debug, Clone)]
pub struct Tool {
    pub name: Spanned<String>,
    /// `None` stands for `false`: the tool is left out.
    pub version: Spanned<Option<Requirement>>,
    /// What these mean is for the tool's recipes to say.
    pub options: BTreeMap<String, Spanned<Vec<Spanned<String>>>>,
    /// A folder to build from, relative to the manifest.
    pub source: Option<Spanned<String>>,
    /// The only hosts that this entry is for. Empty if it is for all.
    pub hosts: Vec<Spanned<String>>,
}

impl Tool {
    /// Any version, with no options.
    pub fn any(name: &str) -> Self {
        let version = Spanned::bare(Some(Requirement::Any));
        Self {
            name: Spanned::bare(name.to_owned()),
            version,
            options: BTreeMap::new(),
            source: None,
            hosts: Vec::new(),
        }
    }

    /// Reads `cuda` or `cuda@13`.
    pub fn from_argument(argument: &str) -> Result<Self> {
        let (name, version) = argument.split_once(['@', '=']).unwrap_or((argument, "*"));
        let version = version.parse().map_err(|error| Diagnostic::caused_by(&error))?;
        Ok(Self { version: Spanned::bare(Some(version)), ..Self::any(&name.trim().to_lowercase()) })
    }

    pub fn values(&self, option: &str) -> Option<BTreeSet<String>> {
        Some(self.options.get(option)?.value.iter().map(|value| value.value.clone()).collect())
    }
}

/// `[shell]`, which decides nothing about the environment's files.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Shell {
    pub host_tools: Vec<String>,
    pub pass_env: Vec<String>,
    pub env: BTreeMap<Variable, String>,
    /// Folders, relative to the project, for variables that hold a list.
    pub paths: BTreeMap<Variable, Vec<String>>,
}

/// The manifest's tables, with one profile's changes applied.
#[derive(Debug, Clone, Default)]
pub struct Profile {
    pub tools: BTreeMap<String, Tool>,
    /// Package name to conda version spec.
    pub conda: BTreeMap<String, Spanned<String>>,
    /// The machines that compile. Empty when the manifest names none.
    pub hosts: Vec<Spanned<String>>,
    pub targets: Vec<Spanned<String>>,
    pub gpus: Vec<Spanned<String>>,
    pub ptx: Option<bool>,
    pub driver: Option<Spanned<Version>>,
    pub shell: Shell,
    pub tasks: Tasks,
}

impl Profile {
    pub fn hosts_or_default(&self) -> Vec<Spanned<String>> {
        if self.hosts.is_empty() { vec![Spanned::bare(DEFAULT_HOST.to_owned())] } else { self.hosts.clone() }
    }

    /// Adds a tool, or changes the version of one that is there and keeps its options.
    pub fn require(&mut self, tool: Tool) {
        let present = self.tools.entry(tool.name.value.clone()).or_insert_with(|| tool.clone());
        present.version = tool.version;
    }
}

#[derive(Debug, Clone)]
pub struct Manifest {
    pub profiles: BTreeMap<String, Profile>,
}

impl Manifest {
    pub fn parse(source: &Arc<Source>) -> Result<Self> {
        parse::manifest(source)
    }

    pub fn profile(&self, name: &str) -> Result<&Profile> {
        let unknown = || Diagnostic::unknown("profile", name, self.profiles.keys().map(String::as_str));
        self.profiles.get(name).ok_or_else(unknown)
    }
}
