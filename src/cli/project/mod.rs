//! Commands that read and change the manifest, the lock and the recipes.

mod arch;
mod edit;
mod init;
mod list;
mod lock;
mod recipe;
mod why;

use super::Outcome;
use crate::ops::Context;

#[derive(Debug, clap::Subcommand)]
#[command(defer = true)]
pub enum Command {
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
    /// Show the tools, targets and GPUs that can be had
    List(list::Args),
    /// Explain the choice of a tool's version
    Why(why::Args),
    /// Print the GPU architectures
    Arch(arch::Args),
    /// Make recipes
    #[command(subcommand)]
    Recipe(recipe::Command),
}

pub fn run(context: &Context, command: Command) -> Outcome {
    match command {
        Command::Init(args) => init::run(context, args),
        Command::Add(args) => edit::add(context, args),
        Command::Remove(args) => edit::remove(context, args),
        Command::Lock(args) => lock::lock(context, args),
        Command::Update(args) => lock::update(context, args),
        Command::List(args) => list::run(context, args),
        Command::Why(args) => why::run(context, args),
        Command::Arch(args) => arch::run(context, args),
        Command::Recipe(command) => recipe::run(context, command),
    }
}
