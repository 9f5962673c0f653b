use std::process::ExitCode;

use crate::cli::Outcome;
use crate::ops::Context;
use crate::ops::project::edit;
use crate::project::manifest::DEFAULT_PROFILE;

#[derive(Debug, clap::Args)]
pub struct AddArgs {
    /// TOOL or conda:PACKAGE, perhaps with @VERSION [default: the best version that fits]
    #[arg(required = true, value_name = "TOOL")]
    tools: Vec<String>,
    /// An option of the first tool, such as components=cublas,cufft
    #[arg(short, long, value_name = "KEY=VALUE")]
    option: Vec<String>,
    /// Change this profile only
    #[arg(short, long, default_value = DEFAULT_PROFILE)]
    profile: String,
}

#[derive(Debug, clap::Args)]
pub struct RemoveArgs {
    /// A tool of the manifest, one that comes by default, or conda:PACKAGE
    #[arg(required = true, value_name = "TOOL")]
    tools: Vec<String>,
    /// Change this profile only
    #[arg(short, long, default_value = DEFAULT_PROFILE)]
    profile: String,
}

pub fn add(context: &Context, args: AddArgs) -> Outcome {
    edit::add(context, &args.tools, &args.option, &args.profile).map(|()| ExitCode::SUCCESS)
}

pub fn remove(context: &Context, args: RemoveArgs) -> Outcome {
    edit::remove(context, &args.tools, &args.profile).map(|()| ExitCode::SUCCESS)
}
