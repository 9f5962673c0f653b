//! Grows a manifest one finding at a time, so that the result always resolves.

use std::collections::BTreeMap;

use toml_edit::Value;

use super::{Finding, Want};
use crate::base::diagnostic::Result;
use crate::project::catalog::Catalog;
use crate::project::manifest::DEFAULT_PROFILE;
use crate::project::manifest::edit::Editor;
use crate::project::resolve::takes_list;

#[derive(Debug, Clone, Default)]
pub struct Draft {
    /// With no version, the resolver chooses.
    pub tools: BTreeMap<String, Option<String>>,
    options: BTreeMap<String, BTreeMap<String, Vec<String>>>,
    gpus: Vec<String>,
    driver: Option<String>,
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
                    Some(old) if old != *new => format!("{}, {}", as_bound(&old), as_bound(new)),
                    _ => new.clone(),
                });
            }
            Want::Option(tool, key, value) => {
                add_to(self.options.entry(tool.clone()).or_default().entry(key.clone()).or_default(), value);
            }
            Want::Gpus(list) => list.split_whitespace().for_each(|gpu| add_to(&mut self.gpus, gpu)),
            Want::Driver(driver) => self.driver = Some(driver.clone()),
            Want::Tool(_) | Want::Conda(_) | Want::Doubt(_) | Want::Nothing => {}
        }
    }

    pub fn has_gpus(&self) -> bool {
        !self.gpus.is_empty()
    }

    pub fn text(&self, catalog: &Catalog) -> Result<String> {
        let mut text = "[tools]\n\n[build]\n".to_owned();
        text += &match self.gpus.as_slice() {
            [] => "# gpus = [\"a100\", \"h100\"]\n".to_owned(),
            gpus => format!("gpus = {}\n", Value::from_iter(gpus)),
        };
        if let Some(driver) = &self.driver {
            text += &format!("driver = {}  # the oldest that the result must run on\n", Value::from(driver));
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

fn as_bound(version: &str) -> String {
    if version.starts_with(|c: char| c.is_ascii_digit()) { format!("={version}") } else { version.to_owned() }
}

/// Adds each finding that `check` lets pass, and says what became of it.
pub fn propose(
    draft: &mut Draft,
    mut findings: Vec<Finding>,
    check: impl Fn(&Draft) -> Result<()>,
) -> Vec<(Finding, Verdict)> {
    findings.sort_by_key(|finding| {
        let rank = match finding.want {
            Want::Tool(_) => 0,
            Want::Version(..) => 1,
            Want::Gpus(_) => 2,
            Want::Driver(_) => 3,
            Want::Option(..) => 4,
            Want::Conda(_) | Want::Doubt(_) | Want::Nothing => 5,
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
