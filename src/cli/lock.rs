use std::collections::{BTreeMap, BTreeSet};
use std::process::ExitCode;

use super::context::Context;
use super::{Outcome, output};
use crate::diagnostic::Diagnostic;
use crate::lock::{self, Lock};
use crate::resolve::Unlock;

#[derive(Debug, clap::Args)]
pub struct LockArgs {
    /// Change nothing, and fail if the lock does not match the manifest
    #[arg(long)]
    check: bool,
}

#[derive(Debug, clap::Args)]
pub struct UpdateArgs {
    /// [default: all of them]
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
    let packages = resolved.lock.environments.iter().flat_map(|environment| &environment.packages);
    let known: BTreeSet<&str> = packages.map(|package| package.tool.as_str()).collect();
    if let Some(tool) = tools.iter().find(|tool| !known.contains(tool.as_str())) {
        return Err(Diagnostic::unknown("locked tool", tool, known));
    }
    context.save_lock(&mut project, &resolved)?;
    if old == resolved.lock {
        context.terminal.status("nothing to update");
    }
    Ok(ExitCode::SUCCESS)
}

/// Says what is new in the lock, and how much that is to download.
pub fn report_changes(context: &Context, old: &Lock, new: &Lock) {
    context.terminal.status(format_args!("wrote {}", lock::FILE));
    let known: BTreeSet<_> = old.archives().map(|archive| archive.sha256).collect();
    for environment in &new.environments {
        let before = old.environment(&environment.slot);
        let was = |tool| before.and_then(|before| before.package(tool));
        let changed = environment.packages.iter().filter_map(|package| match was(&package.tool) {
            None => Some(format!("{} {}", package.tool, package.version)),
            Some(was) if was.version != package.version => {
                Some(format!("{} {} -> {}", package.tool, was.version, package.version))
            }
            Some(was) => (!was.archives().eq(package.archives())).then(|| format!("{} (other archives)", package.tool)),
        });
        let gone = before
            .iter()
            .flat_map(|before| &before.packages)
            .filter(|package| environment.package(&package.tool).is_none());
        let changes: Vec<String> = changed.chain(gone.map(|package| format!("{} removed", package.tool))).collect();
        let archives = environment.packages.iter().flat_map(|package| package.archives()).map(|(_, archive)| archive);
        let sizes: BTreeMap<_, _> = archives
            .filter(|archive| !known.contains(&archive.sha256))
            .map(|archive| (archive.sha256, archive.size))
            .collect();
        if !changes.is_empty() {
            let download = output::size(sizes.into_values().flatten().fold(0, u64::saturating_add));
            context.terminal.status(format_args!(
                "  {}: {} ({download} to download)",
                environment.slot,
                changes.join(", ")
            ));
        }
    }
}
