//! Parses the catalog's texts, and applies `extends`.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::files::{self, Files, PINS};
use super::pins::{PinFile, Pinned};
use super::{Catalog, Definition, Origin, Preset, Recipe, preset};
use crate::base::diagnostic::{Diagnostic, Result};
use crate::base::digest::{ContentHash, Key};
use crate::base::gpu::Names;

/// The folder of pins that serve every host.
const ANY_HOST: &str = "any";

/// One file of `recipes`, without what it inherits.
struct RecipeFile {
    origin: Origin,
    definition: Definition,
    pins: Vec<Arc<PinFile>>,
}

impl Catalog {
    /// The shipped catalog. A file of the project's replaces the shipped one of the same name.
    pub fn load(project: &Files) -> Result<Self> {
        Self::from_files(files::shipped_files(), project)
    }

    /// The catalog of a cutool that ships `shipped`.
    pub fn from_files(shipped: &Files, project: &Files) -> Result<Self> {
        let mut catalog = Self {
            digest: files::digest(project),
            shipped: shipped.clone(),
            project: project.clone(),
            ..Self::default()
        };
        let mut recipes = BTreeMap::new();
        let mut pin_files = Vec::new();
        for (origin, files) in [(Origin::Shipped, shipped), (Origin::Project, project)] {
            for (path, source) in files {
                let (folder, name) = path.rsplit_once('/').unwrap_or_default();
                match (folder, name.strip_suffix(".toml")) {
                    ("recipes/files", _) => {
                        catalog.includes.insert(name.to_owned(), source.text.clone());
                    }
                    (_, None) => {}
                    ("toolchains", Some("hosts")) if origin == Origin::Shipped => {
                        catalog.hosts = source.parse_toml::<preset::Hosts>()?.host;
                    }
                    ("toolchains", Some("gpus")) => {
                        catalog.gpus.gpu.splice(..0, source.parse_toml::<Names>()?.gpu);
                    }
                    ("toolchains", Some("drivers")) => catalog.drivers.extend(source.parse_toml()?),
                    ("toolchains", Some(name)) => {
                        let name = name.to_lowercase();
                        catalog.presets.insert(name.clone(), Preset { name, ..source.parse_toml()? });
                    }
                    (_, Some("trees")) => catalog.trees.extend(source.parse_toml::<BTreeMap<Key, ContentHash>>()?),
                    ("recipes", Some(id)) => {
                        let definition = source.parse_toml()?;
                        recipes.insert(id.to_owned(), RecipeFile { origin, definition, pins: Vec::new() });
                    }
                    (_, Some(id)) => {
                        let host = folder.strip_prefix(PINS).filter(|host| *host != ANY_HOST);
                        pin_files.push((id, source, PinFile::read(origin, host, source)?));
                    }
                }
            }
        }
        for (id, source, pins) in pin_files {
            let orphan = || {
                Diagnostic::new(format!("{} holds pins, but there is no recipe {id}.toml", source.path.display()))
                    .hint("give the file the name of its recipe")
            };
            let recipe = recipes.get_mut(id).ok_or_else(orphan)?;
            // A recipe that holds pins itself stands alone, so the shipped pins of its name are not added to it.
            if pins.origin == Origin::Project || recipe.definition.pins.is_empty() {
                recipe.pins.push(pins);
            }
        }
        for recipe in recipes.values_mut() {
            recipe.pins.insert(0, PinFile::inline(recipe.origin, std::mem::take(&mut recipe.definition.pins)));
        }
        for (id, _) in recipes.iter().filter(|(_, recipe)| recipe.definition.version.is_some()) {
            let recipe =
                inherit(id, &recipes).map_err(|error| error.context(format_args!("in the recipe {id}.toml")))?;
            catalog.tools.entry(recipe.tool.clone()).or_default().push(recipe);
        }
        for recipes in catalog.tools.values_mut() {
            recipes.sort_by_cached_key(|recipe| {
                (recipe.origin, recipe.status(), std::cmp::Reverse(recipe.version.clone()))
            });
        }
        Ok(catalog)
    }
}

fn inherit(id: &str, files: &BTreeMap<String, RecipeFile>) -> Result<Recipe> {
    let mut chain = Vec::new();
    let mut next = Some(id);
    while let Some(name) = next {
        let unknown = || Diagnostic::unknown("base recipe", name, files.keys().map(String::as_str));
        let file = files.get(name).ok_or_else(unknown)?;
        if chain.len() == files.len() {
            return Err(
                Diagnostic::new("it extends itself").hint("a file that replaces a shipped one must stand alone")
            );
        }
        chain.push((name, file));
        next = file.definition.extends.as_deref();
    }
    let (mut definition, mut pins) = (Definition::default(), Pinned::default());
    for (_, file) in chain.iter().rev() {
        definition.extend(file.definition.clone());
        pins.0.extend(file.pins.iter().cloned());
    }
    definition.offer_components()?;
    let plain = |name: &String| !name.is_empty() && name.chars().all(|c| matches!(c, 'a'..='z' | '0'..='9' | '-'));
    let (Some(tool), Some(version)) = (definition.name.clone().filter(plain), definition.version.clone()) else {
        return Err(Diagnostic::new("it has no usable name").hint("add name = \"TOOL\", in lower case, digits and `-`"));
    };
    let bases = chain[1..].iter().map(|(name, _)| (*name).to_owned()).collect();
    Ok(Recipe { id: id.to_owned(), bases, tool, version, origin: chain[0].1.origin, definition, pins })
}
