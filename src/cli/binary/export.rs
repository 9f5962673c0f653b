use std::path::PathBuf;
use std::process::ExitCode;

use crate::cli::{Outcome, output};
use crate::ops::binary::export;
use crate::ops::{Context, Selection};

#[derive(Debug, clap::Subcommand)]
pub enum Command {
    /// Write a container image as an OCI layout, and print its digest
    Oci {
        /// A new or empty folder, or an OCI layout to add to
        #[arg(value_name = "DIR")]
        folder: PathBuf,
        #[command(flatten)]
        selection: Selection,
        /// Only this one of the manifest's hosts [default: all, in one index]
        #[arg(long)]
        host: Option<String>,
        /// The image's name in the layout
        #[arg(long, default_value = "latest", value_parser = tag)]
        tag: String,
    },
}

pub(super) fn tag(text: &str) -> Result<String, &'static str> {
    let valid = text.starts_with(|c: char| c.is_ascii_alphanumeric())
        && text.chars().all(|c| c.is_ascii_alphanumeric() || "._-".contains(c));
    valid.then(|| text.to_owned()).ok_or("use letters and digits, with `.`, `_` or `-` between them")
}

pub fn run(context: &Context, command: Command) -> Outcome {
    let Command::Oci { folder, selection, host, tag } = command;
    output::println(export::oci(context, &Selection { host, ..selection }, &folder, &tag)?)?;
    context.status(format_args!("wrote oci:{}:{tag}", folder.display()));
    Ok(ExitCode::SUCCESS)
}
