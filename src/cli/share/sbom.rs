use std::process::ExitCode;

use super::sharing::Scope;
use crate::cli::{Outcome, output};
use crate::ops::Context;
use crate::project::resolve::Unlock;
use crate::share::sbom;

#[derive(Debug, clap::Args)]
pub struct Args {
    #[command(flatten)]
    scope: Scope,
    /// The project's name [default: that of its folder]
    #[arg(long)]
    name: Option<String>,
    /// The output is always JSON
    #[arg(long, hide = true)]
    json: bool,
}

pub fn run(context: &Context, args: Args) -> Outcome {
    let mut project = context.project()?;
    let resolved = context.lock(&mut project, Unlock::Nothing)?;
    let name = args.name.unwrap_or_else(|| project.root.file_name().unwrap_or_default().to_string_lossy().into());
    let environments = args.scope.pick(&resolved)?.into_iter().map(|(_, environment)| environment);
    output::json(&sbom::document(&name, environments))?;
    Ok(ExitCode::SUCCESS)
}
