use std::path::PathBuf;

use serde_json::json;

use crate::binary::inspect::RunStatus;
use crate::cli::{Outcome, exit_code, output};
use crate::ops::Context;
use crate::ops::binary::inspect::{self, Inspection, Question};

#[derive(Debug, clap::Args)]
pub struct Args {
    /// An executable, an object, a shared or static library, a wheel or a folder
    file: PathBuf,
    #[command(flatten)]
    question: Question,
    /// Print the report and the verdict as JSON
    #[arg(long)]
    json: bool,
}

pub fn run(context: &Context, args: Args) -> Outcome {
    let Inspection { files, is_collection, verdict } = inspect::inspect(context, &args.file, &args.question)?;
    if args.json && is_collection {
        output::json(&json!({ "files": files, "verdict": verdict }))?;
    } else if args.json {
        output::json(&json!({ "report": files[0].report, "loads": files[0].loads, "verdict": verdict }))?;
    } else {
        for (index, file) in files.iter().enumerate() {
            if is_collection {
                let gap = if index == 0 { "" } else { "\n" };
                output::println(format_args!("{gap}{:<14}{}", "file", file.path.escape_debug()))?;
            }
            output::print(&file.report)?;
            for (name, path) in &file.loads {
                let path = path.as_deref().unwrap_or("not found").escape_debug();
                output::println(format_args!("{:<14}{} => {path}", "loads", name.escape_debug()))?;
            }
        }
        verdict.iter().try_for_each(|verdict| output::print(format_args!("\n{verdict}")))?;
    }
    Ok(exit_code(verdict.is_none_or(|verdict| verdict.outcome != RunStatus::Fails)))
}
