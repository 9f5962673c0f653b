//! What differs between two locks, in words.

use std::collections::{BTreeMap, BTreeSet};

use crate::base::artifact::{Artifact, Location};
use crate::base::digest::Sha256;
use crate::base::progress::size;
use crate::project::conda;
use crate::project::lock::{Environment, Lock, ToolInputs};
use crate::project::package::Package;

/// What `update` can move, by name: each tool, and each package of `[conda]`, with its version.
pub fn versions(environment: &Environment) -> BTreeMap<&str, &str> {
    let (extra, tools): (Vec<_>, Vec<_>) = environment.packages.iter().partition(|package| package.tool == conda::TOOL);
    // The target's packages come before the build machine's, and win.
    let extra = Vec::from_iter(extra.into_iter().flat_map(archives)).into_iter().rev().filter_map(Artifact::conda_file);
    let tools = tools.into_iter().map(|package| (package.tool.as_str(), package.version.as_str()));
    extra.map(|file| (file.name, file.version)).chain(tools).collect()
}

/// One line for each change, which starts with the name of its environment.
pub fn describe(old: &Lock, new: &Lock) -> Vec<String> {
    let known: BTreeSet<Sha256> = old.archives().map(|archive| archive.sha256).collect();
    let mut lines = Vec::new();
    for after in &new.environments {
        let before = old.environment(&after.slot);
        let mut changes = Vec::from_iter(version_changes(before, after, &known));
        let for_build = after.only_for_build();
        if !for_build.is_empty() && before.is_none_or(|before| before.only_for_build() != for_build) {
            changes.push(format!("only for the build machine: {}", for_build.join(", ")));
        }
        if let Some(before) = before {
            changes.extend(after.packages.iter().filter_map(|package| tool_changes(before, after, &package.tool)));
            if before.gpus.archs != after.gpus.archs && !after.gpus.archs.is_empty() {
                let archs = Vec::from_iter(after.gpus.archs.iter().map(ToString::to_string));
                changes.push(format!("now builds for {}", archs.join(", ")));
            }
        }
        lines.extend(changes.into_iter().map(|change| format!("{}: {change}", after.slot)));
    }
    let gone = old.environments.iter().filter(|before| new.environment(&before.slot).is_none());
    lines.extend(gone.map(|before| format!("{}: removed", before.slot)));
    lines
}

/// The tools and packages that came, went or changed their version, and how much that is to download.
fn version_changes(before: Option<&Environment>, after: &Environment, known: &BTreeSet<Sha256>) -> Option<String> {
    let (were, are) = (before.map_or_default(versions), versions(after));
    let changed = are.iter().filter_map(|(name, version)| match were.get(name) {
        None => Some(format!("{name} {version}")),
        Some(was) => (was != version).then(|| format!("{name} {was} -> {version}")),
    });
    let gone = were.keys().filter(|name| !are.contains_key(*name)).map(|name| format!("{name} removed"));
    let changes = Vec::from_iter(changed.chain(gone));
    let new = after.packages.iter().flat_map(archives).filter(|archive| !known.contains(&archive.sha256));
    (!changes.is_empty()).then(|| format!("{} ({} to download)", changes.join(", "), size(bytes(new))))
}

/// What changed within a tool that both environments have: its source, its components, its archives or its recipe.
fn tool_changes(before: &Environment, after: &Environment, tool: &str) -> Option<String> {
    let (old, new) = (before.package(tool)?, after.package(tool)?);
    let (old_inputs, new_inputs) = (inputs(before, tool), inputs(after, tool));
    let mut changes = Vec::new();
    let (were, are) = (sources(old, old_inputs), sources(new, new_inputs));
    // A version 1 lock does not tell the components from the rest.
    let same = if old_inputs.is_some() { are == were } else { are.is_subset(&were) };
    let moved = !same && tool != conda::TOOL && !were.is_empty() && !are.is_empty();
    let (removed, added) = (only_in(old, new, old_inputs), only_in(new, old, new_inputs));
    if moved {
        let list = |sources: BTreeSet<String>| Vec::from_iter(sources).join(" and ");
        let download = size(bytes(added.values().flatten().copied()));
        changes.push(format!("now from {}, was from {} ({download})", list(are.clone()), list(were)));
    }
    // A new version or source replaces every archive, and a package of [conda] is listed with the tools.
    let wholesale = moved || old.version != new.version;
    let listed = |name: &str, other: &BTreeMap<&str, Vec<&Artifact>>, inputs: Option<&ToolInputs>| {
        let is_component = inputs.is_some_and(|inputs| inputs.components.values().any(|own| own == name));
        tool != conda::TOOL && (!wholesale || is_component && old_inputs.is_some()) && !other.contains_key(name)
    };
    for (name, now) in &added {
        let (first, mut note) = (now[0], size(bytes(now.iter().copied())).to_string());
        if let Some(source) = source(first).filter(|source| !are.contains(source) && tool != conda::TOOL) {
            note = format!("{note}, from {source}");
        }
        match removed.get(name) {
            None if listed(name, &removed, new_inputs) => changes.push(format!("+ {name} {} ({note})", version(first))),
            Some(was) if !wholesale && (tool != conda::TOOL || same_conda_version(was[0], first)) => {
                changes.push(match (version(was[0]), version(first)) {
                    (from, to) if from == to => format!("another build of {name} {to} ({note})"),
                    (from, to) => format!("{name} {from} -> {to} ({note})"),
                });
            }
            _ => {}
        }
    }
    changes.extend(removed.keys().filter(|name| listed(name, &added, old_inputs)).map(|name| format!("- {name}")));
    if !wholesale && old_inputs.zip(new_inputs).is_some_and(|(old, new)| old.texts != new.texts) {
        changes.push("its recipe changed".into());
    }
    (!changes.is_empty()).then(|| format!("{tool}: {}", changes.join(", ")))
}

fn inputs<'e>(environment: &'e Environment, tool: &str) -> Option<&'e ToolInputs> {
    environment.inputs.as_ref()?.tools.iter().find(|inputs| inputs.tool == tool)
}

fn archives(package: &Package) -> impl Iterator<Item = &Artifact> {
    package.archives().map(|(_, archive)| archive)
}

/// The archives that `package` has and `other` lacks, by the name of their component or else their own.
fn only_in<'p>(
    package: &'p Package,
    other: &Package,
    inputs: Option<&'p ToolInputs>,
) -> BTreeMap<&'p str, Vec<&'p Artifact>> {
    let mut groups = BTreeMap::<_, Vec<_>>::new();
    for archive in archives(package).filter(|archive| archives(other).all(|known| known.sha256 != archive.sha256)) {
        let component = inputs.and_then(|inputs| inputs.components.get(&archive.sha256));
        groups.entry(component.map_or(archive.name(), String::as_str)).or_default().push(archive);
    }
    groups
}

/// Where the tool comes from, leaving its optional components aside.
fn sources(package: &Package, inputs: Option<&ToolInputs>) -> BTreeSet<String> {
    let core =
        archives(package).filter(|archive| inputs.is_none_or(|own| !own.components.contains_key(&archive.sha256)));
    let folder = package.build.iter().filter_map(|build| build.path.as_ref()).map(|path| format!("the folder {path}"));
    core.filter_map(source).chain(folder).collect()
}

fn source(archive: &Artifact) -> Option<String> {
    Some(match archive.from.first()? {
        Location::Conda(folder) => folder.split().0.to_owned(),
        Location::Wheel(_) => "wheels".into(),
        Location::Debian(_) => "Debian".into(),
        Location::Url(url) => url.host_str()?.into(),
    })
}

/// The first three numbers after the package's name.
fn version(archive: &Artifact) -> String {
    let rest = archive.file.as_str()[archive.name().len()..].trim_start_matches(|c: char| !c.is_ascii_digit());
    let digits = rest.split(|c: char| !c.is_ascii_digit() && c != '.').next().unwrap_or_default();
    digits.split('.').filter(|number| !number.is_empty()).take(3).collect::<Vec<_>>().join(".")
}

fn same_conda_version(a: &Artifact, b: &Artifact) -> bool {
    a.conda_file().map(|file| file.version) == b.conda_file().map(|file| file.version)
}

/// An archive that comes several times counts once.
fn bytes<'a>(archives: impl Iterator<Item = &'a Artifact>) -> u64 {
    let sizes: BTreeMap<_, _> = archives.map(|archive| (archive.sha256, archive.size)).collect();
    sizes.into_values().flatten().fold(0, u64::saturating_add)
}
