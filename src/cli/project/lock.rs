use std::process::ExitCode;

use crate::cli::Outcome;
use crate::ops::Context;
use crate::project::resolve::Unlock;

#[derive(Debug, clap::Args)]
pub struct LockArgs {
    /// Change nothing, and fail if the lock was edited or does not match the manifest
    #[arg(long)]
    check: bool,
}

#[derive(Debug, clap::Args)]
pub struct UpdateArgs {
    /// Tools, packages of [conda], or `conda` for all of those [default: everything]
    tools: Vec<String>,
}

pub fn lock(context: &Context, args: LockArgs) -> Outcome {
    if args.check {
        context.check_lock()?;
    } else {
        context.lock(&mut context.project()?, Unlock::Nothing)?;
    }
    Ok(ExitCode::SUCCESS)
}

pub fn update(context: &Context, args: UpdateArgs) -> Outcome {
    context.update(&args.tools).map(|()| ExitCode::SUCCESS)
}
