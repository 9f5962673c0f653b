use std::path::PathBuf;

use crate::binary::inspect::RunStatus;
use crate::cli::{Outcome, exit_code, output};
use crate::ops::Context;
use crate::ops::binary::inspect::{self, Question};

#[derive(Debug, clap::Args)]
pub struct Args {
    /// An executable, an object, or a shared or static library
    file: PathBuf,
    #[command(flatten)]
    question: Question,
    /// Print the report and the verdict as JSON
    #[arg(long)]
    json: bool,
}

pub fn run(context: &Context, args: Args) -> Outcome {
    let (report, verdict) = inspect::inspect(context, &args.file, &args.question)?;
    if args.json {
        output::json(&serde_json::json!({ "report": report, "verdict": verdict }))?;
    } else {
        output::print(&report)?;
        verdict.iter().try_for_each(|verdict| output::print(format_args!("\n{verdict}")))?;
    }
    Ok(exit_code(verdict.is_none_or(|verdict| verdict.outcome != RunStatus::Fails)))
}
