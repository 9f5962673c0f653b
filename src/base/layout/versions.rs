//! Makes a library that only ever adds symbol versions, as libstdc++ does, look like an older release to a linker.

use std::collections::HashMap;

use object::read::elf::{ElfFile64, SectionHeader as _};
use object::{LittleEndian as LE, Object, ObjectSection, ObjectSymbol, elf};
use regex::bytes::Regex;

/// In a symbol's entry of `.gnu.version`: a plain reference to its name does not get this version.
const NOT_DEFAULT: u16 = 0x8000;

/// A copy of `library` in which no symbol defaults to a version that `hidden` matches. One that did gets its newest
/// other version as the default, if it has one. `None` if this is no library with symbol versions.
pub fn hide(library: &[u8], hidden: &Regex) -> Option<Vec<u8>> {
    let file = ElfFile64::<LE>::parse(library).ok()?;
    let table = file.elf_section_table().versions(LE, library).ok()??;
    let start = usize::try_from(file.section_by_name(".gnu.version")?.file_range()?.0).ok()?;

    // For each name, the entries of the versions that stay, and those of the versions that go. Each has its offset.
    let mut symbols = HashMap::<&[u8], [Vec<(u16, usize)>; 2]>::new();
    for symbol in file.dynamic_symbols().filter(|symbol| !symbol.is_undefined()) {
        let Some(version) = table.version(table.version_index(LE, symbol.index()).index()).ok()? else { continue };
        let at = start.checked_add(2 * symbol.index().0)?;
        let entries = symbols.entry(symbol.name_bytes().ok()?).or_default();
        entries[usize::from(hidden.is_match(version.name()))].push((crate::base::bytes::u16_at(library, at)?, at));
    }
    let mut copy = without_debug_data(&file)?;
    let mut set = |at: usize, entry: u16| copy.get_mut(at..at + 2).map(|it| it.copy_from_slice(&entry.to_le_bytes()));
    for [kept, gone] in symbols.into_values() {
        let Some((default, at)) = gone.into_iter().find(|(entry, _)| entry & NOT_DEFAULT == 0) else { continue };
        set(at, default | NOT_DEFAULT)?;
        if let Some((newest, at)) = kept.into_iter().max() {
            set(at, newest & !NOT_DEFAULT)?;
        }
    }
    Some(copy)
}

/// Drops the sections that are not loaded, which are most of such a library. The others keep their offsets and numbers.
fn without_debug_data(file: &ElfFile64<'_, LE>) -> Option<Vec<u8>> {
    let (data, mut header) = (file.data(), *file.elf_header());
    let is_loaded = |section: &&elf::SectionHeader64<LE>| section.sh_flags(LE).contains(elf::SHF_ALLOC);
    let sections = file.elf_section_table().iter();
    let ranges = sections.clone().filter(is_loaded).filter_map(|section| section.file_range(LE));
    let end = ranges.map(|(start, size)| start.saturating_add(size)).max()?;
    let mut copy = data.get(..usize::try_from(end).ok()?)?.to_vec();

    let mut headers = Vec::new();
    for (index, section) in sections.enumerate() {
        let mut kept = *section;
        if index == usize::from(header.e_shstrndx.get(LE).0) {
            kept.sh_offset.set(LE, copy.len() as u64);
            copy.extend(section.data(LE, data).ok()?);
        } else if !is_loaded(&section) {
            kept = *file.elf_section_table().iter().next()?;
        }
        headers.push(kept);
    }
    copy.resize(copy.len().next_multiple_of(8), 0);
    header.e_shoff.set(LE, copy.len() as u64);
    copy.extend(object::bytes_of_slice(&headers));
    copy.get_mut(..size_of_val(&header))?.copy_from_slice(object::bytes_of(&header));
    Some(copy)
}
