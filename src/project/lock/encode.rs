//! The lock's text.
//!
//! Version policy: every released version stays readable. `version` goes up whenever a lock could hold
//! something that an older cutool would not know, which then refuses the file and leaves it alone.
//!
//! For small diffs, an archive takes one line, and a package that several environments share is written once,
//! under the name of the first.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use toml_edit::{Item, Table};

use super::{Environment, Lock};
use crate::base::diagnostic::{Diagnostic, Result, Source};
use crate::project::package::Package;

const VERSION: u32 = 1;
const HEADER: &str = "# Written by cutool from cutool.toml. Commit it, and do not edit it.\n";
const REWRITE: &str = "restore the file from version control, or delete it and run `cutool lock`";

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct File {
    version: u32,
    environment: Vec<Environment<String>>,
    #[serde(default)]
    package: BTreeMap<String, Package>,
}

#[derive(Deserialize)]
struct Versioned {
    version: u32,
}

impl Lock {
    pub fn parse(source: &Source) -> Result<Self> {
        // Git may have turned the line ends of embedded files into CRLF. A real CR is written as an escape.
        let source: Arc<Source> = Source::new(&source.path, source.text.replace("\r\n", "\n"));
        source.refuse_conflict_markers(
            "take either side (`git checkout --ours cutool.lock`), then run `cutool lock` to add the other's changes",
        )?;
        let file = source.parse_toml::<File>();
        let version = file
            .as_ref()
            .map(|file| file.version)
            .or_else(|_| source.parse_toml().map(|Versioned { version }| version));
        if let Ok(version) = version
            && version > VERSION
        {
            let path = source.path.display();
            let message =
                format!("{path} was written by a newer cutool: its format is {version}, and this one reads {VERSION}");
            return Err(Diagnostic::new(message).hint("upgrade cutool"));
        }
        let file = file.map_err(|error| error.hint(REWRITE))?;
        let package = |name: &String| {
            let missing =
                || Diagnostic::new(format!("{} lacks the package `{name}`", source.path.display())).hint(REWRITE);
            file.package.get(name).cloned().ok_or_else(missing)
        };
        let environments = file.environment.iter().map(|environment| {
            Ok(environment.with_packages(environment.packages.iter().map(package).collect::<Result<_>>()?))
        });
        Ok(Self { environments: environments.collect::<Result<_>>()? })
    }

    pub fn to_text(&self) -> Result<String> {
        let mut file = File { version: VERSION, environment: Vec::new(), package: BTreeMap::new() };
        // The default profile names its packages first, so that a new profile renames nothing.
        let mut environments = Vec::from_iter(&self.environments);
        environments.sort_by_key(|environment| environment.slot.profile != crate::project::manifest::DEFAULT_PROFILE);
        for environment in environments {
            let names = environment.packages.iter().map(|package| {
                let shared = file.package.iter().find(|(_, known)| *known == package).map(|(name, _)| name.clone());
                shared.unwrap_or_else(|| {
                    let mut others = self.environments.iter().filter_map(|other| other.package(&package.tool));
                    let (tool, slot) = (&package.tool, &environment.slot);
                    let mut name =
                        if others.all(|other| other == package) { tool.clone() } else { format!("{tool} for {slot}") };
                    while file.package.contains_key(&name) {
                        name = format!("{name} on {}", slot.host);
                    }
                    file.package.insert(name.clone(), package.clone());
                    name
                })
            });
            let names = names.collect();
            file.environment.push(environment.with_packages(names));
        }
        file.environment.sort_by(|a, b| a.slot.cmp(&b.slot));
        let mut document = toml_edit::ser::to_document(&file).map_err(|error| Diagnostic::caused_by(&error))?;
        unfold(document.as_table_mut(), Level::Fields);
        Ok(format!("{HEADER}{document}"))
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Level {
    Fields,
    PackageNames,
}

/// serde gives inline tables throughout; this turns the large ones into sections.
fn unfold(table: &mut Table, level: Level) {
    table.set_implicit(true);
    for (key, item) in table.iter_mut() {
        let key = if level == Level::PackageNames { "build" } else { key.get() };
        match key {
            "environment" | "unpack" => {
                *item = std::mem::take(item).into_array_of_tables().map_or_else(|item| item, Item::ArrayOfTables);
                let tables = item.as_array_of_tables_mut().into_iter().flat_map(|tables| tables.iter_mut());
                tables.for_each(|table| unfold(table, Level::Fields));
            }
            "package" | "build" | "source" | "asked" | "env" | "links" | "files" => {
                *item = std::mem::take(item).into_table().map_or_else(|item| item, Item::Table);
                let level = if key == "package" { Level::PackageNames } else { Level::Fields };
                item.as_table_mut().into_iter().for_each(|table| unfold(table, level));
            }
            "archives" | "packages" => {
                if let Some(array) = item.as_array_mut() {
                    array.iter_mut().for_each(|value| value.decor_mut().set_prefix("\n  "));
                    array.set_trailing("\n");
                    array.set_trailing_comma(true);
                }
            }
            _ => {}
        }
    }
}
