//! Makes the recipe for `[conda]`: the catalog's, with the solver's answer as its pins.

use std::collections::BTreeMap;

use serde::Serialize;

use super::scope::TemplateContext;
use super::{Request, Unlock, provides};
use crate::base::artifact::Artifact;
use crate::base::conda_file::CondaFile;
use crate::base::diagnostic::{Diagnostic, Result};
use crate::base::layout::globs;
use crate::project::catalog::{PinWord, Pinned, Recipe};
use crate::project::conda::{self, Index, Problem, Provided, Roles, Solution, TOOL};
use crate::project::lock::{Environment, Lock, PinSets};
use crate::project::package::Package;

/// The solver's answer for each machine.
pub type Pins = PinSets;

/// The set of pins for the target.
const TARGET: &str = "target";
/// The set of pins for the build machine, in a cross build.
const BUILD: &str = "build";
/// The one set of a recipe that knows no other, and of a version 1 lock.
const MAIN: &str = "main";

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
    mut sets: Pins,
) -> Result<(Recipe, TemplateContext)> {
    let mut recipe = request.catalog.recipes(TOOL)?[0].clone();
    let scope = scope.of(&recipe, request).with("locked", locked(tools));
    let mut provided = provides::provided(request, (&recipe, &scope), tools)?;
    // An earlier lock may pin its own copy of what a tool provides today.
    provided.retain(|name, _| sets.iter().all(|(set, pins)| set == BUILD || !pins.contains_key(name)));
    sets.retain(|_, pins| !pins.is_empty());
    let (for_build, for_target): (Vec<_>, Vec<_>) = sets.iter().partition(|(set, _)| *set == BUILD);
    let of_tools = tools.iter().flat_map(Package::archives).map(|(_, archive)| archive);
    let names = BTreeMap::from_iter(sets.iter().map(|(set, pins)| (set, Vec::from_iter(pins.keys()))));
    let scope = scope
        .with("site_packages", site_packages(for_target.iter().flat_map(|(_, pins)| pins.values()).chain(of_tools)))
        .with("build_site_packages", site_packages(for_build.iter().flat_map(|(_, pins)| pins.values())))
        .with("provided", Vec::from_iter(provided.keys()))
        .with("solved", names);
    for part in &mut recipe.definition.part {
        if !sets.contains_key(PinWord::from(part.archives.as_str()).set) {
            part.archives.clear();
        }
    }
    recipe.pins = Pinned::only(sets);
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

/// One of the recipe's facts, rendered.
fn fact(request: &Request<'_>, scope: &TemplateContext, name: &str) -> Result<String> {
    let recipe = &request.catalog.recipes(TOOL)?[0];
    let missing = || Diagnostic::new(format!("the recipe {}.toml lacks facts.{name}", recipe.id));
    let template = recipe.definition.facts.get(name).and_then(toml::Value::as_str).ok_or_else(missing)?;
    scope.of(recipe, request).render(template)
}

/// Those of `sets` that are not files of the recipe's channel.
pub fn strays<'p>(request: &Request<'_>, sets: &'p Pins) -> Vec<&'p Artifact> {
    let scope = TemplateContext::new(request);
    let fact = |name| fact(request, &scope, name).unwrap_or_default();
    let mut strays = Vec::new();
    for (set, pins) in sets {
        let subdir = fact(if set == BUILD { "build_subdir" } else { "subdir" });
        let folders = [&subdir, "noarch"].map(|subdir| format!("conda:{}/{subdir}", fact("channel")));
        let served = |pin: &Artifact| matches!(&pin.from[..], [from] if folders.contains(&from.to_string()));
        strays.extend(pins.values().filter(|pin| pin.conda_file().is_none() || !served(pin)));
    }
    strays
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

    // The environment's own pins come first, then those of other profiles for the same host and target.
    let (slot, asked) = (request.slot(), request.asked());
    let alike = |old: &&Environment| (&old.slot.host, &old.slot.target) == (&slot.host, &slot.target);
    let mut earlier = Vec::from_iter(previous.environments.iter().filter(alike));
    earlier.retain(|old| old.package(TOOL).is_some());
    earlier.sort_by_key(|old| old.slot != slot);
    earlier.truncate(if earlier.first().is_some_and(|old| old.slot == slot) { 1 } else { usize::MAX });
    let frees = |name: &str| unlock.frees(TOOL) || unlock.frees(name);
    let same_problem = |old: &&&Environment| {
        (&old.asked.conda, old.asked.recipes) == (&asked.conda, asked.recipes)
            && !frees(TOOL)
            && !pins_of(old).values().flat_map(Solution::keys).any(|name| frees(name))
            && strays(request, &pins_of(old)).is_empty()
            && provided_by(&old.packages).is_ok_and(|was| was == provided)
    };
    if let Some(old) = earlier.iter().find(same_problem) {
        return Ok(pins_of(old));
    }
    let old = earlier.first().map_or_default(|old| pins_of(old));
    let preferred = old.values().flatten().filter(|(name, _)| !frees(name)).map(|(_, pin)| pin.file.as_str()).collect();
    let fact = |name| fact(request, scope, name);
    let (channel, subdir, soft_limits) =
        (&fact("channel")?, &fact("subdir")?, &fact("soft_limits").unwrap_or_default());
    let problem = Problem { channel, subdir, wanted: &request.conda, provided: &provided, soft_limits, preferred };
    let Ok(build_subdir) = &fact("build_subdir") else {
        return Ok([(MAIN.into(), conda::solve(&problem, index)?)].into());
    };
    if build_subdir == subdir {
        return Ok([(TARGET.into(), conda::solve(&problem, index)?)].into());
    }
    let provided = &self::provided(request, tools, &scope.clone().with("for_build", true))?;
    let build = Problem { subdir: build_subdir, provided, soft_limits: "", ..problem.clone() };
    let names = |list| globs(fact(list)?.split_whitespace()).map_err(|error| Diagnostic::caused_by(&error));
    let roles = Roles { programs: names("programs")?, libraries: names("libraries")? };
    let [target, build] = conda::solve_cross(&problem, &build, &roles, index)?;
    Ok([(TARGET.into(), target), (BUILD.into(), build)].into())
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
    if let Some(inputs) = &environment.inputs {
        return inputs.tools.iter().find(|tool| tool.tool == TOOL).map_or_default(|tool| tool.pins.clone());
    }
    // The outline of an edited environment has a folder for each set.
    let mut sets = Pins::new();
    for (unpack, pin) in environment.package(TOOL).into_iter().flat_map(Package::archives) {
        let set = [TARGET, BUILD].into_iter().find(|set| unpack.into.as_str() == *set).unwrap_or(MAIN);
        sets.entry(set.into()).or_default().extend(pin.conda_file().map(|file| (file.name.to_owned(), pin.clone())));
    }
    sets
}

impl Environment {
    /// The packages of `[conda]` that a cross environment has only for the build machine.
    pub fn only_for_build(&self) -> Vec<&str> {
        let sets = pins_of(self);
        let has = |set: &str, name: &str| sets.get(set).is_some_and(|pins| pins.contains_key(name));
        self.asked.conda.keys().map(String::as_str).filter(|name| has(BUILD, name) && !has(TARGET, name)).collect()
    }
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
