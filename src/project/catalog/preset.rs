//! The formats of `toolchains/`: targets, and the machines that cutool itself runs on.

use std::collections::BTreeMap;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::recipe::{Condition, Rule, Template};
use crate::base::version::{Requirement, Version};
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
    /// The releases of Jetson Linux that it is for, if its boards have others.
    pub l4t: Option<Requirement>,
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
    /// Other words that people use for it.
    #[serde(default)]
    pub known_as: Vec<String>,
    /// The CPUs for which no cross compiler runs here.
    #[serde(default)]
    pub cannot_build_for: Vec<String>,
    #[serde(skip)]
    pub shell: HostAccess,
    /// Arguments of `cutool add`, each with the programs that it brings.
    #[serde(skip)]
    pub programs: BTreeMap<String, Vec<String>>,
}

impl Host {
    pub fn builds_for(&self, preset: &Preset) -> bool {
        !self.cannot_build_for.contains(&preset.platform.cpu)
    }
}

/// What a shell takes from the machine. `toolchains/hosts.toml` explains each field.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
pub struct HostAccess {
    pub pass_env: Vec<String>,
    pub sandbox_pass_env: Vec<String>,
    pub job_options: Vec<String>,
    pub build_variables: Vec<String>,
    pub lists: Vec<String>,
    pub defaults: BTreeMap<String, String>,
    pub first_found: BTreeMap<String, Vec<PathBuf>>,
    pub host_tools: Vec<String>,
    pub host_tools_with_path: Vec<String>,
    pub program_variables: Vec<String>,
    pub driver_libraries: Vec<String>,
    pub system_marker: PathBuf,
    pub prefix_folders: BTreeMap<String, Vec<PathBuf>>,
    /// A copy of [`Host::target`], for entering without the catalog.
    #[serde(default)]
    pub native_target: String,
}

/// The hosts, each with its copy of the tables that they share.
#[derive(Debug, Deserialize)]
#[serde(from = "HostsFile")]
pub(super) struct Hosts {
    pub host: Vec<Host>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct HostsFile {
    host: Vec<Host>,
    shell: HostAccess,
    programs: BTreeMap<String, Vec<String>>,
}

impl From<HostsFile> for Hosts {
    fn from(HostsFile { mut host, shell, programs }: HostsFile) -> Self {
        for host in &mut host {
            host.shell = HostAccess { native_target: host.target.clone(), ..shell.clone() };
            host.programs = programs.clone();
        }
        Self { host }
    }
}
