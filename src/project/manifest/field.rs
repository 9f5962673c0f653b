//! One value of the manifest, read as people type it: bare numbers, one string for a list, any letter case in names.

use std::str::FromStr;
use std::sync::Arc;

use toml::de::DeValue;

use super::Spanned;
use crate::base::diagnostic::{Diagnostic, Result, Source, Span};

pub type Entries<'a> = Vec<(Spanned<String>, Field<'a>)>;

#[derive(Clone, Copy)]
pub struct Field<'a> {
    pub source: &'a Arc<Source>,
    pub value: &'a toml::Spanned<DeValue<'a>>,
}

impl<'a> Field<'a> {
    fn span(self) -> Span {
        self.source.span(self.value.span())
    }

    /// Whether this is a table with a `[header]` or dotted keys, and not a value.
    pub fn is_section(self) -> bool {
        self.value.get_ref().is_table() && !self.source.text[self.value.span()].starts_with('{')
    }

    pub fn spanned<T>(self, value: T) -> Spanned<T> {
        Spanned { value, span: Some(self.span()) }
    }

    pub fn expected(self, what: &str) -> Diagnostic {
        self.spanned(())
            .blame(Diagnostic::new(format!("expected {what}, and found {}", self.value.get_ref().type_str())))
    }

    pub fn raw_entries(self) -> Result<Entries<'a>> {
        let table = self.value.get_ref().as_table().ok_or_else(|| self.expected("a table"))?;
        let key = |key: &toml::Spanned<_>| Spanned {
            value: format!("{}", key.get_ref()),
            span: Some(self.source.span(key.span())),
        };
        Ok(table.iter().map(|(name, value)| (key(name), Self { value, ..self })).collect())
    }

    /// With keys in lower case, and `-` for `_`.
    pub fn entries(self) -> Result<Entries<'a>> {
        let mut entries: Entries<'a> = Vec::new();
        for (key, field) in self.raw_entries()? {
            let key = key.with(key.value.trim().to_lowercase().replace('_', "-"));
            if let Some((first, _)) = entries.iter().find(|(seen, _)| seen.value == key.value) {
                let error = Diagnostic::new(format!("`{}` is given twice", key.value)).hint("remove one");
                return Err(key.blame(first.blame(error)));
            }
            entries.push((key, field));
        }
        Ok(entries)
    }

    /// A bare number is taken as it was typed, so that 4.10 is not 4.1.
    pub fn text(self) -> Result<String> {
        match self.value.get_ref() {
            DeValue::String(text) if text.contains('\0') => Err(self.expected("text with no NUL")),
            DeValue::String(text) => Ok(text.to_string()),
            DeValue::Integer(_) | DeValue::Float(_) | DeValue::Boolean(_) => {
                Ok(self.source.text[self.value.span()].into())
            }
            _ => Err(self.expected("text in quotes")),
        }
    }

    pub fn parse<T: FromStr<Err: std::error::Error>>(self) -> Result<T> {
        self.text()?.parse().map_err(|error| self.spanned(()).blame(Diagnostic::caused_by(&error)))
    }

    /// An array, or one string with `,` or `;` between the items.
    pub fn list(self) -> Result<Vec<Spanned<String>>> {
        let fields = match self.value.get_ref() {
            DeValue::Array(items) => items.iter().map(|value| Self { value, ..self }).collect(),
            _ => vec![self],
        };
        let mut items = Vec::new();
        for field in fields {
            let text = field.text()?;
            let words = text.split([',', ';']).map(str::trim).filter(|word| !word.is_empty());
            items.extend(words.map(|word| field.spanned(word.to_owned())));
        }
        Ok(items)
    }

    pub fn names(self) -> Result<Vec<Spanned<String>>> {
        Ok(self.list()?.iter().map(|name| name.with(name.value.to_lowercase())).collect())
    }
}
