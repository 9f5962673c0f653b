//! NVIDIA's fat binaries: a header, then one entry for each image.
//!
//! NVIDIA does not publish the layout. These fields agree with cuobjdump on the output of nvcc 12.8 and 13.0:
//!
//! | Offset | Fat binary | Entry |
//! |---|---|---|
//! | 0 | magic, u32 | kind, u16 |
//! | 4 | version, u16 | header size, u32 |
//! | 6 | header size, u16 | |
//! | 8 | size of the entries, u64 | padded payload size, u64 |
//! | 16 | | compressed size, u32 |
//! | 24 | | minor and major version of the payload's format, u16 each |
//! | 28 | | architecture, u32 |
//! | 40 | | flags, u32 |
//! | 56 | | uncompressed size, u64 |

use std::borrow::Cow;

use super::{Error, Images, Ptx};
use crate::base::bytes::{records, size32_at, size64_at, u16_at, u32_at};
use crate::base::gpu::{Arch, Form};

pub const MAGIC: u32 = 0xba55_ed50;
pub const PTX: u16 = 1;
pub const CUBIN: u16 = 2;
pub const LTO: u16 = 8;
pub const LZ4: u32 = 0x2000;
pub const ZSTD: u32 = 0x8000;
pub const EXACT: u32 = 0x10_0000;
pub const FAMILY: u32 = 0x20_0000;

pub struct Fatbin<'a> {
    entries: Vec<FatbinEntry<'a>>,
}

#[derive(Clone, Copy)]
pub struct FatbinEntry<'a> {
    kind: u16,
    arch: Arch,
    flags: u32,
    payload: &'a [u8],
    /// Major and minor version of the payload's format: for PTX, the ISA.
    pub version: (u16, u16),
    /// Of the payload, once decompressed.
    pub size: usize,
}

pub fn read_section(section: &[u8]) -> Result<Vec<Fatbin<'_>>, Error> {
    records(section, Fatbin::read).ok_or(Error::Damaged("CUDA fat binary"))
}

impl<'a> Fatbin<'a> {
    fn read(data: &'a [u8]) -> Option<(Self, &'a [u8])> {
        let header_size = u16_at(data, 6).filter(|size| *size >= 16 && u32_at(data, 0) == Some(MAGIC))?;
        let (body, rest) = data.get(header_size.into()..)?.split_at_checked(size64_at(data, 8)?)?;
        Some((Self { entries: records(body, FatbinEntry::read)? }, rest))
    }

    pub fn cubins(&self) -> impl Iterator<Item = FatbinEntry<'a>> + Clone {
        self.entries.iter().copied().filter(|entry| entry.kind == CUBIN)
    }

    pub fn uses_zstd(&self) -> bool {
        self.entries.iter().any(|entry| entry.flags & ZSTD != 0)
    }

    pub fn images(&self) -> Images {
        let mut images = Images::default();
        for &FatbinEntry { kind, arch, version: (major, minor), .. } in &self.entries {
            match kind {
                CUBIN => images.machine_code.extend([arch]),
                PTX => images.ptx.extend(format!("{major}.{minor}").parse().map(|isa| Ptx::new(arch, isa))),
                LTO => images.lto.extend([arch]),
                _ => {}
            }
        }
        images
    }
}

impl<'a> FatbinEntry<'a> {
    fn read(data: &'a [u8]) -> Option<(Self, &'a [u8])> {
        let (header, rest) = data.split_at_checked(size32_at(data, 4)?)?;
        let (padded, rest) = rest.split_at_checked(size64_at(header, 8)?)?;
        let flags = u32_at(header, 40)?;
        let number = u32_at(header, 28)?.try_into().ok()?;
        let form = match (flags & EXACT, flags & FAMILY) {
            (0, 0) => Form::Plain,
            (0, _) => Form::Family,
            _ => Form::Exact,
        };
        let (payload, size) = match flags & (LZ4 | ZSTD) {
            0 => (padded, padded.len()),
            _ => (padded.get(..size32_at(header, 16)?)?, size64_at(header, 56)?),
        };
        let arch = Arch::Sm(number, form);
        let version = (u16_at(header, 26)?, u16_at(header, 24)?);
        Some((Self { kind: u16_at(header, 0)?, arch, flags, payload, version, size }, rest))
    }

    /// The payload, unless it is larger than `limit` or does not decompress.
    pub fn contents(&self, limit: usize) -> Option<Cow<'a, [u8]>> {
        if self.size > limit {
            None
        } else if self.flags & ZSTD != 0 {
            zstd::bulk::decompress(self.payload, self.size).ok().map(Cow::Owned)
        } else if self.flags & LZ4 != 0 {
            lz4_flex::block::decompress(self.payload, self.size).ok().map(Cow::Owned)
        } else {
            Some(Cow::Borrowed(self.payload))
        }
    }
}
