use std::process::ExitCode;
use std::time::Duration;

use super::{Outcome, exit_code, output};
use crate::ops::Context;
use crate::ops::store::Collect;
use crate::store::Removed;

const DAY: u64 = 24 * 3600;

#[derive(Debug, clap::Subcommand)]
pub enum Command {
    /// Hash every file, and name those that are wrong
    Verify {
        /// Fetch them again, and restore them in every environment
        #[arg(long)]
        repair: bool,
        /// Print JSON
        #[arg(long)]
        json: bool,
    },
    /// Remove what no lock names and no one has used lately
    Gc {
        /// Keep what was used within this time: a number with s, m, h, d or w; days by default
        #[arg(long, value_name = "AGE", default_value = "30d", value_parser = age)]
        older_than: Duration,
        /// Forget all projects, and keep only what running shells use
        #[arg(long, conflicts_with = "older_than")]
        all: bool,
        /// List what would go, and remove nothing
        #[arg(long)]
        dry_run: bool,
    },
    /// Show the disk space in use
    Du {
        /// Print JSON
        #[arg(long)]
        json: bool,
    },
}

fn age(text: &str) -> Result<Duration, &'static str> {
    let text = text.trim().to_lowercase();
    let (number, unit) = text.split_at(text.find(|c: char| !c.is_ascii_digit()).unwrap_or(text.len()));
    let unit = match unit.trim() {
        "s" | "sec" | "second" | "seconds" => Some(1),
        "m" | "min" | "minute" | "minutes" => Some(60),
        "h" | "hour" | "hours" => Some(3600),
        "" | "d" | "day" | "days" => Some(DAY),
        "w" | "week" | "weeks" => Some(7 * DAY),
        _ => None,
    };
    let seconds = number.parse::<u64>().ok().zip(unit).map(|(number, unit)| number.saturating_mul(unit));
    seconds.map(Duration::from_secs).ok_or("write a whole number and a unit, such as 12h, 7d or 2w")
}

pub fn run(context: &Context, command: Command) -> Outcome {
    match command {
        Command::Verify { repair, json } => verify(context, repair, json),
        Command::Gc { all: true, dry_run, .. } => gc(context, Collect::All, dry_run),
        Command::Gc { older_than, dry_run, .. } => gc(context, Collect::UnusedFor(older_than), dry_run),
        Command::Du { json } => du(context, json),
    }
}

fn verify(context: &Context, repair: bool, json: bool) -> Outcome {
    let (damage, left) = context.verify(repair)?;
    if json {
        output::json(&damage)?
    } else {
        damage.iter().try_for_each(output::println)?
    }
    context.status(match (damage.len(), left) {
        (0, _) => "the store is whole".to_owned(),
        (found, 0) => format!("repaired {found} paths"),
        _ => format!("{left} paths are damaged; run `cutool store verify --repair`"),
    });
    Ok(exit_code(left == 0))
}

fn gc(context: &Context, collect: Collect, dry_run: bool) -> Outcome {
    let collected = context.gc(collect, dry_run)?;
    let row = |kind: String, removed: &Removed| [removed.name.clone(), kind, removed.tools.join(", ")];
    let environments = collected.environments.iter().map(|removed| match removed.unused_for {
        Duration::MAX => row("environment".into(), removed),
        time => row(format!("environment, unused for {} days", time.as_secs() / DAY), removed),
    });
    let parts = collected.parts.iter().map(|removed| row("tool".into(), removed));
    output::table(&Vec::from_iter(environments.chain(parts)))?;
    let (remove, free) = if dry_run { ("would remove", "free") } else { ("removed", "freed") };
    context.status(format_args!(
        "{remove} {} environments with {} tool folders, and {free} {}",
        collected.environments.len(),
        collected.parts.len(),
        output::size(collected.bytes)
    ));
    Ok(ExitCode::SUCCESS)
}

fn du(context: &Context, json: bool) -> Outcome {
    let used = context.disk_use()?;
    if json {
        output::json(&used)?;
    } else {
        let rows = used.environments.into_iter().map(|env| (env.bytes, env.name, env.tools.join(", ")));
        let inodes = format!("{} inodes; environments share their files", used.total.inodes);
        let rows = rows.chain([(used.total.bytes, "on disk".into(), inodes)]);
        output::table(&Vec::from_iter(rows.map(|(bytes, name, what)| [output::size(bytes).to_string(), name, what])))?;
    }
    Ok(ExitCode::SUCCESS)
}
