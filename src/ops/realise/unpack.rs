//! Gets the trees that come from archives.

use std::collections::BTreeMap;
use std::sync::Arc;

use crate::base::artifact::Artifact;
use crate::base::diagnostic::{Diagnostic, Result};
use crate::base::digest::Key;
use crate::base::layout::Rules;
use crate::net::{self, Input, Job, MemberFilter};
use crate::project::package::Unpack;
use crate::store::archive;
use crate::store::ingest::{self, Ingest};
use crate::store::{Arrived, Staging, Tree, Writer};

/// The files, and a tree for each way in which they are wanted.
type Staged<'a> = (Staging<'a>, Vec<Tree>);

/// One archive, and each way in which it is to be unpacked.
pub struct UnpackJob<'a> {
    store: &'a Writer<'a>,
    /// By the key of the tree. Never empty.
    wanted: BTreeMap<Key, (&'a Unpack, &'a Artifact)>,
    artifact: &'a Artifact,
    arrived: Arrived<'a>,
}

impl<'a> UnpackJob<'a> {
    /// One job for each archive, however many trees are made of it. Its name counts, since that picks the format.
    pub fn group(
        store: &'a Writer<'a>,
        wanted: impl IntoIterator<Item = (&'a Unpack, &'a Artifact)>,
        arrived: Arrived<'a>,
    ) -> Vec<Self> {
        let mut jobs = BTreeMap::new();
        for (unpack, artifact) in wanted {
            let job = jobs.entry((artifact.sha256, &artifact.file)).or_insert_with(|| Self {
                store,
                wanted: BTreeMap::new(),
                artifact,
                arrived,
            });
            job.wanted.insert(unpack.tree_key(artifact), (unpack, artifact));
        }
        jobs.into_values().collect()
    }

    /// Takes the trees from a copy that conda or pixi has unpacked, if they have the lock's hashes. Says whether it did.
    pub fn take_from_conda_cache(&self) -> Result<bool> {
        if !self.has_tree_hashes() {
            return Ok(false);
        }
        for folder in net::unpacked_in_conda_caches(self.artifact) {
            let staged = self.stage_with(|ingest| archive::read_folder(&folder, ingest));
            if let Some(staged) = staged.ok().filter(|staged| self.is_pinned(staged)) {
                return self.publish(staged).map(|()| true);
            }
        }
        Ok(false)
    }

    /// Whether the lock can vouch for the trees without the archive.
    fn has_tree_hashes(&self) -> bool {
        self.wanted.values().all(|(_, archive)| archive.tree.is_some())
    }

    fn rules(&self) -> Result<Vec<Rules>> {
        let rules = self.wanted.values().map(|(unpack, _)| unpack.layout.compile());
        rules.collect::<Result<_, _>>().map_err(|error| Diagnostic::caused_by(&error))
    }

    fn stage_with(&self, read: impl FnOnce(&mut Ingest<'_, '_>) -> Result<(), ingest::Error>) -> Result<Staged<'a>> {
        let (rules, mut staging) = (self.rules()?, self.store.stage()?);
        let mut ingest = Ingest::new(&mut staging, &rules);
        read(&mut ingest)?;
        let trees = ingest.finish()?;
        Ok((staging, trees))
    }
}

impl<'a> Job for UnpackJob<'a> {
    type Staged = Staged<'a>;

    fn artifact(&self) -> &Artifact {
        self.artifact
    }

    fn is_done(&self) -> bool {
        self.wanted.iter().all(|(key, (_, archive))| {
            self.store.whole_tree(*key).is_some_and(|tree| archive.tree.is_none_or(|pinned| pinned == tree.hash()))
        })
    }

    fn stage(&self, input: &mut Input<'_>) -> Result<Self::Staged> {
        self.stage_with(|ingest| {
            ingest.spare_core = input.spare_core;
            archive::read(self.artifact.file.as_str(), input, ingest)
        })
    }

    fn members(&self) -> Option<MemberFilter> {
        let is_zip = [".whl", ".zip"].iter().any(|ending| self.artifact.file.as_str().ends_with(ending));
        let rules = (is_zip && self.has_tree_hashes()).then(|| self.rules().ok())??;
        // A name that cannot be placed counts as wanted, so that unpacking reports it.
        Some(Arc::new(move |name| {
            name.parse().ok().is_none_or(|path| rules.iter().any(|rules| !matches!(rules.place(&path), Ok(None))))
        }))
    }

    fn is_pinned(&self, (_, trees): &Self::Staged) -> bool {
        self.wanted.values().zip(trees).all(|((_, archive), tree)| archive.tree == Some(tree.hash()))
    }

    fn publish(&self, (staging, trees): Self::Staged) -> Result<()> {
        for ((_, artifact), tree) in self.wanted.values().zip(&trees) {
            if let Some(expected) = artifact.tree.filter(|expected| *expected != tree.hash()) {
                let error =
                    Diagnostic::new(format!("it unpacks to the tree {}, and the lock says {expected}", tree.hash()));
                return Err(error.hint("the lock was edited; restore it, or run `cutool update`"));
            }
        }
        let trees = self.wanted.keys().copied().zip(&trees);
        staging.publish(trees.clone())?;
        trees.for_each(|(key, tree)| (self.arrived)(key, tree));
        Ok(())
    }
}
