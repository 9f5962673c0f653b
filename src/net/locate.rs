//! Turns an artifact's locations into addresses, by the user's settings and those of the usual clients.

use std::fmt;
use std::path::PathBuf;

use url::Url;

use super::clients::{ConfiguredBy, apt, conda, pip};
use super::credentials::redact;
use crate::base::artifact::{Artifact, Location};
use crate::base::conda_file::CondaFile;
use crate::base::diagnostic::{Diagnostic, Result};
use crate::base::settings::Settings;

#[derive(Debug, Clone)]
pub enum Place {
    File(PathBuf),
    Url(Url, ConfiguredBy),
    /// A project's page on a Python package index, which links to the file.
    Index(Url, ConfiguredBy),
    /// Wherever `pip download` looks.
    Pip,
}

impl Place {
    pub fn url(url: Url) -> Self {
        Self::Url(url, ConfiguredBy::Cutool)
    }

    pub(super) fn is_remote(&self) -> bool {
        matches!(self, Self::Url(..) | Self::Index(..))
    }

    /// `inner` under `base`, which is a URL or a folder.
    pub fn under(base: &str, inner: &str) -> Result<Self> {
        Self::configured(base, inner, ConfiguredBy::Cutool)
    }

    fn configured(base: &str, inner: &str, by: ConfiguredBy) -> Result<Self> {
        if !base.contains("://") {
            return Ok(Self::File(PathBuf::from(base).join(inner)));
        }
        let bad = |why: &dyn fmt::Display| {
            Diagnostic::new(format!("the address of a mirror or channel is not usable: {why}"))
                .hint("give a folder, or a URL that starts with https://, http:// or file://")
        };
        let mut url = Url::parse(base).map_err(|error| bad(&error))?;
        if !inner.is_empty() {
            url.path_segments_mut().map_err(|()| bad(&"it has no path"))?.pop_if_empty().extend(inner.split('/'));
        }
        match url.scheme() {
            "http" | "https" => Ok(Self::Url(url, by)),
            "file" => url.to_file_path().map(Self::File).map_err(|()| bad(&"it names another host")),
            _ => Err(bad(&"its scheme is not supported")),
        }
    }
}

/// Never shows a login, a query, or the token in a conda channel's path.
impl fmt::Display for Place {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            // It may be a URL that was written without its scheme.
            Self::File(path) if path.is_relative() => f.write_str(&redact(&path.to_string_lossy())),
            Self::File(path) => path.display().fmt(f),
            Self::Pip => f.write_str("pip download"),
            Self::Url(url, _) | Self::Index(url, _) => {
                f.write_str(&redact(&(url.origin().ascii_serialization() + url.path())))
            }
        }
    }
}

/// The places to try, in order.
pub fn places(artifact: &Artifact, settings: &Settings) -> Result<Vec<Place>> {
    let mut places = Vec::from_iter(in_conda_cache(artifact));
    if let Some(mirror) = &settings.mirror {
        places.push(Place::under(mirror, &artifact.sha256.to_string())?);
        return Ok(places);
    }
    for location in &artifact.from {
        match location {
            Location::Conda(folder) => {
                let (channel, subdir) = folder.split();
                places.extend(in_channel(channel, &format!("{subdir}/{}", artifact.file), settings)?);
            }
            Location::Wheel(project) => places.extend(on_indexes(project.as_str(), artifact, settings)?),
            Location::Debian(folder) => {
                let (mirrors, by) = match &settings.debian_mirror {
                    Some(mirror) => (std::slice::from_ref(mirror), ConfiguredBy::Cutool),
                    None => (apt::mirrors(), ConfiguredBy::Apt),
                };
                for mirror in mirrors {
                    places.push(Place::configured(mirror, &format!("{folder}/{}", artifact.file), by)?);
                }
            }
            Location::Url(url) => places.push(rewritten(url, settings)?),
        }
    }
    Ok(places)
}

/// A file of the right name and size that conda or its like has downloaded. It is hashed like any other.
fn in_conda_cache(artifact: &Artifact) -> Option<Place> {
    artifact.conda_file()?;
    let fits = |file: std::fs::Metadata| file.is_file() && artifact.size.is_none_or(|size| size == file.len());
    let mut paths = conda::package_caches().iter().map(|cache| cache.join(&artifact.file));
    paths.find(|path| path.metadata().is_ok_and(fits)).map(Place::File)
}

/// The folders in which conda, mamba or pixi has unpacked a package of this name. Nothing about them is checked.
pub fn unpacked_in_conda_caches(artifact: &Artifact) -> Vec<PathBuf> {
    let Some(CondaFile { name, version, build, .. }) = artifact.conda_file() else { return Vec::new() };
    let folders = conda::package_caches().iter().map(|cache| cache.join(format!("{name}-{version}-{build}")));
    folders.filter(|folder| folder.is_dir()).collect()
}

/// The places of the file `inner` in a conda channel.
pub fn in_channel(channel: &str, inner: &str, settings: &Settings) -> Result<Vec<Place>> {
    if let Some(own) = settings.conda_channels.get(channel) {
        return Ok(vec![Place::under(own, inner)?]);
    }
    let addresses = conda::config()?.channel_addresses(channel);
    let place = |base: &String| Place::configured(base, inner, ConfiguredBy::Conda);
    addresses.iter().map(place).collect::<Result<_>>().map_err(|error| error.context("in conda's settings (.condarc)"))
}

fn on_indexes(project: &str, wheel: &Artifact, settings: &Settings) -> Result<Vec<Place>> {
    let on = |index: &str, by| match Place::configured(index, &format!("{project}/"), by)? {
        Place::Url(page, by) => Ok(Place::Index(page, by)),
        _ => Place::under(index, &format!("{project}/{}", wheel.file)),
    };
    if let Some(own) = &settings.wheel_index {
        return Ok(vec![on(own, ConfiguredBy::Cutool)?]);
    }
    let (config, indexes) = (pip::config()?, pip::config()?.indexes());
    let places =
        indexes.iter().map(|index| on(index, ConfiguredBy::Pip)).chain(config.needs_pip().then_some(Ok(Place::Pip)));
    places.collect::<Result<_>>().map_err(|error| error.context("in pip's settings (pip.conf)"))
}

fn rewritten(url: &Url, settings: &Settings) -> Result<Place> {
    let origin = |address: &str| Url::parse(address).ok().filter(Url::has_host).map(|url| url.origin());
    let apply = |(old, new): (&String, &String)| {
        let address = format!("{new}{}", url.as_str().strip_prefix(old)?);
        // What a lock appends must not turn the user's server, and the login in its address, into another.
        (origin(new).is_none() || origin(&address) == origin(new)).then_some(address)
    };
    // In reverse order, a longer start comes before a shorter one.
    match settings.rewrite.iter().rev().find_map(apply) {
        Some(address) if address.contains("://") => Place::under(&address, ""),
        Some(path) => Ok(Place::File(path.into())),
        None => Ok(Place::url(url.clone())),
    }
}
