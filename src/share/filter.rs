//! Rearranges x86-64 programs so that they compress better, and back.
//!
//! Code is full of relative addresses, which differ at every use and in every program. Once they are moved out of the
//! way, the code that two programs share is the same bytes, and the addresses themselves repeat.
//!
//! The output is a series of blocks: a [`Kind`] in one byte, a length in four, and the content. Every step can be undone
//! for any bytes, so a wrong guess about a file costs only space.

use std::io::{self, Read, Seek, Write};
use std::ops::Range;

use object::LittleEndian as LE;
use object::elf::{EM_X86_64, FileHeader64, SHF_EXECINSTR, SHT_PROGBITS, SHT_RELA};
use object::read::elf::{FileHeader, SectionHeader};

const BLOCK: usize = 1 << 20;
/// A smaller section gains less than its block costs.
const MIN_SECTION: u64 = 4096;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    Plain,
    Code,
    Relocations,
    /// `.eh_frame`
    Frames,
    /// `.eh_frame_hdr`
    FrameIndex,
}

const KINDS: [Kind; 5] = [Kind::Plain, Kind::Code, Kind::Relocations, Kind::Frames, Kind::FrameIndex];

pub type Sections = Vec<(Range<u64>, Kind)>;

/// The parts of `file` that are worth filtering, in order. There are none unless it is an x86-64 ELF file.
pub fn sections(file: impl Read + Seek, size: u64) -> Sections {
    let data = &object::ReadCache::new(file);
    let header = FileHeader64::<LE>::parse(data).ok().filter(|header| header.e_machine(LE) == EM_X86_64);
    let Some(table) = header.and_then(|header| header.sections(LE, data).ok()) else { return Vec::new() };
    let mut found = Sections::new();
    for section in table.iter() {
        let kind = match (section.sh_type(LE), table.section_name(LE, section).unwrap_or_default()) {
            (_, b".eh_frame") => Kind::Frames,
            (_, b".eh_frame_hdr") => Kind::FrameIndex,
            (SHT_RELA, _) => Kind::Relocations,
            (SHT_PROGBITS, _) if section.sh_flags(LE).contains(SHF_EXECINSTR) => Kind::Code,
            _ => continue,
        };
        let (start, length) = (section.sh_offset(LE), section.sh_size(LE));
        let follows = found.last().is_none_or(|(last, _)| last.end <= start);
        if follows && length >= MIN_SECTION && start.saturating_add(length) <= size {
            found.push((start..start + length, kind));
        }
    }
    found
}

/// Writes the `size` bytes of `input` as blocks.
pub fn encode(mut input: impl Read, size: u64, sections: &Sections, out: &mut impl Write) -> io::Result<()> {
    let (mut at, mut block) = (0, Vec::new());
    let parts = sections.iter().flat_map(|(range, kind)| [(range.start, Kind::Plain), (range.end, *kind)]);
    for (end, kind) in parts.chain([(size, Kind::Plain)]) {
        while at < end {
            let kept = block.len();
            block.resize((end - at).min(BLOCK as u64) as usize, 0);
            input.read_exact(&mut block[kept..])?;
            // The next block must start with a record.
            let last_record = (kind == Kind::Frames && block.len() == BLOCK).then(|| records(&block).last().copied());
            let length = last_record.flatten().filter(|start| *start > 0).unwrap_or(block.len());
            out.write_all(&[kind as u8])?;
            out.write_all(&(length as u32).to_le_bytes())?;
            match kind {
                Kind::Code => split_code(&block[..length], at as u32, out)?,
                _ => out.write_all(filter_table(kind, &mut block[..length], Direction::Encode))?,
            }
            block.drain(..length);
            at += length as u64;
        }
    }
    Ok(())
}

/// Reads blocks, and yields the original bytes.
pub struct Decoder<R> {
    input: R,
    /// How much is left of a plain block, which is passed on without a copy.
    plain: usize,
    decoded: io::Cursor<Vec<u8>>,
    encoded: Vec<u8>,
}

impl<R: Read> Decoder<R> {
    pub fn new(input: R) -> Self {
        Self { input, plain: 0, decoded: io::Cursor::default(), encoded: Vec::new() }
    }

    fn next_block(&mut self) -> io::Result<()> {
        let mut header = [0; 5];
        self.input.read_exact(&mut header)?;
        let length = word(&header, 1) as usize;
        let kind =
            *KINDS.get(usize::from(header[0])).filter(|_| (1..=BLOCK).contains(&length)).ok_or_else(malformed)?;
        if kind == Kind::Plain {
            self.plain = length;
            return Ok(());
        }
        self.decoded.set_position(0);
        let block = self.decoded.get_mut();
        block.resize(length, 0);
        if kind == Kind::Code {
            self.encoded.resize(CODE_HEADER + length, 0);
            self.input.read_exact(&mut self.encoded)?;
            return join_code(&self.encoded, block).ok_or_else(malformed);
        }
        self.input.read_exact(block)?;
        filter_table(kind, block, Direction::Decode);
        Ok(())
    }
}

impl<R: Read> Read for Decoder<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.plain == 0 && self.decoded.position() == self.decoded.get_ref().len() as u64 && !buffer.is_empty() {
            self.next_block()?;
        }
        if self.plain == 0 {
            return self.decoded.read(buffer);
        }
        let count = (&mut self.input).take(self.plain as u64).read(buffer)?;
        self.plain -= count;
        Ok(count)
    }
}

fn malformed() -> io::Error {
    io::Error::other("a block in it is malformed")
}

fn word(bytes: &[u8], at: usize) -> u32 {
    u32::from_le_bytes([bytes[at], bytes[at + 1], bytes[at + 2], bytes[at + 3]])
}

fn set_word(bytes: &mut [u8], at: usize, value: u32) {
    bytes[at..at + 4].copy_from_slice(&value.to_le_bytes());
}

// A block of code is four streams: the instructions, and the three kinds of address that were taken out of them.
const CALL: usize = 1;
const JUMP: usize = 2;
const DATA: usize = 3;
/// The block's offset in its file, and the lengths of the first three streams.
const CODE_HEADER: usize = 16;

/// For two bytes of code, the stream of the address that seems to follow them, or 0.
static ADDRESS_AFTER: [[u8; 256]; 256] = {
    let (mut table, mut pair) = ([[0; 256]; 256], 0);
    while pair < 1 << 16 {
        table[pair >> 8][pair & 0xff] = match (pair >> 8, pair & 0xff) {
            (_, 0xe8) => CALL,
            (_, 0xe9) | (0x0f, 0x80..=0x8f) => JUMP,
            // Moves, compares and `lea`, with an operand relative to the instruction pointer.
            (0x10 | 0x11 | 0x28 | 0x29 | 0x39 | 0x3b | 0x63 | 0x6f | 0x80 | 0x83 | 0x88 | 0x89, mode)
            | (0x8b | 0x8d | 0xb6 | 0xc6 | 0xc7 | 0xf6 | 0xff, mode)
                if mode & 0xc7 == 5 =>
            {
                DATA
            }
            _ => 0,
        } as u8;
        pair += 1;
    }
    table
};

/// What is added to an address that ends at `end`. Jumps are local, and repeat best as they are.
fn bias(stream: usize, offset: u32, end: usize) -> u32 {
    if stream == JUMP { 0 } else { offset.wrapping_add(end as u32) }
}

fn split_code(code: &[u8], offset: u32, out: &mut impl Write) -> io::Result<()> {
    let mut streams: [Vec<u8>; 4] = Default::default();
    let (mut at, mut copied, mut previous) = (0, 0, 0);
    while at + 4 < code.len() {
        let stream = ADDRESS_AFTER[previous][code[at] as usize] as usize;
        previous = code[at] as usize;
        at += 1;
        if stream != 0 {
            streams[0].extend_from_slice(&code[copied..at]);
            streams[stream].extend_from_slice(&word(code, at).wrapping_add(bias(stream, offset, at + 4)).to_le_bytes());
            (at, copied, previous) = (at + 4, at + 4, 0);
        }
    }
    streams[0].extend_from_slice(&code[copied..]);
    out.write_all(&offset.to_le_bytes())?;
    streams[..3].iter().try_for_each(|stream| out.write_all(&(stream.len() as u32).to_le_bytes()))?;
    streams.iter().try_for_each(|stream| out.write_all(stream))
}

/// `encoded` is [`CODE_HEADER`] longer than `code`.
fn join_code(encoded: &[u8], code: &mut [u8]) -> Option<()> {
    let (offset, length) = (word(encoded, 0), code.len());
    let (instructions, rest) = encoded[CODE_HEADER..].split_at_checked(word(encoded, 4) as usize)?;
    let (calls, rest) = rest.split_at_checked(word(encoded, 8) as usize)?;
    let (jumps, data) = rest.split_at_checked(word(encoded, 12) as usize)?;
    let mut streams = [&[][..], calls, jumps, data];
    let (mut read, mut at, mut previous) = (0, 0, 0);
    while read < instructions.len() && at < length {
        let byte = instructions[read];
        code[at] = byte;
        (read, at) = (read + 1, at + 1);
        let stream = ADDRESS_AFTER[previous as usize][byte as usize] as usize;
        previous = byte;
        if stream != 0 && at + 4 <= length {
            let (address, rest) = streams[stream].split_first_chunk()?;
            set_word(code, at, u32::from_le_bytes(*address).wrapping_sub(bias(stream, offset, at + 4)));
            (streams[stream], at, previous) = (rest, at + 4, 0);
        }
    }
    (at == length).then_some(())
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Direction {
    Encode,
    Decode,
}

/// Turns the rising addresses of a table into differences, or back.
fn filter_table(kind: Kind, table: &mut [u8], direction: Direction) -> &[u8] {
    // Exchanges the word at `at` and its difference from `base`, and gives the word.
    let exchange = |table: &mut [u8], at: usize, base: u32| {
        let old = word(table, at);
        let new = if direction == Direction::Encode { old.wrapping_sub(base) } else { old.wrapping_add(base) };
        set_word(table, at, new);
        if direction == Direction::Encode { old } else { new }
    };
    match kind {
        Kind::Plain | Kind::Code => {}
        Kind::Relocations | Kind::FrameIndex => {
            let (mut row, width) = ([0; 6], if kind == Kind::Relocations { 6 } else { 2 });
            for index in 0..table.len() / 4 {
                row[index % width] = exchange(table, index * 4, row[index % width]);
            }
        }
        // A record has its length, the distance to its parent, its function's relative address, and that one's size.
        Kind::Frames => {
            let mut function_end = 0_u32;
            for start in records(table) {
                exchange(table, start + 4, start as u32);
                let function = exchange(table, start + 8, function_end.wrapping_sub(start as u32));
                function_end = function.wrapping_add(start as u32).wrapping_add(word(table, start + 12));
            }
        }
    }
    table
}

/// Where each record of `.eh_frame` starts.
fn records(frames: &[u8]) -> Vec<usize> {
    let record_at = |start: usize| (start + 16 <= frames.len() && word(frames, start) >= 12).then_some(start);
    std::iter::successors(record_at(0), |start| record_at(start + 4 + word(frames, *start) as usize)).collect()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn round_trip(bytes: &[u8], sections: &Sections) -> Vec<u8> {
        let (mut encoded, mut decoded) = (Vec::new(), vec![0; bytes.len()]);
        encode(bytes, bytes.len() as u64, sections, &mut encoded).unwrap();
        Decoder::new(&encoded[..]).read_exact(&mut decoded).unwrap();
        assert!(decoded == bytes);
        encoded
    }

    #[test]
    fn frames_that_fill_several_blocks_come_back() {
        let record = |index: u32| [24, index, index * 7, 5, 0, 0, 0].map(u32::to_le_bytes).concat();
        let frames: Vec<u8> = (0..90_000).flat_map(record).collect();
        round_trip(&frames, &vec![(0..frames.len() as u64, Kind::Frames)]);
    }

    fn bytes() -> impl Strategy<Value = Vec<u8>> {
        let telling = prop::sample::select(&[0, 0, 0, 0, 0, 1, 5, 12, 0x0f, 0x84, 0x8d, 0xe8, 0xe9][..]);
        prop::collection::vec(prop_oneof![4 => telling, 1 => any::<u8>()], 0..200)
    }

    proptest! {
        #[test]
        fn any_bytes_come_back(bytes in bytes(), start in 0..5_u64) {
            for kind in KINDS {
                let end = bytes.len() as u64;
                round_trip(&bytes, &vec![(start.min(end)..end, kind)]);
            }
        }

        #[test]
        fn no_block_yields_more_than_it_holds(kind in 0..6_u8, length in 0..100_u8, bytes in bytes()) {
            let block = [&[kind, length, 0, 0, 0], &bytes[..]].concat();
            let mut decoded = Vec::new();
            let _ = Decoder::new(&block[..]).read_to_end(&mut decoded);
            prop_assert!(decoded.len() < block.len());
        }
    }
}
