use std::path::PathBuf;
use std::process::ExitCode;

use super::Outcome;
use super::context::Context;
use crate::resolve::Unlock;
use crate::share::mirror::{self, Mirrored};

#[derive(Debug, clap::Args)]
pub struct Args {
    /// A folder for CUTOOL_MIRROR to name; several projects can share one
    #[arg(value_name = "DIR")]
    folder: PathBuf,
}

pub fn run(context: &Context, args: Args) -> Outcome {
    let resolved = context.lock(&mut context.project()?, Unlock::Nothing)?;
    let Mirrored { added, present } =
        mirror::fill(&args.folder, resolved.lock.archives(), context.settings()?, &context.terminal)?;
    context.terminal.status(format_args!("added {added} archives to {}; {present} were there", args.folder.display()));
    Ok(ExitCode::SUCCESS)
}
