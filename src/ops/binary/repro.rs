//! Building twice in the sandbox, and comparing the results.

use std::ffi::OsString;
use std::path::Path;

use crate::base::diagnostic::{Diagnostic, Result};
use crate::binary::repro::{self, Comparison};
use crate::ops::{Context, LinkOnly, Selection};
use crate::run::enter::{Launch, SandboxOptions};
use crate::run::sandbox::{self, Streams};

pub fn check(context: &Context, selection: &Selection, command: &[OsString]) -> Result<Comparison> {
    let ready = context.ready(&LinkOnly::default().apply(selection)?, Some(Path::new(sandbox::ENV)))?;
    let (scratch, logs) = (tempfile::tempdir()?, tempfile::tempdir()?);
    repro::check(&ready.project, scratch.path(), |round| {
        context.status(format_args!("build {} of 2", round.number));
        let log = logs.path().join(round.number.to_string());
        let extra = round.variables.iter().map(|(name, value)| (name.into(), value.into())).collect();
        let options =
            SandboxOptions { user: Some(round.user), streams: Streams::Log(log.clone()), ..SandboxOptions::default() };
        let status = Launch { ready: &ready, command: command.to_vec(), extra }.sandboxed(&round.folder, options)?;
        let status = status.map_err(|error| Diagnostic::caused_by(&error).context("cannot run the command"))?;
        if status.success() {
            Ok(())
        } else {
            Err(Diagnostic::new(format!("the command failed ({status})")).with_end_of(&log))
        }
    })
}
