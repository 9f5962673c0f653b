//! Picks a source for each of a recipe's components.

use super::Request;
use super::scope::{TemplateContext, option_values};
use crate::base::diagnostic::Result;
use crate::project::catalog::{COMPONENTS, Component, ComponentSource, Recipe};
use crate::project::package::Fetch;

/// Archives that are unpacked together.
pub struct Group<'r> {
    /// `None` for the core, which is the same whichever components are asked for.
    pub component: Option<&'r str>,
    pub source: &'r ComponentSource,
    /// As words of a part's `archives`.
    pub pins: Vec<String>,
    pub fetch: Option<Fetch>,
}

/// The core's groups, one for each source, and then those of each component that is asked for.
///
/// The inner error says why the recipe cannot serve `request`.
pub fn groups<'r>(
    recipe: &'r Recipe,
    request: &Request<'_>,
    context: &TemplateContext,
) -> Result<Result<Vec<Group<'r>>, String>> {
    let (definition, target) = (&recipe.definition, &request.target.value.name);
    let mut groups = Vec::<Group<'r>>::new();
    let is_pinned = |word: &String| Ok(!recipe.pins.find(&request.host.name, word.as_str().into())?.is_empty());
    for (name, component) in &definition.core {
        let Some((source, pins)) = supply(recipe, name, component, context, false).next().transpose()? else {
            continue;
        };
        match groups.iter_mut().find(|group| std::ptr::eq(group.source, source)) {
            Some(group) => group.pins.extend(pins),
            None => groups.push(Group { component: None, source, pins, fetch: source.fetch }),
        }
    }
    // Additions come only where they are pinned. A version 1 lock gains none, so that its store and bundles still serve.
    let is_upgrade = request.kept.iter().any(|old| old.recipe == recipe.id && !old.separate);
    let asked = option_values(recipe, request, COMPONENTS);
    for (name, component) in definition.components.iter().filter(|(name, _)| asked.contains(*name)) {
        let Some((source, pins)) = supply(recipe, name, component, context, false).next().transpose()? else {
            return Ok(Err(format!("{} {} has no {name} for {target}", recipe.tool, recipe.label())));
        };
        let mut additions = supply(recipe, name, component, context, true).collect::<Result<Vec<_>>>()?;
        let pinned: Result<Vec<bool>> = additions.iter().flat_map(|(_, pins)| pins).map(is_pinned).collect();
        if is_upgrade || pinned?.contains(&false) {
            additions.clear();
        }
        let has_stand_in = additions.iter().any(|(source, _)| source.fetch == Some(Fetch::LinkOnly));
        let (component, fetch) = (Some(name.as_str()), has_stand_in.then_some(Fetch::Full).or(source.fetch));
        groups.push(Group { component, source, pins, fetch });
        groups.extend(additions.into_iter().map(|(source, pins)| Group {
            component,
            source,
            pins,
            fetch: source.fetch,
        }));
    }
    for word in groups.iter().flat_map(|group| &group.pins) {
        if !is_pinned(word)? {
            return Ok(Err(format!("{recipe} has no archive `{word}`, which {target} needs")));
        }
    }
    Ok(Ok(groups))
}

/// The rows that fit the component, with their pins: its sources, or else the `additions` to them.
fn supply<'r>(
    recipe: &'r Recipe,
    name: &str,
    component: &Component,
    context: &TemplateContext,
    additions: bool,
) -> impl Iterator<Item = Result<(&'r ComponentSource, Vec<String>)>> {
    let context = context.clone().with("component", name).with("kind", &component.kind);
    let pins_at = move |source: &'r ComponentSource| {
        let Some(packages) = component.packages.get(&source.name) else { return Ok(None) };
        if !context.holds(component.when.as_ref())? || !context.holds(source.when.as_ref())? {
            return Ok(None);
        }
        let pin = |package: &str| match &source.pin {
            Some(template) => context.clone().with("name", package).render(template),
            None => Ok(package.to_owned()),
        };
        Ok(Some((source, context.render(packages)?.split_whitespace().map(pin).collect::<Result<_>>()?)))
    };
    let rows = recipe.definition.source.iter();
    let rows = rows.filter(move |source| source.is_addition() == additions && source.kinds.contains(&component.kind));
    rows.filter_map(move |source| pins_at(source).transpose())
}
