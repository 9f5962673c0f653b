use std::process::ExitCode;

use crate::cli::{Outcome, output};
use crate::ops::{Context, Selection};
use crate::run::enter::{self, ScriptFormat};

#[derive(Debug, clap::Args)]
pub struct Args {
    #[command(flatten)]
    selection: Selection,
    #[arg(long, value_enum, default_value = "bash")]
    format: ScriptFormat,
    /// The same as --format json
    #[arg(long, conflicts_with = "format")]
    json: bool,
}

pub fn run(context: &Context, args: Args) -> Outcome {
    let ready = context.ready(&args.selection, None)?;
    let format = if args.json { ScriptFormat::Json } else { args.format };
    output::print(enter::script(&ready.variables(&ready.path), format))?;
    Ok(ExitCode::SUCCESS)
}
