//! What belongs to the user and the machine, and never to a project: the store, mirrors and credentials.

use std::collections::BTreeMap;
use std::path::PathBuf;

use serde::Deserialize;

use crate::base::diagnostic::{Diagnostic, Result, Source};
use crate::base::signature::PublicKey;
use crate::base::variable;

#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub struct Settings {
    /// A folder or URL that holds each archive under its SHA-256. When set, no upstream is asked.
    pub mirror: Option<String>,
    /// The team cache: a folder, or an HTTP or S3 URL. It is asked before the mirror and upstream.
    pub cache: Option<String>,
    /// Whose signature is accepted for a tree that no lock gives a hash for.
    pub trusted_keys: Vec<PublicKey>,
    /// The file that holds the key to sign with.
    pub signing_key: Option<PathBuf>,
    /// Channel name to URL.
    pub conda_channels: BTreeMap<String, String>,
    pub wheel_index: Option<String>,
    pub debian_mirror: Option<String>,
    /// The start of a vendor's URL, to what replaces it.
    pub rewrite: BTreeMap<String, String>,
    /// Bearer tokens, by `HOST`, `HOST:PORT` or `SCHEME://HOST:PORT`.
    pub tokens: BTreeMap<String, String>,
    /// Seconds of silence after which a connection counts as stalled.
    pub timeout: Option<u64>,
    /// Seconds for the name look-up, the proxy and the TLS handshake together.
    pub connect_timeout: Option<u64>,
    /// Folders outside a project that its `source.path` may name.
    pub source_folders: Vec<PathBuf>,
    /// Consent to source builds on a machine that cannot confine them.
    pub unconfined_builds: bool,
    /// Project folders whose files may belong to other users. `FOLDER/*` is all below one, and `*` is all.
    pub safe_directories: Vec<PathBuf>,
    /// Programs of the host to put on every shell's `PATH`.
    pub host_tools: Vec<String>,
    /// Variables to let into every shell.
    pub pass_env: Vec<String>,
    /// Installations from outside the lock to let into every shell.
    pub prefixes: Vec<PathBuf>,
    /// Folders are still read.
    #[serde(skip)]
    pub offline: bool,
}

impl Settings {
    pub fn path() -> Option<PathBuf> {
        Some(dirs::config_dir()?.join("cutool/config.toml"))
    }

    /// Any line may hold a secret, so an error gives the line's number and quotes no value.
    fn parse(source: &Source) -> Result<Self> {
        toml::from_str(&source.text).map_err(|error: toml::de::Error| {
            let before = source.text.bytes().take(error.span().map_or(0, |span| span.start));
            let line = before.filter(|byte| *byte == b'\n').count() + 1;
            Diagnostic::new(format!(
                "cannot read {}, line {line}: {}",
                source.path.display(),
                without_values(error.message())
            ))
        })
    }

    pub fn load() -> Result<Self> {
        let mut settings = match Self::path().filter(|path| path.exists()) {
            Some(path) => Self::parse(&*Source::read(&path)?)?,
            None => Self::default(),
        };
        settings.mirror = variable("CUTOOL_MIRROR").or(settings.mirror);
        settings.cache = variable("CUTOOL_CACHE").or(settings.cache);
        settings.safe_directories.extend(variable("CUTOOL_SAFE_DIRECTORIES").iter().flat_map(std::env::split_paths));
        for key in variable("CUTOOL_TRUSTED_KEYS").unwrap_or_default().replace(',', " ").split_whitespace() {
            let key = key.parse().map_err(|error| Diagnostic::caused_by(&error).context("in CUTOOL_TRUSTED_KEYS"))?;
            settings.trusted_keys.push(key);
        }
        Ok(settings)
    }
}

/// serde's messages have the form `invalid type: string "VALUE", expected a map`.
fn without_values(message: &str) -> String {
    let Some((found, expected)) = message.rsplit_once(", expected ") else { return message.to_owned() };
    let is_plain = |name: &str| name.len() < 24 && name.chars().all(|c| c.is_ascii_lowercase() || "-_`".contains(c));
    match found.strip_prefix("unknown field ") {
        Some(name) if is_plain(name) => format!("unknown setting {name}, expected {expected}"),
        Some(_) => format!("unknown setting, expected {expected}"),
        None if found.contains(['"', '`']) => format!("expected {expected}"),
        None => message.to_owned(),
    }
}
