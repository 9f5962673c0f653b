//! Fills in the chosen recipes' templates, which gives the packages of the lock.

use std::collections::{BTreeMap, BTreeSet};

use clap::ValueEnum;
use minijinja::Value;
use minijinja::value::Serde;

use super::archives::Archives;
use super::scope::TemplateContext;
use super::solve::{Solution, is_default};
use super::{Choice, Request, components};
use crate::base::diagnostic::{Diagnostic, Result};
use crate::base::gpu::{Codegen, Format, Vendor};
use crate::base::name::RelPath;
use crate::project::catalog::{Part, Recipe};
use crate::project::lock::ToolInputs;
use crate::project::package::{self, Build, Package, Unpack};

/// `extra` is a recipe that the solver did not choose. It comes first, so that every tool's paths win over its own.
pub fn packages(
    request: &Request<'_>,
    choice: &Choice<'_>,
    extra: Option<&(Recipe, TemplateContext)>,
) -> Result<Vec<(Package, ToolInputs)>> {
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
        let mut archives = Archives::new(request, recipe, &own);
        let mut package = exports(&mut archives, &parts)?;
        cmake.extend(package.cmake.iter().cloned());
        package.build = build(&mut archives, &choice.solution)?;
        drafts.push((package, archives.inputs, parts, own));
    }
    cmake.extend(request.target.value.cmake.as_ref().map(|lines| scope.render(lines)).transpose()?);

    let env: Value = Serde(package::variables(drafts.iter().map(|(package, ..)| package))).into();
    let mut paths = BTreeMap::<_, Vec<&RelPath>>::new();
    for (name, folders) in drafts.iter().rev().flat_map(|(package, ..)| &package.paths) {
        paths.entry(name).or_default().extend(folders);
    }
    let (paths, cmake): (Value, Value) = (Serde(paths).into(), Serde(cmake).into());
    let finish = |(mut package, inputs, parts, own): (Package, ToolInputs, Vec<&Part>, TemplateContext)| {
        let own =
            own.with_value("env", env.clone()).with_value("paths", paths.clone()).with_value("cmake", cmake.clone());
        for (path, content) in parts.iter().flat_map(|part| &part.files) {
            package.files.insert(own.parse(path)?, own.render(content)?);
        }
        Ok((package, inputs))
    };
    drafts.into_iter().map(finish).collect()
}

/// One vendor's architectures in every format, and as the list `archs`.
fn spellings(gpus: &Codegen) -> Value {
    let formats =
        Format::value_variants().iter().map(|format| (Value::from(Serde(format)), gpus.format(*format).into()));
    let archs = Serde(gpus.archs.iter().map(|arch| arch.short()).collect::<Vec<_>>()).into();
    let more = [("archs".into(), archs), ("cmake_clang".into(), cmake_for_clang(gpus).into())];
    Value::from_object(formats.chain(more).collect::<BTreeMap<Value, Value>>())
}

/// CMake takes each architecture once for clang, which makes PTX only beside machine code.
fn cmake_for_clang(gpus: &Codegen) -> String {
    let ptx = gpus.ptx_arch();
    let real = gpus.archs.iter().filter(|arch| Some(**arch) != ptx).map(|arch| format!("{}-real", arch.short()));
    real.chain(ptx.map(|arch| arch.short())).collect::<Vec<_>>().join(";")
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

fn is_on_demand(recipe: &Recipe) -> bool {
    recipe.definition.on_demand == Some(true)
}

fn exports(archives: &mut Archives<'_>, parts: &[&Part]) -> Result<Package> {
    let Archives { request, recipe, context: scope, .. } = *archives;
    let mut package = Package {
        tool: recipe.tool.clone(),
        version: recipe.version.to_string(),
        recipe: recipe.id.clone(),
        separate: true,
        on_demand: is_on_demand(recipe) && !request.tools.contains_key(&recipe.tool),
        ..Package::default()
    };
    let groups = components::groups(recipe, request, scope)?;
    for group in groups.map_err(|why| scope.context_for(Diagnostic::new(why)))? {
        let into = scope.parse(group.source.into.as_ref().unwrap_or(&recipe.tool))?;
        let unpack = archives.unpack(&group.pins.join(" "), into, &group.source.layout)?;
        if let (Some(component), Some(unpack)) = (group.component, &unpack) {
            let new = unpack.archives.iter().filter(|pin| package.archives().all(|(_, old)| old.sha256 != pin.sha256));
            archives.inputs.components.extend(new.map(|pin| (pin.sha256, component.to_owned())));
        }
        package.unpack.extend(unpack.map(|unpack| Unpack {
            separate: group.component.is_some(),
            fetch: group.fetch,
            ..unpack
        }));
    }
    for part in parts {
        let into = scope.parse(part.into.as_ref().unwrap_or(&recipe.tool))?;
        let unpack = archives.unpack(&part.archives, into, &part.layout)?;
        package.unpack.extend(unpack.map(|unpack| Unpack { separate: part.separate, fetch: part.fetch, ..unpack }));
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

fn build(archives: &mut Archives<'_>, solution: &Solution<'_>) -> Result<Option<Build>> {
    let Archives { request, recipe, context: scope, .. } = *archives;
    let Some(steps) = &recipe.definition.build else { return Ok(None) };
    let with = build_tools(request, recipe, solution, scope)?;
    let into: RelPath = scope.parse(&recipe.tool)?;
    let path = request.tools.get(&recipe.tool).and_then(|tool| Some(tool.source.as_ref()?.value.clone()));
    let (source, patches) = match path {
        Some(_) => (None, Vec::new()),
        None => (
            archives.unpack(&steps.source, into.clone(), &steps.layout)?,
            steps.patches.iter().map(|patch| scope.render(patch)).collect::<Result<_>>()?,
        ),
    };
    Ok(Some(Build { into, with, path, patches, script: scope.render(&steps.script)?, source }))
}

/// The tools that a source build sees: the default ones, and all that the recipe needs or limits, directly or not.
///
/// A tool that is only limited, such as a second compiler, bears on the result if it is there.
fn build_tools(
    request: &Request<'_>,
    recipe: &Recipe,
    solution: &Solution<'_>,
    scope: &TemplateContext,
) -> Result<Vec<String>> {
    let mut pending = Vec::from_iter(solution.get_key_value(&recipe.tool).map(|(tool, _)| tool));
    for (tool, chosen) in solution {
        let is_ordinary = chosen.recipe.definition.build.is_none() && !is_on_demand(chosen.recipe);
        if is_ordinary && is_default(&request.catalog.tools[tool], scope)? {
            pending.push(tool);
        }
    }
    let mut seen = BTreeSet::new();
    while let Some(tool) = pending.pop() {
        if seen.insert(tool) {
            let chosen = &solution[tool];
            let limited = chosen.recipe.definition.rule.iter().filter_map(|rule| rule.limits.as_ref());
            // One that needs this build's result cannot take part in it.
            let usable = |other: &&String| {
                solution.contains_key(*other) && !in_order(solution, [*other]).contains(&&recipe.tool)
            };
            pending.extend(chosen.needs.keys().chain(limited.filter(usable)));
        }
    }
    Ok(seen.into_iter().filter(|tool| **tool != recipe.tool).cloned().collect())
}
