//! What a shelf says about one tree: its paths, the packs that hold its files, and who vouches for it.

use std::collections::HashSet;
use std::io::{self, Read};

use serde::{Deserialize, Serialize};

use super::pack::Pack;
use crate::base::diagnostic::{Diagnostic, Result};
use crate::base::digest;
use crate::base::digest::Key;
use crate::base::signature::{PublicKey, Voucher};
use crate::store::{Object, Tree};

/// Before and after compression. It is room for some 300,000 files.
pub const MAX_SIZE: usize = 64 << 20;
const HEADER: &[u8] = b"cutool listing 1\n";

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Listing {
    pub tree: Tree,
    pub packs: Vec<Pack>,
    pub vouchers: Vec<Voucher>,
}

/// On a shelf.
pub fn path(key: Key) -> String {
    format!("trees/{key}")
}

/// Each object once, in the order of the paths, which keeps similar files together.
pub fn objects(tree: &Tree) -> Vec<Object> {
    let mut seen = HashSet::new();
    tree.objects().copied().filter(|object| seen.insert(*object)).collect()
}

impl Listing {
    pub fn encode(&self) -> io::Result<Vec<u8>> {
        Ok([HEADER, &zstd::bulk::compress(&digest::to_json(self), 9)?].concat())
    }

    /// The result is well formed. Whether it is true is another matter.
    pub fn decode(bytes: &[u8]) -> Result<Self> {
        let packed = bytes.strip_prefix(HEADER).ok_or_else(|| Diagnostic::new("it is not a listing of version 1"))?;
        let mut json = Vec::new();
        zstd::Decoder::new(packed)?.take(MAX_SIZE as u64).read_to_end(&mut json)?;
        let listing: Self = serde_json::from_slice(&json).map_err(|error| Diagnostic::caused_by(&error))?;
        listing.tree.check().map_err(|error| Diagnostic::caused_by(&error))?;
        let packed = listing.packs.iter().map(|pack| pack.objects).fold(0, usize::saturating_add);
        if packed != objects(&listing.tree).len() || listing.packs.iter().any(|pack| pack.objects == 0) {
            return Err(Diagnostic::new("its packs do not add up to its tree"));
        }
        Ok(listing)
    }

    /// Each pack with the objects that it holds.
    pub fn contents(&self) -> impl Iterator<Item = (&Pack, Vec<Object>)> {
        let mut objects = objects(&self.tree).into_iter();
        self.packs.iter().map(move |pack| (pack, objects.by_ref().take(pack.objects).collect()))
    }

    pub fn is_signed(&self, key: Key, trusted: &[PublicKey]) -> bool {
        let hash = self.tree.hash();
        self.vouchers.iter().any(|voucher| voucher.holds(trusted, key, hash))
    }
}
