//! Which parts of a zip file need not be downloaded, as its central directory tells.

use std::io::{self, Cursor, Read, Seek, SeekFrom};
use std::ops::Range;
use std::sync::Arc;

use zip::ZipArchive;

/// Says whether the member of this name is read.
pub type MemberFilter = Arc<dyn Fn(&str) -> bool + Send + Sync>;

/// A smaller member costs less to download than the request that would go around it.
const SMALLEST_SKIPPED: u64 = 256 << 10;
/// A reader looks at the local header of every member, so this much of each is always downloaded.
const LOCAL_HEADER: u64 = 4 << 10;

/// The sorted ranges that hold only unwanted members. `tail` is the end of the file, from the offset `start`.
///
/// There are none if the central directory is damaged or does not fit in `tail`.
pub fn unwanted(tail: &[u8], start: u64, is_wanted: &MemberFilter) -> Vec<Range<u64>> {
    let Ok(archive) = ZipArchive::new(Tail { bytes: Cursor::new(tail), start }) else { return Vec::new() };
    let mut ranges = Vec::new();
    for member in (0..archive.len()).filter_map(|index| archive.by_index_data(index).ok()) {
        let end = member.header_start().saturating_add(member.compressed_size());
        let is_large = member.compressed_size() >= SMALLEST_SKIPPED;
        if is_large && str::from_utf8(member.name_raw()).is_ok_and(|name| !is_wanted(name)) {
            ranges.push(member.header_start().saturating_add(LOCAL_HEADER)..end.min(start));
        }
    }
    ranges.retain(|range| !range.is_empty());
    ranges.sort_by_key(|range| range.start);
    ranges
}

/// A file of which only the end is at hand.
struct Tail<'a> {
    bytes: Cursor<&'a [u8]>,
    start: u64,
}

impl Read for Tail<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.bytes.read(buffer)
    }
}

impl Seek for Tail<'_> {
    fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
        let to = match to {
            SeekFrom::Start(at) => SeekFrom::Start(at.checked_sub(self.start).ok_or(io::ErrorKind::InvalidInput)?),
            relative => relative,
        };
        Ok(self.start.saturating_add(self.bytes.seek(to)?))
    }
}
