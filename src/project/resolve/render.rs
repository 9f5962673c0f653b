//! Fills in the chosen recipes' templates, which gives the packages of the lock.

use std::collections::{BTreeMap, BTreeSet};

use clap::ValueEnum;
use minijinja::Value;
use minijinja::value::Serde;

use super::scope::Scope;
use super::solve::{Solution, is_default};
use super::{Choice, Request};
use crate::base::artifact::Artifact;
use crate::base::diagnostic::{Diagnostic, Result};
use crate::base::gpu::{Codegen, Format, Vendor};
use crate::base::layout::Layout;
use crate::base::name::RelPath;
use crate::project::catalog::{Part, Recipe};
use crate::project::package::{self, Build, Package, Unpack};

/// `extra` is a recipe that the solver did not choose. It comes first, so that every tool's paths win over its own.
pub fn packages(request: &Request<'_>, choice: &Choice<'_>, extra: Option<&(Recipe, Scope)>) -> Result<Vec<Package>> {
    let scope = (choice.scope.clone())
        .with_value("nvidia", spellings(&choice.gpus.of(Vendor::Nvidia)))
        .with_value("amd", spellings(&choice.gpus.of(Vendor::Amd)));

    // Files come in a second round, so that they can see what all the tools export.
    let (mut drafts, mut cmake) = (Vec::new(), Vec::new());
    let chosen =
        in_order(&choice.solution, choice.solution.keys()).into_iter().map(|tool| choice.solution[tool].recipe);
    let chosen = chosen.map(|recipe| (recipe, scope.of(recipe, request)));
    for (recipe, own) in extra.map(|(recipe, own)| (recipe, own.clone())).into_iter().chain(chosen) {
        let mut parts = Vec::new();
        for part in &recipe.definition.part {
            if own.holds(part.when.as_ref())? {
                parts.push(part);
            }
        }
        let mut package = exports(request, recipe, &parts, &own)?;
        cmake.extend(package.cmake.iter().cloned());
        package.build = build(request, recipe, &choice.solution, &own)?;
        drafts.push((package, parts, own));
    }
    cmake.extend(request.target.value.cmake.as_ref().map(|lines| scope.render(lines)).transpose()?);

    let env: Value = Serde(package::variables(drafts.iter().map(|(package, ..)| package))).into();
    let mut paths = BTreeMap::<_, Vec<&RelPath>>::new();
    for (name, folders) in drafts.iter().rev().flat_map(|(package, ..)| &package.paths) {
        paths.entry(name).or_default().extend(folders);
    }
    let (paths, cmake): (Value, Value) = (Serde(paths).into(), Serde(cmake).into());
    let finish = |(mut package, parts, own): (Package, Vec<&Part>, Scope)| {
        let own =
            own.with_value("env", env.clone()).with_value("paths", paths.clone()).with_value("cmake", cmake.clone());
        for (path, content) in parts.iter().flat_map(|part| &part.files) {
            package.files.insert(own.parse(path)?, own.render(content)?);
        }
        Ok(package)
    };
    drafts.into_iter().map(finish).collect()
}

/// One vendor's architectures in every format, and as the list `archs`.
fn spellings(gpus: &Codegen) -> Value {
    let formats =
        Format::value_variants().iter().map(|format| (Value::from(Serde(format)), gpus.format(*format).into()));
    let archs = Serde(gpus.archs.iter().map(|arch| arch.short()).collect::<Vec<_>>()).into();
    Value::from_object(formats.chain([("archs".into(), archs)]).collect::<BTreeMap<Value, Value>>())
}

/// `tools` and all that they need, each after its needs.
fn in_order<'s>(solution: &'s Solution<'_>, tools: impl IntoIterator<Item = &'s String>) -> Vec<&'s String> {
    fn visit<'s>(
        solution: &'s Solution<'_>,
        tool: &'s String,
        seen: &mut BTreeSet<&'s String>,
        order: &mut Vec<&'s String>,
    ) {
        if seen.insert(tool) {
            solution[tool].needs.keys().for_each(|need| visit(solution, need, seen, order));
            order.push(tool);
        }
    }
    let (mut seen, mut order) = (BTreeSet::new(), Vec::new());
    tools.into_iter().for_each(|tool| visit(solution, tool, &mut seen, &mut order));
    order
}

fn exports(request: &Request<'_>, recipe: &Recipe, parts: &[&Part], scope: &Scope) -> Result<Package> {
    let mut package = Package {
        tool: recipe.tool.clone(),
        version: recipe.version.to_string(),
        recipe: recipe.id.clone(),
        separate: true,
        ..Package::default()
    };
    for part in parts {
        let into = scope.parse(part.into.as_ref().unwrap_or(&recipe.tool))?;
        let unpack = unpack(request, recipe, &part.archives, into, &part.layout, scope)?;
        package.unpack.extend(unpack.map(|unpack| Unpack { separate: part.separate, ..unpack }));
        package.cmake.extend(part.cmake.as_ref().map(|lines| scope.render(lines)).transpose()?);
        package.hide_from_builds.extend(part.hide_from_builds.iter().cloned());
        for (path, target) in &part.links {
            package.links.insert(scope.parse(path)?, scope.render(target)?);
        }
        for (name, value) in &part.env {
            package.env.insert(name.clone(), scope.render(value)?);
        }
        for (name, folders) in &part.paths {
            let folders = folders.iter().map(|folder| scope.parse(folder)).collect::<Result<Vec<_>>>()?;
            package.paths.entry(name.clone()).or_default().extend(folders);
        }
    }
    Ok(package)
}

fn unpack(
    request: &Request<'_>,
    recipe: &Recipe,
    names: &str,
    into: RelPath,
    layout: &Layout,
    scope: &Scope,
) -> Result<Option<Unpack>> {
    let mut layout = layout.clone();
    for (_, replacement) in &mut layout.moves {
        *replacement = scope.render(replacement)?;
    }
    let mut archives = Vec::new();
    for word in scope.render(names)?.split_whitespace() {
        let (set, name) = word.split_once('/').unwrap_or(("main", word));
        let pins = recipe.definition.pin_set(&request.host.name, set).into_iter();
        let found: Vec<&Artifact> =
            pins.filter(|(pin, _)| name == "*" || name == *pin).map(|(_, artifact)| artifact).collect();
        if found.is_empty() {
            let error =
                Diagnostic::new(format!("{recipe} has no archive `{word}`, which {} needs", request.target.value.name));
            return Err(scope.context_for(error).hint(format!("pin it with `cutool recipe import --set {set}`")));
        }
        let tree = |artifact: &Artifact| request.catalog.trees.get(&layout.key_for(artifact)).copied();
        archives.extend(found.into_iter().map(|artifact| Artifact { tree: tree(artifact), ..artifact.clone() }));
    }
    Ok((!archives.is_empty()).then_some(Unpack { into, layout, archives, separate: false }))
}

fn build(request: &Request<'_>, recipe: &Recipe, solution: &Solution<'_>, scope: &Scope) -> Result<Option<Build>> {
    let Some(steps) = &recipe.definition.build else { return Ok(None) };
    let mut seen = Vec::from_iter(solution.get(&recipe.tool).into_iter().flat_map(|chosen| chosen.needs.keys()));
    // A tool that the recipe limits, such as a second compiler, bears on the result if it is there.
    let limited = recipe.definition.rule.iter().filter_map(|rule| solution.get_key_value(rule.limits.as_ref()?));
    seen.extend(limited.map(|(tool, _)| tool));
    for (tool, chosen) in solution {
        if chosen.recipe.definition.build.is_none() && is_default(&request.catalog.tools[tool], scope)? {
            seen.push(tool);
        }
    }
    let with = BTreeSet::from_iter(in_order(solution, seen).into_iter().filter(|tool| **tool != recipe.tool).cloned());
    let into: RelPath = scope.parse(&recipe.tool)?;
    let path = request.tools.get(&recipe.tool).and_then(|tool| Some(tool.source.as_ref()?.value.clone()));
    let (source, patches) = match path {
        Some(_) => (None, Vec::new()),
        None => (
            unpack(request, recipe, &steps.source, into.clone(), &steps.layout, scope)?,
            steps.patches.iter().map(|patch| scope.render(patch)).collect::<Result<_>>()?,
        ),
    };
    Ok(Some(Build { into, with: Vec::from_iter(with), path, patches, script: scope.render(&steps.script)?, source }))
}
