use std::path::PathBuf;
use std::process::ExitCode;

use crate::base::signature::SecretKey;
use crate::cli::{Outcome, output};
use crate::ops::Context;
use crate::ops::share::cache::{self, PushOptions};

#[derive(Debug, clap::Subcommand)]
pub enum Command {
    /// Put the project's unpacked and built tools in a team cache
    Push(PushArgs),
    /// Write a new secret key to FILE, and print its public key
    Keygen {
        /// A file that does not exist yet
        file: PathBuf,
    },
}

#[derive(Debug, clap::Args)]
pub struct PushArgs {
    #[command(flatten)]
    options: PushOptions,
    /// Print the counts and the size as JSON
    #[arg(long)]
    json: bool,
}

pub fn run(context: &Context, command: Command) -> Outcome {
    match command {
        Command::Push(args) => {
            let pushed = cache::push(context, &args.options)?;
            if args.json {
                output::json(&pushed)?;
            }
        }
        Command::Keygen { file } => {
            output::println(SecretKey::create(&file)?.public())?;
            context.status(format_args!(
                "wrote the secret key to {}; readers list the public key under trusted-keys in cutool's settings",
                file.display()
            ));
        }
    }
    Ok(ExitCode::SUCCESS)
}
