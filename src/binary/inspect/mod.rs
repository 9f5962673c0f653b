//! What a binary holds and needs, read with no toolkit installed, and whether it will run somewhere.
//!
//! [`Report::read`] maps a file and walks its headers: `elf` finds the sections, `fatbin` and `cubin` read
//! NVIDIA's containers, and `bundle` reads clang's. [`Report::verdict`] then holds the report against a
//! [`Destination`]. [`Code::verdict`] does the same for code that is only planned. [`Search`] finds the libraries that a
//! file loads, and [`Report::full_verdict`] takes them into account.

mod bundle;
mod code;
mod compatibility;
mod cubin;
mod drivers;
mod elf;
mod fatbin;
mod files;
#[cfg(test)]
mod fixtures;
mod known;
mod loading;
mod render;
mod report;
mod search;
mod verdict;

pub use code::{Code, Images, Module, Ptx, Role};
pub use compatibility::Device;
pub use drivers::DriverTable;
pub use files::{file_name, files_in, map_file};
pub use known::KNOWN;
pub use report::{BinaryKind, Depth, Report, RunPath, SymbolVersions};
pub use search::{Dependency, FoundLibrary, Search};
pub use verdict::{Cause, Destination, Diagnosis, RunStatus, Target, Verdict};

/// Why some bytes gave no report.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("it is not an ELF file or a static library")]
    Format,
    #[error("it is a thin archive, which only names its members")]
    ThinArchive,
    #[error("it is a bare GPU image, with no host code")]
    BareImage,
    #[error("it has no section table")]
    NoSections,
    #[error("it mixes objects for {0} and {1}")]
    MixedCpus(String, String),
    #[error("its {0} is damaged")]
    Damaged(&'static str),
    #[error("it is damaged ({0})")]
    Object(#[from] object::Error),
}

impl Error {
    fn hint(&self) -> &'static str {
        match self {
            Self::Format => "name a Linux executable, library or object file, or a wheel or folder of them",
            Self::BareImage => "inspect the program or library that embeds it",
            Self::ThinArchive => "inspect the object files that `ar t` lists",
            Self::NoSections => "inspect the file as it was before it was packed or its section table was stripped",
            Self::MixedCpus(..) => "delete the library and build it again for one target",
            Self::Damaged(_) | Self::Object(_) => "the file may be cut short: build or copy it again",
        }
    }
}
