//! The image of an environment: a layer for each tool in each of its store folders.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use super::Image;
use super::layer::{Content, ImageLayer};
use super::system::{BASE, Glibc};
use crate::base::diagnostic::Result;
use crate::run::sandbox::{SYSTEM_LIBRARIES, Symlink};
use crate::store::{Assembly, Entry, Store, Tree};

pub struct ToolFolders<'a> {
    store: &'a Store,
    folders: Vec<(&'a Path, &'a Assembly, Vec<Tree>)>,
}

/// A program or shared library in an image.
pub struct ToolFile {
    pub tool: String,
    pub path: String,
    pub stored: PathBuf,
}

impl<'a> ToolFolders<'a> {
    /// Each of `folders` is an absolute path in the image, and the store folder that goes there.
    pub fn new(store: &'a Store, folders: impl IntoIterator<Item = (&'a Path, &'a Assembly)>) -> Result<Self> {
        let folders = folders.into_iter().map(|(root, assembly)| Ok((root, assembly, super::trees(store, assembly)?)));
        Ok(Self { store, folders: folders.collect::<Result<_>>()? })
    }

    /// `variables` are those of the environment, with the paths that it has in the image.
    pub fn image(&self, glibc: &Glibc, variables: BTreeMap<String, String>, cpu: &str) -> Result<Image<'_>> {
        let mut image = Image::new(glibc, variables, cpu, vec!["bash".into()]);
        for (root, assembly, trees) in &self.folders {
            let merged = assembly.merge(trees)?;
            for group in assembly.layers.chunk_by(|a, b| a.group == b.group) {
                let name = group[0].group.clone();
                let entries = merged.iter().filter(|(_, placed)| placed.layer.group == name).map(|(path, placed)| {
                    (in_image(&root.join(path)), Content::Stored { store: self.store, placed: *placed, root })
                });
                image.layers.push(ImageLayer { entries: entries.collect(), name });
            }
        }
        let has_shell = |bin: &&Path| image.layers.iter().any(|it| it.entries.contains_key(&in_image(&bin.join("sh"))));
        let bin = image.variables.get("PATH").and_then(|path| path.split(':').map(Path::new).find(has_shell));
        let mut links = Vec::from_iter(bin.map_or_default(Symlink::standard));
        for target in image.variables.get(SYSTEM_LIBRARIES).into_iter().flat_map(std::env::split_paths) {
            let path = Path::new(&BASE.library_folder).join(target.file_name().unwrap_or_default());
            links.push(Symlink { path, target });
        }
        for link in links {
            let target = Content::Symlink(link.target.to_string_lossy().into_owned());
            image.layers[0].entries.insert(in_image(&link.path), target);
        }
        Ok(image)
    }
}

impl Image<'_> {
    /// The stored files that may be programs or shared libraries.
    pub fn tool_files(&self) -> impl Iterator<Item = ToolFile> {
        let entries = self.layers.iter().flat_map(|layer| layer.entries.iter().map(move |entry| (layer, entry)));
        entries.filter_map(|(layer, (path, content))| {
            let Content::Stored { store, placed, .. } = content else { return None };
            let object = Entry::object(placed.entry).filter(|object| object.executable || path.contains(".so"))?;
            Some(ToolFile { tool: layer.name.clone(), path: format!("/{path}"), stored: store.object_path(object) })
        })
    }
}

fn in_image(path: &Path) -> String {
    path.to_string_lossy().trim_start_matches('/').to_owned()
}
