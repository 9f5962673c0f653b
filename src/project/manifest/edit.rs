//! Changes a manifest's text, and keeps its comments and its layout.

use toml_edit::{Array, DocumentMut, InlineTable, Item, Table, TableLike, Value};

use super::DEFAULT_PROFILE;
use crate::base::diagnostic::{Diagnostic, Result};

pub struct Editor {
    document: DocumentMut,
    profile: String,
    crlf: bool,
}

impl Editor {
    /// Edits go to `profile`. `text` is a manifest that parses.
    pub fn new(text: &str, profile: &str) -> Result<Self> {
        let document = text.parse().map_err(|error| Diagnostic::caused_by(&error))?;
        Ok(Self { document, profile: profile.to_owned(), crlf: text.contains("\r\n") })
    }

    fn tools(&mut self) -> Result<&mut dyn TableLike> {
        let path =
            if self.profile == DEFAULT_PROFILE { vec!["tools"] } else { vec!["profile", &self.profile, "tools"] };
        let mut table: &mut dyn TableLike = self.document.as_table_mut();
        for name in path {
            let mut new = Table::new();
            new.set_implicit(name != "tools");
            let key = key_as_typed(table, name);
            let item = table.entry(&key).or_insert(Item::Table(new));
            table = item.as_table_like_mut().ok_or_else(|| Diagnostic::new(format!("`{name}` is not a table")))?;
        }
        Ok(table)
    }

    /// Sets what is given, and leaves the rest of an existing entry alone.
    pub fn add(&mut self, name: &str, version: Option<&str>, options: &[(String, Value)]) -> Result<()> {
        let tools = self.tools()?;
        let key = key_as_typed(tools, name);
        let item = tools.entry(&key).or_insert(toml_edit::value("*"));
        if let Some(old) = item.as_value().filter(|old| !old.is_inline_table()) {
            let mut kept = if old.is_bool() { "*".into() } else { old.clone() };
            kept.decor_mut().clear();
            let version = version.map_or(kept, Value::from);
            set(item, if options.is_empty() { version } else { InlineTable::from_iter([("version", version)]).into() });
        }
        if let Some(table) = item.as_table_like_mut() {
            let version = version.map(|version| ("version".to_owned(), version.into()));
            for (key, value) in version.iter().chain(options) {
                let key = key_as_typed(table, key);
                let item = table.entry(&key).or_insert(Item::None);
                set(item, united(item, value));
            }
        }
        item.as_inline_table_mut().into_iter().for_each(InlineTable::fmt);
        Ok(())
    }

    /// Whether the tool was there.
    pub fn remove(&mut self, name: &str) -> Result<bool> {
        let tools = self.tools()?;
        Ok(tools.remove(&key_as_typed(tools, name)).is_some())
    }

    pub fn leave_out(&mut self, name: &str) -> Result<()> {
        self.tools()?.insert(name, toml_edit::value(false));
        Ok(())
    }

    pub fn finish(self) -> String {
        let text = self.document.to_string();
        if self.crlf { text.replace("\r\n", "\n").replace('\n', "\r\n") } else { text }
    }
}

fn key_as_typed(table: &dyn TableLike, name: &str) -> String {
    let same = |key: &&str| key.replace('_', "-").eq_ignore_ascii_case(&name.replace('_', "-"));
    table.iter().map(|(key, _)| key).find(same).unwrap_or(name).to_owned()
}

/// Keeps the comment after the old value.
fn set(item: &mut Item, mut value: Value) {
    if let Some(old) = item.as_value() {
        *value.decor_mut() = old.decor().clone();
    }
    *item = Item::Value(value);
}

/// A list gains the new items; any other value is replaced.
fn united(old: &Item, new: &Value) -> Value {
    let (Some(old), Some(new)) = (old.as_value(), new.as_array()) else { return new.clone() };
    let mut list = old.as_array().cloned().unwrap_or_else(|| Array::from_iter([old.clone().decorated("", "")]));
    for item in new {
        if !list.iter().any(|present| present.as_str() == item.as_str()) {
            list.push(item.clone());
        }
    }
    list.into()
}
