use std::path::PathBuf;
use std::process::ExitCode;

use crate::cli::{Outcome, output};
use crate::ops::binary::pack::{self, PackFormat, PackRequest};
use crate::ops::{Context, Selection};

#[derive(Debug, clap::Args)]
pub struct Args {
    /// Programs, shared libraries and install trees, or wheels
    #[arg(required = true, value_name = "FILE")]
    files: Vec<PathBuf>,
    /// The folder, tar file or OCI layout to write
    #[arg(long, value_name = "DIR")]
    into: PathBuf,
    /// What to write [default: tar if DIR ends in .tar, .tar.gz or .tgz, and else dir]
    #[arg(long)]
    format: Option<PackFormat>,
    /// The image's name in an OCI layout
    #[arg(long, default_value = "latest", value_parser = super::export::tag)]
    tag: String,
    #[command(flatten)]
    selection: Selection,
}

pub fn run(context: &Context, Args { files, into, format, tag, selection }: Args) -> Outcome {
    for packed in pack::pack(context, &PackRequest { files, into, format, tag, selection })? {
        for library in &packed.libraries {
            context.status(format_args!("  {library}"));
        }
        packed.digest.iter().try_for_each(output::println)?;
        context.status(format_args!("wrote {}", packed.path.display()));
    }
    Ok(ExitCode::SUCCESS)
}
