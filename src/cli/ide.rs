use std::process::ExitCode;

use super::Outcome;
use super::enter::matrix;
use crate::base::diagnostic::Result;
use crate::ops::Context;
use crate::project::manifest::DEFAULT_PROFILE;
use crate::project::resolve::Unlock;
use crate::run::ide::{self, Setup};

#[derive(Debug, clap::Args)]
pub struct Args {
    /// The target that clangd sees [default: the manifest's first]
    #[arg(short, long)]
    target: Option<String>,
    /// The profile that clangd sees
    #[arg(short, long, default_value = DEFAULT_PROFILE)]
    profile: String,
}

pub fn run(context: &Context, args: Args) -> Outcome {
    let mut project = context.project()?;
    let resolved = context.lock(&mut project, Unlock::Nothing)?;
    let setup = |profile: &str, target: Option<&str>| -> Result<Setup<'_>> {
        let (_, environment) = resolved.select(profile, target)?;
        let ready = context.ready(&matrix::selection(profile, &environment.slot.target), None)?;
        Ok(Setup { environment, variables: ready.variables(&ready.path), root: ready.path })
    };
    let main = setup(&args.profile, args.target.as_deref())?;
    let mut others = Vec::new();
    for (profile, target) in matrix::selections(&resolved)? {
        if (&profile, &target) != (&args.profile, &main.environment.slot.target) {
            match setup(&profile, Some(&target)) {
                Ok(setup) => others.push(setup),
                Err(error) => context.warn(format_args!("left out {target} in {profile}: {error}")),
            }
        }
    }
    for advice in ide::write(&project.root, &main, &others)? {
        context.warn(advice);
    }
    let presets: Vec<String> = std::iter::once(&main).chain(&others).map(Setup::preset).collect();
    context.status(format_args!("CMake presets: {}", presets.join(", ")));
    context.status(format_args!("clangd reads the commands that `cmake --preset {}` writes", main.preset()));
    Ok(ExitCode::SUCCESS)
}
