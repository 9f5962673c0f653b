//! Names that are checked when they are made, so that a dangerous one cannot exist later.

use std::fmt;
use std::path::Path;
use std::str::FromStr;

/// Real toolkits nest 14 folders deep.
const MAX_DEPTH: usize = 64;
const MAX_LENGTH: usize = 1024;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("the path {0:?} leads out of its folder")]
    Escapes(String),
    #[error("{0:?} is not a usable file name")]
    Unusable(String),
    #[error("the path {0:.80}... is over the limit of {MAX_DEPTH} folders or {MAX_LENGTH} bytes")]
    TooLong(String),
    #[error("{0:?} is not a variable name; use letters, digits and `_`, and no digit first")]
    Variable(String),
}

/// A relative path with no empty, `.` or `..` part.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct RelPath(String);

impl RelPath {
    pub fn as_str(&self) -> &str {
        &self.0
    }

    #[must_use]
    pub fn join(&self, other: &Self) -> Self {
        Self(format!("{}/{}", self.0, other.0))
    }

    /// The folders above this path, innermost first.
    pub fn parents(&self) -> impl Iterator<Item = &str> {
        self.0.rmatch_indices('/').map(|(slash, _)| &self.0[..slash])
    }

    /// The folder, which may be empty, and the last part.
    pub fn split(&self) -> (&str, &str) {
        memchr::memrchr(b'/', self.0.as_bytes()).map_or(("", &self.0), |at| (&self.0[..at], &self.0[at + 1..]))
    }

    /// Whether a symlink here to `target` names a place under the same root.
    pub fn keeps_inside(&self, target: &str) -> bool {
        // After a name, which may itself be a link, the text no longer tells where `..` leads.
        let mut parts = target.split('/').filter(|part| !matches!(*part, "" | "."));
        let ups = parts.by_ref().take_while(|part| *part == "..").count();
        let plain = !target.is_empty() && !target.starts_with('/') && !target.contains('\0');
        plain && target.len() <= MAX_LENGTH && ups <= self.parents().count() && parts.all(|part| part != "..")
    }
}

impl FromStr for RelPath {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        let is_name = |part: &[u8]| !matches!(part, b"" | b".");
        let (mut depth, mut is_tidy, mut escapes) = (0, true, text.starts_with('/'));
        for part in text.as_bytes().split(|byte| *byte == b'/') {
            depth += usize::from(is_name(part));
            is_tidy &= is_name(part);
            escapes |= part == b"..";
        }
        if escapes {
            Err(Error::Escapes(text.to_owned()))
        } else if depth == 0 || text.contains('\0') {
            Err(Error::Unusable(text.to_owned()))
        } else if depth > MAX_DEPTH || text.len() > MAX_LENGTH {
            Err(Error::TooLong(text.to_owned()))
        } else if is_tidy {
            Ok(Self(text.to_owned()))
        } else {
            Ok(Self(Vec::from_iter(text.split('/').filter(|part| is_name(part.as_bytes()))).join("/")))
        }
    }
}

impl AsRef<Path> for RelPath {
    fn as_ref(&self) -> &Path {
        Path::new(&self.0)
    }
}

impl std::borrow::Borrow<str> for RelPath {
    fn borrow(&self) -> &str {
        &self.0
    }
}

impl fmt::Display for RelPath {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

/// The name of an environment variable, safe to write into any shell's script.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Variable(String);

impl Variable {
    pub fn as_str(&self) -> &str {
        &self.0
    }
}

impl FromStr for Variable {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        let valid = text.starts_with(|c: char| !c.is_ascii_digit())
            && text.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
        valid.then(|| Self(text.to_owned())).ok_or_else(|| Error::Variable(text.to_owned()))
    }
}

impl fmt::Display for Variable {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

crate::serde_as_text!(RelPath, Variable);
