//! Why a tool is there, and why no other of its recipes was taken.

use super::request::asked_variant;
use super::scope::TemplateContext;
use super::{Failure, Request, choose, solve};
use crate::base::diagnostic::{Diagnostic, Result};
use crate::base::version::Requirement;
use crate::project::catalog::{Recipe, Status};
use crate::project::lock::Environment;

#[derive(Debug, serde::Serialize)]
pub struct Explanation {
    pub tool: String,
    pub version: String,
    pub wanted_by: Vec<String>,
    /// Each other recipe, and why it was passed over.
    pub passed_over: Vec<(String, String)>,
}

pub fn why(request: &Request<'_>, locked: &Environment, tool: &str) -> Result<Explanation> {
    let recipes = request.catalog.recipes(tool)?;
    let absent =
        || Diagnostic::new(format!("{tool} is not in this environment")).hint(format!("run `cutool add {tool}`"));
    let package = locked.package(tool).ok_or_else(absent)?;
    let mut request = request.clone();
    request.preferred = locked.packages.iter().map(|package| (package.tool.clone(), package.recipe.clone())).collect();
    let scope = TemplateContext::new(&request);

    let mut wanted_by =
        Vec::from_iter(locked.asked.tools.get(tool).map(|asked| format!("the manifest asks for \"{asked}\"")));
    if solve::is_default(recipes, &scope)? {
        wanted_by.push("it comes by default".into());
    }
    let solution = choose(&request)?.map_or_default(|choice| choice.solution);
    wanted_by.extend(
        solution.values().filter_map(|chosen| Some(format!("{} needs it: {}", chosen.recipe, chosen.needs.get(tool)?))),
    );

    let taken = recipes.iter().position(|recipe| recipe.id == package.recipe).unwrap_or(recipes.len());
    let reason = |index: usize, recipe: &Recipe| -> Result<String> {
        if let Some(asked) = request.tools.get(tool)
            && !recipe.fits(asked.version.value.as_ref().unwrap_or(&Requirement::Any), &asked_variant(asked, recipes))
        {
            return Ok("the manifest does not allow it".into());
        }
        Ok(
            match (choose(&request.insisting_on(recipe))?, solve::avoided(recipe, &request, &scope)?.into_iter().next())
            {
                (Err(Failure::Clash(reasons)), _) => reasons.join("; "),
                (Err(Failure::Misfit(_)), _) => "it does not fit the GPUs".into(),
                (Ok(_), Some(why)) => why,
                (Ok(_), None) if index < taken => format!("it fits, and `cutool update {tool}` would consider it"),
                (Ok(_), None) if recipe.status() == Status::Pinned => "it fits, but is only pinned".into(),
                (Ok(_), None) => "it fits, but is older".into(),
            },
        )
    };
    let others = recipes.iter().enumerate().filter(|(index, _)| *index != taken);
    let passed_over =
        others.map(|(index, recipe)| Ok((recipe.label(), reason(index, recipe)?))).collect::<Result<_>>()?;
    Ok(Explanation { tool: tool.to_owned(), version: package.version.clone(), wanted_by, passed_over })
}
