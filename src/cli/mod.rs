//! The command line. Data goes to stdout and messages to stderr.

mod arch;
mod bundle;
mod cache;
mod context;
mod describe;
mod doctor;
mod edit;
mod env;
mod export;
mod fetch;
mod ide;
mod init;
mod inspect;
mod list;
mod lock;
mod matrix;
mod mirror;
mod output;
mod recipe;
mod repro;
mod sbom;
mod sharing;
mod shell;
mod store;
mod why;

use std::ffi::OsString;
use std::path::PathBuf;
use std::process::ExitCode;

use clap::Parser;
use context::Context;

use crate::diagnostic::Result;
use crate::sandbox;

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
        Self { global: Global::default(), command: Command::Shell(shell::Args::running(command)) }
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

#[derive(Debug, clap::Subcommand)]
#[command(defer = true)]
enum Command {
    /// Write a manifest from this folder's CMake files and this machine's GPUs
    Init(init::Args),
    /// Add tools to the manifest, or change them
    Add(edit::AddArgs),
    /// Remove tools from the manifest
    Remove(edit::RemoveArgs),
    /// Resolve the manifest into cutool.lock; existing pins stay
    Lock(lock::LockArgs),
    /// Move pins to the best versions that the manifest allows
    Update(lock::UpdateArgs),
    /// Make the environment ready, so that `shell` needs no network
    Fetch(fetch::Args),
    /// Enter the environment, or run a command in it
    Shell(shell::Args),
    /// Print the environment's variables
    Env(env::Args),
    /// Print the GPU architectures
    Arch(arch::Args),
    /// Show the tools, targets and GPUs that can be had
    List(list::Args),
    /// Explain the choice of a tool's version
    Why(why::Args),
    /// Tell whether this machine can run what the project builds
    Doctor(doctor::Args),
    /// Show what a binary holds, and whether it will run on a GPU, driver or target
    Inspect(inspect::Args),
    /// Build twice, and name the files that differ
    Repro(repro::Args),
    /// Run a command for every target and profile, or list them
    Matrix(matrix::Args),
    /// Write CMake presets and clangd's settings
    Ide(ide::Args),
    /// Print a shell's completion script
    Completions(describe::CompletionsArgs),
    /// Print the manual page
    Man(describe::ManArgs),
    /// Print a JSON Schema for the manifest
    Schema,
    /// Copy every locked archive into a mirror folder
    Mirror(mirror::Args),
    /// Carry the project's tools to a machine with no network, in one file
    #[command(subcommand)]
    Bundle(bundle::Command),
    /// Share unpacked and built tools with a team
    #[command(subcommand)]
    Cache(cache::Command),
    /// Write the environment in another format
    #[command(subcommand)]
    Export(export::Command),
    /// Print a CycloneDX bill of materials
    Sbom(sbom::Args),
    /// Look after the store
    #[command(subcommand)]
    Store(store::Command),
    /// Make recipes
    #[command(subcommand)]
    Recipe(recipe::Command),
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
        [_, verb, dashes, command @ ..] if verb == "shell" && dashes == "--" => Cli::running(command),
        words => Cli::parse_from(words),
    };
    let context = &Context::new(global)?;
    match command {
        Command::Init(args) => init::run(context, args),
        Command::Add(args) => edit::add(context, args),
        Command::Remove(args) => edit::remove(context, args),
        Command::Lock(args) => lock::lock(context, args),
        Command::Update(args) => lock::update(context, args),
        Command::Fetch(args) => fetch::run(context, args),
        Command::Shell(args) => shell::run(context, args),
        Command::Env(args) => env::run(context, args),
        Command::Arch(args) => arch::run(context, args),
        Command::List(args) => list::run(context, args),
        Command::Why(args) => why::run(context, args),
        Command::Doctor(args) => doctor::run(context, args),
        Command::Inspect(args) => inspect::run(context, args),
        Command::Repro(args) => repro::run(context, args),
        Command::Matrix(args) => matrix::run(context, args),
        Command::Ide(args) => ide::run(context, args),
        Command::Completions(args) => describe::completions(args),
        Command::Man(args) => describe::man(args),
        Command::Schema => describe::schema(context),
        Command::Mirror(args) => mirror::run(context, args),
        Command::Bundle(command) => bundle::run(context, command),
        Command::Cache(command) => cache::run(context, command),
        Command::Export(command) => export::run(context, command),
        Command::Sbom(args) => sbom::run(context, args),
        Command::Store(command) => store::run(context, command),
        Command::Recipe(command) => recipe::run(context, command),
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
