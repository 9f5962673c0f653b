use std::ffi::OsString;

use crate::cli::{Outcome, exit_code, output};
use crate::ops::binary::repro;
use crate::ops::{Context, Selection};

#[derive(Debug, clap::Args)]
pub struct Args {
    #[command(flatten)]
    selection: Selection,
    /// Print the differences as JSON
    #[arg(long)]
    json: bool,
    /// The command that builds
    #[arg(required = true, trailing_var_arg = true, value_name = "CMD")]
    command: Vec<OsString>,
}

pub fn run(context: &Context, args: Args) -> Outcome {
    let report = repro::check(context, &args.selection, &args.command)?;
    if args.json {
        output::json(&report)?;
    } else {
        for difference in &report.differences {
            output::println(&difference.path)?;
            difference.places.iter().try_for_each(|place| output::println(format_args!("  {place}")))?;
        }
    }
    context.status(match report.differences.len() {
        0 => format!("all {} files are identical", report.compared),
        count => format!("{count} of {} files differ", report.compared),
    });
    Ok(exit_code(report.differences.is_empty()))
}
