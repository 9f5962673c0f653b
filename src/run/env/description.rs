//! `environment.json`, in each environment: its variables, with each path led to the tool's own store folder.

use std::collections::BTreeMap;
use std::path::Path;

use serde::{Deserialize, Serialize};

use super::folders::{Folders, Trees};
use super::units::top_of;
use super::{Plan, declared};
use crate::base::diagnostic::{Diagnostic, Result};
use crate::base::digest::{self, Key};
use crate::base::name::{RelPath, Variable};
use crate::project::package::{self, ROOT, STABLE, STORE};
use crate::store::{Entry, Staging, Store};

const FILE: &str = "environment.json";

/// Paths in it start with [`ROOT`], [`STORE`] or [`STABLE`], which the reader expands.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Description {
    /// The environment's own name in the store.
    pub name: String,
    pub variables: BTreeMap<Variable, String>,
    /// For each top-level folder, the name of the store folder that has the whole of it.
    pub tops: BTreeMap<String, String>,
    /// The names of all store folders that it links to.
    pub uses: Vec<String>,
    /// The tools' lines for the CMake toolchain file.
    pub cmake: String,
}

/// The variables of the environment `name`, seen at `root`. `stable` leads to it, and to those of later locks.
pub fn variables(
    name: &str,
    recipes: &BTreeMap<Variable, String>,
    root: &Path,
    stable: &Path,
) -> BTreeMap<String, String> {
    let places = [(STORE, root.parent().unwrap_or(root)), (ROOT, root), (STABLE, stable)];
    let places = places.map(|(placeholder, path)| (placeholder, path.to_string_lossy()));
    let expand =
        |text: &String| places.iter().fold(text.clone(), |text, (placeholder, path)| text.replace(placeholder, path));
    // With these two, a build that was started with older variables can tell, and can drop them.
    let names = Vec::from_iter(recipes.keys().map(Variable::as_str)).join(" ");
    let own = [("CUTOOL_ENV_ID".to_owned(), name.to_owned()), ("CUTOOL_VARIABLES".to_owned(), names)];
    recipes.iter().map(|(name, value)| (name.to_string(), expand(value))).chain(own).collect()
}

fn cmake_lines(plan: &Plan) -> String {
    plan.packages.iter().flat_map(|package| &package.cmake).flat_map(|lines| [lines, "\n"]).collect()
}

/// What decides a description, besides the environment's folders.
pub(super) fn key(plan: &Plan) -> Key {
    let variables = package::variables(&plan.packages);
    let variables = variables.iter().flat_map(|(name, value)| [name.as_str(), value]);
    Key::builder("description").list(variables).field(cmake_lines(plan)).finish()
}

impl Description {
    pub(super) fn stage(&self, staging: &mut Staging<'_>) -> Result<(RelPath, Entry)> {
        let path = FILE.parse().map_err(|error| Diagnostic::caused_by(&error))?;
        Ok((path, Entry::File(staging.add_bytes(&digest::to_json(self), false)?)))
    }
}

impl Folders<'_> {
    /// The description of the environment, which must be in the store.
    pub fn description(&self, store: &Store) -> Result<Description> {
        let name = self.environment().name.clone();
        if self.plan.is_format1() {
            return Ok(Description {
                name,
                variables: package::variables(&self.plan.packages),
                ..Description::default()
            });
        }
        let path = store.env_path(&name).join(FILE);
        let mut description: Description = serde_json::from_slice(&fs_err::read(&path)?).map_err(|_| {
            Diagnostic::new(format!("{} is damaged", path.display())).hint("run `cutool store verify --repair`")
        })?;
        // The recipes' own variables win, and then those of a later prefix.
        let unpacks = self.plan.packages.iter().flat_map(|package| &package.unpack);
        for into in unpacks.rev().filter(|unpack| unpack.layout.conda).map(|unpack| &unpack.into) {
            let folder = description.tops.get(top_of(into.as_str()));
            let prefix = folder.map_or(format!("{ROOT}/{into}"), |folder| format!("{STORE}/{folder}/{into}"));
            for (variable, value) in declared::variables(&store.env_path(&name).join(into), &prefix)? {
                description.variables.entry(variable).or_insert(value);
            }
        }
        Ok(description)
    }

    pub(super) fn describe(&self, trees: &Trees) -> Description {
        let mut variables = package::variables(&self.plan.packages);
        for value in variables.values_mut() {
            let prefix = format!("{ROOT}/");
            let mut pieces = value.split(&prefix);
            let mut led = pieces.next().unwrap_or_default().to_owned();
            for piece in pieces {
                let (path, rest) = piece.split_at(piece.find([':', ';', ',', ' ', '"', '\'']).unwrap_or(piece.len()));
                led += &(self.locate(path, trees).join(":") + rest);
            }
            *value = led;
        }
        let tops = self.tops.iter().map(|(top, node)| ((*top).to_owned(), self.name_of(*node).to_owned()));
        let name = self.environment().name.clone();
        let tops = tops.filter(|(_, folder)| *folder != name).collect();
        Description {
            name,
            variables,
            tops,
            uses: self.environment().assembly.uses.clone(),
            cmake: cmake_lines(self.plan),
        }
    }

    /// `path` in the smallest store folder that has all of it. `cuda*/include` is that folder in each unit of `cuda`.
    fn locate(&self, path: &str, trees: &Trees) -> Vec<String> {
        let each = top_of(path).ends_with('*');
        let path = if each { &path.replacen('*', "", 1) } else { path };
        let Some(&whole) = self.tops.get(top_of(path)) else { return vec![format!("{ROOT}/{path}")] };
        let mut nodes = Vec::new();
        if whole >= self.units.len() && self.name_of(whole) != self.environment().name {
            nodes.extend(self.units_under(top_of(path)).filter(|unit| self.has(*unit, path, trees)));
        }
        if nodes.is_empty() || nodes.len() > 1 && !each {
            nodes = vec![whole];
        }
        let in_folder = |node| match self.name_of(node) {
            name if name == self.environment().name => format!("{ROOT}/{path}"),
            name => format!("{STORE}/{name}/{path}"),
        };
        nodes.into_iter().map(in_folder).collect()
    }

    /// Whether `path` is a file or a folder of the unit's. A symlink to another folder is not: others may add to that.
    fn has(&self, unit: usize, path: &str, trees: &Trees) -> bool {
        self.units[unit].layers.iter().any(|layer| {
            let (into, tree) = (layer.into.as_ref().map_or("", RelPath::as_str), &trees[&layer.tree]);
            let Ok(inner) = Path::new(path).strip_prefix(into) else { return Path::new(into).starts_with(path) };
            let inner = inner.to_str().unwrap_or_default();
            match tree.get(inner) {
                Some(Entry::Symlink(target)) => !target.contains('/'),
                entry => entry.is_some() || tree.has_folder(inner),
            }
        })
    }
}
