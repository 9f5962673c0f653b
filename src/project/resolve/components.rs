//! Picks a source for each of a recipe's components.

use super::Request;
use super::scope::{TemplateContext, option_values};
use crate::base::diagnostic::Result;
use crate::project::catalog::{COMPONENTS, Component, ComponentSource, Recipe};

/// Archives that are unpacked together.
pub struct Group<'r> {
    /// `None` for the core, which is the same whichever components are asked for.
    pub component: Option<&'r str>,
    pub source: &'r ComponentSource,
    /// As words of a part's `archives`.
    pub pins: Vec<String>,
}

/// The core's groups, one for each source, and then one for each component that is asked for.
///
/// The inner error says why the recipe cannot serve `request`.
pub fn groups<'r>(
    recipe: &'r Recipe,
    request: &Request<'_>,
    context: &TemplateContext,
) -> Result<Result<Vec<Group<'r>>, String>> {
    let (definition, target) = (&recipe.definition, &request.target.value.name);
    let mut groups = Vec::<Group<'r>>::new();
    for (name, component) in &definition.core {
        let Some((source, pins)) = supply(recipe, name, component, context)? else { continue };
        match groups.iter_mut().find(|group| std::ptr::eq(group.source, source)) {
            Some(group) => group.pins.extend(pins),
            None => groups.push(Group { component: None, source, pins }),
        }
    }
    let asked = option_values(recipe, request, COMPONENTS);
    for (name, component) in definition.components.iter().filter(|(name, _)| asked.contains(*name)) {
        let Some((source, pins)) = supply(recipe, name, component, context)? else {
            return Ok(Err(format!("{} {} has no {name} for {target}", recipe.tool, recipe.label())));
        };
        groups.push(Group { component: Some(name), source, pins });
    }
    for word in groups.iter().flat_map(|group| &group.pins) {
        if recipe.pins.find(&request.host.name, word.as_str().into())?.is_empty() {
            return Ok(Err(format!("{recipe} has no archive `{word}`, which {target} needs")));
        }
    }
    Ok(Ok(groups))
}

/// The first source that has the component, with its pins.
fn supply<'r>(
    recipe: &'r Recipe,
    name: &str,
    component: &Component,
    context: &TemplateContext,
) -> Result<Option<(&'r ComponentSource, Vec<String>)>> {
    if !context.holds(component.when.as_ref())? {
        return Ok(None);
    }
    let context = context.clone().with("component", name).with("kind", &component.kind);
    for source in recipe.definition.source.iter().filter(|source| source.kinds.contains(&component.kind)) {
        let Some(packages) = component.packages.get(&source.name) else { continue };
        if context.holds(source.when.as_ref())? {
            let pin = |package: &str| match &source.pin {
                Some(template) => context.clone().with("name", package).render(template),
                None => Ok(package.to_owned()),
            };
            return Ok(Some((source, context.render(packages)?.split_whitespace().map(pin).collect::<Result<_>>()?)));
        }
    }
    Ok(None)
}
