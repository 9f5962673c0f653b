//! Taking tools to other machines.

pub mod bundle;
pub mod cache;
mod options;

pub use options::{Environments, Packing};

use std::path::Path;

use crate::base::diagnostic::Result;
use crate::ops::Context;
use crate::project::resolve::Unlock;
use crate::share::{mirror, sbom};

/// Copies every locked archive into `folder`.
pub fn mirror(context: &Context, folder: &Path) -> Result<()> {
    let resolved = context.lock(&mut context.project()?, Unlock::Nothing)?;
    let mirror::Mirrored { added, present } =
        mirror::fill(folder, resolved.lock.archives(), context.settings()?, &*context.progress)?;
    context.status(format_args!("added {added} archives to {}; {present} were there", folder.display()));
    Ok(())
}

/// The bill of materials. With no `name`, the project has that of its folder.
pub fn sbom(context: &Context, environments: &Environments, name: Option<String>) -> Result<serde_json::Value> {
    let mut project = context.project()?;
    let resolved = context.lock(&mut project, Unlock::Nothing)?;
    let name = name.unwrap_or_else(|| project.root.file_name().unwrap_or_default().to_string_lossy().into());
    Ok(sbom::document(&name, environments.on_any_host(&resolved)?))
}
