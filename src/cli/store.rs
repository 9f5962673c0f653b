use std::process::ExitCode;

use rayon::prelude::*;
use serde_json::json;

use super::{Outcome, exit_code, output};
use crate::ops::Context;
use crate::run::env::Plan;
use crate::store::Usage;

#[derive(Debug, clap::Subcommand)]
pub enum Command {
    /// Hash every file, and name those that are wrong
    Verify {
        /// Fetch them again, and restore them in every environment
        #[arg(long)]
        repair: bool,
        #[arg(long)]
        json: bool,
    },
    /// Remove what no known project and no running shell uses
    Gc {
        /// Forget all projects first
        #[arg(long)]
        all: bool,
    },
    /// Show the disk space in use
    Du {
        #[arg(long)]
        json: bool,
    },
}

pub fn run(context: &Context, command: Command) -> Outcome {
    match command {
        Command::Verify { repair, json } => verify(context, repair, json),
        Command::Gc { all } => gc(context, all),
        Command::Du { json } => du(context, json),
    }
}

fn verify(context: &Context, repair: bool, json: bool) -> Outcome {
    let store = context.store()?;
    let mut damage = store.verify()?;
    if json {
        output::json(&damage)?
    } else {
        damage.iter().try_for_each(output::println)?
    }
    let found = damage.len();
    if repair && found > 0 {
        context.realiser()?.repair(&damage)?;
        damage = store.verify()?;
    }
    context.status(match (found, damage.len()) {
        (0, _) => "the store is whole".to_owned(),
        (_, 0) => format!("repaired {found} paths"),
        (_, left) => format!("{left} paths are damaged; run `cutool store verify --repair`"),
    });
    Ok(exit_code(damage.is_empty()))
}

fn gc(context: &Context, all: bool) -> Outcome {
    let store = context.store()?;
    if all {
        store.roots()?.into_iter().try_for_each(|(_, link)| fs_err::remove_file(link))?;
    }
    let collected = context.realiser()?.gc()?;
    context.status(format_args!("removed {} environments and freed {}", collected.envs, output::size(collected.bytes)));
    Ok(ExitCode::SUCCESS)
}

fn du(context: &Context, json: bool) -> Outcome {
    let store = context.store()?;
    let total = Usage::of(store.root());
    let mut names = store.envs()?;
    names.sort();
    let describe = |name: &String| {
        let assembly = store.assembly(name)?;
        let trees = assembly.layers.iter().filter_map(|layer| store.tree(layer.tree));
        let bytes: u64 = trees.map(|tree| tree.objects().map(|object| object.size).sum::<u64>()).sum();
        let tools = Plan::of_assembly(&assembly)?
            .packages
            .into_iter()
            .map(|package| format!("{} {}", package.tool, package.version));
        Some((name.clone(), bytes, tools.collect::<Vec<_>>()))
    };
    let envs: Vec<_> = names.par_iter().filter_map(describe).collect();
    if json {
        let envs: Vec<_> =
            envs.iter().map(|(name, bytes, tools)| json!({ "name": name, "bytes": bytes, "tools": tools })).collect();
        output::json(&json!({ "bytes": total.bytes, "inodes": total.inodes, "environments": envs }))?;
    } else {
        let mut rows: Vec<_> = envs
            .into_iter()
            .map(|(name, bytes, tools)| [output::size(bytes).to_string(), name, tools.join(", ")])
            .collect();
        rows.push([
            output::size(total.bytes).to_string(),
            "on disk".into(),
            format!("{} inodes; environments share their files", total.inodes),
        ]);
        output::table(&rows)?;
    }
    Ok(ExitCode::SUCCESS)
}
