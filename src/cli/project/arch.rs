use std::process::ExitCode;

use crate::base::gpu::Format;
use crate::cli::{Outcome, output};
use crate::ops::project::query;
use crate::ops::{Context, Selection};

#[derive(Debug, clap::Args)]
pub struct Args {
    #[command(flatten)]
    selection: Selection,
    /// The tool whose syntax to use
    #[arg(long, value_enum, default_value = "list")]
    format: Format,
    /// Print JSON
    #[arg(long, conflicts_with = "format")]
    json: bool,
}

pub fn run(context: &Context, args: Args) -> Outcome {
    let environment = query::current_environment(context, &args.selection)?;
    if args.json {
        output::json(&environment.gpus)?
    } else {
        output::println(environment.gpus.format(args.format))?
    }
    Ok(ExitCode::SUCCESS)
}
