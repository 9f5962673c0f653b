//! The settings and package caches of conda, mamba and pixi.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use rattler_conda_types::ChannelConfig;
use regex::{Captures, Regex};
use serde_yaml_ng::Value;

use super::{Broken, Transport, boolean, path_in, python_authorities, read, urls, user_path};
use crate::base::diagnostic::Result;
use crate::base::variable;

#[derive(Debug, Default)]
pub struct Config {
    channel_alias: Option<String>,
    /// The one that wins first.
    channels: Vec<String>,
    custom_channels: BTreeMap<String, String>,
    /// From mamba's `mirrored_channels` and conda's `custom_multichannels`.
    mirrors: BTreeMap<String, Vec<String>>,
    proxy_servers: BTreeMap<String, String>,
    ssl_verify: Option<String>,
    pkgs_dirs: Vec<String>,
    /// Keys marked `#!final`, which nothing later overrides.
    fixed: BTreeSet<String>,
}

pub fn config() -> Result<&'static Config> {
    static CONFIG: LazyLock<Result<Config, Broken>> = LazyLock::new(Config::load);
    CONFIG.as_ref().map_err(|broken| broken.report("conda-channels"))
}

fn roots() -> impl Iterator<Item = PathBuf> {
    let of_program = path_in("CONDA_EXE").and_then(|program| Some(program.parent()?.parent()?.to_owned()));
    path_in("CONDA_ROOT").or(of_program).into_iter().chain(path_in("MAMBA_ROOT_PREFIX"))
}

/// The one that wins last.
fn files() -> Vec<PathBuf> {
    let inside = |folder: PathBuf| [".condarc", "condarc", "condarc.d", ".mambarc"].map(|name| folder.join(name));
    let home = |name| Some(dirs::home_dir()?.join(name));
    let system = ["/etc/conda", "/var/lib/conda"].map(PathBuf::from).into_iter().chain(roots());
    let user = [path_in("XDG_CONFIG_HOME").map(|folder| folder.join("conda")), home(".config/conda"), home(".conda")];
    let paths = (system.chain(user.into_iter().flatten()).flat_map(inside))
        .chain([home(".condarc"), home(".mambarc")].into_iter().flatten())
        .chain(path_in("CONDA_PREFIX").into_iter().flat_map(inside))
        .chain([path_in("CONDARC"), path_in("MAMBARC")].into_iter().flatten());
    let expand = |path: PathBuf| {
        let Ok(entries) = path.read_dir() else { return BTreeSet::from([path]) };
        let is_yaml = |path: &PathBuf| path.extension().is_some_and(|ending| ending == "yml" || ending == "yaml");
        entries.flatten().map(|entry| entry.path()).filter(is_yaml).collect()
    };
    paths.flat_map(expand).collect()
}

impl Config {
    fn load() -> Result<Self, Broken> {
        let mut config = Self::default();
        for path in files() {
            read(&path)?.map_or(Ok(()), |text| config.merge(&text)).map_err(|why| Broken::file(&path, why))?;
        }
        for key in ["channel_alias", "ssl_verify"] {
            let name = format!("CONDA_{}", key.to_uppercase());
            if let Some(value) = variable(&name) {
                config.set(key, &value.into()).map_err(|why| Broken { place: name, why })?;
            }
        }
        Ok(config)
    }

    fn merge(&mut self, text: &str) -> Result<(), String> {
        let mut document: Value = serde_yaml_ng::from_str(text).map_err(|error| match error.location() {
            Some(at) => format!("it is not valid YAML (line {})", at.line()),
            None => "it is not valid YAML".to_owned(),
        })?;
        document.apply_merge().map_err(|_| "a `<<` in it names no table")?;
        for (key, value) in table(&document, |value| Some(value.clone())).ok_or("it is not a table of settings")? {
            self.set(&key, &value)?;
        }
        let marked = text.lines().filter(|line| line.trim_end().ends_with("#!final"));
        self.fixed.extend(marked.filter_map(|line| Some(line.split_once(':')?.0.to_owned())));
        Ok(())
    }

    fn set(&mut self, key: &str, value: &Value) -> Result<(), String> {
        if value.is_null() || self.fixed.contains(key) {
            return Ok(());
        }
        let expected = |what| format!("{key} must be {what}");
        let addresses = || table(value, text).ok_or_else(|| expected("a table of addresses"));
        let items = || list(value).ok_or_else(|| expected("a list"));
        match key {
            "channel_alias" => {
                let alias = text(value).filter(|alias| alias.contains("://"));
                self.channel_alias = Some(alias.ok_or_else(|| expected("a URL"))?);
            }
            "channels" | "channel" => drop(self.channels.splice(..0, items()?)),
            "pkgs_dirs" => self.pkgs_dirs.extend(items()?),
            "custom_channels" => self.custom_channels.extend(addresses()?),
            "proxy_servers" => self.proxy_servers.extend(addresses()?),
            "mirrored_channels" | "custom_multichannels" => {
                self.mirrors.extend(table(value, list).ok_or_else(|| expected("a table of lists"))?);
            }
            "ssl_verify" | "verify_ssl" => {
                self.ssl_verify = Some(text(value).ok_or_else(|| expected("true, false or a path"))?);
            }
            _ => {}
        }
        Ok(())
    }

    /// The addresses to try for `channel`, in order. Never empty.
    pub fn channel_addresses(&self, channel: &str) -> Vec<String> {
        let is_address = |text: &&String| text.contains("://") || text.starts_with('/');
        match self.mirrors.get(channel).filter(|mirrors| !mirrors.is_empty()) {
            Some(mirrors) => mirrors
                .iter()
                .map(|mirror| if is_address(&mirror) { mirror.clone() } else { self.address(mirror) })
                .collect(),
            None => vec![self.address(channel)],
        }
    }

    fn address(&self, channel: &str) -> String {
        let under = |base: &str| format!("{}/{channel}", base.trim_end_matches('/'));
        // `conda-forge/label/dev` is on the server of `conda-forge`.
        let custom = Path::new(channel).ancestors().find_map(|name| self.custom_channels.get(name.to_str()?));
        let is_listed =
            |url: &&String| url.contains("://") && url.trim_end_matches('/').ends_with(&format!("/{channel}"));
        (custom.or(self.channel_alias.as_ref()).map(|base| under(base)))
            .or_else(|| self.channels.iter().find(is_listed).cloned())
            .unwrap_or_else(|| under(ChannelConfig::default_with_root_dir(PathBuf::new()).channel_alias.as_str()))
    }

    pub(super) fn transport(&self) -> Transport {
        let named = self.custom_channels.values().chain(self.mirrors.values().flatten());
        let verify = self.ssl_verify.as_deref().filter(|verify| !["truststore", "<system>", ""].contains(verify));
        Transport {
            addresses: urls(named.chain(&self.channel_alias).chain(&self.channels)),
            proxies: self.proxy_servers.clone(),
            authorities: verify.filter(|verify| boolean(verify).is_none()).map(user_path).or_else(python_authorities),
            unverified: Vec::from_iter((verify.and_then(boolean) == Some(false)).then(|| "*".into())),
        }
    }
}

/// With `$NAME` and `${NAME}` replaced. As in conda, a variable that is not set stays as it is written.
fn text(value: &Value) -> Option<String> {
    static VARIABLE: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"\$(?:([A-Za-z0-9_]+)|\{([^}]+)\})").expect("a valid pattern"));
    let expand = |found: &Captures<'_>| {
        let (whole, [name]) = found.extract();
        std::env::var(name).unwrap_or_else(|_| whole.to_owned())
    };
    match value {
        Value::String(text) => Some(VARIABLE.replace_all(text, expand).into()),
        Value::Bool(value) => Some(value.to_string()),
        Value::Number(value) => Some(value.to_string()),
        _ => None,
    }
}

fn list(value: &Value) -> Option<Vec<String>> {
    value.as_sequence()?.iter().filter(|item| !item.is_null()).map(text).collect()
}

fn table<T>(value: &Value, item: impl Fn(&Value) -> Option<T>) -> Option<Vec<(String, T)>> {
    if value.is_null() {
        return Some(Vec::new());
    }
    let entries = value.as_mapping()?.iter().filter(|(_, value)| !value.is_null());
    entries.map(|(key, value)| Some((text(key)?, item(value)?))).collect()
}

/// The folders in which the user's package managers keep what they have downloaded.
pub fn package_caches() -> &'static [PathBuf] {
    static CACHES: LazyLock<Vec<PathBuf>> = LazyLock::new(|| {
        let usual = [".conda", ".mamba", ".local/share/mamba", "micromamba", "miniforge3", "miniconda3", "anaconda3"];
        let roots = (roots().chain(usual.iter().filter_map(|name| Some(dirs::home_dir()?.join(name)))))
            .chain(["PIXI_CACHE_DIR", "RATTLER_CACHE_DIR"].into_iter().filter_map(path_in))
            .chain(["pixi", "rattler/cache"].iter().filter_map(|name| Some(dirs::cache_dir()?.join(name))));
        let from_variable = variable("CONDA_PKGS_DIRS").unwrap_or_default();
        let from_files = config().ok().into_iter().flat_map(|config| &config.pkgs_dirs).map(String::as_str);
        let named = from_variable.split(',').chain(from_files).map(user_path);
        let caches = named.chain(roots.map(|root| root.join("pkgs"))).filter(|folder| folder.is_dir());
        caches.flat_map(|cache| by_channel(&cache).chain([cache])).collect()
    });
    &CACHES
}

/// mamba files archives under `SCHEME/HOST/CHANNEL/SUBDIR`, where a channel's path may have several parts.
fn by_channel(cache: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    // Unpacked packages lie beside the archives.
    let may_hold_archives =
        |entry: &walkdir::DirEntry| entry.file_type().is_dir() && !entry.path().join("info").exists();
    let walk = move |top| walkdir::WalkDir::new(top).max_depth(8).into_iter().filter_entry(may_hold_archives).flatten();
    ["https", "http"].map(|scheme| cache.join(scheme)).into_iter().flat_map(walk).map(walkdir::DirEntry::into_path)
}
