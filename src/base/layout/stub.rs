//! Link stubs: shared libraries that a linker accepts in place of the real ones, and that the loader refuses.

use std::collections::BTreeSet;

use object::read::elf::ElfFile64;
use object::{LittleEndian, Object, ObjectSection};

/// Fills the padding of the ELF identification. Linkers ignore it, and glibc loads no file where it is not zero.
const MARK: &[u8; 7] = b"stub\0\0\0";
const MARK_OFFSET: usize = 9;
const MACHINE_OFFSET: usize = 18;
const HEADER_SIZE: usize = 64;
/// A symbol starts with its name (4 bytes), binding and type (1), visibility (1) and section (2, and 0 if undefined).
const SYMBOL_SIZE: usize = 24;
const WEAK_BINDING: u8 = 2 << 4;

/// ELF's number for a CPU.
#[derive(Debug, Clone, Copy)]
pub struct Machine(u16);

#[derive(Debug, thiserror::Error)]
#[error("cannot make link stubs for the CPU `{0}`; use x86_64 or aarch64")]
pub struct UnknownCpu(String);

impl std::str::FromStr for Machine {
    type Err = UnknownCpu;

    fn from_str(cpu: &str) -> Result<Self, UnknownCpu> {
        match cpu {
            "x86_64" => Ok(Self(62)),
            "aarch64" => Ok(Self(183)),
            _ => Err(UnknownCpu(cpu.to_owned())),
        }
    }
}

/// Makes a stub of a shared library. A linker reads only its symbols, so it may have been built for another CPU.
///
/// What it needs from other libraries becomes optional, since those of another CPU have other symbol versions.
/// A file that is not 64-bit ELF stays as it is.
pub fn from_library(mut library: Vec<u8>, machine: Machine) -> Vec<u8> {
    let Ok(file) = ElfFile64::<LittleEndian>::parse(&*library) else { return library };
    let (start, size) = file.section_by_name(".dynsym").and_then(|section| section.file_range()).unwrap_or_default();
    let table = library.get_mut(start as usize..).and_then(|rest| rest.get_mut(..size as usize)).unwrap_or_default();
    for symbol in table.as_chunks_mut::<SYMBOL_SIZE>().0.iter_mut().skip(1) {
        if let [_, _, _, _, info, _, 0, 0, ..] = symbol {
            *info = *info & 0xf | WEAK_BINDING;
        }
    }
    library[MARK_OFFSET..][..MARK.len()].copy_from_slice(MARK);
    library[MACHINE_OFFSET..][..2].copy_from_slice(&machine.0.to_le_bytes());
    library
}

/// A stub that defines `functions`. Their symbol version is `soname`, as `ld --default-symver` would give them.
pub fn from_functions(soname: &str, functions: &BTreeSet<&[u8]>, machine: Machine) -> Vec<u8> {
    const TEXT: u64 = 1;
    const DYNSTR: u64 = 2;
    const DYNSYM: u64 = 3;
    const SONAME_OFFSET: u64 = 1;

    let mut strings = [b"\0", soname.as_bytes(), b"\0"].concat();
    let (mut symbols, mut versions) = (vec![0; SYMBOL_SIZE], vec![0; 2]);
    for function in functions {
        // Name, STB_GLOBAL with STT_FUNC, visibility, section, value and size.
        symbols.extend(fields(&[(4, strings.len() as u64), (1, 0x12), (1, 0), (2, TEXT), (8, 0), (8, 0)]));
        versions.extend(fields(&[(2, 2)]));
        strings.extend([function, &b"\0"[..]].concat());
    }
    // The file's own version and that of the functions. Each is a Verdef and one Verdaux.
    let hash = u64::from(object::elf::hash(soname.as_bytes()));
    let definition = |flags, index, next| {
        fields(&[(2, 1), (2, flags), (2, index), (2, 1), (4, hash), (4, 20), (4, next), (4, SONAME_OFFSET), (4, 0)])
    };
    let definitions = [definition(1, 1, 28), definition(0, 2, 0)].concat();
    // DT_SONAME and DT_NULL.
    let dynamic = fields(&[(8, 14), (8, SONAME_OFFSET), (8, 0), (8, 0)]);

    let section = |name, kind, content| Section { name, kind, flags: 2, link: 0, info: 0, entry_size: 0, content };
    let sections = vec![
        Section { flags: 6, ..section(".text", 1, vec![0; 4]) },
        section(".dynstr", 3, strings),
        Section { link: DYNSTR, info: 1, entry_size: SYMBOL_SIZE as u64, ..section(".dynsym", 11, symbols) },
        Section { link: DYNSYM, entry_size: 2, ..section(".gnu.version", 0x6fff_ffff, versions) },
        Section { link: DYNSTR, info: 2, ..section(".gnu.version_d", 0x6fff_fffd, definitions) },
        Section { link: DYNSTR, entry_size: 16, ..section(".dynamic", 6, dynamic) },
    ];
    from_library(shared_object(sections), machine)
}

struct Section {
    name: &'static str,
    kind: u64,
    flags: u64,
    link: u64,
    info: u64,
    entry_size: u64,
    content: Vec<u8>,
}

/// A 64-bit, little-endian ELF file with `sections`, numbered from 1, and no segments.
fn shared_object(mut sections: Vec<Section>) -> Vec<u8> {
    let names = sections.iter().map(|section| section.name).chain([".shstrtab"]);
    let content = names.fold(vec![0], |table, name| [&table, name.as_bytes(), b"\0"].concat());
    sections.push(Section { name: ".shstrtab", kind: 3, flags: 0, link: 0, info: 0, entry_size: 0, content });

    let (mut body, mut headers, mut name_offset) = (Vec::new(), vec![0; 64], 1);
    for Section { name, kind, flags, link, info, entry_size, content } in &sections {
        let (offset, size) = ((HEADER_SIZE + body.len()) as u64, content.len() as u64);
        headers.extend(fields(&[(4, name_offset), (4, *kind), (8, *flags), (8, 0), (8, offset), (8, size)]));
        headers.extend(fields(&[(4, *link), (4, *info), (8, 8), (8, *entry_size)]));
        name_offset += name.len() as u64 + 1;
        body.extend(content);
        body.resize(body.len().next_multiple_of(8), 0);
    }
    let (headers_offset, count) = ((HEADER_SIZE + body.len()) as u64, sections.len() as u64);
    let identification = b"\x7fELF\x02\x01\x01\0\0\0\0\0\0\0\0\0".to_vec();
    // ET_DYN, machine, version, entry, the offsets of both tables of headers, and flags.
    let file = fields(&[(2, 3), (2, 0), (4, 1), (8, 0), (8, 0), (8, headers_offset), (4, 0)]);
    // The size of this header, the size and count of the program and section headers, and the section of names.
    let tables = fields(&[(2, HEADER_SIZE as u64), (2, 0), (2, 0), (2, 64), (2, count + 1), (2, count)]);
    [identification, file, tables, body, headers].concat()
}

/// Little-endian numbers, each given as its width in bytes and its value.
fn fields(fields: &[(usize, u64)]) -> Vec<u8> {
    fields.iter().flat_map(|(width, value)| value.to_le_bytes().into_iter().take(*width)).collect()
}

#[cfg(test)]
mod tests {
    use object::ObjectSymbol;

    use super::*;

    #[test]
    fn a_stub_from_names_is_a_library_that_defines_them() {
        let stub = from_functions("libx.so.1", &[&b"one"[..], b"two"].into(), "aarch64".parse().unwrap());
        let file = object::File::parse(&*stub).unwrap();
        let defined = file.dynamic_symbols().filter(|symbol| !symbol.is_undefined());
        assert_eq!(Vec::from_iter(defined.map(|symbol| symbol.name().unwrap())), ["one", "two"]);
        assert_eq!(file.architecture(), object::Architecture::Aarch64);
    }
}
