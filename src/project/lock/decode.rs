//! Reads the lock's file, in every released version.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde::Deserialize;

use super::file::{self, EnvironmentEntry, File};
use super::{Asked, Edit, Environment, Inputs, Lock, Platform, Record, Slot, Texts, ToolInputs};
use crate::base::artifact::Artifact;
use crate::base::diagnostic::{Diagnostic, Result, Source};
use crate::base::digest::{ContentHash, Key};
use crate::base::gpu::Codegen;
use crate::base::version::Version;
use crate::project::package::Package;

const REWRITE: &str = "restore the file from version control, or delete it and run `cutool lock`";

pub enum Decoded {
    /// Version 1 holds the packages as they were rendered.
    Rendered(Lock),
    Records {
        written_by: Version,
        records: Vec<Record>,
        trees: Trees,
    },
}

/// The file's `[trees]`.
pub struct Trees(BTreeMap<String, ContentHash>);

impl Trees {
    /// `key` is that of the archive with its layout.
    pub fn get(&self, archive: &Artifact, key: Key) -> Option<ContentHash> {
        self.0.get(&file::tree_name(archive, key)).copied()
    }
}

pub fn decode(source: &Source) -> Result<Decoded> {
    #[derive(Deserialize)]
    struct Versioned {
        version: u32,
    }
    // Git may have turned the line ends of embedded files into CRLF. A real CR is written as an escape.
    let source: Arc<Source> = Source::new(&source.path, source.text.replace("\r\n", "\n"));
    source.refuse_conflict_markers(
        "take either side (`git checkout --ours cutool.lock`), then run `cutool lock` to add the other's changes",
    )?;
    let file = source.parse_toml::<File>();
    let version = match &file {
        Ok(file) => file.version,
        Err(_) => source.parse_toml::<Versioned>().map_err(|error| error.hint(REWRITE))?.version,
    };
    match version {
        1 => version_1(&source).map(Decoded::Rendered).map_err(|error| error.hint(REWRITE)),
        file::VERSION => {
            let file = file.map_err(|error| error.hint(REWRITE))?;
            let records = file.environment.iter().map(|entry| record(&file, entry)).collect();
            Ok(Decoded::Records { written_by: file.written_by, records, trees: Trees(file.trees) })
        }
        0 => Err(Diagnostic::new(format!("{} has no valid version", source.path.display())).hint(REWRITE)),
        _ => Err(Diagnostic::new(format!(
            "{} was written by a newer cutool: its format is {version}, and this one reads {}",
            source.path.display(),
            file::VERSION
        ))
        .hint("upgrade cutool")),
    }
}

fn record(file: &File, entry: &EnvironmentEntry) -> Record {
    let mut edits = Vec::new();
    let tools = entry.tools.iter().filter_map(|name| tool(file, name, &mut edits)).collect();
    let inputs = Inputs { tools, texts: texts(file, &entry.texts, &mut edits) };
    Record { slot: entry.slot.clone(), asked: entry.asked.clone(), archs: entry.archs.clone(), inputs, edits }
}

fn tool(file: &File, name: &str, edits: &mut Vec<Edit>) -> Option<ToolInputs> {
    let recipe = file::split_name(name).0;
    let first_edit = edits.len();
    let entry = checked(&file.tool, "tool", name, |entry| entry.entry_name(recipe), edits)?;
    let mut tool = ToolInputs {
        tool: entry.name.clone(),
        version: entry.version.clone(),
        recipe: recipe.to_owned(),
        ..ToolInputs::default()
    };
    for (set, pins) in &entry.pins {
        for (pin, digest) in pins {
            let rename = |archive: &Artifact| file::archive_name(pin, archive);
            if let Some(archive) = checked(&file.archives, "archive", &format!("{pin}@{digest}"), rename, edits) {
                let archive = Artifact { tree: None, ..archive.clone() };
                tool.pins.entry(set.clone()).or_default().insert(pin.clone(), archive);
            }
        }
    }
    edits[first_edit..].iter_mut().for_each(|edit| edit.tool = Some(entry.name.clone()));
    Some(ToolInputs { texts: texts(file, &entry.texts, edits), ..tool })
}

fn texts(file: &File, names: &[String], edits: &mut Vec<Edit>) -> Texts {
    let mut texts = Texts::new();
    for name in names {
        let path = file::split_name(name).0;
        if let Some(text) = checked(&file.texts, "text", name, |text| file::text_name(path, text), edits) {
            texts.insert(path.to_owned(), text.clone());
        }
    }
    texts
}

/// The entry called `name`. It counts as an edit if it is missing, or if its content gives it another name.
fn checked<'f, T>(
    table: &'f BTreeMap<String, T>,
    kind: &str,
    name: &str,
    name_of: impl Fn(&T) -> String,
    edits: &mut Vec<Edit>,
) -> Option<&'f T> {
    let entry = table.get(name);
    match entry {
        None => edits.push(Edit::new(format!("the {kind} `{name}` is missing"))),
        Some(entry) if name_of(entry) != name => {
            edits.push(Edit::new(format!("the {kind} `{name}` does not match its digest")));
        }
        Some(_) => {}
    }
    entry
}

fn version_1(source: &Arc<Source>) -> Result<Lock> {
    #[derive(Deserialize)]
    #[serde(deny_unknown_fields)]
    struct File {
        #[serde(rename = "version")]
        _version: u32,
        environment: Vec<Entry>,
        #[serde(default)]
        package: BTreeMap<String, Package>,
    }
    #[derive(Deserialize)]
    #[serde(deny_unknown_fields)]
    struct Entry {
        #[serde(rename = "for")]
        slot: Slot,
        asked: Asked,
        platform: Platform,
        gpus: Codegen,
        packages: Vec<String>,
    }
    let file: File = source.parse_toml()?;
    let package = |name: &String| {
        let missing = || Diagnostic::new(format!("{} lacks the package `{name}`", source.path.display()));
        file.package.get(name).cloned().ok_or_else(missing)
    };
    let environment = |Entry { slot, asked, platform, gpus, packages }| {
        let packages = packages.iter().map(package).collect::<Result<_>>()?;
        Ok(Environment { slot, asked, platform, gpus, packages, inputs: None })
    };
    Ok(Lock { environments: file.environment.into_iter().map(environment).collect::<Result<_>>()? })
}
