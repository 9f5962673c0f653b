use std::ffi::OsString;
use std::time::Instant;

use serde::Serialize;
use serde_json::json;

use crate::base::diagnostic::{Diagnostic, Result};
use crate::cli::{Outcome, exit_code, output};
use crate::ops::{Context, Selection};
use crate::project::Resolved;
use crate::project::manifest::DEFAULT_PROFILE;
use crate::project::resolve::Unlock;
use crate::run::enter::Launch;

#[derive(Debug, clap::Args)]
pub struct Args {
    /// Only this target; may be repeated
    #[arg(short, long)]
    target: Vec<String>,
    /// Only this profile; may be repeated
    #[arg(short, long)]
    profile: Vec<String>,
    /// Skip the rest after a failure
    #[arg(long, requires = "command")]
    fail_fast: bool,
    /// Print JSON, in the shape of a CI matrix; the output of CMD then goes to stderr
    #[arg(long)]
    json: bool,
    /// What to run in each environment [default: only list them]
    #[arg(trailing_var_arg = true, value_name = "CMD")]
    command: Vec<OsString>,
}

#[derive(Serialize)]
struct Row {
    profile: String,
    target: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    result: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    seconds: Option<f64>,
}

/// Every environment of the project's, the default one first.
pub fn selections(resolved: &Resolved) -> Result<Vec<(String, String)>> {
    let slots = resolved.all()?.into_iter().map(|(request, _)| request.slot());
    let mut pairs: Vec<_> = slots.map(|slot| (slot.profile, slot.target)).collect();
    pairs.sort_by_key(|(profile, _)| profile != DEFAULT_PROFILE);
    Ok(pairs)
}

pub fn selection(profile: &str, target: &str) -> Selection {
    Selection { profile: Some(profile.to_owned()), target: Some(target.to_owned()), with: Vec::new() }
}

pub fn run(context: &Context, args: Args) -> Outcome {
    let mut rows = rows(&context.lock(&mut context.project()?, Unlock::Nothing)?, &args)?;
    let mut passed = true;
    for row in rows.iter_mut().filter(|_| !args.command.is_empty()) {
        if args.fail_fast && !passed {
            row.result = Some("skipped".into());
            continue;
        }
        context.status(format_args!("==> --profile {} --target {}", row.profile, row.target));
        let start = Instant::now();
        let status = run_in(context, &selection(&row.profile, &row.target), &args).inspect_err(output::error);
        row.seconds = Some((start.elapsed().as_secs_f64() * 10.0).round() / 10.0);
        passed &= status.as_ref().is_ok_and(|status| status.success());
        row.result = Some(match status {
            Ok(status) if status.success() => "ok".into(),
            Ok(status) => format!("failed ({status})"),
            Err(_) => "failed (did not start)".into(),
        });
    }
    if args.json {
        // One line, as a CI step's output must be.
        output::println(json!({ "include": rows }))?;
    } else {
        print_table(rows)?;
    }
    Ok(exit_code(passed))
}

fn rows(resolved: &Resolved, args: &Args) -> Result<Vec<Row>> {
    args.profile.iter().try_for_each(|profile| resolved.manifest.profile(profile).map(drop))?;
    let preset = |name: &String| Ok(resolved.catalog.preset(&name.to_lowercase())?.name.clone());
    let targets = args.target.iter().map(preset).collect::<Result<Vec<_>>>()?;
    let allows = |names: &[String], name: &String| names.is_empty() || names.contains(name);
    let mut pairs = selections(resolved)?;
    pairs.retain(|(profile, target)| allows(&args.profile, profile) && allows(&targets, target));
    if let Some(absent) = targets.iter().find(|name| pairs.iter().all(|(_, target)| target != *name)) {
        return Err(Diagnostic::new(format!("none of these profiles builds for {absent}"))
            .hint("`cutool matrix` lists the project's profiles and targets"));
    }
    Ok(pairs.into_iter().map(|(profile, target)| Row { profile, target, result: None, seconds: None }).collect())
}

fn run_in(context: &Context, selection: &Selection, args: &Args) -> Result<std::process::ExitStatus> {
    let ready = context.ready(selection, None)?;
    let launch = Launch { ready: &ready, command: args.command.clone(), extra: Vec::new() };
    let mut command = launch.plain(context.store()?)?;
    if args.json {
        command.stdout(std::io::stderr());
    }
    let doing = format!("cannot run {}", command.get_program().display());
    command.status().map_err(|error| Diagnostic::caused_by(&error).context(doing))
}

fn print_table(rows: Vec<Row>) -> Result<()> {
    let ran = rows.iter().any(|row| row.result.is_some());
    let header = if ran { ["PROFILE", "TARGET", "RESULT", "TIME"] } else { ["PROFILE", "TARGET", "", ""] };
    let cells = |row: Row| {
        let time = row.seconds.map(|seconds| format!("{seconds:.1} s"));
        [row.profile, row.target, row.result.unwrap_or_default(), time.unwrap_or_default()]
    };
    output::table(&Vec::from_iter(std::iter::once(header.map(String::from)).chain(rows.into_iter().map(cells))))
}
