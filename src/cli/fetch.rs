use std::process::ExitCode;

use super::Outcome;
use crate::ops::{Context, Selection};

#[derive(Debug, clap::Args)]
pub struct Args {
    #[command(flatten)]
    selection: Selection,
    /// Every target and profile
    #[arg(long, conflicts_with_all = ["target", "profile", "with"])]
    all: bool,
}

pub fn run(context: &Context, args: Args) -> Outcome {
    if args.all {
        for (slot, path) in context.fetch_all()? {
            context.status(format_args!("ready for {slot}: {}", path.display()));
        }
    } else {
        context.status(format_args!("ready: {}", context.fetch(&args.selection)?.path.display()));
    }
    Ok(ExitCode::SUCCESS)
}
