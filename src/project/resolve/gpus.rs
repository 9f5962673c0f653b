//! Which architectures a set of tools builds for.

use std::collections::BTreeSet;

use super::Request;
use super::scope::TemplateContext;
use super::solve::Solution;
use crate::base::diagnostic::Result;
use crate::base::gpu::{Arch, Codegen, Gpu, Vendor};
use crate::project::catalog::{GpuSupport, Recipe};
use crate::project::manifest::Spanned;

/// The tools fit together, and the GPUs still cannot be served.
#[derive(Debug)]
pub enum Misfit {
    NoCompiler(Spanned<Gpu>),
    /// Each tool knows one of the GPU's numbers, but not the same one.
    NoCommonNumber(Spanned<Gpu>),
    /// A tool, and the GPUs of which it can take only one.
    NotSingle(String, Vec<Gpu>),
    /// Nothing that is built would run on the target's boards.
    WrongBoard,
}

fn support<'a>(recipe: &'a Recipe, request: &Request<'_>, scope: &TemplateContext) -> Result<Vec<&'a GpuSupport>> {
    let mut active = Vec::new();
    for support in &recipe.definition.gpus {
        if support.when.is_none() || scope.of(recipe, request).holds(support.when.as_ref())? {
            active.push(support);
        }
    }
    Ok(active)
}

fn first_allowed(gpu: &Gpu, support: &[&GpuSupport]) -> Option<Arch> {
    gpu.archs.iter().copied().find(|arch| support.iter().all(|support| support.allows(*arch)))
}

fn is_of(gpu: &Gpu, vendor: Vendor) -> bool {
    gpu.archs.iter().any(|arch| arch.vendor() == vendor)
}

/// Why `recipe` cannot serve the named GPUs, or any of the preset's.
pub fn unsupported(recipe: &Recipe, request: &Request<'_>, scope: &TemplateContext) -> Result<Option<String>> {
    let support = support(recipe, request, scope)?;
    if let Some(gpu) = request.gpus.iter().find(|gpu| first_allowed(&gpu.value, &support).is_none()) {
        let archs = gpu.value.archs.iter().map(ToString::to_string).collect::<Vec<_>>().join(" or ");
        return Ok(Some(format!("{recipe} does not support {archs}")));
    }
    let target = request.target.value;
    for vendor in support.iter().map(|support| support.vendor) {
        if !request.gpus.iter().any(|gpu| is_of(&gpu.value, vendor)) {
            let defaults = request.preset_gpus(&target.gpus)?;
            if !defaults.iter().any(|gpu| is_of(gpu, vendor) && first_allowed(gpu, &support).is_some()) {
                return Ok(Some(format!("{recipe} supports none of the GPUs of {}", target.name)));
            }
        }
    }
    Ok(None)
}

/// `scope` holds `tools`.
pub fn select(
    request: &Request<'_>,
    solution: &Solution<'_>,
    scope: &TemplateContext,
) -> Result<Result<Codegen, Misfit>> {
    let (mut all, mut singles) = (Vec::new(), Vec::new());
    for (tool, chosen) in solution {
        let support = support(chosen.recipe, request, scope)?;
        singles.extend(support.iter().filter(|support| support.single).map(|support| (tool, support.vendor)));
        all.extend(support);
    }
    let compiled: BTreeSet<Vendor> =
        all.iter().filter(|support| support.compiles).map(|support| support.vendor).collect();
    let pick = |gpu: &Gpu, may_sharpen: bool| {
        let arch = first_allowed(gpu, &all)?;
        let preferred =
            all.iter().flat_map(|support| &support.prefers).filter(|form| may_sharpen && form.plain() == arch);
        let sharper = preferred.copied().find(|form| all.iter().all(|support| support.allows(*form)));
        Some((sharper.unwrap_or(arch), gpu.clone()))
    };

    let mut picked = Vec::new();
    for gpu in &request.gpus {
        if !compiled.is_empty() && !compiled.iter().any(|vendor| is_of(&gpu.value, *vendor)) {
            return Ok(Err(Misfit::NoCompiler(gpu.clone())));
        }
        let Some(choice) = pick(&gpu.value, gpu.value.product.is_some()) else {
            return Ok(Err(Misfit::NoCommonNumber(gpu.clone())));
        };
        picked.push(choice);
    }
    let target = request.target.value;
    let mut defaults = request.preset_gpus(&target.gpus)?;
    for more in &target.more_gpus {
        if scope.holds(Some(&more.when))? {
            defaults.extend(request.preset_gpus(&more.gpus)?);
        }
    }
    for vendor in compiled.iter().filter(|vendor| !request.gpus.iter().any(|gpu| is_of(&gpu.value, **vendor))) {
        picked.extend(defaults.iter().filter(|gpu| is_of(gpu, *vendor)).filter_map(|gpu| pick(gpu, true)));
    }
    picked.sort();
    picked.dedup_by_key(|(arch, _)| *arch);

    for (tool, vendor) in singles {
        let gpus: Vec<Gpu> =
            picked.iter().filter(|(arch, _)| arch.vendor() == vendor).map(|(_, gpu)| gpu.clone()).collect();
        if gpus.len() != 1 {
            return Ok(Err(Misfit::NotSingle(tool.clone(), gpus)));
        }
    }
    let codegen = Codegen { archs: picked.into_iter().map(|(arch, _)| arch).collect(), ptx: request.ptx };
    let boards: Vec<Arch> = request.preset_gpus(&target.boards)?.into_iter().flat_map(|board| board.archs).collect();
    // A board takes machine code for its own number only.
    let serves = |board: &Arch| {
        codegen.archs.iter().any(|arch| arch.plain() == *board)
            || codegen.ptx_arch().is_some_and(|ptx| ptx.ptx_runs_on(*board))
    };
    if !compiled.is_empty() && !boards.is_empty() && !boards.iter().any(serves) {
        return Ok(Err(Misfit::WrongBoard));
    }
    Ok(Ok(codegen))
}
