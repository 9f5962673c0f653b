//! Writes the lock's file.

use std::collections::BTreeMap;

use toml_edit::{Item, Table};

use super::file::{self, EnvironmentEntry, File, ToolEntry};
use super::{FILE, Lock, Texts, ToolInputs, this_release};
use crate::base::diagnostic::{Diagnostic, Result};
use crate::project::package::Package;

const HEADER: &str = "# Written by cutool from cutool.toml. Commit it, and do not edit it.\n";

/// The sections that no reviewer needs to read say so.
const COMMENTS: [(&str, &str); 2] = [
    ("trees", "\n# The hash of each archive's unpacked files, by which a team cache is checked.\n"),
    ("texts", "\n# Copies of the recipes. `cutool lock --check` proves them to be cutool's own or this project's.\n"),
];

impl Lock {
    pub fn to_text(&self) -> Result<String> {
        let mut file = File {
            version: file::VERSION,
            written_by: this_release(),
            environment: Vec::new(),
            tool: BTreeMap::new(),
            archives: BTreeMap::new(),
            trees: BTreeMap::new(),
            texts: BTreeMap::new(),
        };
        for environment in &self.environments {
            let outdated = || Diagnostic::new(format!("{FILE} must be resolved again before it can be written"));
            let inputs = environment.inputs.as_ref().ok_or_else(outdated)?;
            let entry = EnvironmentEntry {
                slot: environment.slot.clone(),
                archs: environment.gpus.archs.clone(),
                tools: inputs.tools.iter().map(|tool| add_tool(&mut file, tool)).collect(),
                texts: add_texts(&mut file, &inputs.texts),
                asked: environment.asked.clone(),
            };
            file.environment.push(entry);
            for (unpack, archive) in environment.packages.iter().flat_map(Package::archives) {
                let name = || file::tree_name(archive, unpack.layout.key_for(archive));
                file.trees.extend(archive.tree.map(|tree| (name(), tree)));
            }
        }
        let mut document = toml_edit::ser::to_document(&file).map_err(|error| Diagnostic::caused_by(&error))?;
        lay_out(document.as_table_mut());
        Ok(format!("{HEADER}{document}"))
    }
}

fn add_tool(file: &mut File, tool: &ToolInputs) -> String {
    let texts = add_texts(file, &tool.texts);
    let mut entry = ToolEntry { name: tool.tool.clone(), version: tool.version.clone(), texts, pins: BTreeMap::new() };
    for (set, pins) in &tool.pins {
        for (name, archive) in pins {
            let archive_name = file::archive_name(name, archive);
            let digest = file::split_name(&archive_name).1.to_owned();
            entry.pins.entry(set.clone()).or_default().insert(name.clone(), digest);
            file.archives.insert(archive_name, archive.clone());
        }
    }
    let name = entry.entry_name(&tool.recipe);
    file.tool.insert(name.clone(), entry);
    name
}

fn add_texts(file: &mut File, texts: &Texts) -> Vec<String> {
    let mut names = Vec::new();
    for (path, text) in texts {
        let name = file::text_name(path, text);
        file.texts.insert(name.clone(), text.clone());
        names.push(name);
    }
    names
}

/// serde gives inline tables throughout. For small diffs, each thing that can change by itself gets a line.
fn lay_out(root: &mut Table) {
    root.retain(|_, item| item.as_inline_table().is_none_or(|table| !table.is_empty()));
    for name in ["archives", "trees", "texts"] {
        section(root, name);
    }
    for (name, comment) in COMMENTS {
        if let Some(table) = section(root, name) {
            table.decor_mut().set_prefix(comment);
        }
    }
    if let Some(tools) = section(root, "tool") {
        for name in Vec::from_iter(tools.iter().map(|(name, _)| name.to_owned())) {
            let Some(tool) = section(tools, &name) else { continue };
            one_per_line(tool, "texts");
            dotted(tool, "pins");
        }
    }
    let Some(environments) = root.get_mut("environment") else { return };
    *environments = std::mem::take(environments).into_array_of_tables().map_or_else(|item| item, Item::ArrayOfTables);
    for environment in environments.as_array_of_tables_mut().into_iter().flat_map(|tables| tables.iter_mut()) {
        one_per_line(environment, "tools");
        one_per_line(environment, "texts");
        if let Some(asked) = section(environment, "asked") {
            dotted(asked, "tools");
            dotted(asked, "conda");
        }
    }
}

fn section<'t>(parent: &'t mut Table, name: &str) -> Option<&'t mut Table> {
    let item = parent.get_mut(name)?;
    *item = std::mem::take(item).into_table().map_or_else(|item| item, Item::Table);
    let table = item.as_table_mut()?;
    table.set_implicit(true);
    Some(table)
}

fn dotted(parent: &mut Table, name: &str) {
    if let Some(table) = section(parent, name) {
        table.set_dotted(true);
    }
}

fn one_per_line(table: &mut Table, name: &str) {
    if let Some(array) = table.get_mut(name).and_then(Item::as_array_mut).filter(|array| array.len() > 1) {
        array.iter_mut().for_each(|value| value.decor_mut().set_prefix("\n  "));
        array.set_trailing("\n");
        array.set_trailing_comma(true);
    }
}
