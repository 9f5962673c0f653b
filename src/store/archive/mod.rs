//! conda packages, wheels, Debian packages, tarballs and folders, as one stream of validated entries.

mod conda_info;
mod folder;
mod read_ahead;
mod tarball;
mod zipped;

use std::io::{self, Read, Seek};

use serde::{Deserialize, Serialize};

pub use conda_info::CondaInfo;
pub use folder::read_folder;

use crate::base::name::{self, RelPath};

/// The largest real archive, cuDNN, unpacks to under 3 GB; a sysroot has under 10,000 entries.
const MAX_BYTES: u64 = 64 << 30;
const MAX_ENTRIES: u64 = 250_000;
/// Metadata that must be held in memory: long names, link targets, a package's file list.
const MAX_METADATA: u64 = 32 << 20;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("its format is unknown; cutool reads .conda, .whl, .zip, .deb and .tar.{{gz,xz,zst,bz2}}")]
    Format,
    #[error("it is damaged")]
    Damaged(#[from] io::Error),
    #[error(transparent)]
    Name(#[from] name::Error),
    #[error("it is over the limit of {MAX_ENTRIES} entries or {} GiB unpacked", MAX_BYTES >> 30)]
    TooLarge,
}

fn damaged(error: impl Into<Box<dyn std::error::Error + Send + Sync>>) -> Error {
    io::Error::new(io::ErrorKind::InvalidData, error).into()
}

/// A path that was written into a file when it was built, and that must become the path that it runs from.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Placeholder {
    pub text: String,
    /// In a binary file, strings must keep their length.
    pub binary: bool,
    /// Whether it stands for the folder above, which holds the other store folders too.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub parent: bool,
}

/// Folders are implied by what they hold. Devices, pipes and special permission bits have no place here.
pub enum Node<'a> {
    File {
        executable: bool,
        size: u64,
        placeholder: Option<Placeholder>,
        content: &'a mut dyn Read,
    },
    Symlink(String),
    /// The same file as an earlier entry.
    Hardlink(RelPath),
}

/// What entries are handed to.
pub trait Visitor {
    type Error: From<Error>;

    /// Whether a conda package's list of placeholders is worth reading.
    fn wants_placeholders(&self) -> bool {
        false
    }

    /// Gets a `.conda`'s metadata if it wants placeholders. In a `.tar.bz2` that is among the entries.
    fn visit_info(&mut self, _info: CondaInfo) {}

    /// Whether to decompress on a second thread, which only costs time if every core is busy.
    fn has_spare_core(&self) -> bool {
        false
    }

    fn visit(&mut self, path: RelPath, node: Node<'_>) -> Result<(), Self::Error>;
}

/// Counts entries and bytes on the way to a visitor.
struct Limited<'a, V> {
    visitor: &'a mut V,
    entries: u64,
    bytes: u64,
}

impl<'a, V: Visitor> Limited<'a, V> {
    fn new(visitor: &'a mut V) -> Self {
        Self { visitor, entries: 0, bytes: 0 }
    }

    /// Also for entries that are skipped: they too take time to decode.
    fn count(&mut self, size: u64) -> Result<(), Error> {
        self.entries += 1;
        self.bytes = self.bytes.saturating_add(size);
        if self.entries > MAX_ENTRIES || self.bytes > MAX_BYTES { Err(Error::TooLarge) } else { Ok(()) }
    }

    fn visit(&mut self, name: &[u8], node: Node<'_>) -> Result<(), V::Error> {
        self.visitor.visit(path(name)?, node)
    }
}

fn text(bytes: &[u8]) -> Result<&str, Error> {
    str::from_utf8(bytes).map_err(|_| name::Error::Unusable(String::from_utf8_lossy(bytes).into_owned()).into())
}

fn path(bytes: &[u8]) -> Result<RelPath, Error> {
    Ok(text(bytes)?.parse()?)
}

pub fn is_archive(name: &str) -> bool {
    [".conda", ".whl", ".zip", ".deb", ".tar", ".tgz"].iter().any(|ending| name.ends_with(ending))
        || name.contains(".tar.")
}

/// Hands each entry of the archive called `name` to `visitor`.
pub fn read<V: Visitor>(name: &str, input: impl Read + Seek + Send, visitor: &mut V) -> Result<(), V::Error> {
    let out = &mut Limited::new(visitor);
    match name.rsplit_once('.').map(|(_, ending)| ending) {
        Some("conda") => zipped::read_conda(input, out),
        Some("whl" | "zip") => zipped::read_zip(input, out),
        Some("deb") => read_deb(input, out),
        _ => tarball::read(name, input, &tarball::Placeholders::new(), out),
    }
}

fn read_deb<V: Visitor>(input: impl Read + Send, out: &mut Limited<'_, V>) -> Result<(), V::Error> {
    let mut members = ar::Archive::new(input);
    while let Some(member) = members.next_entry() {
        let member = member.map_err(Error::from)?;
        let name = text(member.header().identifier())?.to_owned();
        if name.starts_with("data.tar") {
            return tarball::read(&name, member, &tarball::Placeholders::new(), out);
        }
    }
    Err(damaged("the package has no data.tar").into())
}
