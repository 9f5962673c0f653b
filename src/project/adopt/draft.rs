//! Grows a manifest one finding at a time, so that the result always resolves.

use std::collections::BTreeMap;

use toml_edit::Value;

use super::{Finding, Want, switch_on};
use crate::base::diagnostic::Result;
use crate::base::version::Requirement;
use crate::project::catalog::{COMPONENTS, Catalog};
use crate::project::manifest::DEFAULT_PROFILE;
use crate::project::manifest::edit::Editor;
use crate::project::resolve::takes_list;

#[derive(Debug, Clone, Default)]
pub struct Draft {
    /// With no version, the resolver chooses.
    pub tools: BTreeMap<String, Option<String>>,
    /// Empty for the default host alone.
    pub hosts: Vec<String>,
    /// With none, each host builds for itself.
    pub target: Option<String>,
    options: BTreeMap<String, BTreeMap<String, Vec<String>>>,
    gpus: Vec<String>,
    driver: Option<String>,
    host_tools: Vec<String>,
    /// The tools that optional parts of the project would add, each with its switch.
    suggestions: BTreeMap<String, String>,
}

#[derive(Debug)]
pub enum Verdict {
    Taken(String),
    /// What it was, and why the manifest would not resolve with it.
    LeftOut(String, String),
    Open(String),
}

impl Draft {
    pub fn add(&mut self, want: &Want) {
        if let Some(tool) = want.tool() {
            self.tools.entry(tool.to_owned()).or_default();
        }
        let add_to = |list: &mut Vec<String>, item: &str| {
            if !list.iter().any(|present| present == item) {
                list.push(item.to_owned());
            }
        };
        match want {
            Want::Version(tool, new) => {
                let version = self.tools.entry(tool.clone()).or_default();
                *version = Some(match version.take() {
                    Some(old) if old != *new && !allows(&old, new) => format!("{}, {}", as_bound(&old), as_bound(new)),
                    _ => new.clone(),
                });
            }
            Want::Option(tool, key, value) => {
                add_to(self.options.entry(tool.clone()).or_default().entry(key.clone()).or_default(), value);
            }
            Want::Gpus(list) => list.split_whitespace().for_each(|gpu| add_to(&mut self.gpus, gpu)),
            Want::Driver(driver) => self.driver = Some(driver.clone()),
            Want::HostTool(program) => add_to(&mut self.host_tools, program),
            Want::Optional(switch, want) => {
                if let Some(tool) = want.tool() {
                    self.suggestions.entry(tool.to_owned()).or_insert_with(|| switch.escape_debug().to_string());
                }
            }
            Want::Tool(_) | Want::Conda(_) | Want::Doubt(_) | Want::Read(_) | Want::Nothing => {}
        }
    }

    pub fn has_gpus(&self) -> bool {
        !self.gpus.is_empty()
    }

    pub fn text(&self, catalog: &Catalog) -> Result<String> {
        let mut text = "[tools]\n".to_owned();
        for (tool, switch) in &self.suggestions {
            text += &format!("# {tool} = \"*\"  # optional: {switch} is off by default\n");
        }
        text += "\n[build]\n";
        if !self.hosts.is_empty() {
            text += &format!("hosts = {}\n", Value::from_iter(&self.hosts));
        }
        if let Some(target) = &self.target {
            text += &format!("targets = {}\n", Value::from_iter([target]));
        }
        text += &match self.gpus.as_slice() {
            [] => "# gpus = [\"a100\", \"h100\"]\n".to_owned(),
            gpus => format!("gpus = {}\n", Value::from_iter(gpus)),
        };
        if let Some(driver) = &self.driver {
            text += &format!("driver = {}  # the oldest that the result must run on\n", Value::from(driver));
        }
        if !self.host_tools.is_empty() {
            text += &format!("\n[shell]\nhost-tools = {}\n", Value::from_iter(&self.host_tools));
        }
        let mut editor = Editor::new(&text, DEFAULT_PROFILE)?;
        for (tool, version) in &self.tools {
            let recipes = catalog.recipes(tool)?;
            let option = |(key, values): (&String, &Vec<String>)| match values.as_slice() {
                [value] if !takes_list(recipes, key) => (key.clone(), value.into()),
                _ => (key.clone(), Value::from_iter(values)),
            };
            let options: Vec<_> = self.options.get(tool).into_iter().flatten().map(option).collect();
            editor.add(tool, version.as_deref(), &options)?;
        }
        Ok(editor.finish())
    }
}

/// Whether `version` is a plain version, and one that `requirement` is met by.
fn allows(requirement: &str, version: &str) -> bool {
    matches!((requirement.parse::<Requirement>(), version.parse()), (Ok(range), Ok(version)) if range.matches(&version))
}

fn as_bound(version: &str) -> String {
    if version.starts_with(|c: char| c.is_ascii_digit()) { format!("={version}") } else { version.to_owned() }
}

/// Adds each finding that `check` lets pass, and says what became of it.
pub fn propose(
    draft: &mut Draft,
    findings: Vec<Finding>,
    check: impl Fn(&Draft) -> Result<()>,
) -> Vec<(Finding, Verdict)> {
    // Only the tools that the user or this machine asks for turn a switch on.
    let mut findings = switch_on(findings, |tool| draft.tools.contains_key(tool));
    let required = Vec::from_iter(findings.iter().filter_map(|finding| finding.want.tool()).map(str::to_owned));
    for finding in &mut findings {
        // One more component of a tool that is there anyway changes no compiler.
        if let Want::Option(tool, key, _) = finding.want.without_switch()
            && key == COMPONENTS
            && (draft.tools.contains_key(tool) || required.contains(tool))
        {
            finding.want = finding.want.without_switch().clone();
        }
    }
    let mut findings = without_repeats(findings);
    doubt_rival_gpu_lists(&mut findings);
    findings.sort_by_key(|finding| {
        let rank = match finding.want {
            Want::Read(_) => 0,
            Want::Tool(_) | Want::HostTool(_) => 1,
            Want::Version(..) => 2,
            Want::Gpus(_) => 3,
            Want::Driver(_) => 4,
            Want::Option(..) => 5,
            Want::Optional(..) | Want::Conda(_) | Want::Doubt(_) | Want::Nothing => 6,
        };
        (rank, finding.conditional)
    });
    let mut judge = |want: &Want| {
        let what = match want {
            Want::Tool(tool) => tool.clone(),
            Want::Version(tool, version) => format!("{tool} {version}"),
            Want::Option(tool, key, value) => format!("{tool}'s {key}: {value}"),
            Want::Gpus(list) => format!("gpus {list}"),
            Want::Driver(driver) => format!("driver {driver}"),
            Want::Conda(name) => return Some(Verdict::Open(format!("it may need {name} = \"*\" under [conda]"))),
            Want::Doubt(doubt) => return Some(Verdict::Open(doubt.clone())),
            Want::HostTool(program) => format!("the host's {program}"),
            Want::Read(files) => return Some(Verdict::Taken(files.clone())),
            Want::Optional(switch, optional) => {
                let is_new = |tool: &&str| !draft.tools.contains_key(*tool) && !draft.suggestions.contains_key(*tool);
                let what = format!("only suggested {}", optional.tool().filter(is_new)?);
                draft.add(want);
                return Some(Verdict::Taken(format!("{what}, as {} is off by default", switch.escape_debug())));
            }
            Want::Nothing => return None,
        };
        let mut larger = draft.clone();
        larger.add(want);
        Some(match check(&larger) {
            Ok(()) => {
                *draft = larger;
                Verdict::Taken(what)
            }
            Err(error) => Verdict::LeftOut(what, error.to_string()),
        })
    };
    findings.into_iter().filter_map(|finding| judge(&finding.want).map(|verdict| (finding, verdict))).collect()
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

/// Of two findings that want the same, the first one outside any condition stays.
fn without_repeats(findings: Vec<Finding>) -> Vec<Finding> {
    let mut kept = Vec::<Finding>::new();
    for finding in findings {
        match kept.iter_mut().find(|known| known.want == finding.want) {
            Some(known) if known.conditional && !finding.conditional => *known = finding,
            Some(_) => {}
            None => kept.push(finding),
        }
    }
    kept
}
