//! Takes trees from a shelf: first the decision whether to believe a listing, and then its packs.

use std::collections::{BTreeSet, HashSet};

use rayon::prelude::*;

use super::listing::Listing;
use super::pack;
use super::shelf::Shelf;
use crate::base::artifact::Artifact;
use crate::base::diagnostic::{Diagnostic, Result};
use crate::base::digest::{ContentHash, Key};
use crate::base::progress::{Event, Progress};
use crate::base::settings::Settings;
use crate::net::{self, Input, Job, Place};
use crate::store::{AddError, Object, Staging, Writer};

/// A listing, and what it claims to be.
pub struct Offer<'a> {
    pub key: Key,
    pub name: &'a str,
    pub listing: Listing,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Verdict {
    Believed,
    /// There is no hash to check it by, and no trusted key has signed it.
    Unvouched,
    /// It is not the pinned tree, whoever signed it.
    Wrong,
}

impl Offer<'_> {
    pub fn judge(&self, pinned: Option<ContentHash>, settings: &Settings) -> Verdict {
        match pinned {
            Some(hash) if hash == self.listing.tree.hash() => Verdict::Believed,
            Some(_) => Verdict::Wrong,
            None if self.listing.is_signed(self.key, &settings.trusted_keys) => Verdict::Believed,
            None => Verdict::Unvouched,
        }
    }
}

/// Publishes each of the `believed` trees whose files all arrive, and gives their keys. A bad pack gets a warning.
pub fn run(
    store: &Writer<'_>,
    shelf: &Shelf,
    believed: &[Offer<'_>],
    settings: &Settings,
    progress: &dyn Progress,
) -> Result<BTreeSet<Key>> {
    let (mut jobs, mut queued) = (Vec::new(), HashSet::new());
    for offer in believed {
        for (index, (pack, objects)) in offer.listing.contents().enumerate() {
            if objects.iter().all(|object| store.holds(object)) || !queued.insert(objects.clone()) {
                continue;
            }
            let file = format!("pack {} of {}", index + 1, offer.name).parse();
            let file = file.map_err(|error| Diagnostic::caused_by(&error))?;
            let artifact =
                Artifact { file, size: Some(pack.size), sha256: pack.sha256, from: vec![], license: None, tree: None };
            jobs.push(PackJob { store, artifact, place: shelf.place(&pack.path())?, objects, progress });
        }
    }
    if !jobs.is_empty() {
        net::run(&jobs, settings, store.scratch()?.path(), progress).map_err(net::Error::into_diagnostic)?;
    }
    let is_whole = |offer: &&Offer<'_>| offer.listing.tree.objects().all(|object| store.holds(object));
    let publish =
        |offer: &Offer<'_>| Ok(store.stage()?.publish([(offer.key, &offer.listing.tree)]).map(|()| offer.key)?);
    believed.par_iter().filter(is_whole).map(publish).collect()
}

struct PackJob<'a> {
    store: &'a Writer<'a>,
    artifact: Artifact,
    place: Place,
    objects: Vec<Object>,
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
        self.objects.iter().all(|object| self.store.holds(object))
    }

    fn stage(&self, input: &mut Input<'_>) -> Result<Self::Staged> {
        let mut staging = self.store.stage()?;
        match pack::read(input, &self.objects, &mut staging) {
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
        Ok(())
    }
}
