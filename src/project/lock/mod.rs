//! `cutool.lock`: every environment of a project, complete enough to be made with none of cutool's own recipes.
//!
//! The file holds each environment's [`Inputs`]. `resolve` renders them into packages again after [`decode`].

mod decode;
mod encode;
mod file;
mod inputs;

use std::collections::BTreeMap;

pub use decode::{Decoded, Trees, decode};
pub use file::{archive_digest, text_digest};
pub use inputs::{Edit, Inputs, PinSets, Record, Texts, ToolInputs};
use serde::{Deserialize, Serialize};

use crate::base::artifact::Artifact;
use crate::base::digest::ContentHash;
use crate::base::gpu::Codegen;
use crate::base::version::Version;
use crate::project::manifest::{DEFAULT_HOST, DEFAULT_PROFILE};
use crate::project::package::Package;

pub const FILE: &str = "cutool.lock";

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Lock {
    /// Sorted by [`Slot`].
    pub environments: Vec<Environment>,
}

/// Which of a project's environments is meant.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Slot {
    pub host: String,
    pub profile: String,
    pub target: String,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Environment {
    pub slot: Slot,
    pub asked: Asked,
    pub platform: Platform,
    pub gpus: Codegen,
    /// Each comes after those that it needs.
    pub packages: Vec<Package>,
    /// Absent in a version 1 lock.
    pub inputs: Option<Inputs>,
}

/// The manifest's demands in one spelling. While they stay the same, the environment is up to date.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Asked {
    pub tools: BTreeMap<String, String>,
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub conda: BTreeMap<String, String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub gpus: Vec<String>,
    pub ptx: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub driver: Option<Version>,
    /// The hash of the project's own recipes and presets.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub recipes: Option<ContentHash>,
}

/// What a target's machines are known to have.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Platform {
    pub cpu: String,
    pub triple: String,
    pub glibc: Version,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub glibcxx: Option<Version>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cxxabi: Option<Version>,
}

impl Lock {
    /// Of every environment, so that one may come several times.
    pub fn archives(&self) -> impl Iterator<Item = &Artifact> {
        let packages = self.environments.iter().flat_map(|environment| &environment.packages);
        packages.flat_map(Package::archives).map(|(_, archive)| archive)
    }

    pub fn environment(&self, slot: &Slot) -> Option<&Environment> {
        self.environments.iter().find(|environment| environment.slot == *slot)
    }
}

impl Environment {
    pub fn package(&self, tool: &str) -> Option<&Package> {
        self.packages.iter().find(|package| package.tool == tool)
    }
}

impl Platform {
    /// For an environment that is not rendered.
    pub(super) fn unknown() -> Self {
        Self { cpu: String::new(), triple: String::new(), glibc: number("0"), glibcxx: None, cxxabi: None }
    }
}

/// This cutool's version.
pub fn this_release() -> Version {
    number(env!("CARGO_PKG_VERSION").split(['-', '+']).next().unwrap_or_default())
}

fn number(text: &str) -> Version {
    text.parse().expect("a version that is written in the source")
}

impl std::fmt::Display for Slot {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(&self.target)?;
        if self.profile != DEFAULT_PROFILE {
            write!(f, " in {}", self.profile)?;
        }
        if self.host_cpu() != DEFAULT_HOST {
            write!(f, " on {}", self.host_cpu())?;
        }
        Ok(())
    }
}

impl Slot {
    pub fn host_cpu(&self) -> &str {
        self.host.split_once('-').map_or(&self.host, |(cpu, _)| cpu)
    }
}
