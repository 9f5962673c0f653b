use std::process::ExitCode;

use crate::cli::{Outcome, output};
use crate::ops::Context;
use crate::ops::project::init;

#[derive(Debug, clap::Args)]
pub struct Args {
    #[command(flatten)]
    wishes: init::Wishes,
    /// Print the manifest, and write nothing
    #[arg(long)]
    dry_run: bool,
}

pub fn run(context: &Context, args: Args) -> Outcome {
    if args.dry_run {
        output::print(&init::propose(context, &args.wishes)?.manifest.text)?;
    } else {
        init::init(context, &args.wishes)?;
    }
    Ok(ExitCode::SUCCESS)
}
