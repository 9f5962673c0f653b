//! The settings of conda, pip and apt, read as those programs read them. Each is read once, when it is first needed.
//!
//! A file that is broken is an error: to pass over it would send requests past a company's mirror. No error quotes
//! a file, since any line may hold a secret.

pub mod apt;
pub mod conda;
pub mod pip;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use url::Url;

use crate::base::diagnostic::{Diagnostic, Result};
use crate::base::variable;

/// Whose settings an address came from. Their proxies and certificates apply to it.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum ConfiguredBy {
    Cutool,
    Conda,
    Pip,
    Apt,
}

/// How a client reaches its servers.
#[derive(Debug, Clone, Default)]
pub struct Transport {
    pub addresses: Vec<Url>,
    /// By `SCHEME://HOST`, `SCHEME` or `all`.
    pub proxies: BTreeMap<String, String>,
    /// A file or a folder of certificates to trust besides the system's.
    pub authorities: Option<PathBuf>,
    /// `HOST`, `HOST:PORT` or `*`, for each server whose certificate the user has chosen not to check.
    pub unverified: Vec<String>,
}

impl ConfiguredBy {
    pub fn transport(self) -> Result<Transport> {
        Ok(match self {
            Self::Cutool => Transport::default(),
            Self::Conda => conda::config()?.transport(),
            Self::Pip => pip::config()?.transport(),
            Self::Apt => Transport { addresses: urls(apt::mirrors()), ..Transport::default() },
        })
    }
}

fn urls<'a>(addresses: impl IntoIterator<Item = &'a String>) -> Vec<Url> {
    addresses.into_iter().filter_map(|address| address.parse().ok()).collect()
}

#[derive(Debug)]
struct Broken {
    /// A file's path, or a variable's name.
    place: String,
    why: String,
}

impl Broken {
    fn file(path: &Path, why: impl ToString) -> Self {
        Self { place: path.display().to_string(), why: why.to_string() }
    }

    fn report(&self, own_setting: &str) -> Diagnostic {
        Diagnostic::new(format!("cannot read {}: {}", self.place, self.why))
            .hint(format!("mend it, or give the address under {own_setting} in cutool's settings"))
    }
}

/// `None` if there is no such file.
fn read(path: &Path) -> Result<Option<String>, Broken> {
    if !path.is_file() {
        return Ok(None);
    }
    let bytes = std::fs::read(path).map_err(|error| Broken::file(path, error))?;
    Ok(Some(String::from_utf8_lossy(&bytes).trim_start_matches('\u{feff}').to_owned()))
}

/// A path in which a leading `~` is the home folder.
fn user_path(text: &str) -> PathBuf {
    let path = Path::new(text);
    path.strip_prefix("~").ok().and_then(|rest| Some(dirs::home_dir()?.join(rest))).unwrap_or_else(|| path.into())
}

fn path_in(name: &str) -> Option<PathBuf> {
    variable(name).as_deref().map(user_path)
}

/// The certificates that Python's `requests` trusts, and so conda and pip.
fn python_authorities() -> Option<PathBuf> {
    path_in("REQUESTS_CA_BUNDLE").or_else(|| path_in("CURL_CA_BUNDLE"))
}

fn boolean(text: &str) -> Option<bool> {
    match text.to_lowercase().as_str() {
        "true" | "yes" | "on" | "y" | "t" | "1" => Some(true),
        "false" | "no" | "off" | "n" | "f" | "0" => Some(false),
        _ => None,
    }
}
