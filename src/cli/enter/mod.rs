//! Commands that run programs in an environment.

mod env;
pub mod matrix;
pub mod shell;

use super::Outcome;
use crate::ops::Context;

#[derive(Debug, clap::Subcommand)]
#[command(defer = true)]
pub enum Command {
    /// Enter the environment, or run a command in it
    Shell(shell::Args),
    /// Print the environment's variables
    Env(env::Args),
    /// Run a command for every target and profile, or list them
    Matrix(matrix::Args),
}

pub fn run(context: &Context, command: Command) -> Outcome {
    match command {
        Command::Shell(args) => shell::run(context, args),
        Command::Env(args) => env::run(context, args),
        Command::Matrix(args) => matrix::run(context, args),
    }
}
