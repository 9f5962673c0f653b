use std::process::ExitCode;

use crate::cli::{Outcome, output};
use crate::ops::Context;
use crate::ops::share::{self, Environments};

#[derive(Debug, clap::Args)]
pub struct Args {
    #[command(flatten)]
    environments: Environments,
    /// The project's name [default: that of its folder]
    #[arg(long)]
    name: Option<String>,
    /// The output is always JSON
    #[arg(long, hide = true)]
    json: bool,
}

pub fn run(context: &Context, args: Args) -> Outcome {
    output::json(&share::sbom(context, &args.environments, args.name)?)?;
    Ok(ExitCode::SUCCESS)
}
