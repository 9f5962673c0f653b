//! Reads an existing project's build files, and proposes a manifest for it.
//!
//! [`scan`] matches each statement against `rules.toml`, and [`propose`] keeps those of its findings that resolve.

mod cmake;
mod draft;
mod files;
mod lines;
mod python;
mod statement;
mod switches;
mod venv;

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

pub use draft::{Draft, Verdict, propose};
use files::{BuildFile, System};
use regex::{Captures, Regex};
use serde::Deserialize;
use switches::Switches;
pub use venv::Venv;

use crate::base::diagnostic::{Diagnostic, Result, Source};

/// How many of the files that were read are named.
const FILES_SHOWN: usize = 12;

/// What a line asks for.
#[derive(Debug, Clone, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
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
    /// A program for `host-tools`.
    HostTool(String),
    /// What a part of the project asks for that is off by default, with the name of its switch.
    #[serde(skip)]
    Optional(String, Box<Want>),
    /// The names of the files that were read.
    #[serde(skip)]
    Read(String),
    Nothing,
}

impl Want {
    pub fn tool(&self) -> Option<&str> {
        match self {
            Self::Tool(tool) | Self::Version(tool, _) | Self::Option(tool, ..) => Some(tool),
            _ => None,
        }
    }

    fn without_switch(&self) -> &Self {
        if let Self::Optional(_, want) = self { want } else { self }
    }

    fn filled(&self, groups: &Captures<'_>) -> Self {
        let mut want = self.clone();
        if let Self::Tool(text)
        | Self::Version(_, text)
        | Self::Gpus(text)
        | Self::Option(.., text)
        | Self::Conda(text) = &mut want
        {
            groups.expand(&std::mem::take(text), text);
        }
        if let Self::Gpus(list) = &mut want {
            let names =
                list.split_whitespace().filter_map(|name| name.trim_start_matches("sm_").split(['-', '+']).next());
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
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
struct Rules {
    skip: Vec<String>,
    back_ends: Vec<String>,
    cmake: Vec<Rule>,
    others: Vec<Rule>,
    python: Vec<Rule>,
    /// By the tool that stands for the package.
    installed: BTreeMap<String, Installed>,
}

impl Rules {
    fn shipped() -> Result<Self> {
        Source::new("rules.toml", include_str!("rules.toml")).parse_toml()
    }
}

/// A Python package that says in one of its files what it was built for.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Installed {
    file: String,
    rules: Vec<Rule>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Rule {
    find: String,
    when: Option<String>,
    unless: Option<String>,
    gives: Want,
}

/// What the project in `root` asks for. Empty if it has no build files.
pub fn scan(root: &Path) -> Result<Vec<Finding>> {
    let rules = Rules::shipped()?;
    let files = files::read(root, &rules.skip);
    if files.is_empty() {
        return Ok(Vec::new());
    }
    let (cmake, others) = (active(&rules.cmake, &files)?, active(&rules.others, &files)?);
    let python = [active(&rules.python, &files)?, others.clone()].concat();
    let switches = Switches::of(&files);
    let mut findings = vec![files_read(&files)];
    for file in &files {
        if let Err(error) = &file.statements {
            findings.push(Finding { want: Want::Doubt(error.to_string()), place: file.name(), conditional: false });
        }
        let own_rules = match file.system {
            System::Cmake => &cmake,
            System::Python => &python,
            _ => &others,
        };
        for statement in file.statements.iter().flatten() {
            for want in wants(own_rules, &statement.text) {
                // Outside CMake, a compiler under any condition is usually one that the build only probes for.
                let is_probe = statement.conditional && file.system != System::Cmake;
                let probed = want.tool().filter(|tool| is_probe && rules.back_ends.iter().any(|it| it == tool));
                let switch = switches.against(file, statement).or(probed.map(str::to_owned));
                let conditional = statement.conditional || switch.is_some();
                let want = switch.into_iter().fold(want, |want, switch| Want::Optional(switch, want.into()));
                findings.push(Finding { want, place: format!("{}:{}", file.name(), statement.line), conditional });
            }
        }
    }
    // Whoever adopts cutool wants the GPU part, so a project's only back end counts as on.
    let named = findings.iter().filter_map(|finding| finding.want.without_switch().tool());
    let back_ends: BTreeSet<_> =
        named.filter(|tool| rules.back_ends.iter().any(|it| it == tool)).map(String::from).collect();
    Ok(if back_ends.len() == 1 { switch_on(findings, |tool| back_ends.contains(tool)) } else { findings })
}

/// The rules whose `when` and `unless` hold, compiled.
fn active<'a>(rules: &'a [Rule], files: &[BuildFile]) -> Result<Vec<(Regex, &'a Want)>> {
    let compile = |pattern: &String| Regex::new(pattern).map_err(|error| Diagnostic::caused_by(&error));
    let occurs = |pattern: &Option<String>| -> Result<Option<bool>> {
        let mut statements = files.iter().flat_map(|file| file.statements.iter().flatten());
        Ok(pattern.as_ref().map(compile).transpose()?.map(|pattern| statements.any(|it| pattern.is_match(&it.text))))
    };
    let mut active = Vec::new();
    for rule in rules {
        if occurs(&rule.when)? != Some(false) && occurs(&rule.unless)? != Some(true) {
            active.push((compile(&rule.find)?, &rule.gives));
        }
    }
    Ok(active)
}

fn wants(rules: &[(Regex, &Want)], statement: &str) -> Vec<Want> {
    let matches = rules.iter().flat_map(|(find, gives)| find.captures_iter(statement).map(|it| gives.filled(&it)));
    let mut wants: Vec<Want> = matches.collect();
    if let Some(package) = statement.strip_prefix("find_package(").filter(|_| wants.is_empty()) {
        let package = package.split([' ', ')']).next().unwrap_or_default().escape_debug();
        wants.push(Want::Doubt(format!("no tool is known to provide {package}; [conda] may have it")));
    }
    wants.retain(|want| *want != Want::Nothing);
    wants
}

fn files_read(files: &[BuildFile]) -> Finding {
    let mut names = Vec::from_iter(files.iter().take(FILES_SHOWN).map(BuildFile::name)).join(", ");
    if files.len() > FILES_SHOWN {
        names += &format!(" and {} more", files.len() - FILES_SHOWN);
    }
    Finding { want: Want::Read(names), place: "read".into(), conditional: false }
}

/// Takes each switch as on behind which there is a tool that `is_wanted`.
fn switch_on(mut findings: Vec<Finding>, is_wanted: impl Fn(&str) -> bool) -> Vec<Finding> {
    let on = BTreeSet::from_iter(findings.iter().filter_map(|finding| match &finding.want {
        Want::Optional(switch, want) if matches!(&**want, Want::Tool(tool) if is_wanted(tool)) => Some(switch.clone()),
        _ => None,
    }));
    for finding in &mut findings {
        if matches!(&finding.want, Want::Optional(switch, _) if on.contains(switch)) {
            finding.want = finding.want.without_switch().clone();
        }
    }
    findings
}
