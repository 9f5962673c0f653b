//! Reads a lock: each environment is solved and rendered again, with the lock's own copies as the catalog.

use super::request::Request;
use super::scope::TemplateContext;
use super::{Failure, choose, render_environment, trees};
use crate::base::diagnostic::{Diagnostic, Result, Source};
use crate::project::catalog::{Catalog, Pinned};
use crate::project::conda;
use crate::project::lock::{self, Decoded, Edit, Environment, Lock, Record, ToolInputs, Trees};
use crate::project::package::Package;

impl Lock {
    /// Needs no catalog, and so does not prove the lock to be honest: see [`check`](super::check).
    pub fn parse(source: &Source) -> Result<Self> {
        let (records, trees) = match lock::decode(source)? {
            Decoded::Rendered(lock) => return Ok(lock),
            Decoded::Records { records, trees, .. } => (records, trees),
        };
        let environment = |record| replay(record, &trees, |_, _| Vec::new()).map_err(|edits| edited(&edits));
        Ok(Self { environments: records.iter().map(environment).collect::<Result<_>>()? })
    }
}

/// The error for a lock with `edits`.
pub fn edited(edits: &[Edit]) -> Diagnostic {
    let mut messages = edits.iter().map(|edit| edit.message.as_str());
    let error = Diagnostic::new(format!("{} was edited: {}", lock::FILE, messages.next().unwrap_or_default()));
    messages.take(5).fold(error, Diagnostic::note).hint("run `cutool lock` to restore it, and commit the result")
}

/// `verify` may find further edits in the result.
pub(super) fn replay(
    record: &Record,
    trees: &Trees,
    verify: impl FnOnce(&Request<'_>, &Environment) -> Vec<Edit>,
) -> Result<Environment, Vec<Edit>> {
    if !record.edits.is_empty() {
        return Err(record.edits.clone());
    }
    let edit = |why: Diagnostic| vec![Edit::new(format!("the environment for {} does not add up: {why}", record.slot))];
    let catalog = catalog_of(record).map_err(edit)?;
    let request = Request::of_record(&catalog, record).map_err(edit)?;
    let mut environment = render(&request, record).map_err(edit)?;
    trees::assign(&mut environment.packages, |archive, key| trees.get(archive, key));
    let edits = verify(&request, &environment);
    if edits.is_empty() { Ok(environment) } else { Err(edits) }
}

fn catalog_of(record: &Record) -> Result<Catalog> {
    let tools = &record.inputs.tools;
    let mut catalog = Catalog::of_texts(tools.iter().flat_map(|tool| &tool.texts).chain(&record.inputs.texts))?;
    catalog.digest = record.asked.recipes;
    for recipe in catalog.tools.values_mut().flatten() {
        let tool = tools.iter().find(|tool| tool.recipe == recipe.id);
        recipe.pins = tool.map_or_default(|tool| Pinned::only(tool.pins.clone()));
    }
    Ok(catalog)
}

fn render(request: &Request<'_>, record: &Record) -> Result<Environment> {
    let choice = choose(request)?.map_err(|failure| match failure {
        Failure::Clash(reasons) if !reasons.is_empty() => Diagnostic::new(reasons.join("; ")),
        _ => Diagnostic::new("its tools and GPUs do not fit together"),
    })?;
    let conda_pins = |_: (&[Package], &TemplateContext)| {
        let tool = record.inputs.tools.iter().find(|tool| tool.tool == conda::TOOL);
        Ok(tool.map_or_default(|tool| tool.pins.clone()))
    };
    let environment = render_environment(request, choice, conda_pins)?;
    if environment.gpus.archs != record.archs {
        return Err(Diagnostic::new("`archs` is not what its GPUs and tools give"));
    }
    let stated = |tool: &ToolInputs| (tool.tool.clone(), tool.version.clone(), tool.recipe.clone(), tool.pins.clone());
    let rendered = environment.inputs.iter().flat_map(|inputs| &inputs.tools);
    if !rendered.map(stated).eq(record.inputs.tools.iter().map(stated)) {
        return Err(Diagnostic::new("`tools` is not what the manifest and the recipes give"));
    }
    Ok(environment)
}
