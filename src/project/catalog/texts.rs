//! The copies of the catalog's files that a lock holds, and the small catalog that they make.

use super::files::{Files, PROJECT_FOLDER, shipped_files};
use super::{Catalog, Recipe, Shipped};
use crate::base::diagnostic::{Result, Source};
use crate::project::lock::Texts;

/// The one file that a project adds to, and does not replace.
pub const GPU_NAMES: &str = "toolchains/gpus.toml";
const HOSTS: &str = "toolchains/hosts.toml";

impl Catalog {
    /// The texts that are in force for `path`, such as `recipes/gcc.toml`.
    pub fn texts(&self, path: &str) -> Texts {
        let own = self.project.get(path).map(|source| (format!("{PROJECT_FOLDER}/{path}"), source));
        let shipped = self.shipped.get(path).filter(|_| own.is_none() || path == GPU_NAMES);
        let sources = own.into_iter().chain(shipped.map(|source| (path.to_owned(), source)));
        let is_recipe = path.rsplit_once('/').is_some_and(|(folder, _)| folder == "recipes");
        sources
            .map(|(name, source)| (name, if is_recipe { without_pins(&source.text) } else { source.text.clone() }))
            .collect()
    }

    /// Those of `recipe` and its bases.
    pub fn recipe_texts(&self, recipe: &Recipe) -> Texts {
        recipe.lineage().flat_map(|id| self.texts(&format!("recipes/{id}.toml"))).collect()
    }

    pub fn preset_texts(&self, name: &str) -> Texts {
        let wanted = format!("toolchains/{name}.toml");
        let path = self.project.keys().chain(self.shipped.keys()).find(|path| path.to_lowercase() == wanted);
        path.map_or_default(|path| self.texts(path))
    }

    /// Whether a lock may hold `text` under `name`: it is in force now, or a release shipped it and the project does
    /// not replace it.
    pub fn vouches_for(&self, name: &str, text: &str) -> bool {
        let path = project_path(name).unwrap_or(name);
        self.texts(path).get(name).is_some_and(|current| current == text)
            || (path == GPU_NAMES || !self.project.contains_key(path))
                && self.any_release_had(Shipped::Text { path: name, text })
    }

    /// A catalog of just `texts`, whose recipes have no pins yet.
    pub fn of_texts<'t>(texts: impl IntoIterator<Item = (&'t String, &'t String)>) -> Result<Self> {
        let (mut shipped, mut project) = (Files::new(), Files::new());
        for (name, text) in texts {
            match project_path(name) {
                Some(path) => project.insert(path.to_owned(), Source::new(name, text)),
                None => shipped.insert(name.clone(), Source::new(name, text)),
            };
        }
        shipped.extend(shipped_files().get(HOSTS).map(|hosts| (HOSTS.to_owned(), hosts.clone())));
        Self::from_files(&shipped, &project)
    }
}

fn project_path(name: &str) -> Option<&str> {
    name.strip_prefix(PROJECT_FOLDER)?.strip_prefix('/')
}

/// The lock has a line for each archive that is used, so a recipe's own pins would stand twice.
fn without_pins(recipe: &str) -> String {
    let document = recipe.contains("pins").then(|| recipe.parse::<toml_edit::DocumentMut>().ok()).flatten();
    let stripped = document.and_then(|mut document| document.remove("pins").map(|_| document.to_string()));
    stripped.unwrap_or_else(|| recipe.to_owned())
}
