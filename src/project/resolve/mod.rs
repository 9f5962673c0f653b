//! Manifest and catalog in, lock out. A pure function: no file, network or clock takes part.
//!
//! [`solve`] chooses recipes, [`gpus`] the architectures, and [`render`] turns both into packages.
//! When the first two fail, [`refusal`] finds out what to tell the user. [`conda`] adds the packages of `[conda]`,
//! from the lists that the caller's [`Index`] hands it. [`replay`] goes the same way from a lock's file, and
//! [`verify`] proves that file to be honest.

mod archives;
mod components;
mod conda;
mod gpus;
mod provides;
mod refusal;
mod render;
mod replay;
mod request;
mod scope;
mod solve;
mod trees;
mod verify;
mod why;
mod why_conda;

use std::collections::BTreeMap;

pub use replay::edited;
pub use request::{Request, takes_list};
use scope::TemplateContext;
pub use verify::{Checked, check};
pub use why::{Explanation, why};
pub use why_conda::why_conda;

use crate::base::diagnostic::{Diagnostic, Result};
use crate::base::gpu::Codegen;
use crate::project::catalog::{Catalog, GPU_NAMES, Recipe};
use crate::project::conda::Index;
use crate::project::lock::{Environment, Inputs, Lock};
use crate::project::manifest::{DEFAULT_HOST, Manifest};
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
    let mut groups = Vec::new();
    for (name, profile) in profiles {
        let mut hosts = catalog.listed_hosts(&profile.hosts_or_default())?;
        // A fault of every host's is then reported for the usual one.
        hosts.sort_by_key(|host| host.value.cpu != DEFAULT_HOST);
        let first = groups.len();
        for host in &hosts {
            groups.push(Request::all(catalog, host.value, name, profile)?);
        }
        for target in &profile.targets {
            let preset = catalog.preset(&target.value)?;
            if groups[first..].iter().flatten().all(|request| request.target.value.name != preset.name) {
                let error = Diagnostic::new(format!("none of the hosts has a compiler for {}", preset.name));
                return Err(target.blame(error).hint(format!("add \"{DEFAULT_HOST}\" to `hosts`")));
            }
        }
    }
    Ok(groups)
}

/// Whether `lock` has exactly the environments that the manifest asks for.
pub fn is_current(manifest: &Manifest, catalog: &Catalog, lock: &Lock) -> Result<bool> {
    let requests = requests(manifest, catalog)?.concat();
    let locked =
        |request: &Request<'_>| lock.environment(&request.slot()).is_some_and(|old| old.asked == request.asked());
    Ok(requests.len() == lock.environments.len() && requests.iter().all(locked))
}

/// `previous` is empty, or comes from [`check`].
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
            request.kept = old.filter(|package| !unlock.frees(&package.tool)).collect();
            request.preferred = request.kept.iter().map(|old| (old.tool.clone(), successor(request, old))).collect();
        }
        for request in &group {
            let untouched = |old: &&Environment| {
                old.inputs.is_some() && old.asked == request.asked() && matches!(unlock, Unlock::Nothing)
            };
            environments.push(match previous.environment(&request.slot()).filter(untouched) {
                Some(old) => old.clone(),
                None => environment(request, &group, (previous, unlock), index)
                    .map_err(|error| refusal::on_host(request, error))?,
            });
        }
    }
    environments.sort_by(|a, b| a.slot.cmp(&b.slot));
    trees::share(&mut environments);
    Ok(Lock { environments })
}

/// The id of the recipe that has the version of `old` now. A later cutool or another host may keep it in another file.
fn successor(request: &Request<'_>, old: &Package) -> String {
    let recipes = request.catalog.tools.get(&old.tool).into_iter().flatten();
    let same = recipes.filter(|recipe| recipe.runs_on(&request.host.name) && recipe.version.to_string() == old.version);
    same.min_by_key(|recipe| recipe.id != old.recipe).map_or(&old.recipe, |recipe| &recipe.id).clone()
}

/// The environment that `request` had, or else one of its profile, so that a new target or host gets the same versions.
fn nearest<'l>(previous: &'l Lock, request: &Request<'_>) -> Option<&'l Environment> {
    let slot = request.slot();
    let alike = |old: &&Environment| old.slot.profile == slot.profile && request.target.value.boards.is_empty();
    previous
        .environment(&slot)
        .or_else(|| previous.environments.iter().filter(alike).min_by_key(|old| old.slot.host != slot.host))
}

fn environment(
    request: &Request<'_>,
    siblings: &[Request<'_>],
    (previous, unlock): (&Lock, Unlock<'_>),
    index: &dyn Index,
) -> Result<Environment> {
    let choice = choose(request)?.map_err(|failure| refusal::explain(request, siblings, failure))?;
    let conda_pins = |tools: (&[Package], &TemplateContext)| conda::pins(request, tools, (previous, unlock), index);
    let mut environment = render_environment(request, choice, conda_pins)?;
    // The project's own files may have gained tree hashes, which count at once.
    if nearest(previous, request).is_some_and(|old| old.asked.recipes == request.catalog.digest) {
        trees::keep(&mut environment.packages, &request.kept, request.catalog);
    }
    Ok(environment)
}

/// `conda_pins` gives the archives of `[conda]`, once the tools are rendered.
fn render_environment(
    request: &Request<'_>,
    choice: Choice<'_>,
    conda_pins: impl FnOnce((&[Package], &TemplateContext)) -> Result<conda::Pins>,
) -> Result<Environment> {
    let (mut packages, mut tools): (Vec<_>, Vec<_>) = render::packages(request, &choice, None)?.into_iter().unzip();
    if !request.conda.is_empty() {
        // The solver must know the tools' pins, and the tools' files must know the paths that it adds.
        let extra = conda::recipe(request, (&packages, &choice.scope), conda_pins((&packages, &choice.scope))?)?;
        (packages, tools) = render::packages(request, &choice, Some(&extra))?.into_iter().unzip();
    }
    let (catalog, target) = (request.catalog, request.target.value);
    let mut texts = catalog.texts(GPU_NAMES);
    texts.extend([&target.name, &request.host.target].into_iter().flat_map(|preset| catalog.preset_texts(preset)));
    texts.extend(choice.scope.included().iter().flat_map(|name| catalog.texts(&format!("recipes/files/{name}"))));
    Ok(Environment {
        slot: request.slot(),
        asked: request.asked(),
        platform: target.platform.clone(),
        gpus: choice.gpus,
        packages,
        inputs: Some(Inputs { tools, texts }),
    })
}

/// The other recipes of `tool` that would serve `request`, if the manifest asked for them.
pub fn alternatives<'a>(request: &Request<'a>, package: &Package) -> Vec<&'a Recipe> {
    let recipes = request.catalog.tools.get(&package.tool).into_iter().flatten();
    let fits = |recipe: &&Recipe| matches!(choose(&request.insisting_on(recipe)), Ok(Ok(_)));
    recipes.filter(|recipe| recipe.id != package.recipe).filter(fits).collect()
}
