//! A bundle: one tar file that holds a table of contents, a cache and a mirror.

use std::collections::BTreeMap;
use std::io::{self, BufReader, BufWriter, Read};
use std::path::Path;

use serde::{Deserialize, Serialize};

use super::{files, remote_cache};
use crate::base::atomic;
use crate::base::diagnostic::{Diagnostic, Result};
use crate::base::digest;
use crate::base::digest::{ContentHash, Key};
use crate::project::lock::Lock;
use crate::project::package::{Package, Unpack, pinned_tree_key};

/// The folder of the mirror. The cache is at the top.
pub const ARCHIVES: &str = "archives";
const CONTENTS: &str = "cutool-bundle.json";
const VERSION: u64 = 2;
const MAX_CONTENTS: u64 = 16 << 20;

#[derive(Debug, Serialize, Deserialize)]
pub struct Contents {
    version: u64,
    /// The trees in the cache: the name of each, by its key.
    pub trees: BTreeMap<Key, String>,
    /// The archives in the mirror, and how to unpack them.
    pub unpack: Vec<Unpack>,
}

impl Contents {
    pub fn new(trees: BTreeMap<Key, String>, unpack: Vec<Unpack>) -> Self {
        Self { version: VERSION, trees, unpack }
    }
}

/// The hash of each tree that the importing machine knows for itself, by its key in the store.
pub type Known = BTreeMap<Key, ContentHash>;

/// `from_recipes` is [`Catalog::trees`](crate::project::catalog::Catalog::trees).
pub fn known(lock: &Lock, from_recipes: &BTreeMap<Key, ContentHash>) -> Known {
    let archives = lock.environments.iter().flat_map(|env| &env.packages).flat_map(Package::archives);
    let locked = archives.filter_map(|(unpack, archive)| Some((unpack.tree_key(archive), archive.tree?)));
    from_recipes.iter().map(|(key, tree)| (pinned_tree_key(*key, *tree), *tree)).chain(locked).collect()
}

/// Writes `contents` and the files of `folder` as the bundle `path`, and gives its size.
pub fn write(path: &Path, contents: &Contents, folder: &Path) -> Result<u64> {
    let path = std::path::absolute(path)?;
    let mut file = atomic::temporary(path.parent().unwrap_or(&path))?;
    let mut tar = tar::Builder::new(BufWriter::with_capacity(1 << 20, &mut file));
    let json = digest::to_json(contents);
    tar.append_data(&mut files::header(tar::EntryType::Regular, 0o644, json.len() as u64), CONTENTS, &json[..])?;
    for entry in walkdir::WalkDir::new(folder).sort_by_file_name() {
        let entry = entry.map_err(io::Error::from)?;
        if let (true, Ok(name)) = (entry.file_type().is_file(), entry.path().strip_prefix(folder)) {
            let member = fs_err::File::open(entry.path())?;
            tar.append_data(
                &mut files::header(tar::EntryType::Regular, 0o644, member.metadata()?.len()),
                name,
                member,
            )?;
        }
    }
    tar.into_inner()?.into_inner().map_err(io::IntoInnerError::into_error)?;
    let size = file.as_file().metadata()?.len();
    atomic::publish(file, &path)?;
    Ok(size)
}

/// Whether `path` can be replaced with no loss: it is absent, empty or a bundle.
pub fn may_replace(path: &Path) -> bool {
    let mut name = Vec::new();
    match std::fs::File::open(path).and_then(|file| file.take(CONTENTS.len() as u64).read_to_end(&mut name)) {
        Ok(_) => path.is_file() && (name.is_empty() || name == CONTENTS.as_bytes()),
        Err(error) => error.kind() == io::ErrorKind::NotFound,
    }
}

/// Copies the bundle's files into the empty `folder`. Nothing is known yet about what they hold.
pub fn extract(path: &Path, folder: &Path) -> Result<Contents> {
    let mut tar = tar::Archive::new(BufReader::with_capacity(1 << 20, fs_err::File::open(path)?));
    // Raw, so that a header cannot ask for memory to hold a long name.
    let mut entries = tar.entries()?.raw(true);
    let first = entries.next().and_then(io::Result::ok).filter(|entry| *entry.path_bytes() == *CONTENTS.as_bytes());
    let first =
        first.ok_or_else(|| Diagnostic::new("it is not a bundle").hint("make one with `cutool bundle create`"))?;
    let contents = parse(first.take(MAX_CONTENTS))?;

    let parts =
        [ARCHIVES.to_owned(), format!("{}/trees", remote_cache::FORMAT), format!("{}/packs", remote_cache::FORMAT)];
    parts.iter().try_for_each(|part| fs_err::create_dir_all(folder.join(part)))?;
    for entry in entries {
        let mut entry = entry.map_err(damaged)?;
        let name = String::from_utf8_lossy(&entry.path_bytes()).into_owned();
        let is_known =
            |(part, hash): (&str, &str)| parts.iter().any(|known| known == part) && hash.parse::<Key>().is_ok();
        if !entry.header().entry_type().is_file() || !name.rsplit_once('/').is_some_and(is_known) {
            return Err(damaged(format_args!("{name:?} has no place in a bundle")));
        }
        if io::copy(&mut entry, &mut fs_err::File::create(folder.join(&name))?)? != entry.size() {
            return Err(damaged("it ends too early"));
        }
    }
    Ok(contents)
}

fn parse(json: impl Read) -> Result<Contents> {
    let json: serde_json::Value = serde_json::from_reader(json).map_err(damaged)?;
    match json["version"].as_u64() {
        Some(version) if !(1..=VERSION).contains(&version) => {
            Err(Diagnostic::new(format!("it is of version {version}, and this cutool reads up to version {VERSION}"))
                .hint("use the same release of cutool on both machines"))
        }
        _ => Contents::deserialize(json).map_err(damaged),
    }
}

pub fn damaged(why: impl std::fmt::Display) -> Diagnostic {
    Diagnostic::new(format!("it is damaged: {why}"))
        .hint("copy it again, or make a new one with `cutool bundle create`")
}
