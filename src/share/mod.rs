//! Takes environments to other machines. `docs/sharing.md` describes the formats, and what each is trusted for.
//!
//! - A [`mirror`] holds the publishers' archives.
//! - A team cache holds trees. It is a [`remote_cache`] in which each tree has a [`listing`], perhaps signed with
//!   a key, and its files in [`pack`]s. [`push`] writes it and [`pull`] reads it.
//! - A [`bundle`] is a cache and a mirror in one file.
//! - [`oci`] writes a container image, and [`sbom`] a bill of materials.

pub(crate) mod bundle;
mod files;
mod filter;
pub mod listing;
pub(crate) mod mirror;
pub(crate) mod oci;
pub(crate) mod pack;
pub(crate) mod pull;
pub(crate) mod push;
pub(crate) mod remote_cache;
mod s3;
pub(crate) mod sbom;

use std::collections::BTreeMap;

use crate::base::artifact::Artifact;
use crate::base::digest::{ContentHash, Key};
use crate::project::package::Unpack;
use crate::run::env::Plan;
use crate::store::{Store, Tree};

/// A tree that is worth sharing, since it costs a download or a build.
#[derive(Debug, Clone)]
pub(crate) struct Wanted<'a> {
    pub key: Key,
    /// What to call it in a message.
    pub name: String,
    /// What it is unpacked from, unless it is built.
    pub archive: Option<(&'a Unpack, &'a Artifact)>,
}

impl<'a> Wanted<'a> {
    /// What the environments of `plans` hold, by key.
    pub fn results(plans: impl IntoIterator<Item = &'a Plan>) -> BTreeMap<Key, Self> {
        let of_plan = |plan: &'a Plan| {
            let unpacked = plan.packages.iter().flat_map(|package| &package.unpack);
            let unpacked = unpacked.filter(|unpack| unpack.is_fetched(plan.link_only)).flat_map(Unpack::each);
            let built = plan.builds().map(|(package, build)| Self {
                key: plan.build_key(package, build),
                name: format!("the build of {}", package.tool),
                archive: None,
            });
            unpacked.map(Self::unpacked).chain(built)
        };
        plans.into_iter().flat_map(of_plan).map(|tree| (tree.key, tree)).collect()
    }

    /// The sources of the builds whose keys are `chosen`.
    pub fn sources(plans: &'a [Plan], chosen: impl Fn(Key) -> bool) -> BTreeMap<Key, Self> {
        let builds = plans.iter().flat_map(|plan| plan.builds().map(move |(package, build)| (plan, package, build)));
        let builds = builds.filter(|(plan, package, build)| chosen(plan.build_key(package, build)));
        let archives = builds.flat_map(|(.., build)| &build.source).flat_map(Unpack::each);
        archives.map(Self::unpacked).map(|tree| (tree.key, tree)).collect()
    }

    fn unpacked((unpack, archive): (&'a Unpack, &'a Artifact)) -> Self {
        Self { key: unpack.tree_key(archive), name: archive.file.to_string(), archive: Some((unpack, archive)) }
    }

    /// The tree's hash, if the lock gives it.
    pub fn pinned(&self) -> Option<ContentHash> {
        self.archive?.1.tree
    }

    /// A stored tree does not count if the lock gives another hash for it.
    pub fn find_in(&self, store: &Store) -> Option<Tree> {
        store.whole_tree(self.key).filter(|tree| self.pinned().is_none_or(|pinned| pinned == tree.hash()))
    }
}
