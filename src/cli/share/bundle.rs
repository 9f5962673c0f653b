use std::path::{Path, PathBuf};
use std::process::ExitCode;

use super::sharing::{Packing, Scope};
use crate::base::diagnostic::{Diagnostic, Result};
use crate::cli::{Outcome, output};
use crate::ops::share::Trust;
use crate::ops::{Context, Selection};
use crate::project::Project;
use crate::share::bundle;

#[derive(Debug, clap::Subcommand)]
pub enum Command {
    /// Write the tools of every target and profile to FILE
    Create {
        file: PathBuf,
        #[command(flatten)]
        scope: Scope,
        #[command(flatten)]
        packing: Packing,
    },
    /// Check the tools in FILE, and add them to the store
    Import {
        file: PathBuf,
        /// Also take what no known hash and no trusted key vouches for, such as built results
        #[arg(long)]
        trust: bool,
    },
}

pub fn run(context: &Context, command: Command) -> Outcome {
    match command {
        Command::Create { file, scope, packing } => create(context, &file, &scope, &packing)?,
        Command::Import { file, trust } => import(context, &file, if trust { Trust::Bundle } else { Trust::Keys })?,
    }
    Ok(ExitCode::SUCCESS)
}

fn create(context: &Context, file: &Path, scope: &Scope, packing: &Packing) -> Result<()> {
    if !bundle::may_replace(file) {
        return Err(Diagnostic::new(format!("{} exists, and is not a bundle", file.display())).hint("name a new file"));
    }
    let key = packing.key(context)?;
    let (plans, _leases) = scope.realise(context)?;
    context.status(format_args!("packing {} environments", plans.len()));
    let size = context.realiser()?.create_bundle(file, &plans, key.as_ref(), packing.level)?;
    context.status(format_args!("wrote {} ({})", file.display(), output::size(size)));
    Ok(())
}

fn import(context: &Context, file: &Path, trust: Trust) -> Result<()> {
    let project = Project::find(&context.cwd)?;
    project.iter().try_for_each(|project| context.register(project, &Selection::default()))?;
    let lock = project.map(|project| project.lock()).transpose()?.unwrap_or_default();
    let known = bundle::known(&lock, &context.catalog()?.trees);
    let imported = context.realiser()?.import_bundle(file, &known, trust);
    let imported = imported.map_err(|error| error.context(format_args!("cannot import {}", file.display())))?;
    for name in &imported.unvouched {
        context.warn(format_args!("left out {name}: no hash in a lock here and no trusted key vouches for it"));
    }
    if !imported.unvouched.is_empty() {
        context.status(
            "builds will run again from their sources; import inside the project, or pass --trust if you trust the file",
        );
    }
    context.status(format_args!("imported {} trees", imported.trees));
    Ok(())
}
