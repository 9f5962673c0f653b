use std::ffi::OsString;
use std::process::ExitCode;

use crate::cli::{Outcome, output};
use crate::ops::Context;
use crate::ops::enter::{self, Ending, ShellOptions};
use crate::run::sandbox;

#[derive(Debug, Default, clap::Args)]
pub struct Args {
    #[command(flatten)]
    options: ShellOptions,
    /// What to run [default: your shell]
    #[arg(trailing_var_arg = true, value_name = "CMD")]
    command: Vec<OsString>,
}

impl Args {
    pub fn running(command: &[OsString]) -> Self {
        Self { command: command.to_vec(), ..Self::default() }
    }
}

pub fn run(context: &Context, args: Args) -> Outcome {
    Ok(end(enter::shell(context, args.options, args.command)?))
}

/// Ends as a shell would.
pub(super) fn end(ending: Ending) -> ExitCode {
    let (error, code) = match ending {
        Ending::Finished(status) => sandbox::exit_like(status),
        Ending::NotFound(error) => (error, 127),
        Ending::NotStarted(error) => (error, 126),
    };
    output::error(&error);
    ExitCode::from(code)
}
