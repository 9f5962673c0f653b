//! Finds what no longer matches its hash, and puts it right.

use std::collections::HashSet;
use std::fmt;
use std::fs::File;
use std::io;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use rayon::prelude::*;
use rustix::fs::AtFlags;

use super::assemble::{self, PRIVATE};
use super::staging::freeze;
use super::{
    Area, Assembly, Entry, Layer, MTIME, Merged, Object, Placed, Store, Tree, Writer, file_name, linked_folders, list,
    remove, set_mode,
};
use crate::base::diagnostic::Result;
use crate::base::digest::ContentHash;
use crate::base::name::RelPath;

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, serde::Serialize)]
pub struct Damage {
    pub path: PathBuf,
    pub fault: Fault,
    /// The store folder that holds `path`, if one does.
    pub env: Option<String>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, serde::Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Fault {
    Changed,
    Missing,
    Stray,
}

impl fmt::Display for Damage {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let fault = match self.fault {
            Fault::Changed => "changed",
            Fault::Missing => "missing",
            Fault::Stray => "stray",
        };
        write!(f, "{fault}: {}", self.path.display())
    }
}

pub(super) fn is_copy_of(path: &Path, object: &Object) -> bool {
    has_content(path, object.hash, object.executable)
}

fn has_content(path: &Path, hash: ContentHash, executable: bool) -> bool {
    path.symlink_metadata().is_ok_and(|file| file.is_file() && (file.mode() & 0o100 != 0) == executable)
        && File::open(path).and_then(ContentHash::of_reader).is_ok_and(|actual| actual == hash)
}

impl Store {
    /// Hashes every file.
    pub fn verify(&self) -> Result<Vec<Damage>> {
        crate::base::threads::start();
        let changed = |path: &PathBuf| Damage { path: path.clone(), fault: Fault::Changed, env: None };

        let objects = self.objects()?;
        let bad_objects: HashSet<&PathBuf> = objects
            .par_iter()
            .filter(|path| {
                let (hash, executable) =
                    file_name(path).strip_suffix('x').map_or((file_name(path), false), |hash| (hash, true));
                !hash.parse().is_ok_and(|hash| has_content(path, hash, executable))
            })
            .collect();
        let mut damage: Vec<Damage> = bad_objects.iter().copied().map(changed).collect();

        let present: HashSet<&PathBuf> = objects.iter().collect();
        damage.par_extend(self.list(Area::Trees)?.par_iter().flat_map_iter(|path| {
            let Some(tree) = super::read_sealed::<Tree>(path) else { return vec![changed(path)] };
            let paths = tree.objects().map(|object| self.object_path(object));
            let missing = paths.filter(|path| !present.contains(path) && !path.exists());
            missing.map(|path| Damage { path, fault: Fault::Missing, env: None }).collect()
        }));

        for env in &self.envs()? {
            let whole = self.assembly(env).and_then(|assembly| {
                let trees: Option<Vec<Tree>> = assembly.layers.par_iter().map(|layer| self.tree(layer.tree)).collect();
                Some((assembly, trees?)).filter(|(assembly, _)| self.has_parts(env, assembly))
            });
            match whole {
                Some((assembly, trees)) => {
                    damage.extend(self.verify_env(env, &assembly, &assembly.merge(&trees)?, &bad_objects));
                }
                None => damage.push(Damage { env: Some(env.clone()), ..changed(&self.env_path(env)) }),
            }
        }
        damage.sort();
        damage.dedup();
        Ok(damage)
    }

    pub(super) fn objects(&self) -> io::Result<Vec<PathBuf>> {
        let shards: io::Result<Vec<_>> = self.list(Area::Objects)?.par_iter().map(|shard| list(shard)).collect();
        Ok(shards?.concat())
    }

    fn verify_env(&self, env: &str, assembly: &Assembly, merged: &Merged<'_>, bad: &HashSet<&PathBuf>) -> Vec<Damage> {
        let folder = self.env_path(env);
        let root = assembly.seen_at.as_deref().unwrap_or(&folder);
        let report = |path, fault| Damage { path, fault, env: Some(env.to_owned()) };
        let mut damage: Vec<Damage> = (merged.par_iter())
            .filter_map(|(path, placed)| {
                let path = folder.join(path);
                self.fault(&path, *placed, root, bad).map(|fault| report(path, fault))
            })
            .collect();
        let folders = assemble::folders(merged);
        // The walk follows no link, so a stray is never a file outside the environment.
        let walk = walkdir::WalkDir::new(&folder).min_depth(1).into_iter();
        for entry in walk.filter_entry(|entry| entry.depth() > 1 || entry.file_name() != PRIVATE).flatten() {
            let path = entry.path().strip_prefix(&folder).ok().and_then(Path::to_str).unwrap_or_default();
            if !(merged.contains_key(path) || entry.file_type().is_dir() && folders.contains(path)) {
                damage.push(report(entry.into_path(), Fault::Stray));
            }
        }
        if !folder.join(assemble::LEASE).exists() {
            damage.push(report(folder.join(assemble::LEASE), Fault::Missing));
        }
        damage
    }

    fn fault(&self, path: &Path, placed: Placed<'_>, root: &Path, bad: &HashSet<&PathBuf>) -> Option<Fault> {
        let Ok(metadata) = path.symlink_metadata() else { return Some(Fault::Missing) };
        let right = match placed.entry {
            Entry::Symlink(target) => path.read_link().is_ok_and(|actual| actual == Path::new(target)),
            Entry::Template(object, placeholder) => (self.fill(object, placeholder, placed.layer, root))
                .is_ok_and(|content| has_content(path, ContentHash::of(&content), object.executable)),
            Entry::File(object) => {
                let stored = self.object_path(object);
                let linked = stored.metadata().is_ok_and(|stored| stored.ino() == metadata.ino());
                if linked { !bad.contains(&stored) } else { is_copy_of(path, object) }
            }
        };
        (!right).then_some(Fault::Changed)
    }

    fn has_parts(&self, env: &str, assembly: &Assembly) -> bool {
        linked_folders(&self.env_path(env)) == assembly.uses && assembly.uses.iter().all(|part| self.has_record(part))
    }

    /// As [`Self::is_intact`], also for every folder that `env` links to.
    pub fn is_intact_with_parts(&self, env: &str) -> bool {
        let parts = linked_folders(&self.env_path(env));
        parts.par_iter().map(String::as_str).chain([env]).with_max_len(1).all(|folder| self.is_intact(folder))
    }

    /// The intact ones among the folders that the environment which `project` used last links to.
    pub fn intact_parts_of_last_entry(&self, project: &Path) -> Vec<String> {
        let used = |env: &PathBuf| env.join(assemble::LEASE).metadata().and_then(|lease| lease.modified()).ok();
        let envs = self.last_environments(project).unwrap_or_default();
        let last = envs.iter().map(|env| self.env_path(env)).max_by_key(used);
        let parts = last.as_deref().map_or_default(linked_folders);
        parts.into_par_iter().with_max_len(1).filter(|part| self.is_intact(part)).collect()
    }

    /// Whether every file of the folder `env` is there, with its size and mtime. Hashes only those whose mtime is off.
    pub fn is_intact(&self, env: &str) -> bool {
        let (folder, Some(assembly)) = (self.env_path(env), self.assembly(env)) else { return false };
        let root = assembly.seen_at.as_deref().unwrap_or(&folder);
        let layer_is_intact = |layer: &Layer| {
            let (base, Some(tree)) = (layer.prefix(&folder), self.tree(layer.tree)) else { return false };
            let file_is_intact = |parent: &File, path: &RelPath, entry: &Entry| {
                let Ok(found) = rustix::fs::statat(parent, path.split().1, AtFlags::SYMLINK_NOFOLLOW) else {
                    return false;
                };
                let is_unchanged =
                    |object: &Object| found.st_mtime == MTIME && (found.st_mode & 0o100 != 0) == object.executable;
                match entry {
                    Entry::File(object) if is_unchanged(object) => u64::try_from(found.st_size) == Ok(object.size),
                    Entry::Template(object, _) if is_unchanged(object) => true,
                    _ => self.check_by_content(&base.join(path), Placed { entry, layer }, root),
                }
            };
            // A short name under an open folder spares the kernel a long look-up for each file.
            Vec::from_iter(tree.iter()).par_chunk_by(|(a, _), (b, _)| a.split().0 == b.split().0).all(|neighbours| {
                File::open(base.join(neighbours[0].0.split().0))
                    .is_ok_and(|parent| neighbours.iter().all(|(path, entry)| file_is_intact(&parent, path, entry)))
            })
        };
        assembly.layers.par_iter().all(layer_is_intact)
            && self.has_parts(env, &assembly)
            && folder.join(assemble::LEASE).exists()
    }

    /// A right file gets the store's mtime back, so that a store which was copied is hashed only once.
    fn check_by_content(&self, path: &Path, placed: Placed<'_>, root: &Path) -> bool {
        let is_right = match placed.entry {
            Entry::File(object) => is_copy_of(path, object),
            _ => self.fault(path, placed, root, &HashSet::new()).is_none(),
        };
        if let Some(object) = placed.entry.object().filter(|_| is_right) {
            let _ = fs_err::File::open(path).and_then(|file| freeze(&file, object.executable));
        }
        is_right
    }
}

impl Writer<'_> {
    /// Drops damaged objects, and the trees that lack one, so that they are fetched again.
    pub fn discard(&self, damage: &[Damage]) -> io::Result<()> {
        damage.iter().filter(|damage| damage.env.is_none()).try_for_each(|damage| remove(&damage.path))?;
        self.list(Area::Trees)?.par_iter().try_for_each(|path| {
            let whole = file_name(path).parse().is_ok_and(|key| self.whole_tree(key).is_some());
            if whole { Ok(()) } else { remove(path) }
        })
    }

    /// Mends a folder in place, so that running shells keep it.
    pub fn restore(
        &self,
        env: &str,
        assembly: &Assembly,
        trees: &[&Tree],
        origin: &impl serde::Serialize,
    ) -> Result<()> {
        let folder = self.env_path(env);
        let root = assembly.seen_at.as_deref().unwrap_or(&folder);
        let merged = assembly.merge(trees.iter().copied())?;
        let damage = self.verify_env(env, assembly, &merged, &HashSet::new());
        // Only the owner may change a mode; in a group's store the folders are writable as they are.
        let set_modes = |mode| {
            let folders =
                walkdir::WalkDir::new(&folder).into_iter().flatten().filter(|entry| entry.file_type().is_dir());
            folders.for_each(|inner| drop(set_mode(inner.path(), mode)));
        };
        set_modes(self.folder_mode() | 0o700);
        // A stray link may stand where a folder belongs, and nothing must be written through it.
        let mut strays = damage.iter().filter(|damage| damage.fault == Fault::Stray);
        strays.try_for_each(|stray| remove(&stray.path))?;
        let scratch = self.scratch()?;
        let fresh = scratch.path().join("entry");
        for (path, placed) in &merged {
            let destination = folder.join(path);
            if self.fault(&destination, *placed, root, &HashSet::new()).is_some() {
                fs_err::create_dir_all(folder.join(path.split().0))?;
                if destination.symlink_metadata().is_ok_and(|metadata| metadata.is_dir()) {
                    remove(&destination)?;
                }
                self.place(&fresh, *placed, root)?;
                fs_err::rename(&fresh, destination)?;
            }
        }
        Store::write_record(&folder, assembly, origin)?;
        set_modes(self.folder_mode());
        Ok(())
    }
}
