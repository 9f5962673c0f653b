//! Trees that come from another machine's store, or go to one: by way of the team cache or a bundle.

use std::collections::BTreeMap;
use std::path::Path;

use crate::base::diagnostic::{Diagnostic, Result};
use crate::base::digest::Key;
use crate::base::progress::Event;
use crate::base::settings::Settings;
use crate::base::signature::SecretKey;
use crate::net;
use crate::ops::realise::Realiser;
use crate::project::package::Unpack;
use crate::run::env::Plan;
use crate::share::bundle::{self, Contents, Known};
use crate::share::pull::{self, Offer, Verdict};
use crate::share::push::Push;
use crate::share::shelf::Shelf;
use crate::share::{Wanted, mirror};
use crate::store::Writer;

/// Whose word is taken for a bundled tree that has no known hash.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Trust {
    Keys,
    /// The user vouches for the file.
    Bundle,
}

#[derive(Debug, Clone)]
pub struct Imported {
    pub trees: usize,
    /// The names of those that were left out, since nothing vouches for them.
    pub unvouched: Vec<String>,
}

impl Realiser<'_> {
    /// Gives back what is still `missing`. No fault of the cache's is an error.
    pub(in crate::ops) fn take_from_cache<'w>(
        &self,
        writer: &Writer<'_>,
        mut missing: Vec<&'w Wanted<'w>>,
    ) -> Result<Vec<&'w Wanted<'w>>> {
        let Some(address) = self.settings.cache.as_ref().filter(|_| !missing.is_empty()) else { return Ok(missing) };
        if self.settings.offline && address.contains("://") && !address.starts_with("file:") {
            return Ok(missing);
        }
        match Shelf::open(address, self.settings).and_then(|shelf| Ok((self.offers(&shelf, &missing)?, shelf))) {
            Ok((offers, shelf)) => {
                let taken = pull::run(writer, &shelf, &offers, self.settings, self.progress)?;
                let status = format!("the cache had {} of {} trees", taken.len(), missing.len());
                self.progress.report(Event::Status(&status));
                missing.retain(|tree| !taken.contains(&tree.key));
            }
            Err(error) => self.progress.report(Event::Warning(&format!("not using the cache: {error}"))),
        }
        Ok(missing)
    }

    /// The listings that can be believed. The others get one warning for each kind of fault.
    fn offers<'w>(&self, shelf: &Shelf, missing: &[&'w Wanted<'w>]) -> Result<Vec<Offer<'w>>> {
        let keys: Vec<Key> = missing.iter().map(|tree| tree.key).collect();
        let (mut offers, mut faults) = (Vec::new(), BTreeMap::<&str, Vec<String>>::new());
        for (tree, answer) in missing.iter().zip(shelf.listings(&keys, self.settings)?) {
            let offer = answer.map(|listing| Some(Offer { key: tree.key, name: &tree.name, listing: listing? }));
            let (fault, about) = match offer {
                Ok(None) => continue,
                Err(error) => ("cannot read from the cache", error.to_string()),
                Ok(Some(offer)) => match offer.judge(tree.pinned(), self.settings) {
                    Verdict::Believed => {
                        offers.push(offer);
                        continue;
                    }
                    Verdict::Wrong => ("the cache's tree is not the one in the lock", tree.name.clone()),
                    Verdict::Unvouched => {
                        ("the cache's tree is signed by none of your trusted-keys", tree.name.clone())
                    }
                },
            };
            faults.entry(fault).or_default().push(about);
        }
        for (fault, about) in faults {
            let more = if about.len() > 1 { format!(" (and {} more)", about.len() - 1) } else { String::new() };
            self.progress.report(Event::Warning(&format!("{fault}: {}{more}", about[0])));
        }
        Ok(offers)
    }

    /// Writes the bundle `path` for `plans`, which must be realised, and gives its size.
    ///
    /// A tree that the lock has no hash for travels as its archive, which the lock does have one for. A built
    /// result travels with its source, for a reader who will not take it on trust.
    pub fn create_bundle(&self, path: &Path, plans: &[Plan], key: Option<&SecretKey>, level: i32) -> Result<u64> {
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
        let shelf = &Shelf::in_folder(scratch.path());
        Push { store: &writer, shelf, settings: self.settings, key, level, force: false }.run(&packed)?;

        let trees = packed.iter().map(|tree| (tree.key, tree.name.clone())).collect();
        let unpack = raw.iter().map(|&(unpack, archive)| Unpack { archives: vec![archive.clone()], ..unpack.clone() });
        bundle::write(path, &Contents::new(trees, unpack.collect()), scratch.path())
    }

    /// Adds a bundle's trees to the store.
    pub fn import_bundle(&self, path: &Path, known: &Known, trust: Trust) -> Result<Imported> {
        self.recover()?;
        let writer = self.store.writer()?;
        let scratch = writer.scratch()?;
        let contents = bundle::extract(path, scratch.path())?;
        let mirror = Some(scratch.path().join(bundle::ARCHIVES).to_string_lossy().into_owned());
        let settings = &Settings { mirror, offline: true, ..self.settings.clone() };
        let shelf = Shelf::in_folder(scratch.path());

        let (mut believed, mut unvouched) = (Vec::new(), Vec::new());
        let keys: Vec<Key> = contents.trees.keys().copied().collect();
        let names: Vec<String> = contents.trees.values().map(|name| name.escape_debug().to_string()).collect();
        for ((&key, name), listing) in keys.iter().zip(&names).zip(shelf.listings(&keys, settings)?) {
            let listing = listing.map_err(bundle::damaged)?;
            let offer =
                Offer { key, name, listing: listing.ok_or_else(|| bundle::damaged(format!("it lacks {name}")))? };
            match (offer.judge(known.get(&key).copied(), settings), trust) {
                (Verdict::Wrong, _) => {
                    return Err(Diagnostic::new(format!("its tree for {name} is not the pinned one"))
                        .hint("the bundle or the lock was tampered with; get both again from their maker"));
                }
                // Environments may be linked to the tree that is there, so no one's word replaces it.
                _ if !known.contains_key(&key) && self.store.whole_tree(key).is_some() => {}
                (Verdict::Believed, _) | (_, Trust::Bundle) => believed.push(offer),
                (Verdict::Unvouched, Trust::Keys) => unvouched.push(name.clone()),
            }
        }
        let taken = pull::run(&writer, &shelf, &believed, settings, self.progress)?;
        if let Some(offer) = believed.iter().find(|offer| !taken.contains(&offer.key)) {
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
        Ok(Imported { trees: keys.len() + archives.len() - unvouched.len(), unvouched })
    }
}
