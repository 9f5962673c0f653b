//! Commands that run programs in an environment.

mod env;
mod hook;
pub mod matrix;
pub mod shell;
mod task;

use super::Outcome;
use crate::ops::Context;

#[derive(Debug, clap::Subcommand)]
#[command(defer = true)]
pub enum Command {
    /// Enter the environment, or run a command in it
    Shell(shell::Args),
    /// Run one of the manifest's tasks, or list them
    Run(task::Args),
    /// Print the environment's variables
    Env(env::Args),
    /// Run a command or a task for every target and profile, or list them
    Matrix(matrix::Args),
    /// Serve an interactive shell; not for use by hand
    #[command(subcommand, hide = true)]
    ShellHook(hook::Command),
}

pub fn run(context: &Context, command: Command) -> Outcome {
    match command {
        Command::Shell(args) => shell::run(context, args),
        Command::Run(args) => task::run(context, args),
        Command::ShellHook(command) => hook::run(context, command),
        Command::Env(args) => env::run(context, args),
        Command::Matrix(args) => matrix::run(context, args),
    }
}
