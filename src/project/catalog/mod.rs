//! What can be had: the recipes and presets in the binary, and those that a project adds.

mod component;
mod drivers;
mod files;
pub mod import;
mod load;
mod pins;
mod preset;
mod recipe;
mod released;
mod texts;

use std::collections::BTreeMap;

pub use component::{COMPONENTS, Component, ComponentSource};
pub use drivers::{DriverRow, Drivers};
pub use files::{Files, PROJECT_FOLDER, project_files, shipped_files};
pub use pins::{PinWord, Pinned};
pub use preset::{Host, HostAccess, Preset};
pub use recipe::{Choice, Definition, GpuSupport, Part, Provides, Recipe, Rule, Status};
pub use released::Shipped;
pub use texts::GPU_NAMES;

use crate::base::diagnostic::{Diagnostic, Result};
use crate::base::digest::{ContentHash, Key};
use crate::base::gpu::{Names, Vendor};
use crate::project::manifest::Spanned;

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Origin {
    Project,
    Shipped,
}

#[derive(Debug, Default)]
pub struct Catalog {
    /// The recipes of each tool, best first: the project's, then the proven, then the newest.
    pub tools: BTreeMap<String, Vec<Recipe>>,
    pub presets: BTreeMap<String, Preset>,
    pub hosts: Vec<Host>,
    pub gpus: Names,
    /// The shipped rows, and the project's.
    pub drivers: Drivers,
    /// Files that templates can include, by their name in `recipes/files`.
    pub includes: BTreeMap<String, String>,
    /// The hash of each known tree, by its key.
    pub trees: BTreeMap<Key, ContentHash>,
    /// Of the project's own files, if it has any.
    pub digest: Option<ContentHash>,
    shipped: Files,
    project: Files,
}

impl Catalog {
    pub fn recipes(&self, tool: &str) -> Result<&[Recipe]> {
        let unknown = || {
            Diagnostic::unknown("tool", tool, self.tools.keys().map(String::as_str))
                .hint(format!("if it is a conda-forge package, name it under [conda]: `cutool add conda:{tool}`"))
        };
        self.tools.get(tool).map(Vec::as_slice).ok_or_else(unknown)
    }

    /// The recipe of `tool` in the file called `id`.
    pub fn recipe(&self, tool: &str, id: &str) -> Option<&Recipe> {
        self.tools.get(tool)?.iter().find(|recipe| recipe.id == id)
    }

    /// The condition under which `tool` comes unasked, from the best of its recipes that has one.
    pub fn default_of(&self, tool: &str) -> Option<(&Recipe, &String)> {
        self.tools.get(tool)?.iter().find_map(|recipe| Some((recipe, recipe.definition.default.as_ref()?)))
    }

    pub fn preset(&self, name: &str) -> Result<&Preset> {
        let meant = |preset: &&Preset| preset.known_as.iter().any(|word| word == name);
        let choices: Vec<&Preset> =
            self.presets.get(name).map_or_else(|| self.presets.values().filter(meant).collect(), |preset| vec![preset]);
        match choices[..] {
            [preset] => Ok(preset),
            [] => Err(Diagnostic::unknown("target", name, self.presets.keys().map(String::as_str))),
            _ => {
                let error = Diagnostic::new(format!("`{name}` could mean several targets, whose GPU libraries differ"));
                Err(choices
                    .iter()
                    .fold(error, |error, preset| error.hint(format!("\"{}\": {}", preset.name, preset.description))))
            }
        }
    }

    /// The host called `name`, as in `x86_64-linux` or just `x86_64`.
    pub fn host(&self, name: &str) -> Result<&Host> {
        let meant = |host: &&Host| [&host.name, &host.cpu].into_iter().chain(&host.known_as).any(|word| word == name);
        self.hosts.iter().find(meant).ok_or_else(|| {
            let hosts = self.hosts.iter().map(|host| host.cpu.as_str()).collect::<Vec<_>>().join(" or ");
            Diagnostic::new(format!("no recipe has compilers that run on {name}"))
                .hint(format!("build on {hosts}, and name this kind of machine in `targets`"))
        })
    }

    /// The hosts that a manifest's list names, each once.
    pub fn listed_hosts(&self, names: &[Spanned<String>]) -> Result<Vec<Spanned<&Host>>> {
        let mut hosts = BTreeMap::new();
        for name in names {
            let host = self.host(&name.value).map_err(|error| name.blame(error))?;
            hosts.insert(&host.name, name.with(host));
        }
        Ok(hosts.into_values().collect())
    }

    /// The tool whose job it is to compile for `vendor`'s GPUs.
    pub fn compiler_for(&self, vendor: Vendor) -> Option<&str> {
        let always = |gpus: &GpuSupport| gpus.compiles && gpus.vendor == vendor && gpus.when.is_none();
        self.tools
            .values()
            .flatten()
            .find(|recipe| recipe.definition.gpus.iter().any(always))
            .map(|recipe| recipe.tool.as_str())
    }

    /// How a manifest would ask for `recipe`: `14`, or `12.8` where the first number is not enough.
    pub fn short_version(&self, recipe: &Recipe) -> String {
        let siblings = self.tools.get(&recipe.tool).into_iter().flatten();
        let mut siblings = siblings.filter(|other| other.shares_a_host_with(recipe)).map(|other| &other.version);
        let alike = siblings.any(|other| other.prefix(1) == recipe.version.prefix(1) && *other != recipe.version);
        recipe.version.prefix(if alike { 2 } else { 1 })
    }
}
