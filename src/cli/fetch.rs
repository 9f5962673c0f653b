use std::process::ExitCode;

use super::Outcome;
use crate::ops::{Context, LinkOnly, Selection};

#[derive(Debug, clap::Args)]
pub struct Args {
    #[command(flatten)]
    selection: Selection,
    #[command(flatten)]
    link_only: LinkOnly,
    /// Another of the manifest's hosts, whose machines share this store
    #[arg(long, conflicts_with = "with")]
    host: Option<String>,
    /// Every target and profile
    #[arg(long, conflicts_with_all = ["target", "profile", "with", "host"])]
    all: bool,
    /// Complete this environment of the store; the wrapper of a tool that comes on demand calls it
    #[arg(long, hide = true, value_name = "ID", conflicts_with_all = ["target", "profile", "with", "all"])]
    environment: Option<String>,
}

pub fn run(context: &Context, args: Args) -> Outcome {
    if let Some(name) = &args.environment {
        context.fetch_on_demand(name)?;
    } else if args.all {
        for (slot, path) in context.fetch_all(args.link_only.is_on()?)? {
            context.status(format_args!("ready for {slot}: {}", path.display()));
        }
    } else {
        let selection = Selection { host: args.host, ..args.link_only.apply(&args.selection)? };
        context.status(format_args!("ready: {}", context.fetch(&selection)?.path.display()));
    }
    Ok(ExitCode::SUCCESS)
}
