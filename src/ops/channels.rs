//! Gets a channel's lists of packages, and keeps them in the store's cache as the server sent them.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::io::{Read, Write};
use std::path::Path;
use std::sync::Arc;

use crate::base::diagnostic::{Diagnostic, Result};
use crate::base::digest::Key;
use crate::base::progress::{Event, Progress};
use crate::base::settings::Settings;
use crate::net::documents::{self, Versioned};
use crate::net::{Place, in_channel};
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

impl Channels<'_> {
    pub fn repodata(&self, channel: &str, subdir: &str, lists: &Lists) -> Result<Arc<Repodata>> {
        let name = format!("{channel}/{subdir}");
        if let Some(repodata) = lists.0.borrow().get(&name) {
            return Ok(Arc::clone(repodata));
        }
        let mut error = Diagnostic::new(format!("cannot get the list of packages in {name}, which [conda] needs"));
        for file in [COMPRESSED, PLAIN] {
            for place in in_channel(channel, &format!("{subdir}/{file}"), self.settings)? {
                match self.load(&place, file == COMPRESSED, &name) {
                    Ok(repodata) => return Ok(Arc::clone(lists.0.borrow_mut().entry(name).or_insert(repodata.into()))),
                    Err(why) => error = error.note(format!("{place}: {why}")),
                }
            }
        }
        Err(error.hint(if self.settings.offline {
            "run `cutool lock` without --offline, and commit the lock; it then needs no network"
        } else {
            "check the network, or give the channel's address under [conda-channels] in cutool's settings"
        }))
    }

    fn load(&self, place: &Place, compressed: bool, name: &str) -> Result<Repodata> {
        let url = match place {
            Place::File(path) => return parse(&std::fs::read(path)?, compressed),
            Place::Url(url, _) | Place::Index(url, _) => url,
            Place::Pip => return Err(Diagnostic::new("it is no channel")),
        };
        let path = self.store.area(Area::Cache).join(Key::builder("repodata").field(url.as_str()).finish().to_string());
        let cached = read_cached(&path).and_then(|old| Some((parse(&old.body, compressed).ok()?, old.version)));
        let (cached, version) = cached.unzip();
        let starting = || self.progress.report(Event::Status(&format!("fetching the list of packages in {name}")));
        let Some(new) = documents::read_if_changed(place, version.as_deref(), MAX_BYTES, self.settings, starting)?
        else {
            return cached.ok_or_else(|| Diagnostic::new("the cached list is gone"));
        };
        drop(cached);
        let repodata = parse(&new.body, compressed)?;
        // With a read-only store, the next run downloads it again.
        let _ = self.store.writer().and_then(|store| write_cached(&new, store.scratch()?.path(), &path));
        Ok(repodata)
    }
}

/// On disk, the version is the first line.
fn read_cached(path: &Path) -> Option<Versioned> {
    let mut body = std::fs::read(path).ok()?;
    let end = memchr::memchr(b'\n', &body)?;
    let version = body.drain(..=end).take(end).collect();
    Some(Versioned { version, body })
}

fn write_cached(list: &Versioned, scratch: &Path, path: &Path) -> std::io::Result<()> {
    let staged = scratch.join("repodata");
    let mut file = fs_err::File::create(&staged)?;
    [&list.version[..], b"\n", &list.body].iter().try_for_each(|part| file.write_all(part))?;
    fs_err::rename(staged, path)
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
