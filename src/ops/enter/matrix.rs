//! `cutool matrix`: one command in each of a project's environments.

use std::ffi::OsString;
use std::process::ExitStatus;
use std::time::Instant;

use serde::Serialize;

use super::tasks;
use crate::base::diagnostic::{Diagnostic, Result};
use crate::ops::{Context, Selection, link_only};
use crate::project::Resolved;
use crate::project::manifest::{DEFAULT_PROFILE, Tasks};
use crate::project::resolve::Unlock;
use crate::run::enter::Launch;

pub struct Matrix<'a> {
    /// Empty for all.
    pub profiles: &'a [String],
    pub targets: &'a [String],
    /// A task or a program, with its arguments. If it is empty, the environments are only listed.
    pub command: &'a [OsString],
    pub fail_fast: bool,
    pub link_only: bool,
    /// Whether the command's output goes to stderr, to leave stdout for a report.
    pub divert_output: bool,
}

#[derive(Serialize)]
pub struct Row {
    pub profile: String,
    pub target: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub result: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub seconds: Option<f64>,
    #[serde(skip)]
    pub failed: bool,
}

/// The profile and target of each of the project's environments, the default one first.
fn selections(resolved: &Resolved) -> Result<Vec<(String, String)>> {
    let slots = resolved.all()?.into_iter().map(|(request, _)| request.slot());
    let mut pairs: Vec<_> = slots.map(|slot| (slot.profile, slot.target)).collect();
    pairs.sort_by_key(|(profile, _)| profile != DEFAULT_PROFILE);
    Ok(pairs)
}

fn selection(profile: &str, target: &str) -> Selection {
    Selection { profile: Some(profile.to_owned()), target: Some(target.to_owned()), ..Selection::default() }
}

impl Matrix<'_> {
    /// `report` gets each error that keeps the command from starting in one environment.
    pub fn run(&self, context: &Context, report: impl Fn(&Diagnostic)) -> Result<Vec<Row>> {
        let resolved = context.lock(&mut context.project()?, Unlock::Nothing)?;
        let mut rows = self.rows(&resolved)?;
        let mut any_failed = false;
        for row in rows.iter_mut().filter(|_| !self.command.is_empty()) {
            if self.fail_fast && any_failed {
                row.result = Some("skipped".into());
                continue;
            }
            context.status(format_args!("==> --profile {} --target {}", row.profile, row.target));
            let start = Instant::now();
            let status =
                self.run_in(context, row, &resolved.manifest.profile(&row.profile)?.tasks).inspect_err(&report);
            row.seconds = Some((start.elapsed().as_secs_f64() * 10.0).round() / 10.0);
            row.failed = !status.as_ref().is_ok_and(ExitStatus::success);
            any_failed |= row.failed;
            row.result = Some(match status {
                Ok(status) if status.success() => "ok".into(),
                Ok(status) => format!("failed ({status})"),
                Err(_) => "failed (did not start)".into(),
            });
        }
        Ok(rows)
    }

    fn rows(&self, resolved: &Resolved) -> Result<Vec<Row>> {
        self.profiles.iter().try_for_each(|profile| resolved.manifest.profile(profile).map(drop))?;
        let preset = |name: &String| Ok(resolved.catalog.preset(&name.to_lowercase())?.name.clone());
        let targets = self.targets.iter().map(preset).collect::<Result<Vec<_>>>()?;
        let allows = |names: &[String], name: &String| names.is_empty() || names.contains(name);
        let mut pairs = selections(resolved)?;
        pairs.retain(|(profile, target)| allows(self.profiles, profile) && allows(&targets, target));
        if let Some(absent) = targets.iter().find(|name| pairs.iter().all(|(_, target)| target != *name)) {
            return Err(Diagnostic::new(format!("none of these profiles builds for {absent}"))
                .hint("`cutool matrix` lists the project's profiles and targets"));
        }
        let row = |(profile, target)| Row { profile, target, result: None, seconds: None, failed: false };
        Ok(pairs.into_iter().map(row).collect())
    }

    fn run_in(&self, context: &Context, row: &Row, tasks: &Tasks) -> Result<ExitStatus> {
        let is_task = |word: &OsString| word.to_str().is_some_and(|name| tasks.0.contains_key(name));
        let command = match self.command {
            [task, arguments @ ..] if is_task(task) => tasks::command(tasks, &task.to_string_lossy(), arguments)?,
            [verb, task, arguments @ ..] if verb == "run" && !tasks.0.is_empty() => {
                tasks::command(tasks, &task.to_string_lossy(), arguments)?
            }
            words => words.to_vec(),
        };
        let selection = Selection { link_only: self.link_only, ..selection(&row.profile, &row.target) };
        let ready = context.ready(&selection, None)?;
        link_only::explain(context, &ready)?;
        let launch = Launch { ready: &ready, command, extra: Vec::new() };
        let mut command = launch.plain(context.store()?, context.settings()?, &[])?;
        if self.divert_output {
            command.stdout(std::io::stderr());
        }
        let doing = format!("cannot run {}", command.get_program().display());
        command.status().map_err(|error| Diagnostic::caused_by(&error).context(doing))
    }
}
