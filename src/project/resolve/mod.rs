//! Manifest and catalog in, lock out. A pure function: no file, network or clock takes part.
//!
//! [`solve`] chooses recipes, [`gpus`] the architectures, and [`render`] turns both into packages.
//! When the first two fail, [`refusal`] finds out what to tell the user. [`conda`] adds the packages of `[conda]`,
//! from the lists that the caller's [`Index`] hands it.

mod components;
mod conda;
mod gpus;
mod provides;
mod refusal;
mod render;
mod request;
mod scope;
mod solve;
mod why;

use std::collections::BTreeMap;

pub use request::{Request, takes_list};
use scope::TemplateContext;
pub use why::{Explanation, why};

use crate::base::diagnostic::Result;
use crate::base::gpu::Codegen;
use crate::project::catalog::{Catalog, Origin, Recipe};
use crate::project::conda::Index;
use crate::project::lock::{Environment, Lock};
use crate::project::manifest::Manifest;
use crate::project::package::Package;

/// Which of an earlier lock's choices are open again.
#[derive(Debug, Clone, Copy)]
pub enum Unlock<'a> {
    Nothing,
    Tools(&'a [String]),
    Everything,
}

impl Unlock<'_> {
    fn frees(self, tool: &str) -> bool {
        match self {
            Self::Nothing => false,
            Self::Tools(tools) => tools.iter().any(|freed| freed == tool),
            Self::Everything => true,
        }
    }
}

struct Choice<'a> {
    solution: solve::Solution<'a>,
    gpus: Codegen,
    /// Holds `tools`.
    scope: TemplateContext,
}

enum Failure {
    Clash(solve::Reasons),
    Misfit(gpus::Misfit),
}

/// The outer error is a faulty recipe; the inner one is a request that cannot be met.
fn choose<'a>(request: &Request<'a>) -> Result<Result<Choice<'a>, Failure>> {
    let scope = TemplateContext::new(request);
    let solution = match solve::solve(request, &scope)? {
        Ok(solution) => solution,
        Err(reasons) => return Ok(Err(Failure::Clash(reasons))),
    };
    let describe = |chosen: &solve::Chosen<'_>| minijinja::Value::from_object(scope::describe(chosen.recipe, request));
    let tools: BTreeMap<String, _> = solution.iter().map(|(tool, chosen)| (tool.clone(), describe(chosen))).collect();
    let scope = scope.with_value("tools", minijinja::Value::from_object(tools));
    let gpus = gpus::select(request, &solution, &scope)?;
    Ok(gpus.map(|gpus| Choice { solution, gpus, scope }).map_err(Failure::Misfit))
}

/// The requests of every host and profile, in groups that differ only in the target.
pub fn requests<'a>(manifest: &Manifest, catalog: &'a Catalog) -> Result<Vec<Vec<Request<'a>>>> {
    // The default profile goes first, so that a fault which the others inherit is reported without their names.
    let mut profiles = Vec::from_iter(&manifest.profiles);
    profiles.sort_by_key(|(name, _)| *name != crate::project::manifest::DEFAULT_PROFILE);
    let pairs = catalog.hosts.iter().flat_map(|host| profiles.iter().map(move |profile| (host, profile)));
    pairs.map(|(host, (name, profile))| Request::all(catalog, host, name, profile)).collect()
}

/// Whether `lock` has exactly the environments that the manifest asks for.
pub fn is_current(manifest: &Manifest, catalog: &Catalog, lock: &Lock) -> Result<bool> {
    let requests = requests(manifest, catalog)?.concat();
    let locked =
        |request: &Request<'_>| lock.environment(&request.slot()).is_some_and(|old| old.asked == request.asked());
    Ok(requests.len() == lock.environments.len() && requests.iter().all(locked))
}

pub fn resolve(
    manifest: &Manifest,
    catalog: &Catalog,
    previous: &Lock,
    unlock: Unlock<'_>,
    index: &dyn Index,
) -> Result<Lock> {
    let mut environments = Vec::new();
    for mut group in requests(manifest, catalog)? {
        for request in &mut group {
            let old = nearest(previous, request).into_iter().flat_map(|old| &old.packages);
            let kept = old.filter(|package| !unlock.frees(&package.tool));
            request.preferred = kept.map(|package| (package.tool.clone(), package.recipe.clone())).collect();
        }
        for request in &group {
            let old = previous.environment(&request.slot());
            let untouched = |old: &&Environment| old.asked == request.asked() && matches!(unlock, Unlock::Nothing);
            environments.push(match old.filter(untouched) {
                Some(old) => old.clone(),
                None => environment(request, &group, (previous, unlock), index)?,
            });
        }
    }
    environments.sort_by(|a, b| a.slot.cmp(&b.slot));
    Ok(Lock { environments })
}

/// The environment that `request` had, or else one of its profile, so that a new target gets the same versions.
fn nearest<'l>(previous: &'l Lock, request: &Request<'_>) -> Option<&'l Environment> {
    let slot = request.slot();
    let alike = |old: &&Environment| old.slot.profile == slot.profile && request.target.value.boards.is_empty();
    previous.environment(&slot).or_else(|| previous.environments.iter().find(alike))
}

fn environment(
    request: &Request<'_>,
    siblings: &[Request<'_>],
    (previous, unlock): (&Lock, Unlock<'_>),
    index: &dyn Index,
) -> Result<Environment> {
    let choice = choose(request)?.map_err(|failure| refusal::explain(request, siblings, failure))?;
    let old = previous.environment(&request.slot());
    let mut packages = pinned_packages(request, &choice, None, old)?;
    if !request.conda.is_empty() {
        // The solver must know the tools' pins, and the tools' files must know the paths that it adds.
        let extra = conda::recipe(request, (&packages, &choice.scope), (previous, unlock), index)?;
        packages = pinned_packages(request, &choice, Some(extra), old)?;
    }
    let platform = request.target.value.platform.clone();
    Ok(Environment { slot: request.slot(), asked: request.asked(), platform, gpus: choice.gpus, packages })
}

fn pinned_packages(
    request: &Request<'_>,
    choice: &Choice<'_>,
    extra: Option<(Recipe, TemplateContext)>,
    old: Option<&Environment>,
) -> Result<Vec<Package>> {
    let mut packages = render::packages(request, choice, extra.as_ref())?;
    for package in &mut packages {
        // The project's own recipe means what it says now; a shipped one may have changed with cutool.
        let shipped = choice.solution.get(&package.tool).is_some_and(|chosen| chosen.recipe.origin == Origin::Shipped);
        if let Some(old) = old.and_then(|old| old.package(&package.tool))
            && shipped
            && request.preferred.get(&package.tool) == Some(&package.recipe)
        {
            keep_pins(package, old);
        }
    }
    Ok(packages)
}

/// A newer cutool may ship other builds under the same recipe. They wait for `update`.
fn keep_pins(package: &mut Package, old: &Package) {
    if package.version != old.version {
        return;
    }
    for unpack in &mut package.unpack {
        for archive in &mut unpack.archives {
            let mut same_place = old.archives().filter(|(old, _)| old.into == unpack.into);
            if let Some((was, pin)) =
                same_place.find(|(_, pin)| pin.name() == archive.name() && pin.from == archive.from)
                && pin.sha256 != archive.sha256
            {
                *archive = pin.clone();
                archive.tree = pin.tree.filter(|_| was.layout == unpack.layout);
            }
        }
    }
}

/// The other recipes of `tool` that would serve `request`, if the manifest asked for them.
pub fn alternatives<'a>(request: &Request<'a>, package: &Package) -> Vec<&'a Recipe> {
    let recipes = request.catalog.tools.get(&package.tool).into_iter().flatten();
    let fits = |recipe: &&Recipe| matches!(choose(&request.insisting_on(recipe)), Ok(Ok(_)));
    recipes.filter(|recipe| recipe.id != package.recipe).filter(fits).collect()
}
