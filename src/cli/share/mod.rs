//! Commands that take tools to other machines.

mod bundle;
mod cache;
mod mirror;
mod sbom;

use super::Outcome;
use crate::ops::Context;

#[derive(Debug, clap::Subcommand)]
#[command(defer = true)]
pub enum Command {
    /// Copy every locked archive into a mirror folder
    Mirror(mirror::Args),
    /// Carry the project's tools to a machine with no network, in one file
    #[command(subcommand)]
    Bundle(bundle::Command),
    /// Share unpacked and built tools with a team
    #[command(subcommand)]
    Cache(cache::Command),
    /// Print a CycloneDX bill of materials
    Sbom(sbom::Args),
}

pub fn run(context: &Context, command: Command) -> Outcome {
    match command {
        Command::Mirror(args) => mirror::run(context, args),
        Command::Bundle(command) => bundle::run(context, command),
        Command::Cache(command) => cache::run(context, command),
        Command::Sbom(args) => sbom::run(context, args),
    }
}
