//! One layer of an image: a tar file that is the same whoever writes it.

use std::collections::{BTreeMap, BTreeSet};
use std::io::{self, Read, Write};
use std::path::Path;

use tar::EntryType;

use crate::base::diagnostic::{Diagnostic, Result};
use crate::run::sandbox::ENV;
use crate::share::files;
use crate::store::{Entry, Object, Placed, Store};

pub enum Content<'a> {
    Stored(Placed<'a>),
    Text(&'static str),
    Symlink(String),
    /// A folder that every user can write to.
    Scratch,
}

pub struct Layer<'a> {
    pub name: &'a str,
    /// By the path from the image's root, with no slash first.
    pub entries: BTreeMap<String, Content<'a>>,
}

impl Layer<'_> {
    pub fn write(&self, store: &Store, out: &mut dyn Write) -> Result<()> {
        let mut tar = Tar(tar::Builder::new(out));
        let mut folders = BTreeSet::new();
        for (path, content) in &self.entries {
            if path.split('/').any(|part| part.starts_with(".wh.")) {
                return Err(Diagnostic::new(format!("an image cannot hold /{path}, since `.wh.` marks a removal"))
                    .hint("leave it out, with `drop` in its recipe"));
            }
            for folder in path.match_indices('/').map(|(slash, _)| &path[..slash]) {
                if folders.insert(folder) {
                    tar.folder(folder, 0o755)?;
                }
            }
            match content {
                Content::Scratch => tar.folder(path, 0o1777)?,
                Content::Text(text) => tar.file(path, 0o644, text.len() as u64, text.as_bytes())?,
                Content::Symlink(target) => tar.symlink(path, target)?,
                Content::Stored(placed) => tar.stored(store, path, *placed)?,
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

    fn file(&mut self, path: &str, mode: u32, size: u64, content: impl Read) -> io::Result<()> {
        self.0.append_data(&mut files::header(EntryType::Regular, mode, size), path, content)
    }

    fn symlink(&mut self, path: &str, target: &str) -> io::Result<()> {
        self.0.append_link(&mut files::header(EntryType::Symlink, 0o777, 0), path, target)
    }

    fn stored(&mut self, store: &Store, path: &str, placed: Placed<'_>) -> Result<()> {
        let mode = |object: &Object| if object.executable { 0o755 } else { 0o644 };
        match placed.entry {
            Entry::Symlink(target) => self.symlink(path, target)?,
            Entry::File(object) => self.file(path, mode(object), object.size, files::open_object(store, object)?)?,
            Entry::Template(object, placeholder) => {
                files::open_object(store, object)?;
                let filled = store.fill(object, placeholder, placed.layer, Path::new(ENV))?;
                self.file(path, mode(object), filled.len() as u64, filled.as_slice())?;
            }
        }
        Ok(())
    }
}
