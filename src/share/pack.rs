//! A pack: the contents of some objects, one after another, in one zstd frame.
//!
//! It has no names and no sizes. Its reader keeps only the objects of trees that it already trusts, so a pack cannot
//! make it write anything else, or more.

use std::collections::HashSet;
use std::io::{self, BufReader, BufWriter, Read, Write};

use serde::{Deserialize, Serialize};

use super::{files, filter};
use crate::base::diagnostic::Result;
use crate::base::digest::{Sha256, Sha256Writer};
use crate::store::{AddError, Object, Staging, Store};

/// How much an ordinary pack holds before compression, unless it has one object: the unit of parallel work.
const CAPACITY: u64 = 64 << 20;
const WINDOW_LOG: u32 = 24;
/// The sizes of files that are compressed with their like, from whichever tree.
const GROUPED: std::ops::Range<u64> = 3 << 20..60 << 20;
pub const GROUP_CAPACITY: u64 = 160 << 20;
const GROUP_WINDOW_LOG: u32 = 26;

/// What a listing says of a pack. `Objects` tells which objects it holds.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Pack<Objects> {
    pub sha256: Sha256,
    pub size: u64,
    pub objects: Objects,
    /// Whether the contents went through [`filter`].
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub filtered: bool,
}

impl<Objects> Pack<Objects> {
    /// Its name in a cache.
    pub fn path(&self) -> String {
        format!("packs/{}", self.sha256)
    }

    pub fn with<Other>(&self, objects: Other) -> Pack<Other> {
        Pack { sha256: self.sha256, size: self.size, objects, filtered: self.filtered }
    }
}

pub fn total_size(objects: &[Object]) -> u64 {
    objects.iter().map(|object| object.size).fold(0, u64::saturating_add)
}

/// Cuts `objects` into runs of at most `capacity` bytes, and wherever two neighbours are not `alike`.
fn runs(objects: &[Object], capacity: u64, alike: impl Fn(&Object, &Object) -> bool) -> Vec<Vec<Object>> {
    let (mut runs, mut filled) = (Vec::<Vec<Object>>::new(), 0);
    for object in objects {
        match runs.last_mut().filter(|run| filled + object.size <= capacity && alike(&run[run.len() - 1], object)) {
            Some(run) => run.push(*object),
            None => {
                runs.push(vec![*object]);
                filled = 0;
            }
        }
        filled += object.size;
    }
    runs
}

/// Divides `objects` among packs, in their order.
pub fn divide(objects: &[Object]) -> Vec<Vec<Object>> {
    runs(objects, CAPACITY, |_, _| true)
}

/// Groups those of one tool's `objects` that are likely to share much: large files of about one size, such as a
/// compiler's front ends.
pub fn group(objects: impl IntoIterator<Item = Object>) -> Vec<Vec<Object>> {
    let mut large: Vec<Object> = objects.into_iter().filter(|object| GROUPED.contains(&object.size)).collect();
    large.sort_by_key(|object| (std::cmp::Reverse(object.size), object.hash, object.executable));
    large.dedup();
    let mut groups = runs(&large, GROUP_CAPACITY, |larger, smaller| smaller.size * 3 >= larger.size * 2);
    groups.retain(|group| group.len() > 1);
    groups
}

/// The base-2 logarithm of the window, which is most of the memory that reading takes. It reaches from each file back to
/// the same place in the one before.
pub fn window_log(objects: &[Object]) -> u32 {
    let log = |size: u64| size.clamp(1 << 10, 1 << GROUP_WINDOW_LOG).next_power_of_two().ilog2();
    let largest = objects.iter().map(|object| object.size).max().unwrap_or(0);
    let is_group = objects.len() > 1 && objects.iter().all(|object| GROUPED.contains(&object.size));
    log(total_size(objects)).min(if is_group { log(largest + largest / 32).max(WINDOW_LOG) } else { WINDOW_LOG })
}

pub fn write(store: &Store, objects: Vec<Object>, level: i32, out: impl Write) -> Result<Pack<Vec<Object>>> {
    // If a file cannot be opened, reading it below says so.
    let sections_of =
        |object: &Object| Some(filter::sections(std::fs::File::open(store.object_path(object)).ok()?, object.size));
    let sections: Vec<_> = objects.iter().map(|object| sections_of(object).unwrap_or_default()).collect();
    let filtered = sections.iter().any(|sections| !sections.is_empty());

    let mut encoder = zstd::Encoder::new(Sha256Writer::new(out), level)?;
    encoder.window_log(window_log(&objects))?;
    encoder.long_distance_matching(true)?;
    let mut writer = BufWriter::with_capacity(1 << 20, &mut encoder);
    for (object, sections) in objects.iter().zip(&sections) {
        let mut file = files::open_object(store, object)?;
        if filtered {
            filter::encode(file, object.size, sections, &mut writer)?;
        } else {
            io::copy(&mut file, &mut writer)?;
        }
    }
    writer.into_inner().map_err(io::IntoInnerError::into_error)?;
    let (_, sha256, size) = encoder.finish()?.finish();
    Ok(Pack { sha256, size, objects, filtered })
}

/// Stages those of the pack's objects that are `wanted`, and fails at the first that is not what it should be.
pub fn read(
    input: impl Read,
    pack: &Pack<Vec<Object>>,
    wanted: &HashSet<Object>,
    staging: &mut Staging<'_>,
) -> Result<(), AddError> {
    let mut decoder = zstd::Decoder::with_buffer(BufReader::with_capacity(256 << 10, input)).map_err(AddError::Read)?;
    decoder.window_log_max(window_log(&pack.objects).max(WINDOW_LOG)).map_err(AddError::Read)?;
    let mut content: Box<dyn Read> =
        if pack.filtered { Box::new(filter::Decoder::new(decoder)) } else { Box::new(decoder) };
    for object in &pack.objects {
        if !wanted.contains(object) {
            io::copy(&mut content.by_ref().take(object.size), &mut io::sink()).map_err(AddError::Read)?;
        } else if staging.add(&mut content, object.size, object.executable)? != *object {
            return Err(AddError::Read(io::Error::other("it holds other files than its tree lists")));
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::base::digest::ContentHash;

    fn objects(megabytes: &[u64]) -> Vec<Object> {
        megabytes
            .iter()
            .map(|size| Object { hash: ContentHash::of(b""), size: size << 20, executable: false })
            .collect()
    }

    #[test]
    fn only_a_single_object_can_overfill_a_pack() {
        let packs = divide(&objects(&[1, 63, 1, 200, 0, 30, 30, 30]));
        assert_eq!(packs.iter().map(Vec::len).collect::<Vec<_>>(), [2, 1, 1, 3, 1]);
        assert!(divide(&[]).is_empty());
    }

    #[test]
    fn large_files_of_one_size_are_grouped_within_one_window() {
        let groups = group(objects(&[38, 1, 42, 10, 74, 39, 8, 39, 20, 1]));
        assert_eq!(groups, [objects(&[42, 39, 38]), objects(&[10, 8])]);
        assert_eq!(
            [&groups[0], &groups[1], &objects(&[74]), &objects(&[1])].map(|pack| window_log(pack)),
            [26, 24, 24, 20]
        );
    }
}
