//! Groups units into store folders, and names each after all that it holds and links to.
//!
//! A unit has a folder to itself, unless it is in a circle of units that name each other. A top-level folder that
//! several units add to, such as `cuda` with its libraries, gets one more store folder, in which they are merged.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::path::Path;

use super::units::{self, Need, Unit};
use super::{Plan, description, format1};
use crate::base::diagnostic::{Diagnostic, Result};
use crate::base::digest::Key;
use crate::store::{Assembly, Layer, Staging, Store, Tree};

pub type Trees = HashMap<Key, Tree>;

#[derive(Debug)]
pub struct Folder {
    pub name: String,
    pub assembly: Assembly,
    /// Whether it may be absent. Other folders link to it all the same, and keep their names when it comes.
    pub on_demand: bool,
    /// By top-level name.
    pub(super) links: BTreeMap<String, Link>,
    /// Indices of the units that it holds.
    pub(super) units: Vec<usize>,
}

#[derive(Debug)]
pub(super) enum Link {
    /// One symlink, to the same name in this store folder.
    Whole(String),
    /// Symlinks to the files of these units, beside any that the folder holds itself.
    Merged(Vec<usize>),
}

/// Every store folder of one environment.
#[derive(Debug)]
pub struct Folders<'a> {
    pub(super) plan: &'a Plan,
    pub(super) units: Vec<Unit<'a>>,
    /// Each after those that it links to, so the environment comes last.
    folders: Vec<Folder>,
    /// For each node of the [`Graph`], the index of its folder.
    place: Vec<usize>,
    /// The node that has the whole of each top-level folder.
    pub(super) tops: BTreeMap<&'a str, usize>,
}

/// The nodes are the units, then the merged top-level folders, and last the environment.
struct Graph<'a> {
    /// For each node, the nodes that it needs, each with the top-level name that it needs it under.
    needs: Vec<BTreeSet<(&'a str, usize)>>,
    tops: BTreeMap<&'a str, usize>,
}

impl<'a> Graph<'a> {
    fn new(plan: &Plan, units: &[Unit<'a>]) -> Self {
        let mut by_top = BTreeMap::<&str, BTreeSet<_>>::new();
        for (index, unit) in units.iter().enumerate() {
            by_top.entry(unit.top).or_default().insert((unit.top, index));
        }
        let mut graph = Self { needs: vec![BTreeSet::new(); units.len()], tops: BTreeMap::new() };
        for (top, members) in by_top {
            let only = members.first().filter(|_| members.len() == 1).map(|(_, index)| *index);
            graph.tops.insert(top, only.unwrap_or(graph.needs.len()));
            graph.needs.extend(only.is_none().then_some(members));
        }
        let environment = graph.needs.len();
        graph.needs.push(graph.tops.iter().map(|(top, node)| (*top, *node)).collect());

        let hidden = plan.hidden_from_builds();
        let in_environment: Vec<bool> = units
            .iter()
            .map(|unit| plan.is_format1() || hidden.contains(&unit.top) || unit.needs_everything())
            .collect();
        for (index, unit) in units.iter().enumerate() {
            if in_environment[index] {
                graph.needs[index].insert(("", environment));
                continue;
            }
            for (other_index, other) in units.iter().enumerate() {
                let node = match unit.need_of(other) {
                    // What describes a whole environment is for the build, and not for its result.
                    Some(_) if unit.is_built() && in_environment[other_index] => continue,
                    Some(Need::Main) if other.is_main => other_index,
                    Some(Need::Main) if units.iter().any(|main| main.is_main && main.top == other.top) => continue,
                    Some(_) => graph.tops[other.top],
                    None => continue,
                };
                graph.needs[index].insert((other.top, node));
            }
        }
        graph
    }

    /// `node`, and all that it needs directly or not.
    fn closure(&self, node: usize) -> BTreeSet<usize> {
        let (mut found, mut pending) = (BTreeSet::new(), vec![node]);
        while let Some(node) = pending.pop() {
            if found.insert(node) {
                pending.extend(self.needs[node].iter().map(|(_, needed)| *needed));
            }
        }
        found
    }
}

impl<'a> Folders<'a> {
    pub(super) fn of(plan: &'a Plan, store: &Store) -> Self {
        let units = units::split(plan);
        let graph = Graph::new(plan, &units);
        // Nodes in one circle have the same closure, and a node's closure is larger than that of any other it needs.
        let mut groups = BTreeMap::<_, Vec<usize>>::new();
        for node in 0..graph.needs.len() {
            let closure = graph.closure(node);
            groups.entry((closure.len(), closure)).or_default().push(node);
        }
        let place = vec![0; graph.needs.len()];
        let mut folders = Self { plan, units, folders: Vec::new(), place, tops: graph.tops.clone() };
        for ((_, closure), nodes) in groups {
            nodes.iter().for_each(|node| folders.place[*node] = folders.folders.len());
            folders.folders.push(folders.folder(&graph, &nodes, &closure, store));
        }
        folders
    }

    fn folder(&self, graph: &Graph<'_>, nodes: &[usize], closure: &BTreeSet<usize>, store: &Store) -> Folder {
        let is_environment = nodes.contains(&(graph.needs.len() - 1));
        let own: Vec<usize> = nodes.iter().copied().filter(|node| *node < self.units.len()).collect();
        let units = || own.iter().map(|index| &self.units[*index]);
        let mut layers: Vec<Layer> = units().flat_map(|unit| unit.layers.clone()).collect();
        let links = self.links(graph, nodes);
        let seen_at = self.plan.seen_at.as_deref();
        let place = units().any(|unit| unit.names_its_place).then(|| seen_at.unwrap_or(store.root()));

        let name = if self.plan.is_format1() {
            format1::environment_name(self.plan, place)
        } else {
            self.key(units().flat_map(|unit| &unit.all_layers), &links, place, is_environment).short()
        };
        let is_link_only = closure.iter().any(|node| self.units.get(*node).is_some_and(|unit| unit.is_link_only));
        if !self.plan.is_format1() && (is_environment || !links.is_empty()) {
            let tree = Key::builder(if is_link_only { "link-only links" } else { "links" }).field(&name).finish();
            layers.push(Layer { name: "the links to other tools".into(), group: "links".into(), into: None, tree });
        }
        // Nothing can be fetched from inside a sandbox or an image.
        let on_demand = |node: usize| {
            seen_at.is_none() && self.units.get(node).is_some_and(|unit| unit.is_main && unit.package.on_demand)
        };
        let is_required = |node: &&usize| !self.folders[self.place[**node]].on_demand;
        let others = closure.iter().filter(|node| !nodes.contains(node)).filter(is_required);
        let on_demand = nodes.iter().copied().all(on_demand);
        let uses: BTreeSet<String> = others.map(|node| self.name_of(*node).to_owned()).collect();
        let tools = if is_environment {
            self.plan.packages.iter().map(|package| format!("{} {}", package.tool, package.version)).collect()
        } else if own.is_empty() {
            links.keys().map(|top| format!("{top} with its additions")).collect()
        } else {
            units::labels(units())
        };
        let seen_at = match seen_at {
            Some(environment) if is_environment => environment.to_owned(),
            Some(environment) => environment.with_file_name(&name),
            None => store.env_path(&name),
        };
        let assembly = Assembly {
            layers,
            seen_at: Some(seen_at),
            uses: Vec::from_iter(uses),
            tools,
            is_part: !is_environment,
            is_link_only,
        };
        Folder { name, assembly, on_demand, links, units: own }
    }

    fn links(&self, graph: &Graph<'_>, nodes: &[usize]) -> BTreeMap<String, Link> {
        let mut needed = BTreeMap::<&str, BTreeSet<usize>>::new();
        for (top, node) in nodes.iter().flat_map(|node| &graph.needs[*node]).filter(|(_, node)| !nodes.contains(node)) {
            needed.entry(top).or_default().insert(*node);
        }
        let link = |(top, others): (&str, BTreeSet<usize>)| {
            let is_here =
                |node: &usize| self.tops[top] == *node || self.units.get(*node).is_some_and(|unit| unit.top == top);
            let link = match others.last() {
                // If the merged folder is among them, it comes last and has the rest.
                Some(node) if !nodes.iter().any(is_here) => Link::Whole(self.name_of(*node).to_owned()),
                _ if others.contains(&self.tops[top]) => {
                    Link::Merged(self.units_under(top).filter(|unit| !nodes.contains(unit)).collect())
                }
                _ => Link::Merged(Vec::from_iter(others)),
            };
            (top.to_owned(), link)
        };
        needed.into_iter().map(link).collect()
    }

    fn key<'l>(
        &self,
        layers: impl Iterator<Item = &'l Layer>,
        links: &BTreeMap<String, Link>,
        place: Option<&Path>,
        is_environment: bool,
    ) -> Key {
        let mut key = Key::builder("folder").list(place.map(|place| place.as_os_str().as_encoded_bytes()));
        for layer in layers {
            key = key.list(layer.into.as_ref().map(|into| into.as_str())).field(layer.tree.0);
        }
        for (top, link) in links {
            key = match link {
                Link::Whole(name) => key.field(top).field(name),
                Link::Merged(units) => key.field(top).list(units.iter().map(|unit| self.name_of(*unit))),
            };
        }
        key.list(is_environment.then(|| description::key(self.plan).0)).finish()
    }

    /// The name of the folder that holds a node.
    pub(super) fn name_of(&self, node: usize) -> &str {
        &self.folders[self.place[node]].name
    }

    /// The tool itself first.
    pub(super) fn units_under(&self, top: &str) -> impl Iterator<Item = usize> + use<> {
        let mut units = Vec::from_iter((0..self.units.len()).filter(|index| self.units[*index].top == top));
        units.sort_by_key(|index| !self.units[*index].is_main);
        units.into_iter()
    }

    pub fn all(&self) -> &[Folder] {
        &self.folders
    }

    pub fn environment(&self) -> &Folder {
        &self.folders[self.folders.len() - 1]
    }

    /// The trees that `folder` holds, but for that of its links.
    pub fn layers_of(&self, folder: &Folder) -> impl Iterator<Item = Key> {
        folder.units.iter().flat_map(|unit| &self.units[*unit].layers).map(|layer| layer.tree)
    }

    /// The trees of other folders whose listings decide the links in `folder`.
    pub fn listings_for(&self, folder: &Folder) -> Vec<Key> {
        let merged = folder.links.iter().filter(|(top, link)| match link {
            Link::Merged(_) => true,
            Link::Whole(_) => !folder.assembly.is_part && self.tops[top.as_str()] >= self.units.len(),
        });
        let units = merged.flat_map(|(top, link)| match link {
            Link::Merged(units) if folder.assembly.is_part => units.clone(),
            _ => self.units_under(top).collect(),
        });
        units.flat_map(|unit| &self.units[unit].layers).map(|layer| layer.tree).collect()
    }

    /// The trees that recipes write themselves, of those that are `wanted`.
    pub fn stage_own_files(&self, wanted: impl Fn(Key) -> bool, staging: &mut Staging<'_>) -> Result<Trees> {
        let units = self.units.iter().filter_map(|unit| Some((unit.own_files_key().filter(|key| wanted(*key))?, unit)));
        units.map(|(key, unit)| Ok((key, unit.stage_own_files(staging)?))).collect()
    }

    /// The tree of symlinks in `folder`, with an environment's description, if it has such a tree.
    pub fn stage_links(
        &self,
        folder: &Folder,
        trees: &Trees,
        staging: &mut Staging<'_>,
    ) -> Result<Option<(Key, Tree)>> {
        let Some(layer) = folder.assembly.layers.get(self.layers_of(folder).count()) else { return Ok(None) };
        let mut tree = self.symlinks(folder, trees)?;
        if !folder.assembly.is_part {
            let (path, entry) = self.describe(trees).stage(staging)?;
            tree.insert(path, entry).map_err(|error| Diagnostic::caused_by(&error))?;
        }
        Ok(Some((layer.tree, tree)))
    }
}
