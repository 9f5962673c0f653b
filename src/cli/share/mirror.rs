use std::path::PathBuf;
use std::process::ExitCode;

use crate::cli::Outcome;
use crate::ops::Context;
use crate::project::resolve::Unlock;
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
        mirror::fill(&args.folder, resolved.lock.archives(), context.settings()?, &*context.progress)?;
    context.status(format_args!("added {added} archives to {}; {present} were there", args.folder.display()));
    Ok(ExitCode::SUCCESS)
}
