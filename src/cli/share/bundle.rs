use std::path::PathBuf;
use std::process::ExitCode;

use crate::cli::Outcome;
use crate::ops::Context;
use crate::ops::share::bundle::{Trust, create, import};
use crate::ops::share::{Environments, Packing};

#[derive(Debug, clap::Subcommand)]
pub enum Command {
    /// Write the tools of every target and profile to FILE
    Create {
        /// The bundle to write
        file: PathBuf,
        #[command(flatten)]
        environments: Environments,
        #[command(flatten)]
        packing: Packing,
    },
    /// Check the tools in FILE, and add them to the store
    Import {
        /// A bundle from `cutool bundle create`
        file: PathBuf,
        /// Also take what has no known hash and no trusted signature, such as built results
        #[arg(long)]
        trust: bool,
    },
}

pub fn run(context: &Context, command: Command) -> Outcome {
    match command {
        Command::Create { file, environments, packing } => create(context, &file, &environments, &packing)?,
        Command::Import { file, trust } => import(context, &file, if trust { Trust::Bundle } else { Trust::Keys })?,
    }
    Ok(ExitCode::SUCCESS)
}
