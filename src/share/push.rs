//! Puts trees on a shelf.
//!
//! Packs are named by their content and go first, and a listing is replaced whole. So whichever of several pushes
//! writes last, and wherever one stops, each listing has its packs.

use std::io::Seek;
use std::iter::Sum;

use super::listing::{self, Listing};
use super::pack::{self, Pack};
use super::shelf::Shelf;
use super::{Wanted, files};
use crate::base::diagnostic::Result;
use crate::base::digest::Key;
use crate::base::settings::Settings;
use crate::base::signature::SecretKey;
use crate::net::workers;
use crate::store::{Area, Object, Writer};

/// Each holds a compressor and a part of an upload.
const MAX_WORKERS: usize = 8;

pub struct Push<'a> {
    pub store: &'a Writer<'a>,
    pub shelf: &'a Shelf,
    pub settings: &'a Settings,
    pub key: Option<&'a SecretKey>,
    pub level: i32,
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

impl Sum for Pushed {
    fn sum<I: Iterator<Item = Self>>(parts: I) -> Self {
        parts.fold(Self::default(), |a, b| Self {
            written: a.written + b.written,
            present: a.present + b.present,
            bytes: a.bytes.saturating_add(b.bytes),
        })
    }
}

impl Push<'_> {
    /// All of `trees` must be in the store.
    pub fn run(&self, trees: &[&Wanted<'_>]) -> Result<Pushed> {
        let keys: Vec<Key> = trees.iter().map(|tree| tree.key).collect();
        let listings = self.shelf.listings(&keys, self.settings)?;
        // A listing that cannot be read is replaced. If the shelf itself is at fault, the writing will say so.
        let push = |(tree, old): (&&Wanted<'_>, Result<Option<Listing>>)| {
            let pushed = self.tree(tree, old.ok().flatten());
            pushed.map_err(|error| error.context(format_args!("cannot pack {}", tree.name)))
        };
        Ok(workers::try_map(trees.iter().zip(listings).collect(), MAX_WORKERS, push)?.into_iter().sum())
    }

    fn tree(&self, wanted: &Wanted<'_>, old: Option<Listing>) -> Result<Pushed> {
        let tree = wanted.find_in(self.store).ok_or_else(|| files::damaged_store("it"))?;
        // Two builds of one source may differ. The first that this user would accept stays.
        let trusted = Vec::from_iter(self.settings.trusted_keys.iter().copied().chain(self.key.map(SecretKey::public)));
        let is_rival = |old: &Listing| !self.force && wanted.archive.is_none() && old.is_signed(wanted.key, &trusted);
        let (mut listing, mut changed) = match old.filter(|old| old.tree == tree || is_rival(old)) {
            Some(old) if !self.force && self.has_packs(&old)? => (old, false),
            old => {
                let objects = listing::objects(&tree);
                let packs = pack::divide(&objects).into_iter().map(|part| self.pack(part)).collect::<Result<_>>()?;
                let vouchers = old.filter(|old| old.tree == tree).map(|old| old.vouchers).unwrap_or_default();
                (Listing { tree: tree.clone(), packs, vouchers }, true)
            }
        };
        let voucher = self.key.filter(|_| listing.tree == tree).map(|key| key.vouch(wanted.key, tree.hash()));
        if let Some(voucher) = voucher.filter(|voucher| !listing.vouchers.contains(voucher)) {
            listing.vouchers.push(voucher);
            changed = true;
        }
        let encoded = listing.encode()?;
        if changed {
            self.shelf.put(&listing::path(wanted.key), encoded.as_slice())?;
        }
        let bytes = listing.packs.iter().map(|pack| pack.size).fold(encoded.len() as u64, u64::saturating_add);
        Ok(Pushed { written: changed.into(), present: (!changed).into(), bytes })
    }

    fn has(&self, pack: &Pack) -> Result<bool> {
        Ok(self.shelf.size(&pack.path())? == Some(pack.size))
    }

    fn has_packs(&self, listing: &Listing) -> Result<bool> {
        listing.packs.iter().try_fold(true, |all, pack| Ok(all && self.has(pack)?))
    }

    fn pack(&self, objects: &[Object]) -> Result<Pack> {
        let mut file = tempfile::tempfile_in(self.store.area(Area::Tmp))?;
        let pack = pack::write(self.store, objects, self.level, &mut file)?;
        if self.force || !self.has(&pack)? {
            file.rewind()?;
            self.shelf.put(&pack.path(), file)?;
        }
        Ok(pack)
    }
}
