//! Changes `[conda]` in a manifest's text, and keeps its comments and its layout.

use toml_edit::{DocumentMut, Item, Table, TableLike, Value};

use crate::base::diagnostic::{Diagnostic, Result};
use crate::project::manifest::DEFAULT_PROFILE;

/// The name and the version of `conda:NAME` or `conda:NAME@VERSION`. `None` for any other argument.
pub fn split_argument(argument: &str) -> Option<(String, Option<&str>)> {
    let (_, package) = argument.split_once(':').filter(|(prefix, _)| prefix.eq_ignore_ascii_case(super::TOOL))?;
    let (name, version) = package.split_at(package.find(['@', '=', '<', '>', '!', '~']).unwrap_or(package.len()));
    let version = version
        .strip_prefix('@')
        .or(version.strip_prefix('=').filter(|rest| !rest.starts_with('=')))
        .unwrap_or(version);
    Some((name.trim().to_lowercase(), Some(version.trim()).filter(|version| !version.is_empty())))
}

/// `manifest`, which parses, with `value` for the package `name` in `profile`, or with no line for it.
pub fn set(manifest: &str, profile: &str, name: &str, value: Option<Value>) -> Result<String> {
    let mut document: DocumentMut = manifest.parse().map_err(|error| Diagnostic::caused_by(&error))?;
    let path = if profile == DEFAULT_PROFILE { vec![super::TOOL] } else { vec!["profile", profile, super::TOOL] };
    let mut table: &mut dyn TableLike = document.as_table_mut();
    for step in path {
        let mut new = Table::new();
        new.set_implicit(true);
        let item = table.entry(&as_typed(table, step)).or_insert(Item::Table(new));
        table = item.as_table_like_mut().ok_or_else(|| Diagnostic::new(format!("`{step}` is not a table")))?;
    }
    let key = as_typed(table, name);
    match (value, table.get_mut(&key).and_then(Item::as_value_mut)) {
        (Some(mut value), Some(old)) => {
            *value.decor_mut() = old.decor().clone();
            *old = value;
        }
        (Some(value), None) => {
            table.insert(&key, Item::Value(value));
        }
        (None, _) => {
            table.remove(&key);
        }
    }
    let text = document.to_string();
    Ok(if manifest.contains("\r\n") { text.replace("\r\n", "\n").replace('\n', "\r\n") } else { text })
}

/// `-` and `_` differ in the name of a conda package, so only the letter case is ignored.
fn as_typed(table: &dyn TableLike, name: &str) -> String {
    table.iter().map(|(key, _)| key).find(|key| key.eq_ignore_ascii_case(name)).unwrap_or(name).to_owned()
}
