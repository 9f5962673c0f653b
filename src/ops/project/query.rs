//! Answers about the selected environment.

use super::changes;
use crate::base::diagnostic::Result;
use crate::base::variable;
use crate::ops::{Context, Selection};
use crate::project::conda;
use crate::project::lock::Environment;
use crate::project::resolve::{self, Explanation};

/// The selected environment's entry in the lock. With no selection, inside a shell, it is that shell's.
pub fn current_environment(context: &Context, selection: &Selection) -> Result<Environment> {
    let resolved = context.lock_for(&mut context.project_for(selection)?, selection)?;
    let inherited =
        Selection { target: variable("CUTOOL_TARGET"), profile: variable("CUTOOL_PROFILE"), ..Selection::default() };
    let inherited =
        inherited.pick(&resolved).ok().filter(|_| selection.target.is_none() && selection.profile.is_none());
    let (_, environment) = inherited.map_or_else(|| selection.pick(&resolved), Ok)?;
    Ok(environment.clone())
}

/// Why `tool` has its version, and the name of the environment that this is about.
pub fn why(context: &Context, selection: &Selection, tool: &str) -> Result<(Explanation, String)> {
    let resolved = context.lock_for(&mut context.project_for(selection)?, selection)?;
    let (request, environment) = selection.pick(&resolved)?;
    let name = tool.to_lowercase();
    let is_package = !resolved.catalog.tools.contains_key(&name) && changes::versions(environment).contains_key(&*name);
    let why = match conda::edit::split_argument(tool) {
        Some((name, _)) => resolve::why_conda(&request, environment, &name, context)?,
        None if is_package => resolve::why_conda(&request, environment, &name, context)?,
        None => resolve::why(&request, environment, &name)?,
    };
    Ok((why, environment.slot.to_string()))
}
