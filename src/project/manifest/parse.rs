//! Reads the manifest's tables.

use std::collections::BTreeMap;
use std::sync::Arc;

use toml::de::{DeTable, DeValue};

use super::field::{Entries, Field};
use super::{DEFAULT_PROFILE, Manifest, Profile, Spanned, Task, Tool};
use crate::base::diagnostic::{Diagnostic, Result, Source};
use crate::base::version::Requirement;

const TABLES: [&str; 5] = ["tools", "conda", "build", "shell", "tasks"];

pub(super) fn manifest(source: &Arc<Source>) -> Result<Manifest> {
    source.refuse_conflict_markers("keep one side of each conflict, then run `cutool lock`")?;
    let document = DeTable::parse(&source.text).map_err(|error| syntax_error(source, &error))?;
    let document = toml::Spanned::new(0..0, DeValue::Table(document.into_inner()));
    let (profiles, tables): (Vec<_>, Vec<_>) =
        Field { source, value: &document }.entries()?.into_iter().partition(|(key, _)| key.value == "profile");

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

fn apply(profile: &mut Profile, tables: Entries<'_>, also_known: &[&str]) -> Result<()> {
    for (table, field) in tables {
        match table.value.as_str() {
            "tools" => field.entries()?.into_iter().try_for_each(|(name, field)| tool(profile, name, field))?,
            "conda" => field.raw_entries()?.into_iter().try_for_each(|(name, field)| conda(profile, &name, field))?,
            "build" => field.entries()?.into_iter().try_for_each(|(key, field)| build(profile, &key, field))?,
            "shell" => field.entries()?.into_iter().try_for_each(|(key, field)| shell(profile, &key, field))?,
            "tasks" => field.raw_entries()?.into_iter().try_for_each(|(name, field)| task(profile, name, field))?,
            _ if !field.is_section() => {
                let error = Diagnostic::new(format!("`{}` stands outside any table", table.value));
                return Err(table.blame(error.hint("put it under [tools], [build], [shell] or [conda]")));
            }
            _ => return Err(unknown("table", &table, &[&TABLES, also_known].concat())),
        }
    }
    profile.tasks.check()
}

/// A profile changes only what it names: a new version keeps the components.
fn tool(profile: &mut Profile, name: Spanned<String>, field: Field<'_>) -> Result<()> {
    let any = field.spanned(Some(Requirement::Any));
    let fresh = Tool { name: name.clone(), version: any.clone(), ..Tool::any(&name.value) };
    let mut tool = profile.tools.remove(&name.value).filter(|tool| tool.version.value.is_some()).unwrap_or(fresh);
    let version = |field: Field<'_>| field.parse().map(|version| field.spanned(Some(version)));
    match field.value.get_ref() {
        DeValue::Boolean(true) => tool.version = any,
        DeValue::Boolean(false) => tool.version = field.spanned(None),
        DeValue::Table(_) => {
            for (key, field) in field.entries()? {
                match key.value.as_str() {
                    "version" => tool.version = version(field)?,
                    "source" => tool.source = source(field)?,
                    "hosts" => tool.hosts = field.names()?,
                    _ => drop(tool.options.insert(key.value.clone(), key.with(field.names()?))),
                }
            }
        }
        _ => tool.version = version(field)?,
    }
    profile.tools.insert(name.value, tool);
    Ok(())
}

fn source(field: Field<'_>) -> Result<Option<Spanned<String>>> {
    let mut path = None;
    for (key, field) in field.entries().map_err(|error| error.hint("write source = { path = \"DIR\" }"))? {
        if key.value != "path" {
            return Err(unknown("key", &key, &["path"]));
        }
        path = Some(field.spanned(field.text()?));
    }
    Ok(path)
}

fn conda(profile: &mut Profile, name: &Spanned<String>, field: Field<'_>) -> Result<()> {
    let name = name.value.to_lowercase();
    match field.value.get_ref() {
        DeValue::Boolean(false) => profile.conda.remove(&name),
        DeValue::Boolean(true) => profile.conda.insert(name, field.spanned("*".into())),
        _ => profile.conda.insert(name, field.spanned(field.text()?.trim().into())),
    };
    Ok(())
}

fn build(profile: &mut Profile, key: &Spanned<String>, field: Field<'_>) -> Result<()> {
    match key.value.as_str() {
        "hosts" => profile.hosts = field.names()?,
        "targets" => profile.targets = field.names()?,
        "gpus" => profile.gpus = field.names()?,
        "ptx" => profile.ptx = Some(field.value.get_ref().as_bool().ok_or_else(|| field.expected("true or false"))?),
        "driver" => profile.driver = Some(field.spanned(field.parse()?)),
        _ => return Err(unknown("key", key, &["hosts", "targets", "gpus", "ptx", "driver"])),
    }
    Ok(())
}

fn shell(profile: &mut Profile, key: &Spanned<String>, field: Field<'_>) -> Result<()> {
    let checked = |what: &str, valid: fn(char) -> bool| -> Result<Vec<String>> {
        let check = |name: Spanned<String>| {
            let error = || name.blame(Diagnostic::new(format!("{:?} is not the name of {what}", name.value)));
            name.value.chars().all(valid).then(|| name.value.clone()).ok_or_else(error)
        };
        field.list()?.into_iter().map(check).collect()
    };
    match key.value.as_str() {
        "host-tools" => profile.shell.host_tools = checked("a program on PATH", |c| !matches!(c, '/' | '\0' | ' '))?,
        "pass-env" => {
            profile.shell.pass_env = checked("a variable", |c| c.is_ascii_alphanumeric() || "_*".contains(c))?
        }
        "env" => {
            for (name, field) in field.raw_entries()? {
                let variable = name.value.parse().map_err(|error| name.blame(Diagnostic::caused_by(&error)))?;
                profile.shell.env.insert(variable, field.text()?);
            }
        }
        "paths" => {
            for (name, field) in field.raw_entries()? {
                let variable = name.value.parse().map_err(|error| name.blame(Diagnostic::caused_by(&error)))?;
                let folders = field.list()?;
                if let Some(odd) = folders.iter().find(|folder| folder.value.contains(':')) {
                    let error = Diagnostic::new("a folder in a list cannot have a `:` in its name");
                    return Err(odd.blame(error.hint("name each folder by itself: [\"one\", \"two\"]")));
                }
                profile.shell.paths.insert(variable, folders.into_iter().map(|folder| folder.value).collect());
            }
        }
        _ => return Err(unknown("key", key, &["host-tools", "pass-env", "env", "paths"])),
    }
    Ok(())
}

/// A profile replaces a task whole.
fn task(profile: &mut Profile, name: Spanned<String>, field: Field<'_>) -> Result<()> {
    let is_word = name.value.chars().all(|c| c.is_alphanumeric() || "-_.:+".contains(c));
    if !is_word || name.value.is_empty() || name.value.starts_with('-') {
        let error = Diagnostic::new(format!("{:?} cannot be the name of a task", name.value));
        return Err(name.blame(error.hint("use letters, digits and `-_.:+`, and do not start with `-`")));
    }
    let command = |field: Field<'_>| field.text().map(|text| Some(text).filter(|text| !text.trim().is_empty()));
    let mut task = Task::default();
    if field.value.get_ref().is_table() {
        for (key, field) in field.entries()? {
            match key.value.as_str() {
                // The last two are what other task runners call it.
                "command" | "cmd" | "run" => task.command = command(field)?,
                "description" => task.description = Some(field.text()?),
                "depends-on" => task.depends_on = field.list()?,
                _ => return Err(unknown("key", &key, &["command", "depends-on", "description"])),
            }
        }
    } else {
        task.command = command(field)?;
    }
    if task.command.is_none() && task.depends_on.is_empty() {
        let error = Diagnostic::new(format!("the task `{}` does nothing", name.value));
        return Err(name.blame(error.hint("give it a `command`, or other tasks in `depends-on`")));
    }
    profile.tasks.0.insert(name.value, task);
    Ok(())
}

fn unknown(kind: &str, name: &Spanned<String>, known: &[&str]) -> Diagnostic {
    name.blame(Diagnostic::unknown(kind, &name.value, known.iter().copied()))
}
