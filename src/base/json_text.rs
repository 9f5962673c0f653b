//! Spells out JSON by hand. The keys of store format 1 are hashes of such text, which must never change.

use std::fmt::Display;

pub fn string(text: impl Display) -> String {
    serde_json::Value::from(text.to_string()).to_string()
}

pub fn array(items: impl IntoIterator<Item = String>) -> String {
    format!("[{}]", Vec::from_iter(items).join(","))
}

pub fn strings(items: impl IntoIterator<Item = impl Display>) -> String {
    array(items.into_iter().map(string))
}

pub fn object(fields: impl IntoIterator<Item = (impl Display, String)>) -> String {
    let fields = fields.into_iter().map(|(name, value)| format!("{}:{value}", string(name)));
    format!("{{{}}}", Vec::from_iter(fields).join(","))
}

/// An object without those of its `optional` fields that are empty.
pub fn record<const N: usize>(fields: [(&str, String); N], optional: impl Fn(&str) -> bool) -> String {
    object(fields.into_iter().filter(|(name, value)| !(optional(name) && matches!(&value[..], "[]" | "{}" | "null"))))
}

pub fn or_null(value: Option<String>) -> String {
    value.unwrap_or_else(|| "null".into())
}
