//! The symlinks by which a store folder shows the files of others: as few as possible, so mostly to whole folders.

use std::collections::{BTreeMap, HashMap};

use super::folders::{Folder, Folders, Link, Trees};
use super::units::top_of_target;
use crate::base::diagnostic::{Diagnostic, Result};
use crate::base::name::RelPath;
use crate::store::{Assembly, Entry, Layer, Tree};

impl Folders<'_> {
    pub(super) fn symlinks(&self, folder: &Folder, trees: &Trees) -> Result<Tree> {
        let mut targets = BTreeMap::new();
        for (top, link) in &folder.links {
            match link {
                Link::Whole(name) => targets.extend([(top.clone(), beside(name, top))]),
                Link::Merged(units) => targets.extend(self.merge(folder, top, units, trees)?),
            }
        }
        let mut tree = Tree::default();
        for (path, target) in targets {
            let path: RelPath = path.parse().map_err(|error| Diagnostic::caused_by(&error))?;
            tree.insert(path, Entry::Symlink(target)).map_err(|error| Diagnostic::caused_by(&error))?;
        }
        Ok(tree)
    }

    /// Paths and targets that add the files of `others` to what `folder` itself has under `top`.
    fn merge(&self, folder: &Folder, top: &str, others: &[usize], trees: &Trees) -> Result<BTreeMap<String, String>> {
        // Here a layer's group is the store folder that it is in. Of two equal files, the first counts.
        let own = folder.units.iter().filter(|unit| self.units[**unit].top == top);
        let layers = own.chain(others).flat_map(|unit| {
            self.units[*unit].layers.iter().map(|layer| Layer { group: self.name_of(*unit).into(), ..layer.clone() })
        });
        let assembly = Assembly { layers: layers.collect(), ..folder.assembly.clone() };
        let merged = assembly.merge(assembly.layers.iter().map(|layer| &trees[&layer.tree]))?;

        // For each folder, the one store folder that has files in it, or `None` if several have.
        let mut owners = HashMap::<&str, Option<&str>>::from([(top, None)]);
        for (path, placed) in &merged {
            let owner = Some(placed.layer.group.as_str());
            for parent in path.parents() {
                owners.entry(parent).and_modify(|known| *known = known.filter(|_| *known == owner)).or_insert(owner);
            }
        }
        let mut targets = BTreeMap::new();
        for (path, placed) in merged.iter().filter(|(_, placed)| placed.layer.group != folder.name) {
            let (linked, target) = match (path.parents().filter(|parent| owners[parent].is_some()).last(), placed.entry)
            {
                (Some(parent), _) => (parent, None),
                // A symlink such as `cuda/include` must lead to the merged folder, and not to its own unit's.
                (None, Entry::Symlink(target)) if top_of_target(path, target) == top => (path.as_str(), Some(target)),
                (None, _) => (path.as_str(), None),
            };
            if !targets.contains_key(linked) {
                targets
                    .insert(linked.to_owned(), target.cloned().unwrap_or_else(|| beside(&placed.layer.group, linked)));
            }
        }
        Ok(targets)
    }
}

/// The target of a symlink at `path` to the same path in the store folder `name`.
fn beside(name: &str, path: &str) -> String {
    format!("{}{name}/{path}", "../".repeat(path.split('/').count()))
}
