use std::ffi::OsString;

use serde_json::json;

use crate::base::diagnostic::Result;
use crate::cli::{Outcome, exit_code, output};
use crate::ops::enter::matrix::{Matrix, Row};
use crate::ops::{Context, LinkOnly};

#[derive(Debug, clap::Args)]
pub struct Args {
    /// Only this target; may be repeated
    #[arg(short, long)]
    target: Vec<String>,
    /// Only this profile; may be repeated
    #[arg(short, long)]
    profile: Vec<String>,
    #[command(flatten)]
    link_only: LinkOnly,
    /// Skip the rest after a failure
    #[arg(long, requires = "command")]
    fail_fast: bool,
    /// Print JSON, in the shape of a CI matrix; the output of CMD then goes to stderr
    #[arg(long)]
    json: bool,
    /// A task or a command to run in each environment [default: only list them]
    #[arg(trailing_var_arg = true, value_name = "CMD")]
    command: Vec<OsString>,
}

pub fn run(context: &Context, args: Args) -> Outcome {
    let Args { target: targets, profile: profiles, link_only, fail_fast, json, command } = &args;
    let link_only = link_only.is_on()?;
    let matrix = Matrix { profiles, targets, command, fail_fast: *fail_fast, link_only, divert_output: *json };
    let rows = matrix.run(context, output::error)?;
    let passed = rows.iter().all(|row| !row.failed);
    if args.json {
        // One line, as a CI step's output must be.
        output::println(json!({ "include": rows }))?;
    } else {
        print_table(rows)?;
    }
    Ok(exit_code(passed))
}

fn print_table(rows: Vec<Row>) -> Result<()> {
    let ran = rows.iter().any(|row| row.result.is_some());
    let header = if ran { ["PROFILE", "TARGET", "RESULT", "TIME"] } else { ["PROFILE", "TARGET", "", ""] };
    let cells = |row: Row| {
        let time = row.seconds.map(|seconds| format!("{seconds:.1} s"));
        [row.profile, row.target, row.result.unwrap_or_default(), time.unwrap_or_default()]
    };
    output::table(&Vec::from_iter(std::iter::once(header.map(String::from)).chain(rows.into_iter().map(cells))))
}
