//! What belongs to the user and the machine, and never to a project: the store, mirrors and credentials.

use std::collections::BTreeMap;
use std::path::PathBuf;

use serde::Deserialize;

use crate::diagnostic::{Diagnostic, Result, Source};
use crate::digest::Digest;
use crate::share::keys::PublicKey;

#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub struct Settings {
    /// A folder or URL that holds each archive under its SHA-256. When set, no upstream is asked.
    pub mirror: Option<String>,
    /// The team cache: a folder, or an HTTP or S3 URL. It is asked before the mirror and upstream.
    pub cache: Option<String>,
    /// Whose word is taken for a tree that no lock gives a hash for.
    pub trusted_keys: Vec<PublicKey>,
    /// The file that holds the key to sign with.
    pub signing_key: Option<PathBuf>,
    /// Channel name to URL.
    pub conda_channels: BTreeMap<String, String>,
    pub wheel_index: Option<String>,
    pub debian_mirror: Option<String>,
    /// The start of a vendor's URL, to what replaces it.
    pub rewrite: BTreeMap<String, String>,
    /// Host, or host and port, to bearer token.
    pub tokens: BTreeMap<String, String>,
    /// Seconds of silence after which a connection counts as stalled.
    pub timeout: Option<u64>,
    /// Folders outside a project that its `source.path` may name.
    pub source_folders: Vec<PathBuf>,
    /// Consent to source builds on a machine that cannot confine them.
    pub unconfined_builds: bool,
    /// Folders are still read.
    #[serde(skip)]
    pub offline: bool,
}

impl Settings {
    pub fn path() -> Option<PathBuf> {
        Some(dirs::config_dir()?.join("cutool/config.toml"))
    }

    pub fn load() -> Result<Self> {
        let mut settings = match Self::path().filter(|path| path.exists()) {
            // The usual report would print the faulty line, which may hold a token.
            Some(path) => toml::from_str(&Source::read(&path)?.text).map_err(|error: toml::de::Error| {
                Diagnostic::new(format!("cannot read {}: {}", path.display(), error.message()))
            })?,
            None => Self::default(),
        };
        settings.mirror = variable("CUTOOL_MIRROR").or(settings.mirror);
        settings.cache = variable("CUTOOL_CACHE").or(settings.cache);
        for key in variable("CUTOOL_TRUSTED_KEYS").unwrap_or_default().replace(',', " ").split_whitespace() {
            let key = key.parse().map_err(|error| Diagnostic::caused_by(&error).context("in CUTOOL_TRUSTED_KEYS"))?;
            settings.trusted_keys.push(key);
        }
        Ok(settings)
    }
}

/// An empty variable counts as unset.
pub fn variable(name: &str) -> Option<String> {
    std::env::var(name).ok().filter(|value| !value.is_empty())
}

/// The folder of the store and all other state.
pub fn home() -> Result<PathBuf> {
    let given = std::env::var_os("CUTOOL_HOME").filter(|home| !home.is_empty()).map(PathBuf::from);
    let home = given.or_else(|| Some(dirs::data_dir()?.join("cutool")));
    let home = home.ok_or_else(|| Diagnostic::new("this user has no home folder").hint("set CUTOOL_HOME"))?;
    plain_name(std::path::absolute(home)?)
}

/// nvcc and Makefiles pass paths through a shell, so a store with spaces or quotes in its path is used by way of
/// a symlink. Some characters break the compilers' own search paths even so.
fn plain_name(home: PathBuf) -> Result<PathBuf> {
    let real = home.canonicalize().unwrap_or_else(|_| home.clone());
    let Some(text) = real.to_str().filter(|text| !text.contains([':', ';', '$', '\\', '"', '\n'])) else {
        return Err(Diagnostic::new(format!("compilers cannot run from {}", real.display()))
            .hint("set CUTOOL_HOME to a UTF-8 path with no `:`, `;`, `$`, `\\`, `\"` or line break"));
    };
    if text.chars().all(|c| c.is_ascii_alphanumeric() || "/._-+@".contains(c)) {
        return Ok(real);
    }
    let link = crate::host::private_folder()?.join(Digest::of(text.as_bytes()).short());
    if !link.exists() {
        fs_err::create_dir_all(&real)?;
        fs_err::os::unix::fs::symlink(&real, &link).or_else(|error| if link.exists() { Ok(()) } else { Err(error) })?;
    }
    Ok(link)
}
