use std::path::{Path, PathBuf};
use std::process::ExitCode;

use crate::cli::{Outcome, output};
use crate::net;
use crate::ops::{Context, Selection};
use crate::run::sandbox::ENV;
use crate::share::oci::{self, Image};

#[derive(Debug, clap::Subcommand)]
pub enum Command {
    /// Write a container image as an OCI layout, and print its digest
    Oci {
        #[arg(value_name = "DIR")]
        folder: PathBuf,
        #[command(flatten)]
        selection: Selection,
        /// The image's name in the layout
        #[arg(long, default_value = "latest", value_parser = tag)]
        tag: String,
    },
}

fn tag(text: &str) -> Result<String, &'static str> {
    let valid = text.starts_with(|c: char| c.is_ascii_alphanumeric())
        && text.chars().all(|c| c.is_ascii_alphanumeric() || "._-".contains(c));
    valid.then(|| text.to_owned()).ok_or("use letters and digits, with `.`, `_` or `-` between them")
}

pub fn run(context: &Context, command: Command) -> Outcome {
    let Command::Oci { folder, selection, tag } = command;
    oci::read_index(&folder)?;
    let mut project = context.project_for(&selection)?;
    let resolved = context.lock_for(&mut project, &selection)?;
    let (request, environment) = selection.pick(&resolved)?;
    let cpu = &request.host.cpu;
    let glibc = oci::glibc_package([environment].into_iter().chain(&resolved.lock.environments), cpu)?;

    let (root, realiser) = (Path::new(ENV), context.realiser()?);
    let ready = context.ready(&selection, Some(root))?;
    let env = realiser.plan(&environment.packages, &project.root, Some(root))?;
    let glibc = [realiser.plan(&[glibc], &project.root, Some(root))?];
    let _leases = realiser.realise(&glibc).map_err(net::Error::into_diagnostic)?;

    let (env, glibc) = (&env.assembly(), &glibc[0].assembly());
    let image = Image { store: context.store()?, env, glibc, variables: ready.variables(root), cpu };
    output::println(image.write(&folder, &tag)?)?;
    context.status(format_args!("wrote oci:{}:{tag}", folder.display()));
    Ok(ExitCode::SUCCESS)
}
