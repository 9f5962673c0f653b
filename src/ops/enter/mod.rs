//! Running commands in environments.

pub mod matrix;
pub mod missing;
pub mod tasks;

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::io;
use std::path::{Component, Path, PathBuf};
use std::process::ExitStatus;

use super::{Context, LinkOnly, Selection, link_only};
use crate::base::diagnostic::{Diagnostic, Result};
use crate::run::enter::{Launch, SandboxOptions};
use crate::run::host::variables;
use crate::run::sandbox::{self, Mount, Network};

// A doc comment here would become the summary of every command that has these options.
#[derive(Debug, Clone, Default, clap::Args)]
pub struct ShellOptions {
    #[command(flatten)]
    pub selection: Selection,
    #[command(flatten)]
    pub link_only: LinkOnly,
    /// Let in an installation from outside the lock, such as a cluster's MPI; may be repeated
    #[arg(long, value_name = "DIR")]
    pub prefix: Vec<PathBuf>,
    /// Let in one more of your variables; may be repeated
    #[arg(long, value_name = "NAME")]
    pub pass_env: Vec<OsString>,
    /// Show only the environment and the project, at fixed paths, with no network
    #[arg(long)]
    pub sandbox: bool,
    /// Let the sandbox use the network
    #[arg(long, requires = "sandbox")]
    pub network: bool,
    /// Let the sandbox see a host path; PATH:rw makes it writable
    #[arg(long, requires = "sandbox", value_name = "PATH[:rw]")]
    pub mount: Vec<Mount>,
}

/// How a command ended, if this process is still there to tell.
pub enum Ending {
    Finished(ExitStatus),
    NotFound(Diagnostic),
    NotStarted(Diagnostic),
}

/// Runs `command`, or the user's shell if it is empty. Outside a sandbox, this process becomes the command.
pub fn shell(context: &Context, mut options: ShellOptions, command: Vec<OsString>) -> Result<Ending> {
    options.selection.link_only = options.link_only.is_on()?;
    let mut outcome = start(context, &options, &command)?;
    // The program may be one that the store has lost.
    if outcome.is_err() && context.repair_selected(&options.selection)? {
        outcome = start(context, &options, &command)?;
    }
    let cause = match outcome {
        Ok(status) => return Ok(Ending::Finished(status)),
        Err(cause) => cause,
    };

    let program = command.first().map_or("bash".into(), |program| program.to_string_lossy());
    let error = Diagnostic::caused_by(&cause).context(format_args!("cannot run {program}"));
    Ok(match cause.kind() {
        io::ErrorKind::NotFound if options.sandbox => Ending::NotFound(
            error.hint("the sandbox holds only the environment and the project; `--mount PATH` adds more"),
        ),
        io::ErrorKind::NotFound => Ending::NotFound(missing::with_hints(context, &program, error)),
        _ => Ending::NotStarted(error),
    })
}

/// The inner error is that the command could not start.
fn start(context: &Context, options: &ShellOptions, command: &[OsString]) -> Result<io::Result<ExitStatus>> {
    let prefixes = absolute_prefixes(&options.prefix)?;
    let ready = context.ready(&options.selection, options.sandbox.then_some(Path::new(sandbox::ENV)))?;
    link_only::explain(context, &ready)?;
    let passed = std::env::vars_os().filter(|(name, _)| options.pass_env.contains(name));
    // For the wrappers of tools that are fetched on demand.
    let offline = context.options.offline && !options.sandbox && !ready.entry.on_demand.is_empty();
    let extra = passed.chain(offline.then(|| ("CUTOOL_OFFLINE".into(), "1".into()))).collect();
    let launch = Launch { ready: &ready, command: command.to_vec(), extra };
    if !options.sandbox {
        return launch.exec(context.store()?, context.settings()?, &prefixes).map(Err);
    }
    let network = if options.network { Network::Host } else { Network::Off };
    let mounts = options.mount.clone();
    launch.sandboxed(&ready.project, SandboxOptions { network, mounts, prefixes, ..SandboxOptions::default() })
}

/// The environment's own variables, without those that a shell takes from its caller.
pub fn variables(context: &Context, selection: &Selection, prefixes: &[PathBuf]) -> Result<BTreeMap<String, String>> {
    let mut prefixes = absolute_prefixes(prefixes)?;
    let ready = context.ready(selection, None)?;
    // CMake asks for the variables again after a change of tools, and must keep the shell's prefixes.
    if is_inside_shell_of(&ready.project)
        && crate::base::variable("CUTOOL_TARGET").as_ref() == Some(&ready.entry.target)
    {
        prefixes.extend(prefixes_of_shell());
    }
    prefixes.extend(ready.standing_prefixes(context.settings()?));
    let variables = ready.shell_variables(&ready.path, &ready.project, &prefixes)?;
    Ok(variables.iter().map(|(name, value)| (name.to_string_lossy().into(), value.to_string_lossy().into())).collect())
}

fn is_inside_shell_of(project: &Path) -> bool {
    std::env::var_os(variables::PROJECT).is_some_and(|root| root == project)
}

/// Those of the shell that this process runs in.
fn prefixes_of_shell() -> Vec<PathBuf> {
    std::env::var_os(variables::PREFIXES).iter().flat_map(std::env::split_paths).filter(|it| it.is_dir()).collect()
}

/// Symlinks stay where they can, since a site's `current` link is what programs should record.
fn absolute_prefixes(prefixes: &[PathBuf]) -> Result<Vec<PathBuf>> {
    let absolute = |prefix: &PathBuf| {
        let climbs = prefix.components().any(|part| part == Component::ParentDir);
        let real = fs_err::canonicalize(prefix).map_err(|error| Diagnostic::from(error).context("in --prefix"))?;
        Ok(if climbs { real } else { std::path::absolute(prefix)? })
    };
    prefixes.iter().map(absolute).collect()
}
