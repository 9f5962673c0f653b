//! How long jobs tell the terminal what they are doing, without knowing of it.

use crate::base::artifact::Artifact;

#[derive(Debug)]
pub enum Event<'a> {
    Fetching(&'a [&'a Artifact]),
    /// This many more bytes of the archive have been read.
    Read(&'a Artifact, u64),
    Fetched(&'a Artifact),
    Status(&'a str),
    /// The next result may be wrong unless the user acts, so this shows even with `--quiet`.
    Notice(&'a str),
    /// Something went wrong, and the job goes on.
    Warning(&'a str),
}

pub trait Progress: Sync {
    fn report(&self, event: Event<'_>);
}

/// A count of bytes, as messages spell it.
pub fn size(bytes: u64) -> impl std::fmt::Display {
    bytesize::ByteSize(bytes).display().si()
}
