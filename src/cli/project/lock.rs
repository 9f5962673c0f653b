use std::collections::BTreeSet;
use std::process::ExitCode;

use crate::base::diagnostic::Diagnostic;
use crate::cli::Outcome;
use crate::ops::Context;
use crate::ops::project::changes::pins;
use crate::project::conda;
use crate::project::resolve::Unlock;

#[derive(Debug, clap::Args)]
pub struct LockArgs {
    /// Change nothing, and fail if the lock does not match the manifest
    #[arg(long)]
    check: bool,
}

#[derive(Debug, clap::Args)]
pub struct UpdateArgs {
    /// Tools, packages of [conda], or `conda` for all of those [default: everything]
    tools: Vec<String>,
}

pub fn lock(context: &Context, args: LockArgs) -> Outcome {
    let mut project = context.project()?;
    if args.check {
        project.locked()?
    } else {
        context.lock(&mut project, Unlock::Nothing)?
    };
    Ok(ExitCode::SUCCESS)
}

pub fn update(context: &Context, args: UpdateArgs) -> Outcome {
    let mut project = context.project()?;
    let (old, tools) = (project.lock()?, Vec::from_iter(args.tools.iter().map(|tool| tool.to_lowercase())));
    let resolved =
        context.resolve(&project, if tools.is_empty() { Unlock::Everything } else { Unlock::Tools(&tools) })?;
    let mut known = BTreeSet::new();
    for environment in old.environments.iter().chain(&resolved.lock.environments) {
        known.extend(pins(environment).into_keys());
        known.extend(environment.package(conda::TOOL).map(|_| conda::TOOL));
    }
    if let Some(tool) = tools.iter().find(|tool| !known.contains(tool.as_str())) {
        return Err(Diagnostic::unknown("locked tool", tool, known));
    }
    context.save_lock(&mut project, &resolved)?;
    if old == resolved.lock {
        context.status("nothing to update");
    }
    Ok(ExitCode::SUCCESS)
}
