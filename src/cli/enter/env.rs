use std::path::PathBuf;
use std::process::ExitCode;

use crate::cli::{Outcome, output};
use crate::ops::{Context, LinkOnly, Selection};
use crate::run::enter::{self, ScriptFormat};

#[derive(Debug, clap::Args)]
pub struct Args {
    #[command(flatten)]
    selection: Selection,
    #[command(flatten)]
    link_only: LinkOnly,
    /// Add an installation from outside the lock; may be repeated
    #[arg(long, value_name = "DIR")]
    prefix: Vec<PathBuf>,
    /// Who will read the output
    #[arg(long, value_enum, default_value = "bash")]
    format: ScriptFormat,
    /// The same as --format json
    #[arg(long, conflicts_with = "format")]
    json: bool,
}

pub fn run(context: &Context, args: Args) -> Outcome {
    let variables = crate::ops::enter::variables(context, &args.link_only.apply(&args.selection)?, &args.prefix)?;
    let format = if args.json { ScriptFormat::Json } else { args.format };
    output::print(enter::script(&variables, format))?;
    Ok(ExitCode::SUCCESS)
}
