//! `cutool run`: the manifest's tasks.

use std::ffi::OsString;

use super::{Ending, ShellOptions};
use crate::base::diagnostic::{Diagnostic, Result};
use crate::ops::Context;
use crate::project::manifest::{self, Manifest, Spanned, Tasks};
use crate::run::host::shells::quote_posix;
use crate::run::host::variables;

/// Runs a task after those that it depends on.
pub fn run(context: &Context, mut options: ShellOptions, name: &str, arguments: &[OsString]) -> Result<Ending> {
    let command = command(&list(context, &mut options)?, name, arguments)?;
    super::shell(context, options, command)
}

/// The tasks of the profile that `options` select. Inside a shell, this completes `options` from it.
pub fn list(context: &Context, options: &mut ShellOptions) -> Result<Tasks> {
    let project = context.project()?;
    if super::is_inside_shell_of(&project.root) {
        inherit_from_shell(options);
    }
    Ok(Manifest::parse(&project.manifest)?.profile(options.selection.profile())?.tasks.clone())
}

/// A task that is started in a shell, or by `matrix`, is for that shell's environment unless it names another.
fn inherit_from_shell(options: &mut ShellOptions) {
    let selection = &mut options.selection;
    if selection.profile.is_none() {
        selection.profile = crate::base::variable("CUTOOL_PROFILE");
        if selection.target.is_none() {
            selection.target = crate::base::variable("CUTOOL_TARGET");
            options.prefix.extend(super::prefixes_of_shell().into_iter().filter(|_| !options.sandbox));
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
