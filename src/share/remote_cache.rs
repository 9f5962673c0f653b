//! Where a cache keeps its files: a folder, a web server or a bucket.

use std::io::Read;
use std::path::Path;

use super::listing::{self, Listing};
use super::s3::Bucket;
use crate::base::atomic;
use crate::base::diagnostic::{Diagnostic, Result};
use crate::base::digest::Key;
use crate::base::settings::Settings;
use crate::net::{Place, documents};

/// The version of the cache's layout. Each listing names the version of its own format.
pub const FORMAT: &str = "v1";

pub enum RemoteCache {
    /// A folder, or a web server, which can only be read.
    Files(String),
    Bucket(Box<Bucket>),
}

impl RemoteCache {
    pub fn open(address: &str, settings: &Settings) -> Result<Self> {
        if let Some(rest) = address.strip_prefix("s3://") {
            return Ok(Self::Bucket(Bucket::open(rest, settings)?.into()));
        }
        Place::under(address, "").map_err(|_| {
            Diagnostic::new("the address of the cache is not usable")
                .hint("give a folder, or a URL that starts with s3://, https://, http:// or file://")
        })?;
        Ok(Self::Files(address.to_owned()))
    }

    pub fn in_folder(folder: &Path) -> Self {
        Self::Files(folder.to_string_lossy().into_owned())
    }

    /// Where to read the file `name`.
    pub fn place(&self, name: &str) -> Result<Place> {
        match self {
            Self::Files(base) => Place::under(base, &versioned(name)),
            Self::Bucket(bucket) => bucket.link(&versioned(name)).map(Place::url),
        }
    }

    /// For each key its listing, or `None` if the cache has none.
    pub fn listings(&self, keys: &[Key], settings: &Settings) -> Result<Vec<Result<Option<Listing>>>> {
        let places: Vec<Place> = keys.iter().map(|key| self.place(&listing::path(*key))).collect::<Result<_>>()?;
        let answers = documents::read(&places, listing::MAX_SIZE, settings)?;
        let decode = |(answer, place): (Result<Option<Vec<u8>>>, &Place)| {
            answer?.map(|bytes| Listing::decode(&bytes).map_err(|error| error.context(place))).transpose()
        };
        Ok(answers.into_iter().zip(&places).map(decode).collect())
    }

    pub fn check_writable(&self, settings: &Settings) -> Result<()> {
        match self {
            Self::Files(base) => file(base, "").map(drop),
            Self::Bucket(_) if settings.offline => {
                Err(Diagnostic::new("--offline forbids writing to a bucket").hint("run the command without it"))
            }
            Self::Bucket(bucket) => bucket.check_writable(),
        }
    }

    /// The size of `name`, if it is there.
    pub fn size(&self, name: &str) -> Result<Option<u64>> {
        match self {
            Self::Files(base) => Ok(file(base, name)?.metadata().ok().map(|metadata| metadata.len())),
            Self::Bucket(bucket) => bucket.size(&versioned(name)),
        }
    }

    /// A reader sees the old file or the new one, and never a part.
    pub fn put(&self, name: &str, content: impl Read) -> Result<()> {
        match self {
            Self::Files(base) => Ok(atomic::write(&file(base, name)?, content)?),
            Self::Bucket(bucket) => bucket.put(&versioned(name), content),
        }
    }
}

fn versioned(name: &str) -> String {
    format!("{FORMAT}/{name}")
}

fn file(base: &str, name: &str) -> Result<std::path::PathBuf> {
    match Place::under(base, &versioned(name))? {
        Place::File(path) => Ok(path),
        _ => Err(Diagnostic::new("a cache cannot be written over plain HTTP")
            .hint("push to the folder or the s3:// bucket that the server shows")),
    }
}
