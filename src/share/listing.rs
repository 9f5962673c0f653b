//! What a cache says about one tree: its paths, the packs that hold its files, and its signatures.

use std::collections::HashSet;
use std::io::{self, Read};

use serde::{Deserialize, Serialize};

use super::pack::{self, Pack};
use crate::base::diagnostic::{Diagnostic, Result};
use crate::base::digest;
use crate::base::digest::Key;
use crate::base::signature::{PublicKey, TreeSignature};
use crate::store::{Object, Tree};

/// Before and after compression. It is room for some 300,000 files.
pub const MAX_SIZE: usize = 64 << 20;
/// Version 2 adds groups and filtered packs.
const HEADERS: [&[u8]; 2] = [b"cutool listing 1\n", b"cutool listing 2\n"];

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Listing {
    pub tree: Tree,
    /// Packs of large files, which may hold those of other trees too.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub groups: Vec<Pack<Vec<Object>>>,
    /// Each holds so many of the objects that are in no group, after those of the packs before it.
    pub packs: Vec<Pack<usize>>,
    #[serde(rename = "vouchers")]
    pub signatures: Vec<TreeSignature>,
}

/// Its name in a cache.
pub fn path(key: Key) -> String {
    format!("trees/{key}")
}

/// Each object that is not `grouped`, once, in the order of the paths, which keeps similar files together.
pub fn objects<'a>(tree: &Tree, grouped: impl IntoIterator<Item = &'a Object>) -> Vec<Object> {
    let mut seen: HashSet<Object> = grouped.into_iter().copied().collect();
    tree.objects().copied().filter(|object| seen.insert(*object)).collect()
}

impl Listing {
    pub fn encode(&self) -> io::Result<Vec<u8>> {
        let is_new = !self.groups.is_empty() || self.packs.iter().any(|pack| pack.filtered);
        Ok([HEADERS[usize::from(is_new)], &zstd::bulk::compress(&digest::to_json(self), 9)?].concat())
    }

    /// The result is well formed. Whether it is true is another matter.
    pub fn decode(bytes: &[u8]) -> Result<Self> {
        let packed = HEADERS.iter().find_map(|header| bytes.strip_prefix(*header));
        let packed = packed.ok_or_else(|| Diagnostic::new("it is not a listing of version 1 or 2"))?;
        let mut json = Vec::new();
        zstd::Decoder::new(packed)?.take(MAX_SIZE as u64).read_to_end(&mut json)?;
        let listing: Self = serde_json::from_slice(&json).map_err(|error| Diagnostic::caused_by(&error))?;
        listing.tree.check().map_err(|error| Diagnostic::caused_by(&error))?;
        let packed = listing.packs.iter().map(|pack| pack.objects).fold(0, usize::saturating_add);
        if packed != listing.ungrouped().len() || listing.packs.iter().any(|pack| pack.objects == 0) {
            return Err(Diagnostic::new("its packs do not add up to its tree"));
        }
        // A reader decodes the other trees' files too, so their size needs a limit.
        if listing.groups.iter().any(|group| pack::total_size(&group.objects) > pack::GROUP_CAPACITY) {
            return Err(Diagnostic::new("a group in it is too large"));
        }
        Ok(listing)
    }

    fn ungrouped(&self) -> Vec<Object> {
        objects(&self.tree, self.groups.iter().flat_map(|group| &group.objects))
    }

    /// Each pack with the objects that it holds.
    pub fn contents(&self) -> impl Iterator<Item = Pack<Vec<Object>>> {
        let mut objects = self.ungrouped().into_iter();
        let own = self.packs.iter().map(move |pack| pack.with(objects.by_ref().take(pack.objects).collect()));
        self.groups.iter().cloned().chain(own)
    }

    pub fn is_signed(&self, key: Key, trusted: &[PublicKey]) -> bool {
        let hash = self.tree.hash();
        self.signatures.iter().any(|signature| signature.is_valid(trusted, key, hash))
    }
}
