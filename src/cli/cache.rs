use std::path::PathBuf;
use std::process::ExitCode;

use super::context::{Context, Selection};
use super::{Outcome, output};
use crate::diagnostic::{Diagnostic, Result};
use crate::env::Plan;
use crate::lock::Environment;
use crate::project::Resolved;
use crate::resolve::{Request, Unlock};
use crate::share::keys::SecretKey;
use crate::share::push::Push;
use crate::share::shelf::Shelf;
use crate::share::{Wanted, pack};
use crate::store::Lease;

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

/// Which of the project's environments a command covers.
#[derive(Debug, clap::Args)]
pub struct Scope {
    /// Only this target [default: all]
    #[arg(short, long)]
    target: Option<String>,
    /// Only this profile [default: all]
    #[arg(short, long)]
    profile: Option<String>,
}

impl Scope {
    pub fn pick<'r>(&self, resolved: &'r Resolved) -> Result<Vec<(Request<'r>, &'r Environment)>> {
        let target = self.target.as_ref().map(|name| resolved.catalog.preset(&name.to_lowercase())).transpose()?;
        let mut all = resolved.all()?;
        all.retain(|(request, _)| {
            self.profile.as_ref().is_none_or(|profile| *profile == request.profile)
                && target.is_none_or(|target| target.name == request.target.value.name)
        });
        if all.is_empty() {
            // This says what is wrong with the choice.
            let selection = Selection { target: self.target.clone(), profile: self.profile.clone(), with: vec![] };
            all.push(selection.pick(resolved)?);
        }
        Ok(all)
    }

    /// Fetches and builds them. They stay in the store while the leases do.
    pub fn realise(&self, context: &Context) -> Result<(Vec<Plan>, Vec<Lease>)> {
        let mut project = context.project()?;
        context.register(&project, &Selection::default())?;
        let resolved = context.lock(&mut project, Unlock::Nothing)?;
        Ok(context.realise(&project, &self.pick(&resolved)?, None)?.into_iter().unzip())
    }
}

#[derive(Debug, clap::Args)]
pub struct Packing {
    /// Sign with the secret key in FILE [default: CUTOOL_SIGNING_KEY, or signing-key in the settings]
    #[arg(long, value_name = "FILE")]
    key: Option<PathBuf>,
    /// zstd's level, from 1 (fastest) to 19 (smallest)
    #[arg(long, default_value_t = pack::DEFAULT_LEVEL, value_parser = clap::value_parser!(i32).range(1..=19))]
    pub level: i32,
}

impl Packing {
    pub fn key(&self, context: &Context) -> Result<Option<SecretKey>> {
        SecretKey::find(self.key.as_deref(), context.settings()?)
    }
}

pub fn run(context: &Context, command: Command) -> Outcome {
    match command {
        Command::Push(args) => push(context, &args)?,
        Command::Keygen { file } => {
            output::println(SecretKey::create(&file)?.public())?;
            context.terminal.status(format_args!(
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
    let (shelf, key) = (&Shelf::open(address)?, args.packing.key(context)?);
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
        context.terminal.warn(format_args!("{why}, and are left out; {fix}"));
    }
    context.terminal.status(format_args!("pushing {} trees", trees.len()));
    let store = &context.store()?.writer()?;
    let push = Push { store, shelf, settings, key: key.as_ref(), level: args.packing.level, force: args.force };
    let pushed = push.run(&trees)?;
    context.terminal.status(format_args!(
        "wrote {} trees; {} were there; {} in all",
        pushed.written,
        pushed.present,
        output::size(pushed.bytes)
    ));
    if args.json { output::json(&pushed) } else { Ok(()) }
}
