//! Turns an artifact's locations into addresses, by the user's settings and those of the usual clients.

use std::collections::BTreeMap;
use std::fmt;
use std::path::PathBuf;
use std::sync::LazyLock;

use rattler_conda_types::ChannelConfig;
use url::Url;

use crate::base::artifact::{Artifact, Location};
use crate::base::diagnostic::{Diagnostic, Result};
use crate::base::settings::Settings;
use crate::base::variable;

#[derive(Debug, Clone)]
pub enum Place {
    File(PathBuf),
    Url(Url),
    /// A project's page on a Python package index, which links to the file.
    Index(Url),
    /// Wherever `pip download` looks.
    Pip,
}

impl Place {
    /// `inner` under `base`, which is a URL or a folder.
    pub fn under(base: &str, inner: &str) -> Result<Self> {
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
            "http" | "https" => Ok(Self::Url(url)),
            "file" => url.to_file_path().map(Self::File).map_err(|()| bad(&"it names another host")),
            scheme => Err(bad(&format_args!("`{scheme}` is not supported"))),
        }
    }
}

/// Never shows a password, a query, or the token in a conda channel's path.
impl fmt::Display for Place {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::File(path) => path.display().fmt(f),
            Self::Pip => f.write_str("pip download"),
            Self::Url(url) | Self::Index(url) => {
                f.write_str(&url.origin().ascii_serialization())?;
                let mut previous = "";
                url.path_segments().into_iter().flatten().try_for_each(|segment| {
                    write!(f, "/{}", if std::mem::replace(&mut previous, segment) == "t" { "***" } else { segment })
                })
            }
        }
    }
}

/// The places to try, in order.
pub fn places(artifact: &Artifact, settings: &Settings) -> Result<Vec<Place>> {
    if let Some(mirror) = &settings.mirror {
        return Ok(vec![Place::under(mirror, &artifact.sha256.to_string())?]);
    }
    let mut places = Vec::new();
    for location in &artifact.from {
        match location {
            Location::Conda(folder) => {
                let (channel, subdir) = folder.split();
                places.push(Place::under(&channel_url(channel, settings), &format!("{subdir}/{}", artifact.file))?);
            }
            Location::Wheel(project) => places.push(match settings.wheel_index.as_ref().or(PIP_INDEX.as_ref()) {
                Some(index) => match Place::under(index, &format!("{project}/"))? {
                    Place::Url(page) => Place::Index(page),
                    _ => Place::under(index, &format!("{project}/{}", artifact.file))?,
                },
                None => Place::Pip,
            }),
            Location::Debian(folder) => {
                for mirror in settings.debian_mirror.as_ref().map_or(APT_MIRRORS.as_slice(), std::slice::from_ref) {
                    places.push(Place::under(mirror, &format!("{folder}/{}", artifact.file))?);
                }
            }
            Location::Url(url) => {
                // In reverse order, a longer start comes before a shorter one.
                let rule = |(old, new)| Some(format!("{new}{}", url.as_str().strip_prefix::<&String>(old)?));
                let rewritten = settings.rewrite.iter().rev().find_map(rule);
                places.push(rewritten.map_or_else(|| Ok(Place::Url(url.clone())), |new| rewritten_place(&new))?);
            }
        }
    }
    Ok(places)
}

fn rewritten_place(address: &str) -> Result<Place> {
    if address.contains("://") { Place::under(address, "") } else { Ok(Place::File(address.into())) }
}

/// The address of a conda channel.
pub fn channel_url(channel: &str, settings: &Settings) -> String {
    let under = |base: &str| format!("{}/{channel}", base.trim_end_matches('/'));
    (settings.conda_channels.get(channel).cloned())
        .or_else(|| CONDARC.iter().find_map(|rc| rc.mirrored_channels.get(channel)?.first().cloned()))
        .or_else(|| CONDARC.iter().find_map(|rc| Some(under(rc.custom_channels.get(channel)?))))
        .or_else(|| variable("CONDA_CHANNEL_ALIAS").map(|alias| under(&alias)))
        .or_else(|| CONDARC.iter().find_map(|rc| rc.channel_alias.as_deref().map(under)))
        .unwrap_or_else(|| under(ChannelConfig::default_with_root_dir(PathBuf::new()).channel_alias.as_str()))
}

#[derive(Default, serde::Deserialize)]
#[serde(default)]
struct Condarc {
    channel_alias: Option<String>,
    custom_channels: BTreeMap<String, String>,
    mirrored_channels: BTreeMap<String, Vec<String>>,
}

/// The texts of a client's files, the one that wins first: one named by a variable, the user's, the system's.
fn client_files(named_by: &str, in_home: &[&str], system: &str) -> impl Iterator<Item = String> {
    let home = in_home.iter().filter_map(|file| Some(dirs::home_dir()?.join(file)));
    let paths = variable(named_by).map(PathBuf::from).into_iter().chain(home).chain([system.into()]);
    paths.filter_map(|path| std::fs::read_to_string(path).ok())
}

static CONDARC: LazyLock<Vec<Condarc>> = LazyLock::new(|| {
    let files = client_files("CONDARC", &[".mambarc", ".condarc", ".conda/.condarc"], "/etc/conda/.condarc");
    files.filter_map(|text| serde_yaml_ng::from_str(&text).ok()).collect()
});

static PIP_INDEX: LazyLock<Option<String>> = LazyLock::new(|| {
    let mut files = client_files("PIP_CONFIG_FILE", &[".config/pip/pip.conf", ".pip/pip.conf"], "/etc/pip.conf");
    variable("PIP_INDEX_URL").or_else(|| {
        files.find_map(|text| {
            let config = ini::Ini::load_from_str_noescape(&text).ok()?;
            let get = |section| ["index-url", "index_url"].iter().find_map(|key| config.get_from(Some(section), key));
            ["download", "install", "global"].into_iter().find_map(get).map(str::to_owned)
        })
    })
});

/// Debian's archive among the machine's apt sources. In both of their formats, an address is one word.
static APT_MIRRORS: LazyLock<Vec<String>> = LazyLock::new(|| {
    let parts = std::fs::read_dir("/etc/apt/sources.list.d").into_iter().flatten().flatten().map(|part| part.path());
    let texts = parts.chain(["/etc/apt/sources.list".into()]).filter_map(|path| std::fs::read_to_string(path).ok());
    let text = texts.collect::<Vec<_>>().join("\n");
    let words = text.lines().filter(|line| !line.trim_start().starts_with('#')).flat_map(str::split_whitespace);
    let addresses = words.filter_map(|word| Url::parse(word).ok());
    let mirrors = addresses.filter(|url| url.scheme().starts_with("http") && url.path().trim_matches('/') == "debian");
    mirrors.map(String::from).collect::<std::collections::BTreeSet<_>>().into_iter().collect()
});
