//! A folder on its way into the store. A layer's files are linked while other layers still download.

use std::io;
use std::sync::OnceLock;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicUsize};

use fs_err::File;
use rayon::prelude::*;
use rustix::fs::AtFlags;

use super::assemble::{LEASE, PRIVATE, folders};
use super::{Area, Assembly, Entry, Layer, Scratch, Store, Tree, Writer, object_name, set_mode};
use crate::base::diagnostic::{Diagnostic, Result};
use crate::base::digest::Key;

/// Told of a tree, by its key, once it is whole in the store.
pub type Arrived<'a> = &'a (dyn Fn(Key, &Tree) + Sync);

#[derive(Debug)]
pub struct FolderBuilder<'a> {
    store: &'a Store,
    assembly: &'a Assembly,
    scratch: Scratch,
    /// For each layer, whether its linking has begun.
    begun: Vec<AtomicBool>,
    files: AtomicUsize,
    /// Kept for the end, since a clash between two layers would be the better explanation.
    failure: OnceLock<io::Error>,
}

impl<'a> FolderBuilder<'a> {
    pub fn new(writer: &'a Writer<'a>, assembly: &'a Assembly) -> io::Result<Self> {
        Ok(Self {
            store: writer,
            assembly,
            scratch: writer.scratch()?,
            begun: assembly.layers.iter().map(|_| AtomicBool::default()).collect(),
            files: AtomicUsize::default(),
            failure: OnceLock::new(),
        })
    }

    /// Links the plain files of the layers that are made of `tree`, which must be whole in the store.
    ///
    /// Symlinks wait until the layers are known not to clash, so that nothing is written through one.
    pub fn link(&self, key: Key, tree: &Tree) {
        for (layer, begun) in self.assembly.layers.iter().zip(&self.begun) {
            if layer.tree == key
                && !begun.swap(true, Relaxed)
                && let Err(error) = self.link_layer(layer, tree)
            {
                let _ = self.failure.set(error);
            }
        }
    }

    fn link_layer(&self, layer: &Layer, tree: &Tree) -> io::Result<()> {
        let objects = File::open(self.store.area(Area::Objects))?;
        let base = layer.prefix(self.scratch.path());
        let entries: Vec<_> = tree.iter().map(|(path, entry)| (path.split(), entry)).collect();
        entries.par_chunk_by(|((a, _), _), ((b, _), _)| a == b).try_for_each(|neighbours| {
            let path = base.join(neighbours[0].0.0);
            fs_err::create_dir_all(&path)?;
            // Short names under two open folders spare the kernel two long look-ups for each link.
            let folder = File::open(&path)?;
            for ((_, name), entry) in neighbours {
                let Entry::File(object) = entry else { continue };
                let linked = rustix::fs::linkat(&objects, object_name(object), &folder, *name, AtFlags::empty());
                match linked.or_else(|_| self.store.link(object, &path.join(name))) {
                    Ok(()) => drop(self.files.fetch_add(1, Relaxed)),
                    // Another layer has it too.
                    Err(error) if error.kind() == io::ErrorKind::AlreadyExists => {}
                    Err(error) => return Err(error),
                }
            }
            Ok(())
        })
    }

    /// Publishes the folder as `env`. `trees` are those of the layers, in their order.
    pub fn publish(self, env: &str, trees: &[&Tree], origin: &impl serde::Serialize) -> Result<()> {
        let link_rest = || self.assembly.layers.par_iter().zip(trees).for_each(|(of, tree)| self.link(of.tree, tree));
        let merged = rayon::join(|| self.assembly.merge(trees.iter().copied()), link_rest).0?;
        self.failure.into_inner().map_or(Ok(()), Err)?;
        let rest: Vec<_> = merged.iter().filter(|(_, placed)| !matches!(placed.entry, Entry::File(_))).collect();
        if self.files.into_inner() + rest.len() != merged.len() {
            return Err(Diagnostic::new("the store's file system takes two different file names for one")
                .hint("set CUTOOL_HOME to a folder where upper and lower case differ"));
        }

        let (staged, destination) = (self.scratch.path(), self.store.env_path(env));
        let root = self.assembly.seen_at.as_deref().unwrap_or(&destination);
        rest.par_iter().try_for_each(|(path, placed)| self.store.place(&staged.join(path), **placed, root))?;
        Store::write_record(staged, self.assembly, origin)?;
        let mode = self.store.folder_mode();
        folders(&merged).par_iter().chain([&PRIVATE]).try_for_each(|folder| set_mode(&staged.join(folder), mode))?;

        // A folder must be writable to be moved.
        set_mode(staged, mode | 0o200)?;
        match fs_err::rename(staged, &destination) {
            Ok(()) => Ok(set_mode(&destination, mode)?),
            // Another process made the same folder first.
            Err(_) if destination.join(LEASE).exists() => Ok(()),
            Err(error) => Err(Diagnostic::from(error).hint("run `cutool store verify --repair`")),
        }
    }
}
