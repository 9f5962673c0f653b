use std::process::ExitCode;

use crate::cli::{Outcome, output};
use crate::ops::{Context, Selection};
use crate::project::resolve;

#[derive(Debug, clap::Args)]
pub struct Args {
    tool: String,
    #[command(flatten)]
    selection: Selection,
    #[arg(long)]
    json: bool,
}

pub fn run(context: &Context, args: Args) -> Outcome {
    let resolved = context.lock_for(&mut context.project_for(&args.selection)?, &args.selection)?;
    let (request, environment) = args.selection.pick(&resolved)?;
    let why = resolve::why(&request, environment, &args.tool.to_lowercase())?;
    if args.json {
        output::json(&why)?;
    } else {
        output::println(format_args!("{} {} for {}", why.tool, why.version, environment.slot))?;
        why.wanted_by.iter().try_for_each(|reason| output::println(format_args!("  {reason}")))?;
        output::table(
            &why.passed_over
                .into_iter()
                .map(|(recipe, reason)| [format!("  not {recipe}:"), reason])
                .collect::<Vec<_>>(),
        )?;
    }
    Ok(ExitCode::SUCCESS)
}
