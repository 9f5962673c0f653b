//! Reads an existing project's CMake files, and proposes a manifest for it.
//!
//! [`scan`] matches each command against `rules.toml`, and [`propose`] keeps those of its findings that resolve.

mod cmake;
mod draft;

use std::path::Path;

pub use draft::{Draft, Verdict, propose};
use regex::{Captures, Regex};
use serde::Deserialize;
use walkdir::{DirEntry, WalkDir};

use crate::base::diagnostic::{Diagnostic, Result, Source};

const TOP_FILE: &str = "CMakeLists.txt";

/// What a line asks for.
#[derive(Debug, Clone, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Want {
    Tool(String),
    /// The tool and a requirement.
    Version(String, String),
    /// Names with spaces between them.
    Gpus(String),
    Driver(String),
    /// The tool, the key and a value.
    Option(String, String, String),
    /// A package for `[conda]`. It is only suggested, since adding it would need a network.
    Conda(String),
    /// What could not be told.
    Doubt(String),
    Nothing,
}

impl Want {
    pub fn tool(&self) -> Option<&str> {
        match self {
            Self::Tool(tool) | Self::Version(tool, _) | Self::Option(tool, ..) => Some(tool),
            _ => None,
        }
    }

    fn filled(&self, groups: &Captures<'_>) -> Self {
        let mut want = self.clone();
        if let Self::Version(_, text) | Self::Gpus(text) | Self::Option(.., text) | Self::Conda(text) = &mut want {
            groups.expand(&std::mem::take(text), text);
        }
        if let Self::Gpus(list) = &mut want {
            let names = list.split_whitespace().filter_map(|name| name.split(['-', '+']).next());
            let mut names = Vec::from_iter(names);
            names.dedup();
            *list = names.join(" ");
        }
        want
    }
}

#[derive(Debug, Clone)]
pub struct Finding {
    pub want: Want,
    /// `FILE:LINE`
    pub place: String,
    /// Whether the line stands inside an `if`.
    pub conditional: bool,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Rules {
    skip: Vec<String>,
    rule: Vec<Rule>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Rule {
    find: String,
    when: Option<String>,
    unless: Option<String>,
    gives: Want,
}

/// What the CMake project in `root` asks for, each thing once. Empty if there is none.
pub fn scan(root: &Path) -> Result<Vec<Finding>> {
    if !root.join(TOP_FILE).is_file() {
        return Ok(Vec::new());
    }
    let Rules { skip, rule: rules } = Source::new("rules.toml", include_str!("rules.toml")).parse_toml()?;
    let mut findings = Vec::new();
    let mut commands = Vec::new();
    for file in files(root, &skip) {
        let name = file.path().strip_prefix(root).unwrap_or(file.path()).to_string_lossy().escape_debug().to_string();
        match std::fs::read(file.path()) {
            Ok(text) => commands.extend(
                (cmake::commands(&String::from_utf8_lossy(&text)).into_iter())
                    .map(|command| (format!("{name}:{}", command.line), command)),
            ),
            Err(error) => {
                findings.push(Finding { want: Want::Doubt(error.to_string()), place: name, conditional: false })
            }
        }
    }

    let compile = |pattern: &String| Regex::new(pattern).map_err(|error| Diagnostic::caused_by(&error));
    let occurs = |pattern: &Option<String>| -> Result<Option<bool>> {
        let pattern = pattern.as_ref().map(compile).transpose()?;
        Ok(pattern.map(|pattern| commands.iter().any(|(_, command)| pattern.is_match(&command.text))))
    };
    let mut active = Vec::new();
    for rule in &rules {
        if occurs(&rule.when)? != Some(false) && occurs(&rule.unless)? != Some(true) {
            active.push((compile(&rule.find)?, &rule.gives));
        }
    }
    for (place, command) in &commands {
        let matches =
            active.iter().flat_map(|(find, gives)| find.captures_iter(&command.text).map(|it| gives.filled(&it)));
        let mut wants: Vec<Want> = matches.collect();
        if let Some(package) = command.text.strip_prefix("find_package(").filter(|_| wants.is_empty()) {
            let package = package.split([' ', ')']).next().unwrap_or_default().escape_debug();
            wants.push(Want::Doubt(format!("no tool is known to provide {package}; [conda] may have it")));
        }
        for want in wants.into_iter().filter(|want| *want != Want::Nothing) {
            let finding = Finding { want, place: place.clone(), conditional: command.conditional };
            match findings.iter_mut().find(|known| known.want == finding.want) {
                Some(known) if known.conditional && !finding.conditional => *known = finding,
                Some(_) => {}
                None => findings.push(finding),
            }
        }
    }
    doubt_rival_gpu_lists(&mut findings);
    Ok(findings)
}

/// The project's own CMake files, those of a folder before those under it.
fn files(root: &Path, skip: &[String]) -> impl Iterator<Item = DirEntry> {
    let own = |entry: &DirEntry| {
        let name = entry.file_name().to_string_lossy().to_lowercase();
        let foreign = name.starts_with('.') || skip.contains(&name) || entry.path().join("CMakeCache.txt").exists();
        entry.depth() == 0 || !(entry.file_type().is_dir() && foreign)
    };
    let walk = WalkDir::new(root).sort_by_key(|entry| (entry.file_type().is_dir(), entry.file_name().to_owned()));
    walk.into_iter().filter_entry(own).flatten().filter(|entry| {
        (entry.file_name() == TOP_FILE || entry.path().extension().is_some_and(|ending| ending == "cmake"))
            && entry.path().is_file()
    })
}

/// A lone list under an `if` is a default. One among several may be for another machine.
fn doubt_rival_gpu_lists(findings: &mut [Finding]) {
    let lists = findings.iter().filter(|finding| matches!(finding.want, Want::Gpus(_))).count();
    for finding in findings.iter_mut().filter(|finding| finding.conditional && lists > 1) {
        if let Want::Gpus(list) = &finding.want {
            finding.want = Want::Doubt(format!("whether the GPUs {list} apply; check `gpus`"));
        }
    }
}
