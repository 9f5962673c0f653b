//! Proves a lock to be honest: all that it holds is the project's, or was shipped by a release of cutool.
//!
//! The digests in the entries' names catch a careless edit. This catches one that has mended them too. Only the pins
//! of `[conda]` cannot be proved without the channel; they are held to be that channel's files.

use std::collections::BTreeSet;

use super::replay::replay;
use super::scope::TemplateContext;
use super::{Request, conda};
use crate::base::artifact::Artifact;
use crate::base::diagnostic::{Diagnostic, Result, Source};
use crate::base::gpu::Codegen;
use crate::project::catalog::{Catalog, GPU_NAMES, Origin, PinWord, Pinned, Recipe, Shipped};
use crate::project::conda::TOOL as CONDA;
use crate::project::lock::{self, Decoded, Edit, Environment, Lock, Platform, Record, ToolInputs, archive_digest};
use crate::project::package::{Package, Unpack};

/// A lock as it was found.
#[derive(Debug, Clone, Default)]
pub struct Checked {
    /// An edited environment has no `inputs`, and its packages only say which recipes and archives it named.
    pub lock: Lock,
    pub edits: Vec<Edit>,
    /// Whether the file has an earlier version of the format, which cannot be checked.
    pub old_format: bool,
}

pub fn check(source: &Source, catalog: &Catalog) -> Result<Checked> {
    let (written_by, records, trees) = match lock::decode(source)? {
        Decoded::Rendered(lock) => return Ok(Checked { lock, edits: Vec::new(), old_format: true }),
        Decoded::Records { written_by, records, trees } => (written_by, records, trees),
    };
    let (mut environments, mut edits) = (Vec::new(), Vec::new());
    for record in &records {
        // After a change to the project's own files, the environment is resolved again and nothing of it is run.
        let stale = record.asked.recipes != catalog.digest;
        let verify = |request: &Request<'_>, environment: &Environment| {
            if stale { Vec::new() } else { unproven(catalog, request, environment) }
        };
        environments.push(replay(record, &trees, verify).unwrap_or_else(|found| {
            let outline = outline(record, &found);
            edits.extend(found);
            outline
        }));
    }
    let mut seen = BTreeSet::new();
    edits.retain(|edit| seen.insert(edit.message.clone()));
    if let Some(edit) = edits.first().filter(|_| written_by > lock::this_release()) {
        let message =
            format!("{} was written by a newer cutool, {written_by}, and this one cannot check it", lock::FILE);
        return Err(Diagnostic::new(message).note(&edit.message).hint("upgrade cutool"));
    }
    Ok(Checked { lock: Lock { environments }, edits, old_format: false })
}

/// The choices of an edited environment, for the resolver to keep as far as the catalog allows.
fn outline(record: &Record, edits: &[Edit]) -> Environment {
    let package = |tool: &ToolInputs| {
        let unpack = tool.pins.iter().filter_map(|(set, pins)| {
            let (into, archives) = (set.parse().or_else(|_| tool.tool.parse()).ok()?, pins.values().cloned().collect());
            Some(Unpack { into, layout: Default::default(), archives, separate: false, fetch: None })
        });
        let unpack = unpack.collect();
        let (tool, version, recipe) = (tool.tool.clone(), tool.version.clone(), tool.recipe.clone());
        Package { tool, version, recipe, unpack, ..Package::default() }
    };
    let mut asked = record.asked.clone();
    if edits.iter().any(|edit| edit.tool.as_deref() == Some(CONDA)) {
        // Its pins then answer no question, and the channel is asked again.
        asked.conda.clear();
    }
    Environment {
        slot: record.slot.clone(),
        platform: Platform::unknown(),
        gpus: Codegen { archs: record.archs.clone(), ptx: asked.ptx },
        asked,
        packages: record.inputs.tools.iter().map(package).collect(),
        inputs: None,
    }
}

/// What `catalog` cannot vouch for. `request` has the lock's own copies as its catalog.
fn unproven(catalog: &Catalog, request: &Request<'_>, environment: &Environment) -> Vec<Edit> {
    let Some(inputs) = &environment.inputs else { return Vec::new() };
    let mut foreign = Vec::new();
    for (name, text) in inputs.tools.iter().flat_map(|tool| &tool.texts).chain(&inputs.texts) {
        if !catalog.vouches_for(name, text) {
            foreign.push(format!("the text `{name}`"));
        }
    }
    for tool in &inputs.tools {
        let Some(recipe) = request.catalog.recipe(&tool.tool, &tool.recipe) else { continue };
        if tool.tool == CONDA {
            let strays = conda::strays(request, &tool.pins).into_iter();
            foreign.extend(strays.map(|pin| format!("the location of `{}`", pin.file)));
        } else {
            foreign.extend(PinCheck::new(catalog, recipe, &request.host.name).foreign(tool));
        }
    }
    for (unpack, archive) in environment.packages.iter().flat_map(Package::archives) {
        let (key, Some(hash)) = (unpack.layout.key_for(archive), archive.tree) else { continue };
        if catalog.trees.get(&key) != Some(&hash) && !catalog.any_release_had(Shipped::Tree { key, hash }) {
            foreign.push(format!("the tree of `{}`", archive.file));
        }
    }
    let names = catalog.texts(GPU_NAMES).into_keys().filter(|name| !inputs.texts.contains_key(name));
    let missing = names.chain(missing_defaults(catalog, request, environment));
    let missing = missing.map(|name| format!("the environment for {} lacks `{name}`", environment.slot));
    let foreign = foreign.into_iter().map(|what| format!("{what} is neither this project's nor a cutool release's"));
    foreign.chain(missing).map(Edit::new).collect()
}

/// The tools that any release would have added, and that the environment lacks.
fn missing_defaults(catalog: &Catalog, request: &Request<'_>, environment: &Environment) -> Vec<String> {
    let context = TemplateContext::new(request);
    let expected = |tool: &&String| {
        catalog.default_of(tool).is_some_and(|(recipe, condition)| {
            (recipe.origin == Origin::Project || catalog.every_release_had(Shipped::Default { tool, condition }))
                && context.holds(Some(condition)).unwrap_or(false)
        })
    };
    let absent = |tool: &&String| environment.package(tool).is_none() && !request.tools.contains_key(*tool);
    catalog.tools.keys().filter(absent).filter(expected).cloned().collect()
}

/// Tells the pins that one recipe has, or had in a release, from others.
pub(super) struct PinCheck<'a> {
    catalog: &'a Catalog,
    recipe: &'a Recipe,
    host: &'a str,
    current: Pinned,
    of_project: Pinned,
}

impl<'a> PinCheck<'a> {
    pub fn new(catalog: &'a Catalog, recipe: &'a Recipe, host: &'a str) -> Self {
        let current = catalog.recipe(&recipe.tool, &recipe.id).map_or_default(|recipe| recipe.pins.clone());
        Self { catalog, recipe, host, of_project: current.of_project(), current }
    }

    /// Whether a release shipped `archive` as this pin, and the project pins nothing in its place.
    pub fn was_released(&self, PinWord { set, name }: PinWord<'_>, archive: &Artifact) -> bool {
        let shipped = |recipe| Shipped::Pin { recipe, host: self.host, set, name, archive };
        self.names(&self.of_project, PinWord { set, name }).is_empty()
            && self.recipe.lineage().any(|id| self.catalog.any_release_had(shipped(id)))
    }

    fn foreign(&self, tool: &ToolInputs) -> Vec<String> {
        let mut foreign = Vec::new();
        let current = self.current.sets(self.host).unwrap_or_default();
        for (set, pins) in &tool.pins {
            for (name, archive) in pins {
                let now = current.get(set.as_str()).and_then(|pins| pins.get(name.as_str()));
                let is_current = now.is_some_and(|now| archive_digest(now) == archive_digest(archive));
                if !is_current && !self.was_released(PinWord { set, name }, archive) {
                    foreign.push(format!("the archive `{}`", archive.file));
                }
            }
        }
        let incomplete = tool.wildcards.iter().filter(|word| !self.is_whole(word.as_str().into()));
        foreign.extend(incomplete.map(|word| format!("the list `{word}` of {}", tool.recipe)));
        foreign
    }

    /// Whether the lock has every pin that a word with a `*` stands for.
    fn is_whole(&self, word: PinWord<'_>) -> bool {
        let (locked, own) = (self.names(&self.recipe.pins, word), self.names(&self.of_project, word));
        if locked == self.names(&self.current, word) {
            return true;
        }
        let inherited = Vec::from_iter(locked.iter().copied().filter(|name| !own.contains(name)));
        let released = |names: &[&str]| {
            let shipped = |recipe| Shipped::Set { recipe, host: self.host, set: word.set, names };
            self.recipe.lineage().any(|id| self.catalog.any_release_had(shipped(id)))
        };
        // The shipped recipes use a prefix only for one archive, which is checked by itself.
        let one = word.name != "*" && locked.len() == 1;
        own.iter().all(|name| locked.contains(name)) && (one || released(&locked) || released(&inherited))
    }

    fn names<'p>(&self, pins: &'p Pinned, word: PinWord<'_>) -> Vec<&'p str> {
        pins.find(self.host, word).unwrap_or_default().into_keys().collect()
    }
}
