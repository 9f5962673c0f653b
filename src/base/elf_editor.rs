//! Changing a linked 64-bit little-endian ELF file. No code or data moves in memory.
//!
//! Locks hold the hashes of trees whose run paths this has set, so its output for a given file must not change.

use std::ops::Range;

use crate::base::bytes::{size64_at, u16_at, u32_at};

const PT_LOAD: u32 = 1;
const PT_DYNAMIC: u32 = 2;
const PT_INTERP: u32 = 3;
const PT_NOTE: u32 = 4;
const PT_PHDR: u32 = 6;
const READ_WRITE: u32 = 6;
const SHT_NOBITS: u32 = 8;
const DT_NEEDED: usize = 1;
const DT_STRTAB: usize = 5;
const DT_STRSZ: usize = 10;
const DT_RPATH: usize = 15;
const DT_RUNPATH: usize = 29;

// Offsets in the file's header, and the sizes of its tables' rows.
const E_PHOFF: usize = 32;
const E_SHOFF: usize = 40;
const E_PHNUM: usize = 56;
const E_SHNUM: usize = 60;
const E_SHSTRNDX: usize = 62;
const SEGMENT_SIZE: usize = 56;
const SECTION_SIZE: usize = 64;
const DYNAMIC_SIZE: usize = 16;

/// The largest page size of the kernels that the file may run on.
const PAGE: usize = 64 << 10;
/// No address, offset or size in a real file comes near this, so sums of them cannot overflow.
const FIELD_LIMIT: usize = 1 << 48;

/// Methods give `None` for a file whose tables do not make sense.
pub struct ElfEditor {
    data: Vec<u8>,
    segments: Vec<Segment>,
    sections: Vec<Section>,
}

#[derive(Clone, Copy)]
struct Segment {
    kind: u32,
    flags: u32,
    offset: usize,
    address: usize,
    file_size: usize,
    memory_size: usize,
    align: usize,
}

#[derive(Clone, Copy)]
struct Section {
    /// Where its header is in the file.
    header: usize,
    name: usize,
    kind: u32,
    offset: usize,
    size: usize,
}

impl ElfEditor {
    pub fn new(data: Vec<u8>) -> Option<Self> {
        data.starts_with(b"\x7fELF\x02\x01").then_some(())?;
        let field = |at| size64_at(&data, at).filter(|value| *value < FIELD_LIMIT);
        let rows = |start, count, size| {
            let (start, count) = (field(start)?, usize::from(u16_at(&data, count)?));
            data.get(start..start + count * size)?;
            Some((0..count).map(move |row| start + row * size))
        };
        let segments = rows(E_PHOFF, E_PHNUM, SEGMENT_SIZE)?.map(|at| {
            let (kind, flags) = (u32_at(&data, at)?, u32_at(&data, at + 4)?);
            let [offset, address, file_size, memory_size, align] = [8, 16, 32, 40, 48].map(|inner| field(at + inner));
            let (offset, address, file_size, memory_size, align) =
                (offset?, address?, file_size?, memory_size?, align?);
            Some(Segment { kind, flags, offset, address, file_size, memory_size, align })
        });
        let sections = rows(E_SHOFF, E_SHNUM, SECTION_SIZE)?.map(|header| {
            let (name, kind) = (u32_at(&data, header)? as usize, u32_at(&data, header + 4)?);
            Some(Section { header, name, kind, offset: field(header + 24)?, size: field(header + 32)? })
        });
        let (segments, sections) = (segments.collect::<Option<_>>()?, sections.collect::<Option<_>>()?);
        Some(Self { data, segments, sections })
    }

    /// Replaces the run path, or removes it if `run_path` is empty. Libraries that are named by a path get named
    /// by their file name, so that the run path decides where they come from.
    pub fn set_run_path(mut self, run_path: &str) -> Option<Vec<u8>> {
        let dynamic = *self.segments.iter().find(|segment| segment.kind == PT_DYNAMIC)?;
        let (rows, _) = self.data.get(dynamic.range())?.as_chunks::<DYNAMIC_SIZE>();
        let rows = rows.iter().map(|row| Some((size64_at(row, 0)?, size64_at(row, 8)?)));
        let mut entries: Vec<_> = rows.map_while(|row| row.filter(|(tag, _)| *tag != 0)).collect();
        let value = |wanted| entries.iter().find(|(tag, _)| *tag == wanted).map(|(_, value)| *value);
        let start = self.offset_of(value(DT_STRTAB)?)?;
        let strings = start..start.checked_add(value(DT_STRSZ)?)?;
        let tag = if value(DT_RUNPATH).is_some() { DT_RUNPATH } else { DT_RPATH };

        let mut room = 0..0;
        for (tag, offset) in entries.iter_mut().filter(|(tag, _)| [DT_NEEDED, DT_RPATH, DT_RUNPATH].contains(tag)) {
            let text = self.data.get(strings.clone())?.get(*offset..)?.split(|byte| *byte == 0).next()?;
            // Linkers store a name as the tail of a longer string where they can. So what follows the last slash stays.
            let folders = *offset..*offset + memchr::memrchr(b'/', text).map_or(0, |slash| slash + 1);
            if *tag == DT_NEEDED {
                *offset = folders.end;
            } else {
                self.data[strings.clone()][folders.clone()].fill(0);
                room = folders;
            }
        }
        entries.retain(|(tag, _)| ![DT_RPATH, DT_RUNPATH].contains(tag));
        if run_path.len() < room.len() {
            self.put(strings.start + room.start, run_path.as_bytes())?;
            entries.extend((!run_path.is_empty()).then_some((tag, room.start)));
        } else if !run_path.is_empty() {
            entries.push((tag, strings.len()));
            let table = [self.data.get(strings.clone())?, run_path.as_bytes(), b"\0"].concat();
            return self.append_tables(dynamic, entries, strings.start, &table);
        }
        self.data[dynamic.range()].fill(0);
        self.put(dynamic.offset, &encode(&entries))?;
        Some(self.data)
    }

    /// Adds a segment at the end, with a new dynamic section and string table in place of the old ones.
    fn append_tables(
        mut self,
        dynamic: Segment,
        mut entries: Vec<(usize, usize)>,
        old_strings: usize,
        strings: &[u8],
    ) -> Option<Vec<u8>> {
        // The new segment needs a header. Kernels before 5.18 cannot find a program's headers once they have moved,
        // so a program gives up the header of a note, which the loader can do without.
        let is_program = self.segments.iter().any(|segment| segment.kind == PT_INTERP);
        if is_program {
            let notes = self.segments.iter().enumerate().filter(|(_, segment)| segment.kind == PT_NOTE);
            self.segments.remove(notes.min_by_key(|(_, note)| note.align)?.0);
        }
        let headers_size = if is_program { 0 } else { (self.segments.len() + 1) * SEGMENT_SIZE };
        let last = self.segments.iter().rposition(|segment| segment.kind == PT_LOAD)?;
        let offset = self.data.len().next_multiple_of(PAGE);
        let address = (self.segments[last].address + self.segments[last].memory_size).next_multiple_of(PAGE);
        let part = |start: usize, size: usize, old: Segment| Segment {
            offset: offset + start,
            address: address + start,
            file_size: size,
            memory_size: size,
            ..old
        };
        let new_dynamic = part(headers_size, (entries.len() + 1) * DYNAMIC_SIZE, dynamic);
        let new_strings = part(headers_size + new_dynamic.file_size, strings.len(), dynamic);
        let load = Segment { kind: PT_LOAD, flags: READ_WRITE, align: PAGE, ..dynamic };
        self.segments.insert(last + 1, part(0, new_strings.range().end - offset, load));
        for segment in &mut self.segments {
            match segment.kind {
                PT_DYNAMIC => *segment = new_dynamic,
                PT_PHDR if !is_program => *segment = part(0, headers_size, *segment),
                _ => {}
            }
        }
        for (tag, value) in &mut entries {
            match *tag {
                DT_STRTAB => *value = new_strings.address,
                DT_STRSZ => *value = strings.len(),
                _ => {}
            }
        }
        self.data.resize(new_strings.offset, 0);
        self.data.extend(strings);
        self.put(new_dynamic.offset, &encode(&entries))?;
        for (old, new) in [(dynamic.offset, new_dynamic), (old_strings, new_strings)] {
            let is_it = |section: &&Section| section.offset == old && section.size > 0 && section.kind != SHT_NOBITS;
            let header = self.sections.iter().find(is_it)?.header;
            self.put(header + 16, &words(&[new.address, new.offset, new.file_size]))?;
        }
        if !is_program {
            self.put(E_PHOFF, &words(&[offset]))?;
        }
        self.finish()
    }

    /// Cuts out the debug sections. The file stays as it is if they do not lie together, apart from all else.
    pub fn strip_debug(mut self) -> Option<Vec<u8>> {
        let names = self.sections.get(usize::from(u16_at(&self.data, E_SHSTRNDX)?))?.offset;
        let is_debug = |it: &Section| self.data.get(names + it.name..).is_some_and(|name| name.starts_with(b".debug_"));
        let (debug, others): (Vec<Section>, Vec<Section>) = self.sections.iter().copied().partition(is_debug);
        let start = debug.iter().map(|section| section.offset).min().unwrap_or(0);
        let end = debug.iter().map(|section| section.offset + section.size).max().unwrap_or(0);
        // What follows must keep its place within a page.
        let later = self.segments.iter().filter(|segment| segment.offset >= end);
        let align = later.map(|segment| segment.align).fold(PAGE, usize::max);
        let cut = start..start + (end - start) / align * align;

        let tables = [E_PHOFF, E_SHOFF].map(|at| size64_at(&self.data, at).unwrap_or(0));
        let sections = others.iter().filter(|it| it.kind != SHT_NOBITS).map(|it| it.offset..it.offset + it.size);
        let mut used = sections.chain(self.segments.iter().map(Segment::range)).chain(tables.map(|at| at..at + 1));
        if end > self.data.len() || used.any(|range| range.start < end && start < range.end) || cut.is_empty() {
            return Some(self.data);
        }
        let moved = |offset: usize| if offset >= end { offset - cut.len() } else { offset };
        for section in others {
            self.put(section.header + 24, &words(&[moved(section.offset)]))?;
        }
        for section in debug {
            // No flags, no address and no content.
            self.put(section.header + 8, &words(&[0, 0, start, 0]))?;
        }
        self.put(E_PHOFF, &words(&tables.map(moved)))?;
        self.segments.iter_mut().for_each(|segment| segment.offset = moved(segment.offset));
        self.data[start..end].fill(0);
        self.data.drain(cut);
        self.finish()
    }

    /// Writes the segments' headers.
    fn finish(mut self) -> Option<Vec<u8>> {
        let rows = self.segments.iter().flat_map(|it| {
            let kind_and_flags = it.kind as usize | (it.flags as usize) << 32;
            words(&[kind_and_flags, it.offset, it.address, it.address, it.file_size, it.memory_size, it.align])
        });
        self.put(size64_at(&self.data, E_PHOFF)?, &Vec::from_iter(rows))?;
        self.put(E_PHNUM, &u16::try_from(self.segments.len()).ok()?.to_le_bytes())?;
        Some(self.data)
    }

    fn offset_of(&self, address: usize) -> Option<usize> {
        let holds = |it: &&Segment| it.kind == PT_LOAD && (it.address..it.address + it.file_size).contains(&address);
        self.segments.iter().find(holds).map(|segment| address - segment.address + segment.offset)
    }

    fn put(&mut self, offset: usize, bytes: &[u8]) -> Option<()> {
        self.data.get_mut(offset..)?.get_mut(..bytes.len())?.copy_from_slice(bytes);
        Some(())
    }
}

impl Segment {
    fn range(&self) -> Range<usize> {
        self.offset..self.offset + self.file_size
    }
}

fn words(values: &[usize]) -> Vec<u8> {
    values.iter().flat_map(|value| (*value as u64).to_le_bytes()).collect()
}

fn encode(entries: &[(usize, usize)]) -> Vec<u8> {
    entries.iter().flat_map(|(tag, value)| words(&[*tag, *value])).collect()
}
