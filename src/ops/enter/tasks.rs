//! `cutool run`: the manifest's tasks.

use std::ffi::OsString;
use std::path::Path;

use super::{Ending, ShellOptions};
use crate::base::diagnostic::{Diagnostic, Result};
use crate::ops::{Context, Selection};
use crate::project::manifest::{self, Manifest, Spanned, Tasks};
use crate::run::host::shells::quote_posix;
use crate::run::host::variables;

/// Runs a task after those that it depends on.
pub fn run(context: &Context, mut options: ShellOptions, name: &str, arguments: &[OsString]) -> Result<Ending> {
    let project = context.project()?;
    if is_inside_shell_of(&project.root) {
        inherit_from_shell(&mut options);
    }
    let manifest = Manifest::parse(&project.manifest)?;
    let command = command(&manifest.profile(options.selection.profile())?.tasks, name, arguments)?;
    super::shell(context, options, command)
}

pub fn list(context: &Context, selection: &Selection) -> Result<Tasks> {
    let project = context.project()?;
    let mut options = ShellOptions { selection: selection.clone(), ..ShellOptions::default() };
    if is_inside_shell_of(&project.root) {
        inherit_from_shell(&mut options);
    }
    Ok(Manifest::parse(&project.manifest)?.profile(options.selection.profile())?.tasks.clone())
}

fn is_inside_shell_of(project: &Path) -> bool {
    std::env::var_os(variables::PROJECT).is_some_and(|root| root == project)
}

/// A task that is started in a shell, or by `matrix`, is for that shell's environment unless it names another.
fn inherit_from_shell(options: &mut ShellOptions) {
    let selection = &mut options.selection;
    if selection.profile.is_none() {
        selection.profile = crate::base::variable("CUTOOL_PROFILE");
        if selection.target.is_none() {
            selection.target = crate::base::variable("CUTOOL_TARGET");
            let prefixes = crate::base::variable(variables::PREFIXES).filter(|_| !options.sandbox);
            options.prefix.extend(prefixes.iter().flat_map(std::env::split_paths));
        }
    }
}

/// One command that runs the task's dependencies and then becomes the task, all in the project's root.
///
/// The arguments reach the task's last command as `"$@"`, so no shell reads them.
pub(super) fn command(tasks: &Tasks, name: &str, arguments: &[OsString]) -> Result<Vec<OsString>> {
    if tasks.0.is_empty() {
        return Err(Diagnostic::new(format!("unknown task `{name}`: {} has no [tasks]", manifest::FILE))
            .hint(format!("to run a program, use `cutool shell -- {name}`")));
    }
    // The environment's own `sh` is the same on every machine. `/bin/sh` is for a project that leaves it out.
    let mut script = format!("sh=$(command -v sh) || sh=/bin/sh\ncd \"${}\" || exit\n", variables::PROJECT);
    for (step, task) in tasks.in_order(&[Spanned::bare(name.to_owned())])? {
        let run = |text: &str| format!("\"$sh\" -ec {} {}", quote_posix(text), quote_posix(step));
        match &task.command {
            Some(text) if step != name => {
                let report = quote_posix(&format!("error: task {step} failed, so {name} did not run"));
                script += &format!("{} || {{ status=$?; echo {report} >&2; exit $status; }}\n", run(text));
            }
            Some(text) if arguments.is_empty() => script += &format!("exec {}\n", run(text)),
            Some(text) => script += &format!("exec {} \"$@\"\n", run(&format!("{} \"$@\"", text.trim_end()))),
            None if step == name && !arguments.is_empty() => {
                return Err(Diagnostic::new(format!("the task `{name}` has no command to give arguments to"))
                    .hint("run one of the tasks that it depends on"));
            }
            None => {}
        }
    }
    Ok(["/bin/sh", "-c", &script, name].map(OsString::from).into_iter().chain(arguments.iter().cloned()).collect())
}
