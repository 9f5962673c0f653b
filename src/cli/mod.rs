//! The command line. Data goes to stdout and messages to stderr.

mod binary;
mod describe;
mod enter;
mod fetch;
mod ide;
mod output;
mod project;
mod share;
mod store;

use std::ffi::OsString;
use std::path::PathBuf;
use std::process::ExitCode;

use clap::Parser;

use crate::base::diagnostic::{Diagnostic, Result};
use crate::ops::{Context, Options};
use crate::run::sandbox;
use crate::store::{SYNC_VERB, Store};

/// Pinned, hermetic toolchains and cross-compilation for GPU C++
#[derive(Debug, Parser)]
#[command(name = "cutool", version)]
struct Cli {
    #[command(flatten)]
    global: Global,
    #[command(subcommand)]
    command: Command,
}

impl Cli {
    /// What `cutool shell -- COMMAND` parses to.
    fn running(command: &[OsString]) -> Self {
        Self {
            global: Global::default(),
            command: Command::Enter(enter::Command::Shell(enter::shell::Args::running(command))),
        }
    }
}

#[derive(Debug, Default, clap::Args)]
#[command(next_help_heading = "Global options")]
struct Global {
    /// Run as if started in DIR
    #[arg(short = 'C', global = true, value_name = "DIR")]
    directory: Option<PathBuf>,
    /// Use no network
    #[arg(long, global = true)]
    offline: bool,
    /// Fail if the lock would change
    #[arg(long, global = true)]
    locked: bool,
    /// Allow source builds on a machine that cannot confine them
    #[arg(long, global = true)]
    unconfined_builds: bool,
    /// Print only errors
    #[arg(short, long, global = true, conflicts_with = "verbose")]
    quiet: bool,
    /// Print more
    #[arg(short, long, global = true)]
    verbose: bool,
}

impl Global {
    fn context(self) -> Result<Context> {
        let Self { directory, offline, locked, unconfined_builds, quiet, verbose } = self;
        if let Some(directory) = directory {
            let failed = |error| Diagnostic::from(error).context(format_args!("cannot enter {}", directory.display()));
            std::env::set_current_dir(&directory).map_err(failed)?;
        }
        let verbosity = match (quiet, verbose) {
            (true, _) => output::Verbosity::Quiet,
            (_, true) => output::Verbosity::Verbose,
            _ => output::Verbosity::Normal,
        };
        Context::new(Options { offline, locked, unconfined_builds }, Box::new(output::Terminal::new(verbosity)))
    }
}

#[derive(Debug, clap::Subcommand)]
#[command(defer = true)]
enum Command {
    #[command(flatten)]
    Project(project::Command),
    /// Make the environment ready, so that `shell` needs no network
    Fetch(fetch::Args),
    #[command(flatten)]
    Enter(enter::Command),
    #[command(flatten)]
    Binary(binary::Command),
    /// Write CMake presets and clangd's settings
    Ide(ide::Args),
    /// Print a shell's completion script
    Completions(describe::CompletionsArgs),
    /// Print the manual page
    Man(describe::ManArgs),
    /// Print a JSON Schema for the manifest
    Schema,
    #[command(flatten)]
    Share(share::Command),
    /// Look after the store
    #[command(subcommand)]
    Store(store::Command),
}

/// Whether a command's answer is yes. It has printed the reason if not.
type Outcome = Result<ExitCode>;

fn exit_code(success: bool) -> ExitCode {
    if success { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}

pub fn main() -> ExitCode {
    run().unwrap_or_else(|error| {
        output::error(&error);
        ExitCode::FAILURE
    })
}

fn run() -> Outcome {
    // Building the parser would be a quarter of the time for these two, which can run once for every compile.
    let Cli { global, command } = match &Vec::from_iter(std::env::args_os())[..] {
        [_, verb, _, command @ ..] if verb == sandbox::ISOLATE_VERB => sandbox::exit_like(sandbox::isolate(command)?),
        [_, verb, home] if verb == SYNC_VERB => return Ok(exit_code(Store::new(home.as_ref()).sync().is_ok())),
        [_, verb, dashes, command @ ..] if verb == "shell" && dashes == "--" => Cli::running(command),
        words => Cli::parse_from(words),
    };
    let context = &global.context()?;
    if matches!(command, Command::Binary(_) | Command::Share(_) | Command::Store(_)) {
        context.start_workers();
    }
    match command {
        Command::Project(command) => project::run(context, command),
        Command::Fetch(args) => fetch::run(context, args),
        Command::Enter(command) => enter::run(context, command),
        Command::Binary(command) => binary::run(context, command),
        Command::Ide(args) => ide::run(context, args),
        Command::Completions(args) => describe::completions(args),
        Command::Man(args) => describe::man(args),
        Command::Schema => describe::schema(context),
        Command::Share(command) => share::run(context, command),
        Command::Store(command) => store::run(context, command),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_short_cut_into_a_shell_agrees_with_the_parser() {
        for line in ["cutool shell --", "cutool shell -- make -C src -- --sandbox"] {
            let words: Vec<OsString> = line.split(' ').map(Into::into).collect();
            assert_eq!(format!("{:?}", Cli::running(&words[3..])), format!("{:?}", Cli::parse_from(&words)));
        }
    }
}
