//! pip's settings.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::LazyLock;

use super::{Broken, Transport, boolean, path_in, python_authorities, read, urls, user_path};
use crate::base::diagnostic::Result;
use crate::base::variable;

/// Values by their section and key.
#[derive(Debug, Default)]
pub struct Config(BTreeMap<(String, String), String>);

pub fn config() -> Result<&'static Config> {
    static CONFIG: LazyLock<Result<Config, Broken>> = LazyLock::new(|| {
        let mut config = Config::default();
        for path in files() {
            let broken = |line| Broken::file(&path, format_args!("line {line} is no [section] and no setting in one"));
            read(&path)?.map_or(Ok(()), |text| config.merge(&text)).map_err(broken)?;
        }
        Ok(config)
    });
    CONFIG.as_ref().map_err(|broken| broken.report("wheel-index"))
}

/// The one that wins last.
fn files() -> Vec<PathBuf> {
    let named = path_in("PIP_CONFIG_FILE");
    if named.as_ref().is_some_and(|path| path == "/dev/null") {
        return Vec::new();
    }
    let system = variable("XDG_CONFIG_DIRS").unwrap_or("/etc/xdg".into());
    let system = std::env::split_paths(&system).map(|folder| folder.join("pip")).chain(["/etc".into()]);
    let user = [dirs::home_dir().map(|home| home.join(".pip")), dirs::config_dir().map(|folder| folder.join("pip"))];
    let user = user.into_iter().flatten().filter(|_| named.as_ref().is_none_or(|path| !path.exists()));
    let site = path_in("VIRTUAL_ENV").or_else(|| path_in("CONDA_PREFIX"));
    system.chain(user).chain(site).map(|folder| folder.join("pip.conf")).chain(named.clone()).collect()
}

impl Config {
    /// Reads the format of Python's `configparser`. The error is a line's number.
    fn merge(&mut self, text: &str) -> Result<(), usize> {
        let mut section = None;
        // The last setting and its indentation. Lines that are indented further continue its value.
        let mut last: Option<((String, String), usize)> = None;
        for (number, line) in (1_usize..).zip(text.lines()) {
            let (content, indent) = (line.trim(), line.len() - line.trim_start().len());
            if content.is_empty() || content.starts_with(['#', ';']) {
                continue;
            }
            if let Some((key, _)) = last.as_ref().filter(|(_, outer)| indent > *outer) {
                self.0.entry(key.clone()).or_default().extend(["\n", content]);
            } else if let Some((name, _)) = content.strip_prefix('[').and_then(|rest| rest.rsplit_once(']')) {
                (section, last) = (Some(name), None);
            } else {
                let (section, (name, value)) = section.zip(content.split_once(['=', ':'])).ok_or(number)?;
                let key = (section.to_owned(), name.trim().trim_start_matches("--").to_lowercase().replace('_', "-"));
                self.0.insert(key.clone(), value.trim().to_owned());
                last = Some((key, indent));
            }
        }
        Ok(())
    }

    fn get(&self, key: &str) -> Option<String> {
        let in_section = |section: &str| self.0.get(&(section.into(), key.into())).filter(|value| !value.is_empty());
        variable(&format!("PIP_{}", key.to_uppercase().replace('-', "_")))
            .or_else(|| Some(["download", "install", "global"].into_iter().find_map(in_section)?.trim().to_owned()))
    }

    fn list(&self, key: &str) -> Vec<String> {
        self.get(key).unwrap_or_default().split_whitespace().map(str::to_owned).collect()
    }

    /// The indexes that the settings name.
    pub fn indexes(&self) -> Vec<String> {
        if self.get("no-index").is_some_and(|value| boolean(&value) == Some(true)) {
            return Vec::new();
        }
        self.get("index-url").into_iter().chain(self.list("extra-index-url")).collect()
    }

    /// Whether pip knows of more than [`Self::indexes`] gives: its default index, `find-links` or a client certificate.
    pub fn needs_pip(&self) -> bool {
        self.indexes().is_empty()
            || self.get("index-url").is_none()
            || ["find-links", "client-cert"].iter().any(|key| self.get(key).is_some())
    }

    pub(super) fn transport(&self) -> Transport {
        Transport {
            addresses: urls(&self.indexes()),
            proxies: self.get("proxy").map(|proxy| ("all".to_owned(), proxy)).into_iter().collect(),
            authorities: self.get("cert").as_deref().map(user_path).or_else(python_authorities),
            unverified: self.list("trusted-host"),
        }
    }
}
