//! Commands about what users build, and container images.

mod doctor;
mod export;
mod inspect;
mod pack;
mod repro;

use super::Outcome;
use crate::ops::Context;

#[derive(Debug, clap::Subcommand)]
#[command(defer = true)]
pub enum Command {
    /// Tell whether this machine can run what the project builds
    Doctor(doctor::Args),
    /// Show what a binary holds, and whether it will run on a GPU, driver or target
    Inspect(inspect::Args),
    /// Copy programs with the libraries that they need, to run on other machines
    Pack(pack::Args),
    /// Build twice, and name the files that differ
    Repro(repro::Args),
    /// Write the environment in another format
    #[command(subcommand)]
    Export(export::Command),
}

pub fn run(context: &Context, command: Command) -> Outcome {
    match command {
        Command::Doctor(args) => doctor::run(context, args),
        Command::Inspect(args) => inspect::run(context, args),
        Command::Pack(args) => pack::run(context, args),
        Command::Repro(args) => repro::run(context, args),
        Command::Export(command) => export::run(context, command),
    }
}
