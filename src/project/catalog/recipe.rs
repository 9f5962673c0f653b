//! The recipe format. `docs/recipes.md` is its manual.

use std::collections::BTreeMap;

use serde::Deserialize;

use super::{Component, ComponentSource, Pinned};
use crate::base::gpu::{Arch, Vendor};
use crate::base::layout::Layout;
use crate::base::name::{RelPath, Variable};
use crate::base::version::{Requirement, Version};
use crate::project::lock::PinSets;
use crate::project::package::Fetch;

/// A Jinja expression.
pub type Condition = String;
/// Text with Jinja tags.
pub type Template = String;

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Deserialize, serde::Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Status {
    /// The test suite builds with its real archives.
    Proven,
    /// The hashes are the publisher's, and the layout is tested on stand-ins.
    #[default]
    Pinned,
}

/// One file. With no version it is only a base for others.
#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub struct Definition {
    pub extends: Option<String>,
    pub name: Option<String>,
    pub version: Option<Version>,
    pub description: Option<String>,
    pub status: Option<Status>,
    pub hosts: Option<Vec<String>>,
    /// The glibc that its programs need, for each host on which that is newer than cutool's own.
    pub host_glibc: BTreeMap<String, Version>,
    /// When the tool comes without being asked for.
    pub default: Option<Condition>,
    /// Whether a shell that has the tool only by default does without its folder until that is asked for.
    pub on_demand: Option<bool>,
    /// Options that choose between recipes of one version.
    pub variant: BTreeMap<String, String>,
    pub options: BTreeMap<String, Choice>,
    /// Free-form values for templates, also those of other tools.
    pub facts: toml::Table,
    pub rule: Vec<Rule>,
    pub gpus: Vec<GpuSupport>,
    pub part: Vec<Part>,
    pub build: Option<BuildSteps>,
    /// The components that always come.
    pub core: BTreeMap<String, Component>,
    /// The components that a manifest may ask for.
    pub components: BTreeMap<String, Component>,
    pub source: Vec<ComponentSource>,
    pub provides: Vec<Provides>,
    /// The file's own pins. Loading moves them to [`Recipe::pins`].
    pub pins: PinSets,
}

impl Definition {
    /// Lists grow, tables gain or replace keys, and anything else is replaced.
    pub(super) fn extend(&mut self, child: Self) {
        self.name = child.name.or(self.name.take());
        self.version = child.version;
        self.description = child.description.or(self.description.take());
        self.status = child.status.or(self.status);
        self.hosts = child.hosts.or(self.hosts.take());
        self.default = child.default.or(self.default.take());
        self.on_demand = child.on_demand.or(self.on_demand);
        self.build = child.build.or(self.build.take());
        self.host_glibc.extend(child.host_glibc);
        self.variant.extend(child.variant);
        self.options.extend(child.options);
        self.facts.extend(child.facts);
        self.rule.extend(child.rule);
        self.gpus.extend(child.gpus);
        self.part.extend(child.part);
        self.core.extend(child.core);
        self.components.extend(child.components);
        // The first source that fits is taken, so a recipe's own come before its base's.
        self.source.splice(..0, child.source);
        self.provides.extend(child.provides);
    }
}

/// conda packages that the environment has already. They bind the conda solver, and are not installed again.
#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Provides {
    /// The tool that has them; the recipe's own by default.
    pub of: Option<String>,
    pub when: Option<Condition>,
    /// Globs, as words, for the tool's conda archives. If there are any and none matches, the row does not apply.
    pub archives: String,
    /// Further packages, as words.
    pub names: Template,
    /// That of `names`. By default it is the first archive's, or else the tool's.
    pub version: Option<Template>,
    /// That of `names`. By default they count as any build.
    pub build: Option<Template>,
}

/// An option that a manifest may set.
#[derive(Debug, Clone, Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Choice {
    pub values: Vec<String>,
    /// An option with a default takes one value; any other takes a list.
    pub default: Option<String>,
    /// Values that bring others with them.
    #[serde(default)]
    pub implies: BTreeMap<String, Vec<String>>,
}

#[derive(Debug, Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Rule {
    /// Another tool that must be there.
    pub needs: Option<String>,
    /// Another tool that must fit if it is there.
    pub limits: Option<String>,
    /// Another tool that must not be there, or not in this version.
    pub conflicts: Option<String>,
    #[serde(default)]
    pub version: Option<Template>,
    #[serde(default)]
    pub variant: BTreeMap<String, String>,
    pub when: Option<Condition>,
    /// When this recipe cannot be used.
    pub refuse: Option<Condition>,
    /// When any other recipe of the tool that fits is the better choice.
    pub avoid: Option<Condition>,
    pub why: Template,
}

/// What a tool has to do with one vendor's GPUs.
#[derive(Debug, Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct GpuSupport {
    pub vendor: Vendor,
    pub when: Option<Condition>,
    /// Whether this tool is a compiler for them.
    #[serde(default)]
    pub compiles: bool,
    /// With no list, every architecture that is not in `lacks`.
    pub supports: Option<Vec<Arch>>,
    #[serde(default)]
    pub lacks: Vec<Arch>,
    /// Forms that replace the plain one, unless the user named that by number.
    #[serde(default)]
    pub prefers: Vec<Arch>,
    /// Whether the tool is built for exactly one architecture.
    #[serde(default)]
    pub single: bool,
}

impl GpuSupport {
    pub fn allows(&self, arch: Arch) -> bool {
        let listed = self.supports.as_ref().is_none_or(|supported| supported.contains(&arch));
        arch.vendor() != self.vendor || listed && !self.lacks.contains(&arch.plain())
    }
}

/// A piece of what a recipe adds to the environment. Paths start at the environment's root.
#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub struct Part {
    pub when: Option<Condition>,
    /// Words of the form `SET/NAME` or `SET/*`.
    pub archives: Template,
    /// The tool's name by default.
    pub into: Option<Template>,
    pub layout: Layout,
    pub links: BTreeMap<Template, Template>,
    pub files: BTreeMap<Template, Template>,
    pub env: BTreeMap<Variable, Template>,
    pub paths: BTreeMap<Variable, Vec<Template>>,
    /// Lines for the CMake toolchain file.
    pub cmake: Option<Template>,
    /// Whether the archives get a store folder of their own, so that the tool's path does not depend on them.
    pub separate: bool,
    /// Whether the archives come with `--link-only`, or without. By default they come either way.
    pub fetch: Option<Fetch>,
    /// Folders whose `files`, from any tool, a source build does not see.
    pub hide_from_builds: Vec<RelPath>,
}

#[derive(Debug, Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct BuildSteps {
    /// As [`Part::archives`].
    #[serde(default)]
    pub source: Template,
    #[serde(default)]
    pub layout: Layout,
    /// Unified diffs, for the pinned source only.
    #[serde(default)]
    pub patches: Vec<Template>,
    pub script: Template,
}

/// A version of a tool, with all that it inherits.
#[derive(Debug, Clone)]
pub struct Recipe {
    /// The file's name, without its ending.
    pub id: String,
    /// The ids of the recipes that it extends, nearest first.
    pub bases: Vec<String>,
    pub tool: String,
    pub version: Version,
    pub origin: super::Origin,
    pub definition: Definition,
    pub pins: Pinned,
}

impl Recipe {
    pub fn status(&self) -> Status {
        self.definition.status.unwrap_or_default()
    }

    pub fn runs_on(&self, host: &str) -> bool {
        self.definition.hosts.as_ref().is_none_or(|hosts| hosts.iter().any(|own| own == host))
    }

    pub fn shares_a_host_with(&self, other: &Self) -> bool {
        self.definition.hosts.as_ref().is_none_or(|hosts| hosts.iter().any(|host| other.runs_on(host)))
    }

    /// Its own id, and those of its bases.
    pub fn lineage(&self) -> impl Iterator<Item = &str> {
        std::iter::once(&self.id).chain(&self.bases).map(String::as_str)
    }

    /// The version, and the variant if the tool has several.
    pub fn label(&self) -> String {
        let variant = self.definition.variant.iter().map(|(key, value)| format!(" ({key} = \"{value}\")"));
        std::iter::once(self.version.to_string()).chain(variant).collect()
    }

    pub fn fits(&self, version: &Requirement, variant: &BTreeMap<String, String>) -> bool {
        version.matches(&self.version)
            && variant.iter().all(|(key, value)| self.definition.variant.get(key) == Some(value))
    }
}

impl std::fmt::Display for Recipe {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{} {}", self.tool, self.version)
    }
}
