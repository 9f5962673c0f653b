//! Checking, measuring and collecting the store.

use std::path::Path;
use std::time::Duration;

use rayon::prelude::*;
use serde::Serialize;

use super::Context;
use crate::base::diagnostic::Result;
use crate::project::Project;
use crate::run::env::Plan;
use crate::run::sandbox;
use crate::share::Wanted;
use crate::store::{Collected, Damage, Keep, Usage};

/// What `gc` takes, besides what no lock names and no shell runs in.
#[derive(Debug, Clone, Copy)]
pub enum Collect {
    UnusedFor(Duration),
    /// Forget every project first.
    All,
}

#[derive(Debug, Serialize)]
pub struct DiskUse {
    #[serde(flatten)]
    pub total: Usage,
    pub environments: Vec<EnvironmentSize>,
}

#[derive(Debug, Serialize)]
pub struct EnvironmentSize {
    pub name: String,
    pub bytes: u64,
    pub tools: Vec<String>,
}

impl Context {
    /// The damage that was found, and what is left of it.
    pub fn verify(&self, repair: bool) -> Result<(Vec<Damage>, usize)> {
        let found = self.store()?.verify()?;
        let mut left = found.len();
        if repair && left > 0 {
            self.realiser()?.repair(&found)?;
            left = self.store()?.verify()?.len();
        }
        Ok((found, left))
    }

    pub fn disk_use(&self) -> Result<DiskUse> {
        let store = self.store()?;
        let mut names = store.envs()?;
        names.sort();
        let measure = |name: String| {
            let environment = store.assembly(&name).filter(|assembly| !assembly.is_part)?;
            let parts: Vec<_> = environment.uses.iter().filter_map(|part| store.assembly(part)).collect();
            let layers = parts.iter().chain([&environment]).flat_map(|assembly| &assembly.layers);
            let trees = layers.filter_map(|layer| store.tree(layer.tree));
            let bytes = trees.map(|tree| tree.objects().map(|object| object.size).sum::<u64>()).sum();
            Some(EnvironmentSize { name, bytes, tools: environment.tools })
        };
        Ok(DiskUse {
            total: Usage::of(store.root()),
            environments: names.into_par_iter().filter_map(measure).collect(),
        })
    }

    pub fn gc(&self, collect: Collect, dry_run: bool) -> Result<Collected> {
        let store = self.store()?;
        store.gc(
            || self.status("waiting for other cutool commands to finish"),
            || {
                let used_within = if let Collect::UnusedFor(time) = collect { time } else { Duration::ZERO };
                let mut keep = Keep { used_within, dry_run, ..Keep::default() };
                for (root, link) in store.roots()? {
                    let is_known = matches!(collect, Collect::UnusedFor(_)) && self.keep_project(&root, &mut keep)?;
                    if !is_known && !dry_run {
                        fs_err::remove_file(link)?;
                    }
                }
                Ok(keep)
            },
        )
    }

    /// Adds what the project in `root` needs, and says whether there still is one.
    fn keep_project(&self, root: &Path, keep: &mut Keep) -> Result<bool> {
        let store = self.store()?;
        match Project::open(root).and_then(|project| project.map(|project| project.lock()).transpose()) {
            Ok(None) => return Ok(false),
            Ok(Some(lock)) => {
                for environment in lock.environments {
                    // Without its source folder a build cannot be made or entered, but the other tools are still wanted.
                    let plan = self.realiser()?.plan(&environment.packages, root, None);
                    let bare = Plan {
                        packages: environment.packages,
                        sources: Default::default(),
                        seen_at: None,
                        link_only: false,
                    };
                    let mut plan = plan.unwrap_or(bare);
                    keep.trees.extend(Wanted::results([&plan.with_link_only(true)]).keys());
                    for seen_at in [None, Some(sandbox::ENV.into())] {
                        plan.seen_at = seen_at;
                        for folder in plan.folders(store).all() {
                            keep.folders.insert(folder.name.clone());
                            keep.trees.extend(folder.assembly.layers.iter().map(|layer| layer.tree));
                        }
                    }
                }
            }
            // Such as the project of another member of the group, or a lock in the middle of a merge.
            Err(error) => {
                let last = store.last_environments(root)?;
                let kept = if last.is_empty() { "everything" } else { "what it last used" };
                self.status(format_args!("cannot read the project in {} ({error}); keeping {kept}", root.display()));
                keep.folders.extend(if last.is_empty() { store.envs()? } else { last });
            }
        }
        Ok(true)
    }
}
