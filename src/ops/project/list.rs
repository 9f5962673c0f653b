//! What the catalog has, and which of it the project uses.

use std::collections::BTreeSet;

use crate::base::diagnostic::Result;
use crate::project::Project;
use crate::project::catalog::{Catalog, Recipe};

/// The recipes of `tool`, or of every tool, sorted by tool and version.
pub fn recipes<'a>(catalog: &'a Catalog, tool: Option<&str>) -> Result<Vec<&'a Recipe>> {
    let mut recipes: Vec<&Recipe> = match tool {
        Some(tool) => catalog.recipes(tool)?.iter().collect(),
        None => catalog.tools.values().flatten().collect(),
    };
    recipes.sort_by_key(|recipe| (&recipe.tool, &recipe.version));
    Ok(recipes)
}

/// The ids of the recipes in the project's lock.
pub fn locked_recipes(project: &Project, catalog: &Catalog) -> Result<BTreeSet<String>> {
    let environments = project.checked_lock(catalog)?.lock.environments;
    Ok(environments.into_iter().flat_map(|environment| environment.packages).map(|package| package.recipe).collect())
}
