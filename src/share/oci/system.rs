//! The first layer of an image: glibc and the few paths that programs expect. `toolchains/shipping/image.toml` lists them.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::LazyLock;

use serde::Deserialize;

use super::layer::{Content, ImageLayer};
use crate::base::artifact::Artifact;
use crate::base::diagnostic::{Diagnostic, Result};
use crate::project::lock::Environment;
use crate::project::package::{Package, Unpack};
use crate::share::files;
use crate::store::{Assembly, Entry, Store};

#[derive(Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
pub struct BaseImage {
    glibc_archive: String,
    tools_glibc_archive: String,
    loader: String,
    pub(super) library_folder: String,
    links: BTreeMap<String, String>,
    pub loaded_by_name: Vec<String>,
    pub work_folder: String,
    writable_folders: Vec<String>,
    pub env: BTreeMap<String, String>,
    files: BTreeMap<String, String>,
}

pub static BASE: LazyLock<BaseImage> = LazyLock::new(|| {
    toml::from_str(include_str!("../../../toolchains/shipping/image.toml")).expect("the embedded image table is valid")
});

/// A package that holds only glibc for `cpu`, from the first of `environments` that builds for it.
pub fn glibc_package<'a>(environments: impl IntoIterator<Item = &'a Environment>, cpu: &str) -> Result<Package> {
    let matching = environments.into_iter().filter(|environment| environment.platform.cpu == cpu);
    let mut archives = matching.flat_map(|environment| &environment.packages).flat_map(Package::archives);
    let found = archives.find(|(_, archive)| archive.name().starts_with(&BASE.glibc_archive));
    let (unpack, archive) = found.ok_or_else(|| {
        Diagnostic::new(format!("the image needs glibc for {cpu}, and the lock pins none"))
            .hint(format!("it comes with gcc for that target: keep gcc, and add \"{cpu}\" to targets under [build]"))
    })?;
    Ok(only(unpack, archive))
}

/// The glibc that the tools of `environment` run on: one that they bring for images, or else as [`glibc_package`].
pub fn tools_glibc_package<'a>(
    environment: &'a Environment,
    others: impl IntoIterator<Item = &'a Environment>,
    cpu: &str,
) -> Result<Package> {
    let mut archives = environment.packages.iter().flat_map(Package::archives);
    match archives.find(|(_, archive)| archive.name() == BASE.tools_glibc_archive) {
        Some((unpack, archive)) => Ok(only(unpack, archive)),
        None => glibc_package([environment].into_iter().chain(others), cpu),
    }
}

fn only(unpack: &Unpack, archive: &Artifact) -> Package {
    let unpack = vec![Unpack { archives: vec![archive.clone()], ..unpack.clone() }];
    Package { tool: "glibc".into(), unpack, ..Package::default() }
}

/// The loader and the libraries beside it.
pub struct Glibc {
    /// The stored file of each library, by every name that it has.
    pub libraries: BTreeMap<String, PathBuf>,
}

impl Glibc {
    /// `assembly` is that of [`glibc_package`].
    pub fn find(store: &Store, assembly: &Assembly) -> Result<Self> {
        let trees = super::trees(store, assembly)?;
        let merged = assembly.merge(&trees)?;
        let loader = merged.keys().map(|path| path.split()).find(|(_, name)| name.starts_with(&BASE.loader));
        let (folder, _) = loader.ok_or_else(|| {
            Diagnostic::new("the pinned glibc has no loader").hint("keep its library folder in the recipe's layout")
        })?;
        let beside = merged.iter().filter(|(path, _)| path.split().0 == folder && path.split().1.contains(".so"));
        let beside: BTreeMap<&str, &Entry> = beside.map(|(path, placed)| (path.split().1, placed.entry)).collect();
        let mut libraries = BTreeMap::new();
        for (name, entry) in &beside {
            let links = std::iter::successors(Some(*entry), |entry| match entry {
                Entry::Symlink(target) => beside.get(target.rsplit('/').next()?).copied(),
                _ => None,
            });
            if let Some(object) = links.take(beside.len()).find_map(Entry::object) {
                files::open_object(store, object)?;
                libraries.insert((*name).to_owned(), store.object_path(object));
            }
        }
        Ok(Self { libraries })
    }

    pub fn loader(&self) -> Option<&str> {
        self.libraries.keys().map(String::as_str).find(|name| name.starts_with(&BASE.loader))
    }

    /// A file that has several names is stored under the first, and linked to from the others.
    pub(super) fn layer(&self) -> ImageLayer<'static> {
        let mut entries = BTreeMap::new();
        for (name, file) in &self.libraries {
            let content = match self.libraries.iter().find(|(_, other)| *other == file) {
                Some((first, _)) if first != name => Content::Symlink(first.clone()),
                _ => Content::File { source: file.clone(), executable: true },
            };
            entries.insert(format!("{}/{name}", BASE.library_folder), content);
        }
        entries.extend(BASE.links.iter().map(|(path, target)| (path.clone(), Content::Symlink(target.clone()))));
        entries.extend(BASE.files.iter().map(|(path, text)| (path.clone(), Content::Text(text))));
        entries.extend(BASE.writable_folders.iter().map(|path| (path.clone(), Content::WritableFolder)));
        ImageLayer { name: "glibc".into(), entries }
    }
}
