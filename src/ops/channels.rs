//! Gets a channel's lists of packages, and keeps them in the store's cache as the server sent them.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::io::{Read, Write};
use std::path::Path;
use std::sync::Arc;

use reqwest::header::{ETAG, LAST_MODIFIED};
use url::Url;

use crate::base::diagnostic::{Diagnostic, Result};
use crate::base::digest::Key;
use crate::base::progress::{Event, Progress};
use crate::base::settings::Settings;
use crate::net::http::{Client, Retries};
use crate::net::{Failure, Place, channel_url};
use crate::ops::Context;
use crate::project::conda::{Index, Repodata};
use crate::store::{Area, Store};

const COMPRESSED: &str = "repodata.json.zst";
const PLAIN: &str = "repodata.json";
/// conda-forge's largest list is a few hundred MB.
const MAX_BYTES: usize = 2 << 30;

pub struct Channels<'a> {
    pub settings: &'a Settings,
    pub store: &'a Store,
    pub progress: &'a dyn Progress,
}

/// Those that have been read, so that a command reads each once.
#[derive(Default)]
pub struct Lists(RefCell<BTreeMap<String, Arc<Repodata>>>);

/// A body, with what the server calls this version of it.
struct Download {
    version: Vec<u8>,
    body: Vec<u8>,
}

impl Channels<'_> {
    pub fn repodata(&self, channel: &str, subdir: &str, lists: &Lists) -> Result<Arc<Repodata>> {
        let name = format!("{channel}/{subdir}");
        if let Some(repodata) = lists.0.borrow().get(&name) {
            return Ok(Arc::clone(repodata));
        }
        let mut error = Diagnostic::new(format!("cannot get the list of packages in {name}, which [conda] needs"));
        let base = channel_url(channel, self.settings);
        for file in [COMPRESSED, PLAIN] {
            let place = Place::under(&base, &format!("{subdir}/{file}"))?;
            match self.load(&place, file == COMPRESSED, &name) {
                Ok(repodata) => return Ok(Arc::clone(lists.0.borrow_mut().entry(name).or_insert(repodata.into()))),
                Err(why) => error = error.note(format!("{place}: {why}")),
            }
        }
        Err(error.hint(if self.settings.offline {
            "run `cutool lock` without --offline, and commit the lock; it then needs no network"
        } else {
            "check the network, or give the channel's address under [conda-channels] in cutool's settings"
        }))
    }

    fn load(&self, place: &Place, compressed: bool, name: &str) -> Result<Repodata> {
        let Place::Url(url) = place else { return parse(&std::fs::read(place.to_string())?, compressed) };
        let path = self.store.area(Area::Cache).join(Key::builder("repodata").field(url.as_str()).finish().to_string());
        let cached = Download::read(&path).and_then(|old| Some((parse(&old.body, compressed).ok()?, old.version)));
        let (cached, version) = cached.unzip();
        let new = if self.settings.offline { None } else { self.download(url, version.as_deref(), name)? };
        let Some(new) = new else { return cached.ok_or_else(|| Diagnostic::caused_by(&Failure::Offline)) };
        drop(cached);
        let repodata = parse(&new.body, compressed)?;
        // With a read-only store, the next run downloads it again.
        let _ = self.store.writer().and_then(|store| new.write(store.scratch()?.path(), &path));
        Ok(repodata)
    }

    /// `None` if the server has the `known` version.
    fn download(&self, url: &Url, known: Option<&[u8]>, name: &str) -> Result<Option<Download>> {
        let client = Client::new(self.settings)?;
        let attempt = async || {
            let mut response = client.get(url, None).await?;
            let version = [ETAG, LAST_MODIFIED].iter().find_map(|header| response.headers().get(header));
            let version = version.map(|version| version.as_bytes().to_vec()).unwrap_or_default();
            if !version.is_empty() && known == Some(&version) {
                return Ok(None);
            }
            self.progress.report(Event::Status(&format!("fetching the list of packages in {name}")));
            let mut body = Vec::new();
            while let Some(chunk) = response.chunk().await? {
                body.extend_from_slice(&chunk);
                if body.len() > MAX_BYTES {
                    return Err(Failure::Refused(format!("it sends more than {} GiB", MAX_BYTES >> 30)));
                }
            }
            Ok(Some(Download { version, body }))
        };
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
        let outcome = runtime.block_on(async {
            let mut retries = Retries::new();
            loop {
                match attempt().await {
                    Ok(download) => return Ok::<_, Failure>(download),
                    Err(failure) => retries.pause(failure).await?,
                }
            }
        });
        runtime.shutdown_background();
        outcome.map_err(|failure| Diagnostic::caused_by(&failure))
    }
}

/// On disk, the version is the first line.
impl Download {
    fn read(path: &Path) -> Option<Self> {
        let mut body = std::fs::read(path).ok()?;
        let end = memchr::memchr(b'\n', &body)?;
        let version = body.drain(..=end).take(end).collect();
        Some(Self { version, body })
    }

    fn write(&self, scratch: &Path, path: &Path) -> std::io::Result<()> {
        let staged = scratch.join("repodata");
        let mut file = fs_err::File::create(&staged)?;
        [&self.version[..], b"\n", &self.body].iter().try_for_each(|part| file.write_all(part))?;
        fs_err::rename(staged, path)
    }
}

fn parse(body: &[u8], compressed: bool) -> Result<Repodata> {
    let mut json = Vec::new();
    if compressed {
        zstd::Decoder::new(body)?.take(MAX_BYTES as u64).read_to_end(&mut json)?;
    }
    Repodata::parse(if compressed { &json } else { body })
        .map_err(|error| Diagnostic::caused_by(&error).context("it is not a list of conda packages"))
}

/// The settings and the store are opened only for a lock that needs a channel.
impl Index for Context {
    fn repodata(&self, channel: &str, subdir: &str) -> Result<Arc<Repodata>> {
        let channels = Channels { settings: self.settings()?, store: self.store()?, progress: &*self.progress };
        channels.repodata(channel, subdir, &self.conda_lists)
    }
}
