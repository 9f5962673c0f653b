//! A pinned archive: what its bytes are, and where they can be had.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};
use url::Url;

use crate::base::conda_file::CondaFile;
use crate::base::digest::{ContentHash, Sha256};
use crate::base::name::RelPath;

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Artifact {
    /// Its ending tells the format.
    pub file: RelPath,
    /// Absent where the publisher gives only a hash.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub size: Option<u64>,
    pub sha256: Sha256,
    pub from: Vec<Location>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub license: Option<String>,
    /// The hash of the tree that unpacking gives. Only locks hold it, since it depends on the layout.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tree: Option<ContentHash>,
}

impl Artifact {
    /// The package's name: the file's, up to its version.
    pub fn name(&self) -> &str {
        package_name(self.file.as_str())
    }

    pub fn conda_file(&self) -> Option<CondaFile<'_>> {
        CondaFile::parse(self.file.as_str())
    }
}

pub fn package_name(file: &str) -> &str {
    if let Some(conda) = CondaFile::parse(file).filter(|conda| conda.format == "conda") {
        return conda.name;
    }
    if file.ends_with(".deb") {
        return file.split('_').next().unwrap_or(file);
    }
    let version =
        file.match_indices(['-', '_']).find(|(at, _)| file[at + 1..].starts_with(|c: char| c.is_ascii_digit()));
    &file[..version.map(|(at, _)| at).or(file.find('.')).unwrap_or(file.len())]
}

/// Registries are named, not addressed: the user's settings say which server stands for each.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Location {
    /// `conda:CHANNEL/SUBDIR`
    Conda(RelPath),
    /// `wheel:PROJECT`
    Wheel(RelPath),
    /// `debian:pool/main/r/SOURCE`
    Debian(RelPath),
    Url(Url),
}

#[derive(Debug, thiserror::Error)]
#[error("`{0}` is not a location; write conda:CHANNEL/SUBDIR, wheel:PROJECT, debian:POOL-FOLDER or an http(s) URL")]
pub struct BadLocation(String);

impl FromStr for Location {
    type Err = BadLocation;

    fn from_str(text: &str) -> Result<Self, BadLocation> {
        let location = match text.split_once(':') {
            Some(("conda", rest)) => rest.parse().ok().map(Self::Conda),
            Some(("wheel", rest)) => rest.parse().ok().map(Self::Wheel),
            Some(("debian", rest)) => rest.parse().ok().map(Self::Debian),
            Some(("http" | "https", _)) => text.parse().ok().map(Self::Url),
            _ => None,
        };
        location.ok_or_else(|| BadLocation(text.to_owned()))
    }
}

impl fmt::Display for Location {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Conda(folder) => write!(f, "conda:{folder}"),
            Self::Wheel(project) => write!(f, "wheel:{project}"),
            Self::Debian(folder) => write!(f, "debian:{folder}"),
            Self::Url(url) => url.fmt(f),
        }
    }
}

crate::serde_as_text!(Location);
