//! The two facts that only the inside of a cubin tells. Few cubins are opened, and only small ones.

use std::cmp::Reverse;

use object::LittleEndian;
use object::elf::FileHeader64;
use object::read::elf::{FileHeader, SectionHeader};

use super::fatbin::{Fatbin, FatbinEntry};
use crate::base::bytes::u32_at;
use crate::base::version::Version;

/// A cubin with no kernel takes under 2 KiB, plus the command line that it records.
const EMPTY_LIMIT: usize = 4 << 10;
const SAMPLE_LIMIT: usize = 16 << 20;

/// Whether a fat binary has machine code, yet neither a kernel nor a device variable.
pub fn is_empty(fatbin: &Fatbin) -> bool {
    let mut cubins = fatbin.cubins().peekable();
    cubins.peek().is_some()
        && cubins.clone().all(|entry| entry.size <= EMPTY_LIMIT)
        && cubins.all(|entry| entry.contents(EMPTY_LIMIT).and_then(|cubin| has_contents(&cubin)) == Some(false))
}

fn has_contents(cubin: &[u8]) -> Option<bool> {
    let sections = FileHeader64::<LittleEndian>::parse(cubin).ok()?.sections(LittleEndian, cubin).ok()?;
    let filled = sections.iter().filter(|section| section.sh_size(LittleEndian) > 0);
    let mut names = filled.filter_map(|section| sections.section_name(LittleEndian, section).ok());
    Some(names.any(|name| [&b".text"[..], b".nv.global", b".nv.constant"].iter().any(|used| name.starts_with(used))))
}

/// The CUDA release that built these cubins, going by the smallest one in the newest format.
pub fn cuda_release<'a>(cubins: impl Iterator<Item = FatbinEntry<'a>>) -> Option<Version> {
    const ABI_VERSION: usize = 8;
    const E_VERSION: usize = 20;
    const BANNER: &[u8] = b"Cuda compilation tools, release ";

    let cubin = cubins.max_by_key(|entry| (entry.version, Reverse(entry.size)))?.contents(SAMPLE_LIMIT)?;
    // Up to ABI 7 the ELF header holds the release: 128 for 12.8. Later ABIs have a note instead.
    if *cubin.get(ABI_VERSION)? <= 7 {
        let release = u32_at(&cubin, E_VERSION).filter(|release| *release >= 10)?;
        return format!("{}.{}", release / 10, release % 10).parse().ok();
    }
    let release = &cubin[memchr::memmem::find(&cubin, BANNER)? + BANNER.len()..];
    str::from_utf8(release.split(|byte| *byte == b',').next()?).ok()?.parse().ok()
}
