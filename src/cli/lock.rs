use std::collections::{BTreeMap, BTreeSet};
use std::process::ExitCode;
use std::sync::Arc;

use super::context::Context;
use super::{Outcome, output};
use crate::conda::{self, Channels, Identity, Index, Repodata};
use crate::diagnostic::{Diagnostic, Result};
use crate::digest::Digest;
use crate::lock::{self, Environment, Lock};
use crate::resolve::Unlock;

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
        context.terminal.status("nothing to update");
    }
    Ok(ExitCode::SUCCESS)
}

/// The settings and the store are opened only for a lock that needs a channel.
impl Index for Context {
    fn repodata(&self, channel: &str, subdir: &str) -> Result<Arc<Repodata>> {
        let channels = Channels { settings: self.settings()?, store: self.store()?, progress: &self.terminal };
        channels.repodata(channel, subdir, &self.conda_lists)
    }
}

/// What `update` can move, by name: each tool, and each package of `[conda]`, with its version and its archives.
fn pins(environment: &Environment) -> BTreeMap<&str, (&str, Vec<Digest>)> {
    let mut pins = BTreeMap::new();
    for package in &environment.packages {
        let archives = package.archives().map(|(_, archive)| archive);
        if package.tool == conda::TOOL {
            pins.extend(archives.filter_map(|archive| {
                let Identity { name, version, .. } = Identity::of(archive)?;
                Some((name, (version, vec![archive.sha256])))
            }));
        } else {
            pins.insert(&package.tool[..], (&package.version[..], archives.map(|archive| archive.sha256).collect()));
        }
    }
    pins
}

/// Says what is new in the lock, and how much that is to download.
pub fn report_changes(context: &Context, old: &Lock, new: &Lock) {
    context.terminal.status(format_args!("wrote {}", lock::FILE));
    let known: BTreeSet<_> = old.archives().map(|archive| archive.sha256).collect();
    for environment in &new.environments {
        let (before, after) = (old.environment(&environment.slot).map(pins).unwrap_or_default(), pins(environment));
        let changed = after.iter().filter_map(|(name, (version, archives))| match before.get(name) {
            None => Some(format!("{name} {version}")),
            Some((was, _)) if was != version => Some(format!("{name} {was} -> {version}")),
            Some((_, were)) => (were != archives).then(|| format!("{name} (other archives)")),
        });
        let gone = before.keys().filter(|name| !after.contains_key(*name)).map(|name| format!("{name} removed"));
        let changes: Vec<String> = changed.chain(gone).collect();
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
