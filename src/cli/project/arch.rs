use std::process::ExitCode;

use crate::base::gpu::Format;
use crate::base::variable;
use crate::cli::{Outcome, output};
use crate::ops::{Context, Selection};

#[derive(Debug, clap::Args)]
pub struct Args {
    #[command(flatten)]
    selection: Selection,
    #[arg(long, value_enum, default_value = "list")]
    format: Format,
    #[arg(long, conflicts_with = "format")]
    json: bool,
}

pub fn run(context: &Context, args: Args) -> Outcome {
    let selection = args.selection;
    let resolved = context.lock_for(&mut context.project_for(&selection)?, &selection)?;
    // A Makefile that asks from inside a shell means that shell's environment.
    let inherited =
        Selection { target: variable("CUTOOL_TARGET"), profile: variable("CUTOOL_PROFILE"), with: Vec::new() };
    let inherited =
        inherited.pick(&resolved).ok().filter(|_| selection.target.is_none() && selection.profile.is_none());
    let (_, environment) = inherited.map_or_else(|| selection.pick(&resolved), Ok)?;
    if args.json {
        output::json(&environment.gpus)?
    } else {
        output::println(environment.gpus.format(args.format))?
    }
    Ok(ExitCode::SUCCESS)
}
