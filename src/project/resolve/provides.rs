//! What the conda solver must take as given, from the recipes' `[[provides]]` tables.

use std::collections::BTreeMap;

use super::Request;
use super::scope::TemplateContext;
use crate::base::artifact::Artifact;
use crate::base::diagnostic::{Diagnostic, Result};
use crate::base::layout::globs;
use crate::project::catalog::{Provides, Recipe};
use crate::project::conda::{Provided, TOOL};
use crate::project::package::Package;

/// By package name. `conda` is the recipe for `[conda]`, and `context` its own.
pub fn provided(
    request: &Request<'_>,
    (conda, context): (&Recipe, &TemplateContext),
    tools: &[Package],
) -> Result<BTreeMap<String, Provided>> {
    let mut all = BTreeMap::new();
    let tools = Vec::from_iter(tools.iter().filter(|package| package.tool != TOOL));
    for row in &conda.definition.provides {
        add(&mut all, row, row.of.as_deref(), &tools, context)?;
    }
    for recipe in tools.iter().filter_map(|package| request.catalog.recipe(&package.tool, &package.recipe)) {
        for row in &recipe.definition.provides {
            add(&mut all, row, row.of.as_deref().or(Some(&recipe.tool)), &tools, &context.of(recipe, request))?;
        }
    }
    // A project's own conda.toml may hold the list as text, with `NAME VERSION [BUILD]` on each line.
    if let Some(template) = conda.definition.facts.get("provided").and_then(toml::Value::as_str) {
        for line in context.render(template)?.lines() {
            if let [name, version, build @ ..] = &Vec::from_iter(line.split_whitespace().map(String::from))[..] {
                all.insert(name.clone(), Provided { version: version.clone(), build: build.first().cloned() });
            }
        }
    }
    Ok(all)
}

fn add(
    all: &mut BTreeMap<String, Provided>,
    row: &Provides,
    tool: Option<&str>,
    tools: &[&Package],
    context: &TemplateContext,
) -> Result<()> {
    let package = tools.iter().find(|package| Some(package.tool.as_str()) == tool);
    let mut context = context.clone();
    if let Some(package) = package {
        let mut numbers = package.version.split('.');
        let (major, minor) = (numbers.next().unwrap_or("0"), numbers.next().unwrap_or("0"));
        context =
            context.with("of", BTreeMap::from([("version", &*package.version), ("major", major), ("minor", minor)]));
    }
    if package.is_some() != tool.is_some() || !context.holds(row.when.as_ref())? {
        return Ok(());
    }
    let patterns = globs(row.archives.split_whitespace());
    let patterns = patterns.map_err(|error| context.context_for(Diagnostic::caused_by(&error)))?;
    let pins = || package.into_iter().flat_map(|package| package.archives()).map(|(_, pin)| pin);
    let files = Vec::from_iter(pins().filter_map(Artifact::conda_file).filter(|file| patterns.is_match(file.name)));
    // A wheel is no conda package, and only gives `names` its version.
    let mut wheels = pins().filter_map(|pin| pin.file.as_str().strip_suffix(".whl")?.split_once('-'));
    let wheel_version = wheels.find(|(name, _)| patterns.is_match(name)).and_then(|(_, rest)| rest.split('-').next());
    if files.is_empty() && wheel_version.is_none() && !patterns.is_empty() {
        return Ok(());
    }
    let version = row.version.as_ref().map(|version| context.render(version)).transpose()?;
    let version = version.or(files.first().map(|file| file.version).or(wheel_version).map(String::from));
    let version = version.or(package.map(|package| package.version.clone())).unwrap_or_else(|| "0".into());
    let build = row.build.as_ref().map(|build| context.render(build)).transpose()?;
    for file in files {
        all.insert(file.name.into(), Provided { version: file.version.into(), build: Some(file.build.into()) });
    }
    for name in context.render(&row.names)?.split_whitespace() {
        all.insert(name.to_owned(), Provided { version: version.clone(), build: build.clone() });
    }
    Ok(())
}
