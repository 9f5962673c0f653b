//! `[conda]`: further packages from a conda channel, chosen by rattler's solver.
//!
//! [`solve`] is pure, and reads a channel through an [`Index`]. [`Channels`] fills one from the network and
//! the store's cache. Where the packages go, and what the tools provide in their place, is in `recipes/conda.toml`.

mod channels;
mod repodata;
mod solve;

use std::sync::Arc;

pub use channels::{Channels, Lists};
pub use repodata::Repodata;
pub use solve::{Problem, solve};

use crate::artifact::Artifact;
use crate::diagnostic::{Diagnostic, Result};

/// The name of the recipe, and of the package in a lock.
pub const TOOL: &str = "conda";

/// What a channel has.
pub trait Index {
    fn repodata(&self, channel: &str, subdir: &str) -> Result<Arc<Repodata>>;
}

/// For a manifest with no `[conda]`.
pub struct NoChannels;

impl Index for NoChannels {
    fn repodata(&self, channel: &str, _: &str) -> Result<Arc<Repodata>> {
        Err(Diagnostic::new(format!("[conda] needs the channel {channel}, which cannot be asked here")))
    }
}

/// The parts of a conda archive's file name.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Identity<'a> {
    pub name: &'a str,
    pub version: &'a str,
    pub build: &'a str,
}

impl<'a> Identity<'a> {
    pub fn of_file(file: &'a str) -> Option<Self> {
        let stem = file.strip_suffix(".conda").or_else(|| file.strip_suffix(".tar.bz2"))?;
        let (rest, build) = stem.rsplit_once('-')?;
        let (name, version) = rest.rsplit_once('-')?;
        Some(Self { name, version, build })
    }

    pub fn of(archive: &'a Artifact) -> Option<Self> {
        Self::of_file(archive.file.as_str())
    }
}
