//! One layer of an image: a tar file whose bytes do not depend on the user, the machine or the time.

use std::collections::{BTreeMap, BTreeSet};
use std::io::{self, Read, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use tar::EntryType;

use crate::base::diagnostic::{Diagnostic, Result};
use crate::share::files;
use crate::store::{Entry, Placed, Store};

pub enum Content<'a> {
    /// A part of a store folder. Templates are filled for `root`, that folder's path in the image.
    Stored {
        store: &'a Store,
        placed: Placed<'a>,
        root: &'a Path,
    },
    File {
        source: PathBuf,
        executable: bool,
    },
    Text(&'a str),
    Symlink(String),
    Folder,
    /// A folder that every user can write to.
    WritableFolder,
}

pub struct ImageLayer<'a> {
    pub name: String,
    /// By the path from the image's root, with no leading slash.
    pub entries: BTreeMap<String, Content<'a>>,
}

impl ImageLayer<'_> {
    /// The contents of `folder`, under `prefix`.
    pub fn of_folder(name: &str, folder: &Path, prefix: &Path) -> Result<Self> {
        let mut entries = BTreeMap::new();
        let text = |path: &Path| {
            let error = || Diagnostic::new(format!("the name {} is not UTF-8", path.display())).hint("rename it");
            path.to_str().map(str::to_owned).ok_or_else(error)
        };
        for entry in walkdir::WalkDir::new(folder).min_depth(1) {
            let source = entry.map_err(io::Error::from)?.into_path();
            let path = text(&prefix.join(source.trim_prefix(folder)))?;
            let content = match fs_err::symlink_metadata(&source)? {
                found if found.is_dir() => Content::Folder,
                found if found.is_symlink() => Content::Symlink(text(&fs_err::read_link(&source)?)?),
                found => Content::File { source, executable: found.permissions().mode() & 0o100 != 0 },
            };
            entries.insert(path, content);
        }
        Ok(Self { name: name.to_owned(), entries })
    }

    /// Refuses names that a container runtime would read as instructions.
    pub(super) fn check_names(&self) -> Result<()> {
        let whiteout = self.entries.keys().find(|path| path.split('/').any(|part| part.starts_with(".wh.")));
        whiteout.map_or(Ok(()), |path| {
            Err(Diagnostic::new(format!("an image cannot hold /{path}, since `.wh.` marks a removal"))
                .hint("leave it out; in a recipe, use `drop`"))
        })
    }

    pub fn write(&self, out: &mut dyn Write) -> Result<()> {
        let mut tar = Tar(tar::Builder::new(out));
        let mut folders = BTreeSet::new();
        for (path, content) in &self.entries {
            let parents = path.match_indices('/').map(|(slash, _)| &path[..slash]);
            for folder in parents.chain(matches!(content, Content::Folder).then_some(path.as_str())) {
                if folders.insert(folder) {
                    tar.folder(folder, 0o755)?;
                }
            }
            match content {
                Content::Folder => {}
                Content::WritableFolder => tar.folder(path, 0o1777)?,
                Content::Text(text) => tar.file(path, false, text.len() as u64, text.as_bytes())?,
                Content::Symlink(target) => tar.symlink(path, target)?,
                Content::File { source, executable } => {
                    let file = fs_err::File::open(source)?;
                    tar.file(path, *executable, file.metadata()?.len(), file)?;
                }
                Content::Stored { store, placed, root } => tar.stored(path, store, *placed, root)?,
            }
        }
        Ok(tar.0.finish()?)
    }
}

struct Tar<'a>(tar::Builder<&'a mut dyn Write>);

impl Tar<'_> {
    fn folder(&mut self, path: &str, mode: u32) -> io::Result<()> {
        self.0.append_data(&mut files::header(EntryType::Directory, mode, 0), format!("{path}/"), io::empty())
    }

    fn file(&mut self, path: &str, executable: bool, size: u64, content: impl Read) -> io::Result<()> {
        let mode = if executable { 0o755 } else { 0o644 };
        self.0.append_data(&mut files::header(EntryType::Regular, mode, size), path, content)
    }

    fn symlink(&mut self, path: &str, target: &str) -> io::Result<()> {
        self.0.append_link(&mut files::header(EntryType::Symlink, 0o777, 0), path, target)
    }

    fn stored(&mut self, path: &str, store: &Store, placed: Placed<'_>, root: &Path) -> Result<()> {
        match placed.entry {
            Entry::Symlink(target) => self.symlink(path, target)?,
            Entry::File(object) => {
                self.file(path, object.executable, object.size, files::open_object(store, object)?)?;
            }
            Entry::Template(object, placeholder) => {
                files::open_object(store, object)?;
                let filled = store.fill(object, placeholder, placed.layer, root)?;
                self.file(path, object.executable, filled.len() as u64, filled.as_slice())?;
            }
        }
        Ok(())
    }
}
