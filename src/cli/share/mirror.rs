use std::path::PathBuf;
use std::process::ExitCode;

use crate::cli::Outcome;
use crate::ops::{Context, share};

#[derive(Debug, clap::Args)]
pub struct Args {
    /// A folder for CUTOOL_MIRROR to name; several projects can share one
    #[arg(value_name = "DIR")]
    folder: PathBuf,
}

pub fn run(context: &Context, args: Args) -> Outcome {
    share::mirror(context, &args.folder).map(|()| ExitCode::SUCCESS)
}
