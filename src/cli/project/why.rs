use std::process::ExitCode;

use crate::cli::{Outcome, output};
use crate::ops::project::query;
use crate::ops::{Context, Selection};

#[derive(Debug, clap::Args)]
pub struct Args {
    /// A tool of the lock, or conda:PACKAGE
    tool: String,
    #[command(flatten)]
    selection: Selection,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

pub fn run(context: &Context, args: Args) -> Outcome {
    let (why, environment) = query::why(context, &args.selection, &args.tool)?;
    if args.json {
        output::json(&why)?;
    } else {
        output::println(format_args!("{} {} for {environment}", why.tool, why.version))?;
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
