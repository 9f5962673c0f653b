//! Gets the trees that come from archives.

use std::collections::BTreeMap;

use super::Arrived;
use crate::base::artifact::Artifact;
use crate::base::diagnostic::{Diagnostic, Result};
use crate::base::digest::Key;
use crate::net::{Input, Job};
use crate::project::package::Unpack;
use crate::store::archive;
use crate::store::ingest::Ingest;
use crate::store::{Staging, Tree, Writer};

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
}

impl<'a> Job for UnpackJob<'a> {
    type Staged = (Staging<'a>, Vec<Tree>);

    fn artifact(&self) -> &Artifact {
        self.artifact
    }

    fn is_done(&self) -> bool {
        self.wanted.iter().all(|(key, (_, archive))| {
            self.store.whole_tree(*key).is_some_and(|tree| archive.tree.is_none_or(|pinned| pinned == tree.hash()))
        })
    }

    fn stage(&self, input: &mut Input<'_>) -> Result<Self::Staged> {
        let rules = self.wanted.values().map(|(unpack, _)| unpack.layout.compile());
        let rules: Vec<_> = rules.collect::<Result<_, _>>().map_err(|error| Diagnostic::caused_by(&error))?;
        let mut staging = self.store.stage()?;
        let mut ingest = Ingest::new(&mut staging, &rules);
        ingest.spare_core = input.spare_core;
        archive::read(self.artifact.file.as_str(), input, &mut ingest)?;
        let trees = ingest.finish()?;
        Ok((staging, trees))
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
