//! The facts about one file.

use std::path::Path;

use crate::base::bytes::u16_at;
use object::elf;
use object::read::archive::ArchiveFile;
use serde::{Deserialize, Serialize};

use super::elf::Contents;
use super::{Code, Error, cubin, drivers, map_file};
use crate::base::diagnostic::{Diagnostic, Result};
use crate::base::version::Version;

#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct Report {
    pub kind: BinaryKind,
    /// `x86_64` or `aarch64`, mostly. A static library with no ELF member has none.
    pub cpu: Option<String>,
    #[serde(flatten)]
    pub code: Code,
    #[serde(flatten)]
    pub needs: SymbolVersions,
    pub libraries: Vec<String>,
    pub run_paths: Vec<RunPath>,
    /// Whether the run paths also serve the libraries that it loads, as `RPATH` does and `RUNPATH` does not.
    #[serde(skip)]
    pub shares_run_paths: bool,
    #[serde(skip)]
    pub soname: Option<String>,
    #[serde(skip)]
    pub provides: SymbolVersions,
}

/// How much of a file to read.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Depth {
    #[default]
    WithGpuCode,
    /// Only what the loader reads, which is quick even for a library of a gigabyte.
    HostOnly,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum BinaryKind {
    Executable,
    SharedLibrary,
    Object,
    StaticLibrary,
}

/// The newest symbol versions that a file needs or provides. Linking sets them, so objects have none.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct SymbolVersions {
    pub glibc: Option<Version>,
    pub glibcxx: Option<Version>,
    pub cxxabi: Option<Version>,
    /// Of `libgcc_s`.
    pub gcc: Option<Version>,
}

/// One folder of `RPATH` or `RUNPATH`.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct RunPath {
    pub path: String,
    /// It is in a `stubs` folder, whose `libcuda` links but cannot run anything.
    pub stubs: bool,
}

impl Report {
    pub fn read(path: &Path, depth: Depth) -> Result<Self> {
        let refuse =
            |error: Error| Diagnostic::new(format!("cannot inspect {}: {error}", path.display())).hint(error.hint());
        // Checked before opening, which would wait for ever on a pipe.
        if !fs_err::metadata(path)?.is_file() {
            return Err(refuse(Error::Format));
        }
        let map = map_file(path)?;
        Self::parse_to(&map, depth).map_err(refuse)
    }

    /// As [`Self::read`], but gives `None` for anything but a program or shared library for a CPU.
    pub fn read_if_linked(path: &Path, depth: Depth) -> Result<Option<Self>> {
        if !fs_err::metadata(path)?.is_file() {
            return Ok(None);
        }
        let map = map_file(path)?;
        let is_linked = map.starts_with(&elf::ELFMAG)
            && u16_at(&map, 16).is_some_and(|kind| [elf::ET_EXEC.0, elf::ET_DYN.0].contains(&kind))
            && u16_at(&map, 18).is_some_and(|machine| ![elf::EM_CUDA.0, elf::EM_AMDGPU.0].contains(&machine));
        is_linked.then(|| Self::read(path, depth)).transpose()
    }

    pub fn parse(data: &[u8]) -> Result<Self, Error> {
        Self::parse_to(data, Depth::WithGpuCode)
    }

    fn parse_to(data: &[u8], depth: Depth) -> Result<Self, Error> {
        let mut contents = Contents { depth, ..Contents::default() };
        let kind = if data.starts_with(&object::archive::THIN_MAGIC) {
            return Err(Error::ThinArchive);
        } else if data.starts_with(&object::archive::MAGIC) {
            add_members(&mut contents, data)?;
            BinaryKind::StaticLibrary
        } else {
            contents.add(data)?
        };
        let Contents { cpu, libraries, run_paths, needs, modules, cubins, zstd, unread, .. } = contents;
        let Contents { shares_run_paths, soname, provides, .. } = contents;
        let runtime = libraries.iter().find_map(|name| name.strip_prefix("libcudart.so.")?.parse().ok());
        let release = cubin::cuda_release(cubins.into_iter());
        let cuda_major = runtime.iter().chain(&release).map(drivers::major).max();
        let code = Code { zstd, unread, release, ..Code::new(modules, cuda_major) };
        Ok(Self { kind, cpu, code, needs, libraries, run_paths, shares_run_paths, soname, provides })
    }
}

fn add_members<'a>(contents: &mut Contents<'a>, archive: &'a [u8]) -> Result<(), Error> {
    for member in ArchiveFile::parse(archive)?.members() {
        match contents.add(member?.data(archive)?) {
            Ok(BinaryKind::Object) => {}
            Ok(_) => return Err(Error::Format),
            Err(Error::Format | Error::BareImage) => contents.unread += 1,
            Err(error) => return Err(error),
        }
    }
    Ok(())
}

impl SymbolVersions {
    /// Takes in a symbol version such as `GLIBC_2.34`.
    pub(super) fn raise(&mut self, name: &str) {
        let (floor, version) = match name.split_once('_') {
            // The mark of packed relocations, which glibc reads from this release on.
            Some(("GLIBC", "ABI_DT_RELR")) => (&mut self.glibc, "2.36"),
            Some(("GLIBC", version)) => (&mut self.glibc, version),
            Some(("GLIBCXX", version)) => (&mut self.glibcxx, version),
            Some(("CXXABI", version)) => (&mut self.cxxabi, version),
            Some(("GCC", version)) => (&mut self.gcc, version),
            _ => return,
        };
        *floor = floor.take().max(version.parse().ok());
    }

    pub(super) fn named(&self) -> [(&'static str, Option<&Version>); 4] {
        let Self { glibc, glibcxx, cxxabi, gcc } = self;
        [("glibc", glibc), ("GLIBCXX", glibcxx), ("CXXABI", cxxabi), ("GCC", gcc)].map(|(name, it)| (name, it.as_ref()))
    }

    /// The families in which `self` is ahead of `other`: the name, and both versions.
    pub fn newer_than<'a>(&'a self, other: &'a Self) -> impl Iterator<Item = (&'static str, &'a Version, &'a Version)> {
        let pairs = self.named().into_iter().zip(other.named());
        pairs.filter_map(|((name, own), (_, other))| Some((name, own?, other?))).filter(|(_, own, other)| own > other)
    }

    /// The same families, with the versions of `other` where it has any.
    pub(super) fn updated_by(&self, other: &Self) -> Self {
        let pick = |own: &Option<Version>, other: &Option<Version>| own.clone().map(|own| other.clone().unwrap_or(own));
        Self {
            glibc: pick(&self.glibc, &other.glibc),
            glibcxx: pick(&self.glibcxx, &other.glibcxx),
            cxxabi: pick(&self.cxxabi, &other.cxxabi),
            gcc: pick(&self.gcc, &other.gcc),
        }
    }
}

impl RunPath {
    /// The path from the file's own folder, if it starts there.
    pub fn after_origin(&self) -> Option<&str> {
        let rest = self.path.strip_prefix("$ORIGIN").or_else(|| self.path.strip_prefix("${ORIGIN}"))?;
        (rest.is_empty() || rest.starts_with('/')).then(|| rest.trim_start_matches('/'))
    }

    pub(super) fn new(path: &str) -> Self {
        Self { path: path.to_owned(), stubs: path.split('/').any(|folder| folder == "stubs") }
    }
}

#[cfg(test)]
mod tests;
