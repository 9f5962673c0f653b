//! Splits packages into units, and finds which other tools each unit names.
//!
//! A unit is what one package puts under one top-level folder of the environment, such as `cuda`. Archives that the
//! recipe calls `separate` are a unit by themselves.

use std::collections::{BTreeMap, BTreeSet};

use super::{Plan, format1};
use crate::base::diagnostic::{Diagnostic, Result};
use crate::base::digest::Key;
use crate::base::name::RelPath;
use crate::project::package::{Fetch, Package, ROOT, STORE, Unpack};
use crate::store::archive::Placeholder;
use crate::store::{Entry, Layer, Staging, Tree};

type Texts = BTreeMap<RelPath, String>;

#[derive(Debug)]
pub struct Unit<'a> {
    pub package: &'a Package,
    pub top: &'a str,
    /// Whether this is the tool itself, to which other units under the same folder only add.
    pub is_main: bool,
    pub layers: Vec<Layer>,
    /// What its folder is named after: the layers that it has with `--link-only`, and those that it has without.
    pub all_layers: Vec<Layer>,
    /// Whether it lacks some of them because of `--link-only`.
    pub is_link_only: bool,
    /// Whether a file in it will hold the folder's own path.
    pub names_its_place: bool,
    /// What the recipe writes itself. The last layer holds these.
    files: Texts,
    links: Texts,
    /// For a source build, the tools that it was built with.
    built_with: &'a [String],
}

/// How much of another top-level folder a unit needs beside it.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Need {
    /// The tool itself.
    Main,
    /// Also what other units add to it.
    Whole,
}

pub fn top_of(path: &str) -> &str {
    path.split('/').next().unwrap_or(path)
}

pub fn files_key(files: &Texts, links: &Texts) -> Key {
    let list = |texts| Texts::iter(texts).flat_map(|(path, text)| [path.as_str(), text]);
    Key::builder("files").list(list(files)).list(list(links)).finish()
}

pub fn split(plan: &Plan) -> Vec<Unit<'_>> {
    plan.packages.iter().flat_map(|package| split_package(plan, package)).collect()
}

fn split_package<'a>(plan: &Plan, package: &'a Package) -> Vec<Unit<'a>> {
    let is_format1 = plan.is_format1();
    let top = |path: &'a RelPath| if is_format1 { "" } else { top_of(path.as_str()) };
    let (mut shared, mut separate) = (BTreeMap::<&str, Unit<'_>>::new(), Vec::new());
    let new = |top| Unit::new(package, top);
    for unpack in &package.unpack {
        let top = top(&unpack.into);
        if unpack.separate && !unpack.fetch.is_some_and(Fetch::is_addition) {
            separate.push(Unit { is_main: false, ..new(top) });
        }
        let own = separate.last_mut().filter(|_| unpack.separate);
        own.unwrap_or_else(|| shared.entry(top).or_insert_with(|| new(top))).add_archives(unpack, plan.link_only);
    }
    if let Some(build) = &package.build {
        let unit = shared.entry(top(&build.into)).or_insert_with(|| new(top(&build.into)));
        unit.add_layer(format!("the build of {}", package.tool), None, plan.build_key(package, build));
        (unit.built_with, unit.names_its_place) = (&build.with, true);
    }
    for (path, text) in &package.files {
        let unit = shared.entry(top(path)).or_insert_with(|| new(top(path)));
        unit.names_its_place |= text.contains(ROOT) || text.contains(STORE);
        unit.files.insert(path.clone(), text.clone());
    }
    for (path, target) in &package.links {
        shared.entry(top(path)).or_insert_with(|| new(top(path))).links.insert(path.clone(), target.clone());
    }
    for unit in shared.values_mut().filter(|unit| unit.has_own_files()) {
        let key = if is_format1 { format1::files_key(package) } else { files_key(&unit.files, &unit.links) };
        unit.add_layer(format!("the recipe {}", package.recipe), None, key);
    }
    shared.into_values().chain(separate).collect()
}

impl<'a> Unit<'a> {
    fn new(package: &'a Package, top: &'a str) -> Self {
        let (files, links, is_main) = (Texts::new(), Texts::new(), top == package.tool);
        Self {
            package,
            top,
            is_main,
            layers: Vec::new(),
            all_layers: Vec::new(),
            is_link_only: false,
            names_its_place: false,
            files,
            links,
            built_with: &[],
        }
    }

    fn add_layer(&mut self, name: String, into: Option<RelPath>, tree: Key) {
        let layer = Layer { name, group: self.package.tool.clone(), into, tree };
        self.all_layers.push(layer.clone());
        self.layers.push(layer);
    }

    fn add_archives(&mut self, unpack: &Unpack, link_only: bool) {
        self.names_its_place |= !unpack.layout.relocate.is_empty();
        self.is_link_only |= link_only && unpack.is_fetched(true) != unpack.is_fetched(false);
        let count = self.layers.len();
        for archive in &unpack.archives {
            self.add_layer(archive.file.to_string(), Some(unpack.into.clone()), unpack.tree_key(archive));
        }
        if !unpack.is_fetched(link_only) {
            self.layers.truncate(count);
        }
    }

    fn has_own_files(&self) -> bool {
        !self.files.is_empty() || !self.links.is_empty()
    }

    /// The key of the tree that [`Self::stage_own_files`] makes.
    pub fn own_files_key(&self) -> Option<Key> {
        self.layers.last().filter(|_| self.has_own_files()).map(|layer| layer.tree)
    }

    pub fn stage_own_files(&self, staging: &mut Staging<'_>) -> Result<Tree> {
        let faulty =
            |error| Diagnostic::caused_by(&error).context(format_args!("in the recipe {}", self.package.recipe));
        let mut tree = Tree::default();
        for (path, text) in &self.files {
            // A file can have one placeholder.
            let text = if text.contains(ROOT) { &text.replace(STORE, &format!("{ROOT}/..")) } else { text };
            let object = staging.add_bytes(text.as_bytes(), text.starts_with("#!"))?;
            let placeholder = [ROOT, STORE].into_iter().find(|placeholder| text.contains(placeholder));
            let entry = placeholder.map_or(Entry::File(object), |text| {
                Entry::Template(object, Placeholder { text: text.into(), binary: false, parent: text == STORE })
            });
            tree.insert(path.clone(), entry).map_err(faulty)?;
        }
        for (path, target) in &self.links {
            let to_root = Vec::from_iter(path.parents().map(|_| "..")).join("/");
            let target = target.strip_prefix(ROOT).map_or_else(|| target.clone(), |rest| to_root + rest);
            tree.insert(path.clone(), Entry::Symlink(target)).map_err(faulty)?;
        }
        tree.check().map_err(faulty)?;
        Ok(tree)
    }

    /// Whether it belongs in the environment's own folder: it is a file at the top, or may name any tool.
    pub fn needs_everything(&self) -> bool {
        let names_the_root = |text: &String| text.split(ROOT).skip(1).any(|rest| !rest.starts_with('/'));
        self.files.keys().any(|path| path.as_str() == self.top) || self.files.values().any(names_the_root)
    }

    /// What it needs of the top-level folder that `other` is under.
    pub fn need_of(&self, other: &Self) -> Option<Need> {
        if self.top == other.top {
            // A program that is added to a tool looks for that tool's files beside its own.
            let is_only_links = self.all_layers.len() == 1 && self.files.is_empty() && !self.links.is_empty();
            return (other.is_main && !self.is_main && !is_only_links).then_some(Need::Main);
        }
        let leads_there = |(path, target): (&RelPath, &String)| top_of_target(path, target) == other.top;
        if self.links.iter().any(leads_there) || self.built_with.contains(&other.package.tool) {
            return Some(Need::Whole);
        }
        let from_root = self.links.values().filter(|target| target.starts_with(ROOT));
        self.files.values().chain(from_root).any(|text| names_folder(text, other.top)).then_some(Need::Main)
    }

    pub fn is_built(&self) -> bool {
        !self.built_with.is_empty()
    }
}

/// The top-level folder that a symlink at `path` leads into.
pub fn top_of_target<'t>(path: &'t RelPath, target: &'t str) -> &'t str {
    let mut parts: Vec<&str> = path.as_str().split('/').collect();
    parts.pop();
    for part in target.split('/') {
        match part {
            "" | "." => {}
            ".." => drop(parts.pop()),
            name => parts.push(name),
        }
    }
    parts.first().copied().unwrap_or_default()
}

/// Whether `text` has a path that climbs, or starts from a variable, into the top-level folder `top`. Such as
/// `@ENV@/gcc`, `../../gcc` or `$root/gcc`; but `$CUTOOL_ENV/gcc` is found at run time, and needs nothing.
fn names_folder(text: &str, top: &str) -> bool {
    let is_name = |c: char| c.is_alphanumeric() || "_-.+".contains(c);
    text.match_indices(&format!("/{top}")).any(|(at, found)| {
        let before = text[..at].rsplit(|c: char| c.is_whitespace()).next().unwrap_or_default();
        let step = before.trim_end_matches('"');
        let last = step.rsplit('/').next().unwrap_or_default();
        let is_root = ["..", ROOT, "}", ")"].iter().any(|end| step.ends_with(end)) || last.contains('$');
        is_root && !last.contains("CUTOOL_ENV") && !text[at + found.len()..].starts_with(is_name)
    })
}

/// The distinct tools of `units`, each with its version.
pub fn labels<'u>(units: impl IntoIterator<Item = &'u Unit<'u>>) -> Vec<String> {
    let label = |unit: &Unit<'_>| {
        let is_addition = unit.top == unit.package.tool && !unit.is_main;
        let name = unit.all_layers.first().filter(|_| is_addition).map(|layer| layer.name.clone());
        name.unwrap_or_else(|| format!("{} {}", unit.package.tool, unit.package.version))
    };
    Vec::from_iter(units.into_iter().map(label).collect::<BTreeSet<_>>())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_script_names_a_folder_in_any_of_the_usual_ways() {
        for text in ["@ENV@/gcc/bin", "exec ../../gcc", "\"$root/gcc/bin\"", "\"${0%/*/*/*}\"/gcc/x", "$(top)/gcc"] {
            assert!(names_folder(text, "gcc"), "{text}");
        }
        for text in ["lib/gcc/x", "@ENV@/gcc-tools", "$CUTOOL_ENV/gcc", "${CUTOOL_ENV}/gcc", "$env/cuda/gcc", "gcc"] {
            assert!(!names_folder(text, "gcc"), "{text}");
        }
    }
}
