//! One ELF file: what it asks of the loader, and the GPU code in its sections.

use std::collections::BTreeSet;

use object::read::elf::{FileHeader, SectionHeader, SectionTable};
use object::{Endianness, FileKind, elf};

use super::fatbin::{self, FatbinEntry};
use super::{BinaryKind, Depth, Error, Images, Role, RunPath, SymbolVersions, bundle, cubin};

// Far above any real file. Many entries can refer to the same bytes, so the file's size bounds none of these.
const ARCHS_LIMIT: usize = 64;
const NAME_BYTES_LIMIT: usize = 1 << 20;
const VERSIONS_LIMIT: usize = 4096;

/// What the ELF files of one report add up to.
#[derive(Default)]
pub struct Contents<'a> {
    pub cpu: Option<String>,
    pub libraries: Vec<String>,
    pub run_paths: Vec<RunPath>,
    pub needs: SymbolVersions,
    pub provides: SymbolVersions,
    pub soname: Option<String>,
    pub shares_run_paths: bool,
    pub depth: Depth,
    pub modules: Vec<(Role, Images)>,
    pub cubins: Vec<FatbinEntry<'a>>,
    pub zstd: bool,
    pub unread: usize,
}

struct ElfFile<'a, H: FileHeader> {
    data: &'a [u8],
    endian: Endianness,
    sections: SectionTable<'a, H>,
}

impl<'a> Contents<'a> {
    pub fn add(&mut self, data: &'a [u8]) -> Result<BinaryKind, Error> {
        match FileKind::parse(data) {
            Ok(FileKind::Elf32) => self.add_as::<elf::FileHeader32<Endianness>>(data),
            Ok(FileKind::Elf64) => self.add_as::<elf::FileHeader64<Endianness>>(data),
            _ => Err(Error::Format),
        }
    }

    fn add_as<H: FileHeader<Endian = Endianness>>(&mut self, data: &'a [u8]) -> Result<BinaryKind, Error> {
        let header = H::parse(data)?;
        let endian = header.endian()?;
        let file = ElfFile { data, endian, sections: header.sections(endian, data)? };
        if file.sections.is_empty() {
            return Err(Error::NoSections);
        }
        let cpu = cpu_name(header.e_machine(endian), endian)?;
        if let Some(other) = self.cpu.replace(cpu.clone()).filter(|other| *other != cpu) {
            return Err(Error::MixedCpus(other, cpu));
        }
        let kind = match header.e_type(endian) {
            elf::ET_REL => BinaryKind::Object,
            elf::ET_EXEC => BinaryKind::Executable,
            elf::ET_DYN if file.is_pie()? => BinaryKind::Executable,
            elf::ET_DYN => BinaryKind::SharedLibrary,
            _ => return Err(Error::Format),
        };
        if kind != BinaryKind::Object {
            self.add_libraries(&file)?;
            self.add_versions(&file)?;
        }
        if self.depth == Depth::WithGpuCode {
            self.add_code(&file, kind)?;
        }
        Ok(kind)
    }

    fn add_libraries<H: FileHeader<Endian = Endianness>>(&mut self, file: &ElfFile<H>) -> Result<(), Error> {
        let table = file.sections.dynamic_table(file.endian, file.data)?;
        let mut budget = NAME_BYTES_LIMIT;
        // The loader ignores RPATH where there is a RUNPATH.
        self.shares_run_paths = table.iter().all(|entry| entry.tag != elf::DT_RUNPATH);
        let run_path = if self.shares_run_paths { elf::DT_RPATH } else { elf::DT_RUNPATH };
        for entry in table.iter().filter(|entry| [elf::DT_NEEDED, elf::DT_SONAME, run_path].contains(&entry.tag)) {
            let text = table.string(entry)?;
            budget = budget.checked_sub(text.len() + 1).ok_or(Error::Damaged("dynamic section"))?;
            let text = String::from_utf8_lossy(text);
            if entry.tag == elf::DT_NEEDED {
                self.libraries.push(text.into_owned());
            } else if entry.tag == elf::DT_SONAME {
                self.soname = Some(text.into_owned());
            } else {
                self.run_paths.extend(text.split(':').map(RunPath::new));
            }
        }
        Ok(())
    }

    fn add_versions<H: FileHeader<Endian = Endianness>>(&mut self, file: &ElfFile<H>) -> Result<(), Error> {
        if let Some((definitions, link)) = file.sections.gnu_verdef(file.endian, file.data)? {
            let strings = file.sections.strings(file.endian, file.data, link)?;
            for definition in definitions.take(VERSIONS_LIMIT) {
                if let Some(name) = definition?.1.next()? {
                    self.provides.raise(&String::from_utf8_lossy(name.name(file.endian, strings)?));
                }
            }
        }
        let Some((libraries, link)) = file.sections.gnu_verneed(file.endian, file.data)? else { return Ok(()) };
        let strings = file.sections.strings(file.endian, file.data, link)?;
        let mut budget = VERSIONS_LIMIT;
        for library in libraries {
            for version in library?.1 {
                let version = version?;
                budget = budget.checked_sub(1).ok_or(Error::Damaged("table of symbol versions"))?;
                if !version.vna_flags.get(file.endian).contains(elf::VER_FLG_WEAK) {
                    self.needs.raise(&String::from_utf8_lossy(version.name(file.endian, strings)?));
                }
            }
        }
        Ok(())
    }

    fn add_code<H: FileHeader<Endian = Endianness>>(
        &mut self,
        file: &ElfFile<'a, H>,
        kind: BinaryKind,
    ) -> Result<(), Error> {
        let (mut loadable, mut relocatable, mut hip_entries) = (Vec::new(), Vec::new(), Images::default());
        // Sections that overlap could make a small file take hours.
        let mut budget = file.data.len();
        for section in file.sections.iter() {
            let mut data = || {
                let data = section.data(file.endian, file.data)?;
                budget = budget.checked_sub(data.len()).ok_or(Error::Damaged("section table"))?;
                Ok::<_, Error>(data)
            };
            match file.sections.section_name(file.endian, section)? {
                b".nv_fatbin" => loadable.extend(self.read_fatbins(data()?)?),
                b"__nv_relfatbin" => relocatable.extend(self.read_fatbins(data()?)?),
                b".hip_fatbin" => {
                    self.modules.extend(bundle::read_section(data()?)?.into_iter().map(|hip| (Role::Kernels, hip)));
                }
                b".llvm.offloading" if kind == BinaryKind::Object => self.unread += 1,
                name if name.starts_with(bundle::MAGIC) => bundle::add_entry(&mut hip_entries, name),
                _ => {}
            }
        }
        if kind != BinaryKind::Object {
            mark_duplicates(&mut loadable, &mut relocatable);
        }
        self.modules.extend(loadable.into_iter().chain(relocatable).chain([(Role::Kernels, hip_entries)]));
        Ok(())
    }

    fn read_fatbins(&mut self, section: &'a [u8]) -> Result<Vec<(Role, Images)>, Error> {
        let fatbins = fatbin::read_section(section)?;
        self.cubins.extend(fatbins.iter().flat_map(fatbin::Fatbin::cubins));
        self.zstd |= fatbins.iter().any(fatbin::Fatbin::uses_zstd);
        let role = |fatbin| if cubin::is_empty(fatbin) { Role::Empty } else { Role::Kernels };
        Ok(fatbins.iter().map(|fatbin| (role(fatbin), fatbin.images())).collect())
    }
}

impl<H: FileHeader<Endian = Endianness>> ElfFile<'_, H> {
    fn is_pie(&self) -> Result<bool, Error> {
        let table = self.sections.dynamic_table(self.endian, self.data)?;
        Ok(table.iter().any(|entry| entry.tag == elf::DT_FLAGS_1 && entry.val & elf::DF_1_PIE.0 != 0))
    }
}

/// A program built with `-rdc` holds its kernels twice: as linked machine code, and as the link's inputs, whose
/// PTX the driver links afresh for other GPUs. So the inputs speak for both, unless they are only LTO code.
fn mark_duplicates(loadable: &mut [(Role, Images)], inputs: &mut [(Role, Images)]) {
    let candidates = loadable.iter_mut().filter(|(role, images)| *role == Role::Kernels && images.ptx.is_empty());
    let candidates = Vec::from_iter(candidates);
    let mut covered = BTreeSet::new();
    for (role, input) in inputs.iter_mut().filter(|(role, _)| *role == Role::Kernels) {
        if input.machine_code.is_empty() && input.ptx.is_empty() {
            *role = Role::Duplicate;
            continue;
        }
        // The link has spent the LTO code: its result is this input's machine code.
        let had_lto = !std::mem::take(&mut input.lto).is_empty();
        if let [(_, linked)] = &candidates[..]
            && had_lto
            && input.machine_code.is_empty()
        {
            input.machine_code.extend(linked.machine_code.iter().take(ARCHS_LIMIT));
        }
        covered.insert(&input.machine_code);
    }
    for (role, _) in candidates.into_iter().filter(|(_, linked)| covered.contains(&linked.machine_code)) {
        *role = Role::Duplicate;
    }
}

fn cpu_name(machine: elf::Machine, endian: Endianness) -> Result<String, Error> {
    let name = match machine {
        elf::EM_X86_64 => "x86_64",
        elf::EM_AARCH64 => "aarch64",
        elf::EM_386 => "i686",
        elf::EM_ARM => "arm",
        elf::EM_RISCV => "riscv",
        elf::EM_PPC64 if endian == Endianness::Little => "ppc64le",
        elf::EM_CUDA | elf::EM_AMDGPU => return Err(Error::BareImage),
        other => return Ok(format!("ELF machine {}", other.0)),
    };
    Ok(name.to_owned())
}
