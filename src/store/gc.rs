//! Measures the store, and removes what nothing uses.

use std::collections::{HashMap, HashSet};
use std::io;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::Duration;

use rayon::prelude::*;

use super::assemble::{LEASE, USES};
use super::lease::{Access, USE_RECORDED_SINCE};
use super::{Area, Assembly, Store, file_name, linked_folders, remove, set_mode};
use crate::base::digest::Key;

/// What must stay, besides the environments that shells are running in.
#[derive(Debug, Default)]
pub struct Keep {
    pub folders: HashSet<String>,
    pub trees: HashSet<Key>,
    /// Environments that were used within this time.
    pub used_within: Duration,
    /// Everything: the result only says what would go.
    pub dry_run: bool,
}

#[derive(Debug, Clone, Copy, Default, serde::Serialize)]
pub struct Usage {
    /// Allocated on disk. A file with several links counts once.
    pub bytes: u64,
    pub inodes: u64,
}

#[derive(Debug, Clone, Default)]
pub struct Collected {
    pub environments: Vec<Removed>,
    /// The folders of tools that only those environments used.
    pub parts: Vec<Removed>,
    pub bytes: u64,
}

#[derive(Debug, Clone)]
pub struct Removed {
    pub name: String,
    pub tools: Vec<String>,
    pub unused_for: Duration,
}

impl Usage {
    pub fn of(folder: &Path) -> Self {
        fn inodes(path: &Path) -> Vec<(u64, u64)> {
            let Ok(metadata) = path.symlink_metadata() else { return Vec::new() };
            let inner = if metadata.is_dir() { super::list(path).unwrap_or_default() } else { Vec::new() };
            let mut found: Vec<_> = inner.par_iter().flat_map_iter(|inner| inodes(inner)).collect();
            found.push((metadata.ino(), metadata.blocks() * 512));
            found
        }
        // Keyed by the inode alone, since a new file's blocks can change between two of its names.
        let distinct: HashMap<_, _> = inodes(folder).into_iter().collect();
        Self { bytes: distinct.values().sum(), inodes: distinct.len() as u64 }
    }
}

impl Store {
    /// Calls `waiting` if it must wait for writers, and `keep` once there are none.
    pub fn gc<E: From<io::Error>>(
        &self,
        waiting: impl FnOnce(),
        keep: impl FnOnce() -> Result<Keep, E>,
    ) -> Result<Collected, E> {
        let mut waiting = Some(waiting);
        let _sole = loop {
            match self.access_store()? {
                Access::InUse => waiting.take().into_iter().for_each(|waiting| waiting()),
                sole => break sole,
            }
            std::thread::sleep(Duration::from_millis(50));
        };
        // Listed first: where locks do not work, whatever a writer starts from now on is not touched.
        let (leftovers, objects, trees) = (self.list(Area::Tmp)?, self.objects()?, self.list(Area::Trees)?);
        let folders = self.envs()?;
        let mut keep = keep()?;
        let mut collected = self.collect_folders(folders, &mut keep)?;
        if self.has_lockless_writer()? {
            return Ok(collected);
        }

        let kept = keep.trees.par_iter().filter_map(|key| self.tree(*key));
        let kept: HashSet<PathBuf> = kept
            .flat_map_iter(|tree| tree.objects().map(|object| self.object_path(object)).collect::<Vec<_>>())
            .collect();
        let unused: Vec<&PathBuf> = objects.iter().filter(|path| !kept.contains(*path)).collect();
        collected.bytes = unused.par_iter().map(|path| path.metadata().map_or(0, |file| file.blocks() * 512)).sum();
        if keep.dry_run {
            return Ok(collected);
        }
        // Trees go before objects, so that an interrupted run leaves no tree without its files.
        let is_kept = |path: &Path| file_name(path).parse().is_ok_and(|key| keep.trees.contains(&key));
        let by_key = trees.into_iter().chain(self.list(Area::Logs)?).filter(|path| !is_kept(path));
        // A running shell has a folder of the cache on its PATH.
        let is_empty = self.envs()?.is_empty();
        let cached = self.list(Area::Cache)?.into_iter().filter(|path| is_empty || path.is_file());
        by_key.chain(cached).chain(leftovers).try_for_each(|path| remove(&path))?;
        self.remove_unused_states()?;
        unused.par_iter().try_for_each(|path| remove(path))?;
        Ok(collected)
    }

    /// Removes environments, and then the parts that only they used. Adds what the rest need to `keep`.
    fn collect_folders(&self, names: Vec<String>, keep: &mut Keep) -> io::Result<Collected> {
        let mut folders: Vec<_> = names.into_par_iter().map(|name| (self.assembly(&name), name)).collect();
        let is_part = |assembly: &Option<Assembly>| assembly.as_ref().is_some_and(|assembly| assembly.is_part);
        folders.sort_by_cached_key(|(assembly, name)| (is_part(assembly), name.clone()));
        let mut collected = Collected::default();
        for (assembly, name) in folders {
            let unused_for = self.unused_for(&name);
            // Where locks do not work, a writer may be about to publish an environment that uses this part.
            let is_needed =
                if is_part(&assembly) { self.has_lockless_writer()? } else { unused_for < keep.used_within };
            let goes = match is_needed || keep.folders.contains(&name) {
                true => false,
                false if keep.dry_run => matches!(self.access_env(&name)?, Access::Sole(_)),
                false => self.remove_env(&name)?,
            };
            if goes {
                let list = if is_part(&assembly) { &mut collected.parts } else { &mut collected.environments };
                list.push(Removed { name, tools: assembly.map_or_default(|assembly| assembly.tools), unused_for });
            } else {
                keep.folders.extend(linked_folders(&self.env_path(&name)));
                keep.trees.extend(assembly.iter().flat_map(|assembly| &assembly.layers).map(|layer| layer.tree));
            }
        }
        Ok(collected)
    }

    /// The time since `env` was last entered. Release 0.1.0 kept no such record, so for the environments that it
    /// made, the time counts from when this store first had one.
    fn unused_for(&self, env: &str) -> Duration {
        let folder = self.env_path(env);
        let first_record = (!folder.join(USES).exists()).then(|| self.root.join(USE_RECORDED_SINCE));
        let times = [folder.join(LEASE)].into_iter().chain(first_record);
        let newest = times.filter_map(|path| path.metadata().ok()?.modified().ok()).max();
        newest.map_or(Duration::MAX, |time| time.elapsed().unwrap_or_default())
    }

    /// Removes a folder unless a shell is running in it.
    pub fn remove_env(&self, env: &str) -> io::Result<bool> {
        let Access::Sole(_lock) = self.access_env(env)? else { return Ok(false) };
        let (folder, trash) = (self.env_path(env), self.scratch()?);
        // A folder must be writable to be moved. In a group's store it is, and only its owner may say so.
        let _ = set_mode(&folder, self.folder_mode() | 0o700);
        fs_err::rename(folder, trash.path().join(env))?;
        Ok(true)
    }
}
