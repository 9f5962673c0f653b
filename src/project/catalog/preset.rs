//! The formats of `toolchains/`: targets, and the machines that cutool itself runs on.

use std::collections::BTreeMap;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::recipe::{Condition, Rule, Template};
use crate::base::version::Version;
use crate::project::lock::Platform;

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields, rename_all(deserialize = "kebab-case"))]
pub struct Preset {
    /// The file's name, without its ending.
    #[serde(skip_deserializing)]
    pub name: String,
    pub description: String,
    /// Words that people use for it. One that several presets list is ambiguous.
    #[serde(default)]
    pub known_as: Vec<String>,
    pub platform: Platform,
    /// Built for when the manifest names no GPU, as far as the tools support them.
    pub gpus: Vec<String>,
    #[serde(default, skip_serializing)]
    pub more_gpus: Vec<MoreGpus>,
    /// The only GPUs that these machines have, if they are boards.
    #[serde(default)]
    pub boards: Vec<String>,
    /// The CUDA release of the boards' own driver.
    pub board_cuda: Option<Version>,
    #[serde(default)]
    pub facts: toml::Table,
    #[serde(default, skip_serializing)]
    pub rule: Vec<Rule>,
    /// Lines for the CMake toolchain file.
    pub cmake: Option<Template>,
}

/// Default GPUs that depend on the tools which were chosen.
#[derive(Debug, Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct MoreGpus {
    pub when: Condition,
    pub gpus: Vec<String>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
pub struct Host {
    /// `CPU-OS`, in Rust's words for them.
    pub name: String,
    pub cpu: String,
    /// The preset that builds for the host itself.
    pub target: String,
    pub shell: HostAccess,
}

/// What a shell takes from the machine. A name that ends in `*` is a prefix.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
pub struct HostAccess {
    pub pass_env: Vec<String>,
    /// These alone also reach a sandbox.
    pub sandbox_pass_env: Vec<String>,
    /// Variables that, unless they are passed, name the first of these files that exists.
    pub first_found: BTreeMap<String, Vec<PathBuf>>,
    pub host_tools: Vec<String>,
    pub driver_libraries: Vec<String>,
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Hosts {
    pub host: Vec<Host>,
}
