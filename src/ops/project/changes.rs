//! What differs between two locks, in words.

use std::collections::{BTreeMap, BTreeSet};

use crate::base::conda_file::CondaFile;
use crate::base::digest::Sha256;
use crate::base::progress::size;
use crate::ops::Context;
use crate::project::conda;
use crate::project::lock::{self, Environment, Lock};

/// What `update` can move, by name: each tool, and each package of `[conda]`, with its version and its archives.
pub fn pins(environment: &Environment) -> BTreeMap<&str, (&str, Vec<Sha256>)> {
    let mut pins = BTreeMap::new();
    for package in &environment.packages {
        let archives = package.archives().map(|(_, archive)| archive);
        if package.tool == conda::TOOL {
            pins.extend(archives.filter_map(|archive| {
                let CondaFile { name, version, .. } = archive.conda_file()?;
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
    context.status(format_args!("wrote {}", lock::FILE));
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
            let download = size(sizes.into_values().flatten().fold(0, u64::saturating_add));
            context.status(format_args!("  {}: {} ({download} to download)", environment.slot, changes.join(", ")));
        }
    }
}
