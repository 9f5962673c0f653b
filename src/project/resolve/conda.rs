//! Makes the recipe for `[conda]`: the catalog's, with the solver's answer as its pins.

use std::collections::BTreeMap;

use serde::Serialize;

use super::scope::TemplateContext;
use super::{Request, Unlock, provides};
use crate::base::artifact::Artifact;
use crate::base::conda_file::CondaFile;
use crate::base::diagnostic::{Diagnostic, Result};
use crate::project::catalog::{Pinned, Recipe};
use crate::project::conda::{self, Index, Problem, Provided, TOOL};
use crate::project::lock::{Environment, Lock};
use crate::project::package::Package;

pub type Pins = BTreeMap<String, Artifact>;

/// A tool, as the recipe's templates see it in `locked`.
#[derive(Serialize)]
struct Locked<'a> {
    version: &'a str,
    archives: BTreeMap<&'a str, String>,
}

/// The recipe with `pins` for an environment that has `tools`, and what its templates see.
pub fn recipe(
    request: &Request<'_>,
    (tools, scope): (&[Package], &TemplateContext),
    pins: Pins,
) -> Result<(Recipe, TemplateContext)> {
    let mut recipe = request.catalog.recipes(TOOL)?[0].clone();
    let scope = scope.of(&recipe, request).with("locked", locked(tools));
    let provided = provides::provided(request, (&recipe, &scope), tools)?;
    let archives = pins.values().chain(tools.iter().flat_map(Package::archives).map(|(_, archive)| archive));
    let scope = scope.with("site_packages", site_packages(archives)).with("provided", Vec::from_iter(provided.keys()));
    if pins.is_empty() {
        recipe.definition.part.iter_mut().for_each(|part| part.archives.clear());
    }
    recipe.pins = Pinned::only([("main".into(), pins)].into());
    Ok((recipe, scope))
}

/// The packages that an environment with `tools` has without `[conda]`.
pub fn provided(
    request: &Request<'_>,
    tools: &[Package],
    scope: &TemplateContext,
) -> Result<BTreeMap<String, Provided>> {
    let recipe = &request.catalog.recipes(TOOL)?[0];
    provides::provided(request, (recipe, &scope.of(recipe, request).with("locked", locked(tools))), tools)
}

/// The channel and the subdir that the recipe names.
fn channel(request: &Request<'_>) -> Result<[String; 2]> {
    let recipe = &request.catalog.recipes(TOOL)?[0];
    let scope = TemplateContext::new(request).of(recipe, request);
    let fact = |name: &str| {
        let missing = || Diagnostic::new(format!("the recipe {}.toml lacks facts.{name}", recipe.id));
        scope.render(recipe.definition.facts.get(name).and_then(toml::Value::as_str).ok_or_else(missing)?)
    };
    Ok([fact("channel")?, fact("subdir")?])
}

/// Those of `pins` that are not files of the recipe's channel.
pub fn strays<'p>(request: &Request<'_>, pins: &'p Pins) -> Vec<&'p Artifact> {
    let [channel, subdir] = channel(request).unwrap_or_default();
    let folders = [&subdir, "noarch"].map(|subdir| format!("conda:{channel}/{subdir}"));
    let served = |pin: &Artifact| matches!(&pin.from[..], [from] if folders.contains(&from.to_string()));
    pins.values().filter(|pin| pin.conda_file().is_none() || !served(pin)).collect()
}

/// The archives for an environment that has `tools`: those of an earlier lock if they still answer, else the solver's.
pub fn pins(
    request: &Request<'_>,
    (tools, scope): (&[Package], &TemplateContext),
    (previous, unlock): (&Lock, Unlock<'_>),
    index: &dyn Index,
) -> Result<Pins> {
    let provided_by = |tools: &[Package]| provided(request, tools, scope);
    let provided = provided_by(tools)?;

    // The environment's own pins come first, then those of other profiles for the same target.
    let (slot, asked) = (request.slot(), request.asked());
    let mut earlier = Vec::from_iter(previous.environments.iter().filter(|old| old.slot.target == slot.target));
    earlier.retain(|old| old.package(TOOL).is_some());
    earlier.sort_by_key(|old| old.slot != slot);
    earlier.truncate(if earlier.first().is_some_and(|old| old.slot == slot) { 1 } else { usize::MAX });
    let frees = |name: &str| unlock.frees(TOOL) || unlock.frees(name);
    let same_problem = |old: &&&Environment| {
        (&old.asked.conda, old.asked.recipes) == (&asked.conda, asked.recipes)
            && !frees(TOOL)
            && !pins_of(old).keys().any(|name| frees(name))
            && strays(request, &pins_of(old)).is_empty()
            && provided_by(&old.packages).is_ok_and(|was| was == provided)
    };
    if let Some(old) = earlier.iter().find(same_problem) {
        return Ok(pins_of(old));
    }
    let (old, [channel, subdir]) = (earlier.first().map(|old| pins_of(old)).unwrap_or_default(), channel(request)?);
    let preferred = old.iter().filter(|(name, _)| !frees(name)).map(|(_, pin)| pin.file.as_str()).collect();
    let (wanted, provided) = (&request.conda, &provided);
    conda::solve(&Problem { channel: &channel, subdir: &subdir, wanted, provided, preferred }, index)
}

fn locked(tools: &[Package]) -> BTreeMap<&str, Locked<'_>> {
    let described = tools.iter().filter(|package| package.tool != TOOL).map(|package| {
        let identities = package.archives().filter_map(|(_, archive)| archive.conda_file());
        let archives = identities.map(|CondaFile { name, version, build, .. }| (name, format!("{version} {build}")));
        (package.tool.as_str(), Locked { version: &package.version, archives: archives.collect() })
    });
    described.collect()
}

pub fn pins_of(environment: &Environment) -> Pins {
    let archives = environment.package(TOOL).into_iter().flat_map(Package::archives);
    archives.filter_map(|(_, pin)| Some((pin.conda_file()?.name.to_owned(), pin.clone()))).collect()
}

/// Where the first Python among `archives` looks for packages. A free-threaded build has a folder of its own.
fn site_packages<'a>(archives: impl Iterator<Item = &'a Artifact>) -> String {
    let python = archives.filter_map(Artifact::conda_file).find(|identity| identity.name == "python");
    let release = python.map(|CondaFile { version, build, .. }| {
        let threads = if build.contains("_cp3") && build.ends_with('t') { "t" } else { "" };
        version.split('.').take(2).collect::<Vec<_>>().join(".") + threads
    });
    format!("lib/python{}/site-packages", release.unwrap_or_default())
}
