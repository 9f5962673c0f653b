use std::process::ExitCode;

use crate::cli::{Outcome, output};
use crate::ops::Context;
use crate::ops::project::recipe::{self, ImportArgs, NewArgs};

#[derive(Debug, clap::Subcommand)]
pub enum Command {
    /// Write a recipe for a CUDA release that this cutool does not know
    New(NewArgs),
    /// Make a recipe's pins from a solver's output, a vendor's manifest or archives
    Import(ImportArgs),
    /// Print the hash of each locked archive's unpacked tree that is in the store, for recipes/trees.toml
    Trees,
}

pub fn run(context: &Context, command: Command) -> Outcome {
    match command {
        Command::New(args) => recipe::new(context, &args)?,
        Command::Import(args) => recipe::import(context, &args)?.map_or(Ok(()), output::print)?,
        Command::Trees => recipe::trees(context)?.iter().try_for_each(output::println)?,
    }
    Ok(ExitCode::SUCCESS)
}
