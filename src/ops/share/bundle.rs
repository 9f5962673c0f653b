//! Making and importing bundles.

use std::path::Path;

use super::{Environments, Packing};
use crate::base::diagnostic::{Diagnostic, Result};
use crate::base::digest::Key;
use crate::base::progress;
use crate::base::settings::Settings;
use crate::base::signature::SecretKey;
use crate::net;
use crate::ops::realise::Realiser;
use crate::ops::{Context, Selection};
use crate::project::Project;
use crate::project::package::Unpack;
use crate::run::env::Plan;
use crate::share::bundle::{self, Contents, Known};
use crate::share::pull::{self, Acceptance, Offer};
use crate::share::push::{Push, QUICK_LEVEL};
use crate::share::remote_cache::RemoteCache;
use crate::share::{Wanted, mirror};

/// What is trusted for a bundled tree that has no known hash.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Trust {
    Keys,
    /// The user trusts the whole file.
    Bundle,
}

#[derive(Debug, Clone)]
struct Imported {
    trees: usize,
    /// The names of those that were left out, for want of a hash or a signature.
    unsigned: Vec<String>,
}

pub fn create(context: &Context, file: &Path, environments: &Environments, packing: &Packing) -> Result<()> {
    if !bundle::may_replace(file) {
        return Err(Diagnostic::new(format!("{} exists, and is not a bundle", file.display())).hint("name a new file"));
    }
    let key = packing.key(context)?;
    let (plans, leases) = environments.realise(context)?;
    context.status(format_args!("packing {} environments", leases.len()));
    let size = context.realiser()?.create_bundle(file, &plans, key.as_ref(), packing.level.unwrap_or(QUICK_LEVEL))?;
    context.status(format_args!("wrote {} ({})", file.display(), progress::size(size)));
    Ok(())
}

pub fn import(context: &Context, file: &Path, trust: Trust) -> Result<()> {
    let project = Project::find(&context.cwd)?;
    project.iter().try_for_each(|project| context.register(project, &Selection::default()))?;
    let lock = project.map(|project| project.lock()).transpose()?.unwrap_or_default();
    let known = bundle::known(&lock, &context.catalog()?.trees);
    let imported = context.realiser()?.import_bundle(file, &known, trust);
    let imported = imported.map_err(|error| error.context(format_args!("cannot import {}", file.display())))?;
    for name in &imported.unsigned {
        context.warn(format_args!("left out {name}: no lock here gives its hash, and no trusted key has signed it"));
    }
    if !imported.unsigned.is_empty() {
        context.status(
            "builds will run again from their sources; import inside the project, or pass --trust if you trust the file",
        );
    }
    context.status(format_args!("imported {} trees", imported.trees));
    Ok(())
}

impl Realiser<'_> {
    /// Writes the bundle `path` for `plans`, which must be realised, and gives its size.
    ///
    /// A tree that the lock has no hash for travels as its archive, which the lock does have one for. A built
    /// result travels with its source, for a reader who will not take it on trust.
    fn create_bundle(&self, path: &Path, plans: &[Plan], key: Option<&SecretKey>, level: i32) -> Result<u64> {
        let writer = self.store.writer()?;
        let scratch = writer.scratch()?;
        let results = Wanted::results(plans);
        let (packed, mut raw): (Vec<_>, Vec<_>) =
            results.values().partition(|tree| tree.archive.is_none() || tree.pinned().is_some());
        let sources = Wanted::sources(plans, |_| true);
        raw.extend(sources.values());
        let raw: Vec<_> = raw.into_iter().filter_map(|tree| tree.archive).collect();

        let archives = raw.iter().map(|(_, archive)| *archive);
        mirror::fill(&scratch.path().join(bundle::ARCHIVES), archives, self.settings, self.progress)?;
        let cache = &RemoteCache::in_folder(scratch.path());
        Push { store: &writer, cache, settings: self.settings, key, level: Some(level), force: false }
            .run(&packed, plans)?;

        let trees = packed.iter().map(|tree| (tree.key, tree.name.clone())).collect();
        let unpack = raw.iter().map(|&(unpack, archive)| Unpack { archives: vec![archive.clone()], ..unpack.clone() });
        bundle::write(path, &Contents::new(trees, unpack.collect()), scratch.path())
    }

    /// Adds a bundle's trees to the store.
    fn import_bundle(&self, path: &Path, known: &Known, trust: Trust) -> Result<Imported> {
        self.recover()?;
        let writer = self.store.writer()?;
        let scratch = writer.scratch()?;
        let contents = bundle::extract(path, scratch.path())?;
        let mirror = Some(scratch.path().join(bundle::ARCHIVES).to_string_lossy().into_owned());
        let settings = &Settings { mirror, offline: true, ..self.settings.clone() };
        let cache = RemoteCache::in_folder(scratch.path());

        let (mut trusted, mut unsigned) = (Vec::new(), Vec::new());
        let keys: Vec<Key> = contents.trees.keys().copied().collect();
        let names: Vec<String> = contents.trees.values().map(|name| name.escape_debug().to_string()).collect();
        for ((&key, name), listing) in keys.iter().zip(&names).zip(cache.listings(&keys, settings)?) {
            let listing = listing.map_err(bundle::damaged)?;
            let offer =
                Offer { key, name, listing: listing.ok_or_else(|| bundle::damaged(format!("it lacks {name}")))? };
            match (offer.check(known.get(&key).copied(), settings), trust) {
                (Acceptance::Mismatch, _) => {
                    return Err(Diagnostic::new(format!("its tree for {name} is not the pinned one"))
                        .hint("the bundle or the lock was tampered with; get both again from their maker"));
                }
                // Environments may be linked to the tree that is there, so only a known hash replaces it.
                _ if !known.contains_key(&key) && self.store.whole_tree(key).is_some() => {}
                (Acceptance::Trusted, _) | (_, Trust::Bundle) => trusted.push(offer),
                (Acceptance::Unsigned, Trust::Keys) => unsigned.push(name.clone()),
            }
        }
        let taken = pull::run(&writer, &cache, &trusted, settings, self.progress, &|_, _| ())?;
        if let Some(offer) = trusted.iter().find(|offer| !taken.contains(&offer.key)) {
            return Err(bundle::damaged(format_args!("it lacks files of {}", offer.name)));
        }

        // A tree's key is the hash of all that it is made from, so these can claim no key but their own.
        let archives: Vec<_> = contents.unpack.iter().flat_map(Unpack::each).collect();
        let absent =
            archives.iter().filter(|(unpack, archive)| self.store.whole_tree(unpack.tree_key(archive)).is_none());
        Realiser { settings, ..*self }.unpack(&writer, absent.copied(), &|_, _| ()).map_err(|error| match error {
            net::Error::Unavailable(_, error) => bundle::damaged(error),
            net::Error::Other(error) => error,
        })?;
        Ok(Imported { trees: keys.len() + archives.len() - unsigned.len(), unsigned })
    }
}
