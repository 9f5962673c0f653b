//! Small binaries, built byte by byte.

use std::io::Write;
use std::sync::LazyLock;

use object::elf;

use super::{DriverTable, bundle, fatbin};
use crate::project::catalog::Catalog;

pub static DRIVERS: LazyLock<DriverTable> =
    LazyLock::new(|| DriverTable(Catalog::load(&Default::default()).unwrap().drivers));

pub fn parse<T: std::str::FromStr<Err: std::fmt::Debug>>(text: &str) -> T {
    text.parse().unwrap()
}

/// `size` bytes of zeros, but for little-endian fields given as offset, width and value.
fn record(size: usize, fields: &[(usize, usize, u64)]) -> Vec<u8> {
    let mut bytes = vec![0; size];
    for &(offset, width, value) in fields {
        bytes[offset..offset + width].copy_from_slice(&value.to_le_bytes()[..width]);
    }
    bytes
}

/// A 64-bit ELF file. Section 1 is its only string table, and starts with `strings`.
pub fn elf_file(kind: elf::FileType, machine: elf::Machine, strings: &[u8], sections: &[(&str, Vec<u8>)]) -> Vec<u8> {
    let names = sections.iter().flat_map(|(name, _)| name.bytes().chain([0]));
    let table: Vec<u8> = strings.iter().copied().chain([0]).chain(names).collect();
    let (mut file, mut headers, mut name_at) = (vec![0; 64], vec![0; 64], strings.len() as u64);
    for (name, data) in [&("", table)].into_iter().chain(sections) {
        let kind = match *name {
            "" => elf::SHT_STRTAB,
            ".dynamic" => elf::SHT_DYNAMIC,
            ".gnu.version_r" => elf::SHT_GNU_VERNEED,
            _ => elf::SHT_PROGBITS,
        };
        let (offset, size) = (file.len() as u64, data.len() as u64);
        headers.extend(record(
            64,
            &[(0, 4, name_at), (4, 4, kind.0.into()), (24, 8, offset), (32, 8, size), (40, 4, 1), (44, 4, 1)],
        ));
        name_at += name.len() as u64 + 1;
        file.extend(data);
        file.resize(file.len().next_multiple_of(8), 0);
    }
    let (offset, count) = (file.len() as u64, sections.len() as u64 + 2);
    let fields =
        [(16, 2, kind.0.into()), (18, 2, machine.0.into()), (40, 8, offset), (58, 2, 64), (60, 2, count), (62, 2, 1)];
    file[..64].copy_from_slice(&record(64, &fields));
    file[..7].copy_from_slice(b"\x7fELF\x02\x01\x01");
    [file, headers].concat()
}

pub fn object(sections: &[(&str, Vec<u8>)]) -> Vec<u8> {
    elf_file(elf::ET_REL, elf::EM_X86_64, b"", sections)
}

/// An executable for aarch64 that needs one library and some symbol versions.
pub fn program(library: &str, run_path: &str, versions: &[&str], sections: &[(&str, Vec<u8>)]) -> Vec<u8> {
    let mut strings = Vec::new();
    let mut intern = |text: &str| {
        let offset = strings.len() as u64;
        strings.extend(text.bytes().chain([0]));
        offset
    };
    let tags = [
        (elf::DT_NEEDED, intern(library)),
        (elf::DT_RUNPATH, intern(run_path)),
        (elf::DT_FLAGS_1, elf::DF_1_PIE.0),
        (elf::DT_NULL, 0),
    ];
    let dynamic = tags.map(|(tag, value)| record(16, &[(0, 8, tag.0 as u64), (8, 8, value)])).concat();
    let mut needs = record(16, &[(0, 2, 1), (2, 2, versions.len() as u64), (8, 4, 16)]);
    needs.extend(versions.iter().flat_map(|version| record(16, &[(8, 4, intern(version)), (12, 4, 16)])));
    let sections = [&[(".dynamic", dynamic), (".gnu.version_r", needs)], sections].concat();
    elf_file(elf::ET_DYN, elf::EM_AARCH64, &strings, &sections)
}

pub fn archive(members: &[Vec<u8>]) -> Vec<u8> {
    let mut builder = ar::Builder::new(Vec::new());
    for member in members {
        builder.append(&ar::Header::new(b"member.o".to_vec(), member.len() as u64), &member[..]).unwrap();
    }
    builder.into_inner().unwrap()
}

/// A cubin with one section, marked as CUDA 12.8 (ABI 7) or CUDA 13.0 (ABI 8) marks its own.
pub fn cubin(abi: u8, section: &str) -> Vec<u8> {
    let banner = if abi == 7 { "" } else { "Cuda compilation tools, release 13.0, V13.0.88" };
    let mut cubin = elf_file(elf::ET_EXEC, elf::EM_CUDA, banner.as_bytes(), &[(section, vec![1; 16])]);
    (cubin[8], cubin[20]) = (abi, if abi == 7 { 128 } else { 1 });
    cubin
}

/// An entry whose format version, and so PTX ISA, is 8.7.
pub fn entry(kind: u16, arch: u64, flags: u32, contents: &[u8]) -> Vec<u8> {
    let mut payload = match flags & (fatbin::LZ4 | fatbin::ZSTD) {
        fatbin::LZ4 => lz4_flex::block::compress(contents),
        fatbin::ZSTD => zstd::bulk::compress(contents, 1).unwrap(),
        _ => contents.to_vec(),
    };
    let compressed = payload.len() as u64;
    payload.resize(payload.len().next_multiple_of(8), 0);
    let sizes = [(4, 4, 64), (8, 8, payload.len() as u64), (16, 4, compressed), (56, 8, contents.len() as u64)];
    let facts = [(0, 2, kind.into()), (24, 2, 7), (26, 2, 8), (28, 4, arch), (40, 4, flags.into())];
    [record(64, &[&sizes[..], &facts].concat()), payload].concat()
}

pub fn fat(entries: &[Vec<u8>]) -> Vec<u8> {
    let body = entries.concat();
    [record(16, &[(0, 4, fatbin::MAGIC.into()), (4, 2, 1), (6, 2, 16), (8, 8, body.len() as u64)]), body].concat()
}

pub fn offload_bundle(targets: &[&str]) -> Vec<u8> {
    let devices = targets.iter().map(|target| format!("hipv4-amdgcn-amd-amdhsa--{target}"));
    let names: Vec<String> = devices.chain(["host-x86_64-unknown-linux--".into()]).collect();
    let mut bundle = [bundle::MAGIC, &(names.len() as u64).to_le_bytes()].concat();
    for name in names {
        bundle.extend(record(24, &[(0, 8, 512), (8, 8, 16), (16, 8, name.len() as u64)]));
        bundle.extend(name.bytes());
    }
    bundle.resize(512, 0);
    [bundle, vec![1; 16]].concat()
}

/// Version 1 with zlib, later versions with zstd.
pub fn compressed_bundle(version: u64, bundle: &[u8]) -> Vec<u8> {
    let mut zlib = flate2::write::ZlibEncoder::new(Vec::new(), flate2::Compression::fast());
    zlib.write_all(bundle).unwrap();
    let stream = if version == 1 { zlib.finish() } else { zstd::bulk::compress(bundle, 1) }.unwrap();
    let (packed, size) = (stream.len() as u64, bundle.len() as u64);
    let mut header = match version {
        1 => record(20, &[(4, 2, 1), (8, 4, size)]),
        2 => record(24, &[(4, 2, 2), (6, 2, 1), (8, 4, packed + 24), (12, 4, size)]),
        _ => record(32, &[(4, 2, 3), (6, 2, 1), (8, 8, packed + 32), (16, 8, size)]),
    };
    header[..4].copy_from_slice(b"CCOB");
    [header, stream].concat()
}
