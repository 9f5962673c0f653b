//! Measures the store, and removes what nothing uses.

use std::collections::HashSet;
use std::io;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::Duration;

use rayon::prelude::*;

use super::lease::Access;
use super::{Area, Store, file_name, remove, set_mode};
use crate::base::digest::Key;

/// What must stay, besides the environments that shells are running in.
#[derive(Debug, Default)]
pub struct Wanted {
    pub envs: HashSet<String>,
    pub trees: HashSet<Key>,
}

#[derive(Debug, Clone, Copy, Default, serde::Serialize)]
pub struct Usage {
    /// Allocated on disk. A file with several links counts once.
    pub bytes: u64,
    pub inodes: u64,
}

#[derive(Debug, Clone, Copy)]
pub struct Collected {
    pub envs: usize,
    pub bytes: u64,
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
        let distinct: HashSet<_> = inodes(folder).into_iter().collect();
        Self { bytes: distinct.iter().map(|(_, bytes)| bytes).sum(), inodes: distinct.len() as u64 }
    }
}

impl Store {
    /// Calls `waiting` if it must wait for writers, and `wanted` once there are none.
    pub fn gc<E: From<io::Error>>(
        &self,
        waiting: impl FnOnce(),
        wanted: impl FnOnce() -> Result<Wanted, E>,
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
        let envs = self.envs()?;
        let mut wanted = wanted()?;

        let mut removed = 0;
        for env in envs {
            if !wanted.envs.contains(&env) && self.remove_env(&env)? {
                removed += 1;
            } else if let Some(assembly) = self.assembly(&env) {
                wanted.trees.extend(assembly.layers.iter().map(|layer| layer.tree));
            }
        }
        if self.has_lockless_writer()? {
            return Ok(Collected { envs: removed, bytes: 0 });
        }
        let is_wanted = |path: &Path| file_name(path).parse().is_ok_and(|key| wanted.trees.contains(&key));
        let kept = wanted.trees.par_iter().filter_map(|key| self.tree(*key));
        let kept: HashSet<PathBuf> = kept
            .flat_map_iter(|tree| tree.objects().map(|object| self.object_path(object)).collect::<Vec<_>>())
            .collect();
        // Trees go before objects, so that an interrupted run leaves no tree without its files.
        let by_key = trees.into_iter().chain(self.list(Area::Logs)?).filter(|path| !is_wanted(path));
        // A running shell has a folder of the cache on its PATH.
        let unused = self.envs()?.is_empty();
        let cached = self.list(Area::Cache)?.into_iter().filter(|path| unused || path.is_file());
        by_key.chain(cached).chain(leftovers).try_for_each(|path| remove(&path))?;
        let free = |path: &PathBuf| {
            let blocks = path.metadata().map_or(0, |metadata| metadata.blocks());
            remove(path).map(|()| blocks * 512)
        };
        let bytes = objects.par_iter().filter(|path| !kept.contains(*path)).map(free).sum::<io::Result<u64>>()?;
        Ok(Collected { envs: removed, bytes })
    }

    /// Removes an environment unless a shell is running in it.
    pub fn remove_env(&self, env: &str) -> io::Result<bool> {
        let Access::Sole(_lock) = self.access_env(env)? else { return Ok(false) };
        let (folder, grave) = (self.env_path(env), self.scratch()?);
        // A folder must be writable to be moved. In a group's store it is, and only its owner may say so.
        let _ = set_mode(&folder, self.folder_mode() | 0o700);
        fs_err::rename(folder, grave.path().join(env))?;
        Ok(true)
    }
}
