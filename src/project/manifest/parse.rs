//! Reads the manifest as people type it: bare numbers, one string for a list, any letter case in names.

use std::collections::BTreeMap;
use std::str::FromStr;
use std::sync::Arc;

use toml::de::{DeTable, DeValue};

use super::{DEFAULT_PROFILE, Manifest, Profile, Spanned, Tool};
use crate::base::diagnostic::{Diagnostic, Result, Source, Span};
use crate::base::version::Requirement;

const TABLES: [&str; 4] = ["tools", "conda", "build", "shell"];

pub(super) fn manifest(source: &Arc<Source>) -> Result<Manifest> {
    source.refuse_conflict_markers("keep one side of each conflict, then run `cutool lock`")?;
    let document = DeTable::parse(&source.text).map_err(|error| syntax_error(source, &error))?;
    let document = toml::Spanned::new(0..0, DeValue::Table(document.into_inner()));
    let (profiles, tables): (Vec<_>, Vec<_>) =
        Node { source, value: &document }.entries()?.into_iter().partition(|(key, _)| key.value == "profile");

    let mut base = Profile::default();
    apply(&mut base, tables, &["profile"])?;
    let mut manifest = Manifest { profiles: BTreeMap::from([(DEFAULT_PROFILE.to_owned(), base.clone())]) };
    for (_, profiles) in profiles {
        for (name, changes) in profiles.raw_entries()? {
            let mut profile = base.clone();
            apply(&mut profile, changes.entries()?, &[])?;
            if manifest.profiles.insert(name.value.clone(), profile).is_some() {
                let error = Diagnostic::new("the profile `default` is the manifest's own tables");
                return Err(name.blame(error.hint("move these lines to the top level, or choose another name")));
            }
        }
    }
    Ok(manifest)
}

fn syntax_error(source: &Arc<Source>, error: &toml::de::Error) -> Diagnostic {
    let report = source.toml_error(error);
    let start = error.span().map_or(0, |span| source.text[..span.start].rfind('\n').map_or(0, |at| at + 1));
    let line = source.text[start..].lines().next().unwrap_or_default();
    match line.split_once('=') {
        _ if line.trim_end().contains('\r') => report.hint("save the file with LF or CRLF line ends"),
        _ if line.trim_start_matches('\u{feff}').starts_with("```") => {
            report.hint("remove the lines of the Markdown fence")
        }
        _ if line.contains('\u{a0}') => report.hint("replace the no-break space on this line with a plain one"),
        Some((_, value)) if value.trim().is_empty() => report.hint("give it a value, or remove the line"),
        Some(_) if line.contains(['“', '”', '‘', '’']) => report.hint("use straight quotes: \"12.8\""),
        Some((_, value)) if !value.contains(['"', '\'']) => report.hint("put names and versions in quotes: \"12.8.1\""),
        _ => report,
    }
}

type Entries<'a> = Vec<(Spanned<String>, Node<'a>)>;

fn apply(profile: &mut Profile, tables: Entries<'_>, also_known: &[&str]) -> Result<()> {
    for (table, node) in tables {
        match table.value.as_str() {
            "tools" => node.entries()?.into_iter().try_for_each(|(name, node)| tool(profile, name, node))?,
            "conda" => node.raw_entries()?.into_iter().try_for_each(|(name, node)| conda(profile, &name, node))?,
            "build" => node.entries()?.into_iter().try_for_each(|(key, node)| build(profile, &key, node))?,
            "shell" => node.entries()?.into_iter().try_for_each(|(key, node)| shell(profile, &key, node))?,
            _ if !node.is_section() => {
                let error = Diagnostic::new(format!("`{}` stands outside any table", table.value));
                return Err(table.blame(error.hint("put it under [tools], [build], [shell] or [conda]")));
            }
            _ => return Err(unknown("table", &table, &[&TABLES, also_known].concat())),
        }
    }
    Ok(())
}

/// A profile changes only what it names: a new version keeps the components.
fn tool(profile: &mut Profile, name: Spanned<String>, node: Node<'_>) -> Result<()> {
    let any = node.spanned(Some(Requirement::Any));
    let fresh = Tool { name: name.clone(), version: any.clone(), options: BTreeMap::new(), source: None };
    let mut tool = profile.tools.remove(&name.value).filter(|tool| tool.version.value.is_some()).unwrap_or(fresh);
    let version = |node: Node<'_>| node.parse().map(|version| node.spanned(Some(version)));
    match node.value.get_ref() {
        DeValue::Boolean(true) => tool.version = any,
        DeValue::Boolean(false) => tool.version = node.spanned(None),
        DeValue::Table(_) => {
            for (key, node) in node.entries()? {
                match key.value.as_str() {
                    "version" => tool.version = version(node)?,
                    "source" => tool.source = source(node)?,
                    _ => drop(tool.options.insert(key.value.clone(), key.with(node.names()?))),
                }
            }
        }
        _ => tool.version = version(node)?,
    }
    profile.tools.insert(name.value, tool);
    Ok(())
}

fn source(node: Node<'_>) -> Result<Option<Spanned<String>>> {
    let mut path = None;
    for (key, node) in node.entries().map_err(|error| error.hint("write source = { path = \"DIR\" }"))? {
        if key.value != "path" {
            return Err(unknown("key", &key, &["path"]));
        }
        path = Some(node.spanned(node.text()?));
    }
    Ok(path)
}

fn conda(profile: &mut Profile, name: &Spanned<String>, node: Node<'_>) -> Result<()> {
    let name = name.value.to_lowercase();
    match node.value.get_ref() {
        DeValue::Boolean(false) => profile.conda.remove(&name),
        DeValue::Boolean(true) => profile.conda.insert(name, node.spanned("*".into())),
        _ => profile.conda.insert(name, node.spanned(node.text()?.trim().into())),
    };
    Ok(())
}

fn build(profile: &mut Profile, key: &Spanned<String>, node: Node<'_>) -> Result<()> {
    match key.value.as_str() {
        "hosts" => profile.hosts = node.names()?,
        "targets" => profile.targets = node.names()?,
        "gpus" => profile.gpus = node.names()?,
        "ptx" => profile.ptx = Some(node.value.get_ref().as_bool().ok_or_else(|| node.expected("true or false"))?),
        "driver" => profile.driver = Some(node.spanned(node.parse()?)),
        _ => return Err(unknown("key", key, &["hosts", "targets", "gpus", "ptx", "driver"])),
    }
    Ok(())
}

fn shell(profile: &mut Profile, key: &Spanned<String>, node: Node<'_>) -> Result<()> {
    let checked = |what: &str, valid: fn(char) -> bool| -> Result<Vec<String>> {
        let check = |name: Spanned<String>| {
            let error = || name.blame(Diagnostic::new(format!("{:?} is not the name of {what}", name.value)));
            name.value.chars().all(valid).then(|| name.value.clone()).ok_or_else(error)
        };
        node.list()?.into_iter().map(check).collect()
    };
    match key.value.as_str() {
        "host-tools" => profile.shell.host_tools = checked("a program on PATH", |c| !matches!(c, '/' | '\0' | ' '))?,
        "pass-env" => {
            profile.shell.pass_env = checked("a variable", |c| c.is_ascii_alphanumeric() || "_*".contains(c))?
        }
        "env" => {
            for (name, node) in node.raw_entries()? {
                let variable = name.value.parse().map_err(|error| name.blame(Diagnostic::caused_by(&error)))?;
                profile.shell.env.insert(variable, node.text()?);
            }
        }
        _ => return Err(unknown("key", key, &["host-tools", "pass-env", "env"])),
    }
    Ok(())
}

fn unknown(kind: &str, name: &Spanned<String>, known: &[&str]) -> Diagnostic {
    name.blame(Diagnostic::unknown(kind, &name.value, known.iter().copied()))
}

#[derive(Clone, Copy)]
struct Node<'a> {
    source: &'a Arc<Source>,
    value: &'a toml::Spanned<DeValue<'a>>,
}

impl<'a> Node<'a> {
    fn span(self) -> Span {
        self.source.span(self.value.span())
    }

    /// Whether this is a table with a `[header]` or dotted keys, and not a value.
    fn is_section(self) -> bool {
        self.value.get_ref().is_table() && !self.source.text[self.value.span()].starts_with('{')
    }

    fn spanned<T>(self, value: T) -> Spanned<T> {
        Spanned { value, span: Some(self.span()) }
    }

    fn expected(self, what: &str) -> Diagnostic {
        self.spanned(())
            .blame(Diagnostic::new(format!("expected {what}, and found {}", self.value.get_ref().type_str())))
    }

    fn raw_entries(self) -> Result<Entries<'a>> {
        let table = self.value.get_ref().as_table().ok_or_else(|| self.expected("a table"))?;
        let key = |key: &toml::Spanned<_>| Spanned {
            value: format!("{}", key.get_ref()),
            span: Some(self.source.span(key.span())),
        };
        Ok(table.iter().map(|(name, value)| (key(name), Self { value, ..self })).collect())
    }

    /// With keys in lower case, and `-` for `_`.
    fn entries(self) -> Result<Entries<'a>> {
        let mut entries: Entries<'a> = Vec::new();
        for (key, node) in self.raw_entries()? {
            let key = key.with(key.value.trim().to_lowercase().replace('_', "-"));
            if let Some((first, _)) = entries.iter().find(|(seen, _)| seen.value == key.value) {
                let error = Diagnostic::new(format!("`{}` is given twice", key.value)).hint("remove one");
                return Err(key.blame(first.blame(error)));
            }
            entries.push((key, node));
        }
        Ok(entries)
    }

    /// A bare number is taken as it was typed, so that 4.10 is not 4.1.
    fn text(self) -> Result<String> {
        match self.value.get_ref() {
            DeValue::String(text) if text.contains('\0') => Err(self.expected("text with no NUL")),
            DeValue::String(text) => Ok(text.to_string()),
            DeValue::Integer(_) | DeValue::Float(_) | DeValue::Boolean(_) => {
                Ok(self.source.text[self.value.span()].into())
            }
            _ => Err(self.expected("text in quotes")),
        }
    }

    fn parse<T: FromStr<Err: std::error::Error>>(self) -> Result<T> {
        self.text()?.parse().map_err(|error| self.spanned(()).blame(Diagnostic::caused_by(&error)))
    }

    /// An array, or one string with `,` or `;` between the items.
    fn list(self) -> Result<Vec<Spanned<String>>> {
        let nodes = match self.value.get_ref() {
            DeValue::Array(items) => items.iter().map(|value| Self { value, ..self }).collect(),
            _ => vec![self],
        };
        let mut items = Vec::new();
        for node in nodes {
            let text = node.text()?;
            let words = text.split([',', ';']).map(str::trim).filter(|word| !word.is_empty());
            items.extend(words.map(|word| node.spanned(word.to_owned())));
        }
        Ok(items)
    }

    fn names(self) -> Result<Vec<Spanned<String>>> {
        Ok(self.list()?.iter().map(|name| name.with(name.value.to_lowercase())).collect())
    }
}
