//! The tree hashes in a lock. Each is part of a key in the store, so a change to one means a new download.

use std::collections::BTreeMap;

use crate::base::artifact::Artifact;
use crate::base::digest::{ContentHash, Key};
use crate::project::catalog::{Catalog, Shipped};
use crate::project::lock::Environment;
use crate::project::package::Package;

/// Gives each archive the tree hash that `hash` has for it, and for its key with its layout.
pub fn assign(packages: &mut [Package], hash: impl Fn(&Artifact, Key) -> Option<ContentHash>) {
    for package in packages {
        let source = package.build.iter_mut().filter_map(|build| build.source.as_mut());
        for unpack in package.unpack.iter_mut().chain(source) {
            for archive in &mut unpack.archives {
                archive.tree = hash(archive, unpack.layout.key_for(archive));
            }
        }
    }
}

fn hashes<'p>(packages: impl IntoIterator<Item = &'p Package>) -> impl Iterator<Item = (Key, Option<ContentHash>)> {
    let archives = packages.into_iter().flat_map(Package::archives);
    archives.map(|(unpack, archive)| (unpack.layout.key_for(archive), archive.tree))
}

/// An archive of `kept` stays with the hash that it had, or with none, whatever this release ships.
pub fn keep(packages: &mut [Package], kept: &[&Package], catalog: &Catalog) {
    let earlier = BTreeMap::from_iter(hashes(kept.iter().copied()));
    assign(packages, |archive, key| match earlier.get(&key) {
        Some(None) => None,
        Some(&Some(hash)) if archive.tree.is_none() && catalog.any_release_had(Shipped::Tree { key, hash }) => {
            Some(hash)
        }
        _ => archive.tree,
    });
}

/// The file has one hash for each tree, so every environment gets those that any has.
pub fn share(environments: &mut [Environment]) {
    let all = hashes(environments.iter().flat_map(|environment| &environment.packages));
    let known = BTreeMap::from_iter(all.filter_map(|(key, hash)| Some((key, hash?))));
    for environment in environments {
        assign(&mut environment.packages, |_, key| known.get(&key).copied());
    }
}
