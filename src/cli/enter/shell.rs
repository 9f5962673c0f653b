use std::ffi::OsString;
use std::io::ErrorKind;
use std::path::Path;
use std::process::ExitCode;

use crate::base::diagnostic::Diagnostic;
use crate::cli::{Outcome, output};
use crate::ops::{Context, Selection};
use crate::run::enter::{Launch, SandboxOptions};
use crate::run::sandbox::{self, Mount, Network};

#[derive(Debug, Default, clap::Args)]
pub struct Args {
    #[command(flatten)]
    selection: Selection,
    /// Show only the environment and the project, at fixed paths, with no network
    #[arg(long)]
    sandbox: bool,
    /// Let the sandbox use the network
    #[arg(long, requires = "sandbox")]
    network: bool,
    /// Let the sandbox see a host path; PATH:rw makes it writable
    #[arg(long, requires = "sandbox", value_name = "PATH[:rw]")]
    mount: Vec<Mount>,
    /// Let in one more of your variables
    #[arg(long, value_name = "NAME")]
    pass_env: Vec<OsString>,
    /// What to run [default: your shell]
    #[arg(trailing_var_arg = true, value_name = "CMD")]
    command: Vec<OsString>,
}

impl Args {
    pub fn running(command: &[OsString]) -> Self {
        Self { command: command.to_vec(), ..Self::default() }
    }
}

pub fn run(context: &Context, args: Args) -> Outcome {
    let ready = context.ready(&args.selection, args.sandbox.then_some(Path::new(sandbox::ENV)))?;
    let extra = std::env::vars_os().filter(|(name, _)| args.pass_env.contains(name)).collect();
    let launch = Launch { ready: &ready, command: args.command, extra };
    let cause = if args.sandbox {
        let network = if args.network { Network::Host } else { Network::Off };
        let options = SandboxOptions { network, mounts: args.mount, ..SandboxOptions::default() };
        match launch.sandboxed(&ready.project, options)? {
            Ok(status) => sandbox::exit_like(status),
            Err(cause) => cause,
        }
    } else {
        launch.exec(context.store()?)?
    };

    let program = launch.command.first().map_or("the shell".into(), |program| program.to_string_lossy());
    let error = Diagnostic::caused_by(&cause).context(format_args!("cannot run {program}"));
    let absent = cause.kind() == ErrorKind::NotFound;
    output::error(&match (absent, args.sandbox) {
        (true, true) => error.hint("the sandbox holds only the environment and the project; `--mount PATH` adds more"),
        (true, false) if !program.contains('/') => {
            error.hint(format!("to let in the host's own, write host-tools = [\"{program}\"] under [shell]"))
        }
        _ => error,
    });
    // As a shell would.
    Ok(ExitCode::from(if absent { 127 } else { 126 }))
}
