use std::ffi::OsString;
use std::path::Path;

use crate::base::diagnostic::Diagnostic;
use crate::cli::{Outcome, exit_code, output};
use crate::ops::{Context, Selection};
use crate::run::enter::{Launch, SandboxOptions};
use crate::run::sandbox::{self, Streams};

#[derive(Debug, clap::Args)]
pub struct Args {
    #[command(flatten)]
    selection: Selection,
    #[arg(long)]
    json: bool,
    /// The command that builds
    #[arg(required = true, trailing_var_arg = true, value_name = "CMD")]
    command: Vec<OsString>,
}

pub fn run(context: &Context, args: Args) -> Outcome {
    let ready = context.ready(&args.selection, Some(Path::new(sandbox::ENV)))?;
    let (scratch, logs) = (tempfile::tempdir()?, tempfile::tempdir()?);
    let report = crate::binary::repro::check(&ready.project, scratch.path(), |round| {
        context.status(format_args!("build {} of 2", round.number));
        let log = logs.path().join(round.number.to_string());
        let extra = round.variables.iter().map(|(name, value)| (name.into(), value.into())).collect();
        let options =
            SandboxOptions { user: Some(round.user), streams: Streams::Log(log.clone()), ..SandboxOptions::default() };
        let status =
            Launch { ready: &ready, command: args.command.clone(), extra }.sandboxed(&round.folder, options)?;
        let status = status.map_err(|error| Diagnostic::caused_by(&error).context("cannot run the command"))?;
        if status.success() {
            Ok(())
        } else {
            Err(Diagnostic::new(format!("the command failed ({status})")).with_end_of(&log))
        }
    })?;

    if args.json {
        output::json(&report)?;
    } else {
        for difference in &report.differences {
            output::println(&difference.path)?;
            difference.places.iter().try_for_each(|place| output::println(format_args!("  {place}")))?;
        }
    }
    context.status(match report.differences.len() {
        0 => format!("all {} files are identical", report.compared),
        count => format!("{count} of {} files differ", report.compared),
    });
    Ok(exit_code(report.differences.is_empty()))
}
