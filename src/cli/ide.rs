use std::process::ExitCode;

use super::Outcome;
use crate::ops::Context;
use crate::project::manifest::DEFAULT_PROFILE;

#[derive(Debug, clap::Args)]
pub struct Args {
    /// The target that clangd sees [default: the manifest's first]
    #[arg(short, long)]
    target: Option<String>,
    /// The profile that clangd sees
    #[arg(short, long, default_value = DEFAULT_PROFILE)]
    profile: String,
}

pub fn run(context: &Context, args: Args) -> Outcome {
    let presets = context.write_editor_files(&args.profile, args.target.as_deref())?;
    context.status(format_args!("CMake presets: {}", presets.join(", ")));
    context.status(format_args!("clangd reads the commands that `cmake --preset {}` writes", presets[0]));
    Ok(ExitCode::SUCCESS)
}
