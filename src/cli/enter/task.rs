use std::ffi::OsString;
use std::process::ExitCode;

use crate::cli::{Outcome, output};
use crate::ops::Context;
use crate::ops::enter::{ShellOptions, tasks};
use crate::project::manifest::Task;

#[derive(Debug, clap::Args)]
pub struct Args {
    #[command(flatten)]
    options: ShellOptions,
    /// One of the manifest's [tasks], and arguments to append to it [default: list the tasks]
    #[arg(trailing_var_arg = true, value_name = "TASK")]
    words: Vec<OsString>,
}

pub fn run(context: &Context, mut args: Args) -> Outcome {
    if let [name, arguments @ ..] = &args.words[..] {
        return Ok(super::shell::end(tasks::run(context, args.options, &name.to_string_lossy(), arguments)?));
    }
    let tasks = tasks::list(context, &mut args.options)?;
    if tasks.0.is_empty() {
        context
            .status("this project has no tasks; under [tasks], write a line such as build = \"cmake --build build\"");
    }
    output::table(&Vec::from_iter(tasks.0.iter().map(|(name, task)| [name.clone(), summary(task)])))?;
    Ok(ExitCode::SUCCESS)
}

fn summary(task: &Task) -> String {
    let text = task.description.as_ref().or(task.command.as_ref());
    let text = text.map(|text| Vec::from_iter(text.trim().lines().map(str::trim)).join("; "));
    let dependencies = Vec::from_iter(task.depends_on.iter().map(|name| name.value.as_str())).join(", ");
    let after = (!dependencies.is_empty()).then(|| format!("(after {dependencies})"));
    Vec::from_iter(text.into_iter().chain(after)).join(" ")
}
