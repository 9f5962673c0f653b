//! Takes trees from a cache: first the decision whether to trust a listing, and then its packs.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicBool, AtomicUsize};
use std::sync::{Condvar, Mutex, PoisonError};

use rayon::prelude::*;

use super::listing::Listing;
use super::pack::{self, Pack};
use super::remote_cache::RemoteCache;
use crate::base::artifact::Artifact;
use crate::base::diagnostic::{Diagnostic, Result};
use crate::base::digest::{ContentHash, Key};
use crate::base::progress::{Event, Progress};
use crate::base::settings::Settings;
use crate::net::{self, Input, Job, Place};
use crate::store::{AddError, Arrived, Object, Staging, Writer};

/// How much memory the windows of all decoders may take together.
const WINDOW_BUDGET: u64 = 112 << 20;

/// A listing, and what it claims to be.
pub struct Offer<'a> {
    pub key: Key,
    pub name: &'a str,
    pub listing: Listing,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Acceptance {
    Trusted,
    /// There is no hash to check it by, and no trusted key has signed it.
    Unsigned,
    /// It is not the pinned tree, whoever signed it.
    Mismatch,
}

impl Offer<'_> {
    pub fn check(&self, pinned: Option<ContentHash>, settings: &Settings) -> Acceptance {
        match pinned {
            Some(hash) if hash == self.listing.tree.hash() => Acceptance::Trusted,
            Some(_) => Acceptance::Mismatch,
            None if self.listing.is_signed(self.key, &settings.trusted_keys) => Acceptance::Trusted,
            None => Acceptance::Unsigned,
        }
    }
}

/// Publishes each of the `trusted` trees as soon as all its files have arrived, and gives their keys. A bad pack gets
/// a warning.
pub fn run(
    store: &Writer<'_>,
    cache: &RemoteCache,
    trusted: &[Offer<'_>],
    settings: &Settings,
    progress: &dyn Progress,
    arrived: Arrived<'_>,
) -> Result<BTreeSet<Key>> {
    let wanted = &trusted.iter().flat_map(|offer| offer.listing.tree.objects()).copied().collect();
    let memory = &Budget { left: Mutex::new(WINDOW_BUDGET), returned: Condvar::new() };
    let pending = |offer| PendingTree { offer, arrived, packs_left: 0.into(), is_published: false.into() };
    let trees = Vec::from_iter(trusted.iter().map(pending));
    let (mut jobs, mut queued) = (Vec::new(), HashMap::new());
    for tree in &trees {
        let packs = tree.offer.listing.contents().enumerate();
        for (index, pack) in packs.filter(|(_, pack)| !is_stored(store, pack, wanted)) {
            let job = *queued.entry(pack.objects.clone()).or_insert(jobs.len());
            if job == jobs.len() {
                let file = format!("pack {} of {}", index + 1, tree.offer.name).parse();
                let file = file.map_err(|error| Diagnostic::caused_by(&error))?;
                let (size, sha256, place) = (Some(pack.size), pack.sha256, cache.place(&pack.path())?);
                let artifact = Artifact { file, size, sha256, from: vec![], license: None, tree: None };
                jobs.push(PackJob { store, artifact, place, pack, wanted, trees: Vec::new(), memory, progress });
            }
            jobs[job].trees.push(tree);
            tree.packs_left.fetch_add(1, SeqCst);
        }
    }
    if !jobs.is_empty() {
        net::run(&jobs, settings, store.scratch()?.path(), progress).map_err(net::Error::into_diagnostic)?;
    }
    // The files of these were in the store already, or another process has brought them.
    trees
        .par_iter()
        .filter(|tree| !tree.is_published.load(SeqCst))
        .try_for_each(|tree| tree.publish_if_whole(store))?;
    Ok(trees.iter().filter(|tree| tree.is_published.load(SeqCst)).map(|tree| tree.offer.key).collect())
}

struct PendingTree<'a> {
    offer: &'a Offer<'a>,
    arrived: Arrived<'a>,
    packs_left: AtomicUsize,
    is_published: AtomicBool,
}

impl PendingTree<'_> {
    fn publish_if_whole(&self, store: &Writer<'_>) -> Result<()> {
        let (key, tree) = (self.offer.key, &self.offer.listing.tree);
        if tree.objects().all(|object| store.holds(object)) {
            store.stage()?.publish([(key, tree)])?;
            self.is_published.store(true, SeqCst);
            (self.arrived)(key, tree);
        }
        Ok(())
    }
}

fn is_stored(store: &Writer<'_>, pack: &Pack<Vec<Object>>, wanted: &HashSet<Object>) -> bool {
    pack.objects.iter().all(|object| !wanted.contains(object) || store.holds(object))
}

struct Budget {
    left: Mutex<u64>,
    returned: Condvar,
}

impl Budget {
    /// Waits until `amount` is free, and holds it while `work` runs.
    fn spend<T>(&self, amount: u64, work: impl FnOnce() -> T) -> T {
        let lock = || self.left.lock().unwrap_or_else(PoisonError::into_inner);
        *self.returned.wait_while(lock(), |left| *left < amount).unwrap_or_else(PoisonError::into_inner) -= amount;
        let result = work();
        *lock() += amount;
        self.returned.notify_all();
        result
    }
}

struct PackJob<'a> {
    store: &'a Writer<'a>,
    artifact: Artifact,
    place: Place,
    pack: Pack<Vec<Object>>,
    wanted: &'a HashSet<Object>,
    /// Those that have files in it.
    trees: Vec<&'a PendingTree<'a>>,
    memory: &'a Budget,
    progress: &'a dyn Progress,
}

impl<'a> Job for PackJob<'a> {
    /// The error is the pack's fault, and not this machine's.
    type Staged = std::io::Result<Staging<'a>>;

    fn artifact(&self) -> &Artifact {
        &self.artifact
    }

    fn places(&self, _: &Settings) -> Result<Vec<Place>> {
        Ok(vec![self.place.clone()])
    }

    fn is_optional(&self) -> bool {
        true
    }

    fn is_done(&self) -> bool {
        is_stored(self.store, &self.pack, self.wanted)
    }

    fn stage(&self, input: &mut Input<'_>) -> Result<Self::Staged> {
        let mut staging = self.store.stage()?;
        let window = 1 << pack::window_log(&self.pack.objects);
        match self.memory.spend(window, || pack::read(input, &self.pack, self.wanted, &mut staging)) {
            Ok(()) => Ok(Ok(staging)),
            Err(AddError::Read(error)) => Ok(Err(error)),
            Err(AddError::Write(error)) => Err(error.into()),
        }
    }

    fn publish(&self, staged: Self::Staged) -> Result<()> {
        match staged {
            Ok(staging) => staging.publish([])?,
            Err(error) => self.progress.report(Event::Warning(&format!("{}: {error}", self.place))),
        }
        for tree in &self.trees {
            if tree.packs_left.fetch_sub(1, SeqCst) == 1 {
                tree.publish_if_whole(self.store)?;
            }
        }
        Ok(())
    }
}
