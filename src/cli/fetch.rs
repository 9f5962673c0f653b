use std::process::ExitCode;

use super::Outcome;
use crate::ops::{Context, Selection};
use crate::project::resolve::Unlock;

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
        let mut project = context.project()?;
        context.register(&project, &args.selection)?;
        let resolved = context.lock(&mut project, Unlock::Nothing)?;
        let wanted = resolved.all()?;
        for ((plan, _), (request, _)) in context.realise(&project, &wanted, None)?.iter().zip(&wanted) {
            let store = context.store()?;
            context.status(format_args!(
                "ready for {}: {}",
                request.slot(),
                store.env_path(&plan.name(store)).display()
            ));
        }
    }
    let ready = context.ready(&args.selection, None)?;
    if !args.all {
        context.status(format_args!("ready: {}", ready.path.display()));
    }
    Ok(ExitCode::SUCCESS)
}
