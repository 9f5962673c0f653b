//! A pack: the contents of some objects, one after another, in one zstd frame.
//!
//! It has no names and no sizes. Its reader takes those from a tree that it already believes, so a pack cannot make
//! it write anything else, or more.

use std::io::{self, BufReader, BufWriter, Read, Write};

use serde::{Deserialize, Serialize};

use super::files;
use crate::base::diagnostic::Result;
use crate::base::digest::Sha256;
use crate::base::digest::Sha256Writer;
use crate::store::{AddError, Object, Staging, Store};

/// zstd's level. Higher ones save a few percent, and take several times as long to write.
pub const DEFAULT_LEVEL: i32 = 9;
/// 16 MB for each of at most eight readers.
const WINDOW_LOG: u32 = 24;
/// How much a pack holds before compression, unless it has one object: the unit of parallel work.
const CAPACITY: u64 = 64 << 20;

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Pack {
    pub sha256: Sha256,
    pub size: u64,
    /// How many of the tree's objects it holds, after those of the packs before it.
    pub objects: usize,
}

impl Pack {
    /// On a shelf.
    pub fn path(&self) -> String {
        format!("packs/{}", self.sha256)
    }
}

/// Divides `objects` among packs, in their order.
pub fn divide(objects: &[Object]) -> Vec<&[Object]> {
    let mut filled = objects.first().map_or(0, |object| object.size);
    let fits = |_: &Object, next: &Object| {
        let fits = filled + next.size <= CAPACITY;
        filled = if fits { filled + next.size } else { next.size };
        fits
    };
    objects.chunk_by(fits).collect()
}

pub fn write(store: &Store, objects: &[Object], level: i32, out: impl Write) -> Result<Pack> {
    let mut encoder = zstd::Encoder::new(Sha256Writer::new(out), level)?;
    encoder.window_log(WINDOW_LOG)?;
    encoder.long_distance_matching(true)?;
    // With the size known, the reader of a small pack needs only a small window.
    encoder.set_pledged_src_size(Some(objects.iter().map(|object| object.size).sum()))?;
    let mut writer = BufWriter::with_capacity(1 << 20, &mut encoder);
    for object in objects {
        io::copy(&mut files::open_object(store, object)?, &mut writer)?;
    }
    writer.into_inner().map_err(io::IntoInnerError::into_error)?;
    let (_, sha256, size) = encoder.finish()?.finish();
    Ok(Pack { sha256, size, objects: objects.len() })
}

/// Stages `objects`, and fails at the first that is not what it should be.
pub fn read(input: impl Read, objects: &[Object], staging: &mut Staging<'_>) -> Result<(), AddError> {
    let mut decoder = zstd::Decoder::with_buffer(BufReader::with_capacity(256 << 10, input)).map_err(AddError::Read)?;
    decoder.window_log_max(WINDOW_LOG).map_err(AddError::Read)?;
    for object in objects {
        if staging.add(&mut decoder, object.size, object.executable)? != *object {
            return Err(AddError::Read(io::Error::other("it holds other files than its tree lists")));
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::base::digest::ContentHash;

    #[test]
    fn only_a_single_object_can_overfill_a_pack() {
        let objects = [1, 63, 1, 200, 0, 30, 30, 30].map(|megabytes: u64| Object {
            hash: ContentHash::of(b""),
            size: megabytes << 20,
            executable: false,
        });
        assert_eq!(divide(&objects).iter().map(|pack| pack.len()).collect::<Vec<_>>(), [2, 1, 1, 3, 1]);
        assert!(divide(&[]).is_empty());
    }
}
