use std::path::PathBuf;
use std::process::ExitCode;

use super::sharing::{Packing, Scope};
use crate::base::diagnostic::{Diagnostic, Result};
use crate::base::signature::SecretKey;
use crate::cli::{Outcome, output};
use crate::ops::Context;
use crate::share::Wanted;
use crate::share::push::Push;
use crate::share::shelf::Shelf;

#[derive(Debug, clap::Subcommand)]
pub enum Command {
    /// Put the project's unpacked and built tools in a team cache
    Push(PushArgs),
    /// Write a new secret key to FILE, and print its public key
    Keygen { file: PathBuf },
}

#[derive(Debug, clap::Args)]
pub struct PushArgs {
    /// A folder or s3://BUCKET/PREFIX [default: CUTOOL_CACHE]
    url: Option<String>,
    #[command(flatten)]
    scope: Scope,
    #[command(flatten)]
    packing: Packing,
    /// Write everything again, to mend a damaged cache
    #[arg(long)]
    force: bool,
    #[arg(long)]
    json: bool,
}

pub fn run(context: &Context, command: Command) -> Outcome {
    match command {
        Command::Push(args) => push(context, &args)?,
        Command::Keygen { file } => {
            output::println(SecretKey::create(&file)?.public())?;
            context.status(format_args!(
                "wrote the secret key to {}; readers list the public key under trusted-keys in cutool's settings",
                file.display()
            ));
        }
    }
    Ok(ExitCode::SUCCESS)
}

fn push(context: &Context, args: &PushArgs) -> Result<()> {
    let settings = context.settings()?;
    let address = args.url.as_ref().or(settings.cache.as_ref()).filter(|address| !address.is_empty());
    let address = address.ok_or_else(|| {
        Diagnostic::new("there is no cache to push to").hint("give a folder or an s3:// URL, or set CUTOOL_CACHE")
    })?;
    let (shelf, key) = (&Shelf::open(address, settings)?, args.packing.key(context)?);
    shelf.check_writable(settings)?;
    let (plans, _leases) = args.scope.realise(context)?;

    let wanted = Wanted::results(&plans);
    let (trees, unusable): (Vec<_>, Vec<_>) =
        wanted.values().partition(|tree| key.is_some() || tree.pinned().is_some());
    if let Some(first) = unusable.first() {
        let why = format!(
            "{} trees, such as {}, need a signature, since the lock has no hash for them",
            unusable.len(),
            first.name
        );
        let fix = "make a key with `cutool cache keygen FILE`, and pass --key FILE";
        if trees.is_empty() {
            return Err(Diagnostic::new(format!("there is nothing to push: {why}")).hint(fix));
        }
        context.warn(format_args!("{why}, and are left out; {fix}"));
    }
    context.status(format_args!("pushing {} trees", trees.len()));
    let store = &context.store()?.writer()?;
    let push = Push { store, shelf, settings, key: key.as_ref(), level: args.packing.level, force: args.force };
    let pushed = push.run(&trees)?;
    context.status(format_args!(
        "wrote {} trees; {} were there; {} in all",
        pushed.written,
        pushed.present,
        output::size(pushed.bytes)
    ));
    if args.json { output::json(&pushed) } else { Ok(()) }
}
