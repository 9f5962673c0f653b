//! `completions`, `man` and `schema`: cutool, described for other programs.

use std::path::PathBuf;
use std::process::ExitCode;

use clap::CommandFactory;

use super::{Cli, Outcome, output};
use crate::base::diagnostic::Diagnostic;
use crate::ops::Context;

#[derive(Debug, clap::Args)]
pub struct CompletionsArgs {
    /// The shell to complete in
    shell: clap_complete::Shell,
}

#[derive(Debug, clap::Args)]
pub struct ManArgs {
    /// Write this page and one for each command into DIR
    #[arg(long, value_name = "DIR")]
    into: Option<PathBuf>,
}

pub fn completions(args: CompletionsArgs) -> Outcome {
    let mut script = Vec::new();
    clap_complete::generate(args.shell, &mut Cli::command(), "cutool", &mut script);
    print(&script)
}

pub fn man(args: ManArgs) -> Outcome {
    let Some(folder) = args.into else {
        let mut page = Vec::new();
        clap_mangen::Man::new(Cli::command()).render(&mut page)?;
        return print(&page);
    };
    fs_err::create_dir_all(&folder)?;
    clap_mangen::generate_to(Cli::command(), &folder)
        .map_err(|error| Diagnostic::from(error).context(format_args!("cannot write into {}", folder.display())))?;
    Ok(ExitCode::SUCCESS)
}

pub fn schema(context: &Context) -> Outcome {
    output::json(&crate::project::schema::schema(&context.catalog()?))?;
    Ok(ExitCode::SUCCESS)
}

fn print(text: &[u8]) -> Outcome {
    output::print(String::from_utf8_lossy(text))?;
    Ok(ExitCode::SUCCESS)
}
