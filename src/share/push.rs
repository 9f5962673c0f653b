//! Puts trees in a cache.
//!
//! Packs are named by their content and go first, and a listing is replaced whole. So whichever of several pushes
//! writes last, and wherever one stops, each listing has its packs.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::io::Seek;

use super::listing::{self, Listing};
use super::pack::{self, Pack};
use super::remote_cache::RemoteCache;
use super::{Wanted, files};
use crate::base::diagnostic::Result;
use crate::base::digest::Key;
use crate::base::settings::Settings;
use crate::base::signature::SecretKey;
use crate::net::workers;
use crate::run::env::Plan;
use crate::store::{Area, Object, Tree, Writer};

/// Each holds a compressor and a part of an upload.
const MAX_WORKERS: usize = 8;
/// zstd's level where time counts as much as size.
pub const QUICK_LEVEL: i32 = 9;
/// A tenth smaller, and ten times as slow to write. Reading takes no longer.
const SMALL_LEVEL: i32 = 16;

pub struct Push<'a> {
    pub store: &'a Writer<'a>,
    pub cache: &'a RemoteCache,
    pub settings: &'a Settings,
    pub key: Option<&'a SecretKey>,
    /// With none, each pack gets the level that pays for a cache that is read often.
    pub level: Option<i32>,
    /// Whether to write again what seems to be there.
    pub force: bool,
}

#[derive(Debug, Default, Clone, Copy, serde::Serialize)]
pub struct Pushed {
    /// How many trees were written.
    pub written: usize,
    /// How many were there already.
    pub present: usize,
    /// What a reader downloads for all of them.
    pub bytes: u64,
}

/// A tree on its way to the cache.
struct Item<'a> {
    wanted: &'a Wanted<'a>,
    tree: Tree,
    listing: Listing,
    needs_packs: bool,
}

impl Push<'_> {
    /// All of `trees` must be in the store. `plans` are the environments that they belong to.
    pub fn run(&self, trees: &[&Wanted<'_>], plans: &[Plan]) -> Result<Pushed> {
        let keys: Vec<Key> = trees.iter().map(|tree| tree.key).collect();
        let old = trees.iter().zip(self.cache.listings(&keys, self.settings)?).collect();
        // A listing that cannot be read is replaced. If the cache itself is at fault, the writing will say so.
        let mut items = workers::try_map(old, MAX_WORKERS, |(wanted, old)| self.compare(wanted, old.ok().flatten()))?;
        self.write_packs(items.iter_mut().filter(|item| item.needs_packs).collect(), plans)?;

        let packs = items.iter().flat_map(|item| item.listing.contents()).map(|pack| (pack.sha256, pack.size));
        let mut pushed = Pushed {
            bytes: BTreeMap::from_iter(packs).into_values().fold(0, u64::saturating_add),
            ..Pushed::default()
        };
        for (changed, size) in workers::try_map(items, MAX_WORKERS, |item| self.write_listing(item))? {
            *if changed { &mut pushed.written } else { &mut pushed.present } += 1;
            pushed.bytes = pushed.bytes.saturating_add(size);
        }
        Ok(pushed)
    }

    /// Decides whether the cache's `old` listing can stay.
    fn compare<'w>(&self, wanted: &'w Wanted<'w>, old: Option<Listing>) -> Result<Item<'w>> {
        let tree = wanted.find_in(self.store).ok_or_else(|| files::damaged_store(&wanted.name))?;
        // Two builds of one source may differ. The first that this user would accept stays.
        let trusted = Vec::from_iter(self.settings.trusted_keys.iter().copied().chain(self.key.map(SecretKey::public)));
        let is_rival = |old: &Listing| !self.force && wanted.archive.is_none() && old.is_signed(wanted.key, &trusted);
        let (listing, needs_packs) = match old.filter(|old| old.tree == tree || is_rival(old)) {
            Some(old) if !self.force && self.has_packs(&old)? => (old, false),
            old => {
                let signatures = old.filter(|old| old.tree == tree).map_or_default(|old| old.signatures);
                (Listing { tree: tree.clone(), groups: Vec::new(), packs: Vec::new(), signatures }, true)
            }
        };
        Ok(Item { wanted, tree, listing, needs_packs })
    }

    /// Writes the packs of `items`, and enters them in their listings.
    fn write_packs(&self, mut items: Vec<&mut Item<'_>>, plans: &[Plan]) -> Result<()> {
        // Trees share a pack only if they are of one tool and in the same environments, so readers want all of it.
        let environments: Vec<_> = plans.iter().map(|plan| Wanted::results([plan])).collect();
        let mut families = BTreeMap::<_, Vec<usize>>::new();
        for (index, Item { wanted, .. }) in items.iter().map(|item| &**item).enumerate() {
            let tool = wanted.archive.map_or(wanted.name.as_str(), |(unpack, _)| unpack.into.as_str());
            let users: Vec<bool> = environments.iter().map(|trees| trees.contains_key(&wanted.key)).collect();
            families.entry((tool.to_owned(), users)).or_default().push(index);
        }
        // For each item, the objects of its groups and of its own packs.
        let mut layouts = vec![(Vec::new(), Vec::new()); items.len()];
        for family in families.into_values() {
            let groups = pack::group(family.iter().flat_map(|index| items[*index].tree.objects()).copied());
            for index in family {
                let tree = &items[index].tree;
                let is_used = |group: &&Vec<Object>| tree.objects().any(|object| group.contains(object));
                let rest = listing::objects(tree, groups.iter().flatten());
                layouts[index] = (groups.iter().filter(is_used).cloned().collect(), pack::divide(&rest));
            }
        }

        let distinct: HashSet<_> = layouts.iter().flat_map(|(groups, own)| groups.iter().chain(own)).collect();
        let mut queue = Vec::from_iter(distinct);
        queue.sort_by_cached_key(|objects| std::cmp::Reverse(pack::total_size(objects)));
        let packs = workers::try_map(queue, MAX_WORKERS, |objects| self.write_pack(objects))?;
        let packs: HashMap<_, _> = packs.iter().map(|pack| (&pack.objects, pack)).collect();
        for (item, (groups, own)) in items.iter_mut().zip(&layouts) {
            item.listing.groups = groups.iter().map(|objects| packs[objects].clone()).collect();
            item.listing.packs = own.iter().map(|objects| packs[objects].with(objects.len())).collect();
        }
        Ok(())
    }

    fn write_pack(&self, objects: &[Object]) -> Result<Pack<Vec<Object>>> {
        // A file that is larger than any group is a GPU library. Its kernels are compressed already.
        let usual = if pack::total_size(objects) > pack::GROUP_CAPACITY { QUICK_LEVEL } else { SMALL_LEVEL };
        let mut file = tempfile::tempfile_in(self.store.area(Area::Tmp))?;
        let pack = pack::write(self.store, objects.to_vec(), self.level.unwrap_or(usual), &mut file)?;
        if self.force || !self.has(&pack)? {
            file.rewind()?;
            self.cache.put(&pack.path(), file)?;
        }
        Ok(pack)
    }

    /// Signs the listing, and writes it if it has changed. Gives whether it has, and its size.
    fn write_listing(&self, item: Item<'_>) -> Result<(bool, u64)> {
        let Item { wanted, tree, mut listing, needs_packs } = item;
        let signature = self.key.filter(|_| listing.tree == tree).map(|key| key.sign(wanted.key, tree.hash()));
        let signature = signature.filter(|signature| !listing.signatures.contains(signature));
        let changed = needs_packs || signature.is_some();
        listing.signatures.extend(signature);
        let encoded = listing.encode()?;
        if changed {
            self.cache.put(&listing::path(wanted.key), encoded.as_slice())?;
        }
        Ok((changed, encoded.len() as u64))
    }

    fn has(&self, pack: &Pack<Vec<Object>>) -> Result<bool> {
        Ok(self.cache.size(&pack.path())? == Some(pack.size))
    }

    fn has_packs(&self, listing: &Listing) -> Result<bool> {
        listing.contents().try_fold(true, |all, pack| Ok(all && self.has(&pack)?))
    }
}
