//! The facts about one file.

use std::path::Path;

use object::read::archive::ArchiveFile;
use serde::Serialize;

use super::elf::Contents;
use super::{Code, Error, cubin, drivers};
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
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize)]
pub struct SymbolVersions {
    pub glibc: Option<Version>,
    pub glibcxx: Option<Version>,
    pub cxxabi: Option<Version>,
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
        let file = fs_err::File::open(path)?;
        // SAFETY: the map is read-only and nothing borrowed from it outlives this call. As with any tool that
        // maps its input, another process must not rewrite the file meanwhile.
        let map = unsafe { memmap2::Mmap::map(file.file()) };
        let map = map.map_err(|error| Diagnostic::from(error).context(format!("cannot map {}", path.display())))?;
        Self::parse_to(&map, depth).map_err(refuse)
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
        let cuda_major = runtime.as_ref().map(drivers::major).max(cubin::cuda_major(cubins.into_iter()));
        let code = Code { zstd, unread, ..Code::new(modules, cuda_major) };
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
            _ => return,
        };
        *floor = floor.take().max(version.parse().ok());
    }

    pub(super) fn named(&self) -> [(&'static str, Option<&Version>); 3] {
        [("glibc", self.glibc.as_ref()), ("GLIBCXX", self.glibcxx.as_ref()), ("CXXABI", self.cxxabi.as_ref())]
    }
}

impl RunPath {
    pub(super) fn new(path: &str) -> Self {
        Self { path: path.to_owned(), stubs: path.split('/').any(|folder| folder == "stubs") }
    }
}

#[cfg(test)]
mod tests;
