//! What the start-up script of an interactive shell asks of cutool.

use std::process::ExitCode;

use crate::base::diagnostic::Diagnostic;
use crate::cli::{Outcome, output};
use crate::ops::Context;
use crate::ops::enter::missing;
use crate::run::host::shells::{self, Dialect};

#[derive(Debug, clap::Subcommand)]
pub enum Command {
    /// Print the script that puts the environment back after the user's start-up files
    AfterStartup {
        /// The shell that will run it
        shell: Dialect,
    },
    /// Say how to get a command
    Missing {
        /// The command that was not found
        program: String,
    },
}

pub fn run(context: &Context, command: Command) -> Outcome {
    match command {
        Command::AfterStartup { shell } => {
            output::print(shells::after_startup(shell, &std::env::vars_os().collect())?)?
        }
        Command::Missing { program } => {
            let error = Diagnostic::new(format!("{program}: command not found"));
            output::error(&missing::with_hints(context, &program, error));
        }
    }
    Ok(ExitCode::SUCCESS)
}
