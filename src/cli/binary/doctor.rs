use serde_json::json;

use crate::binary::inspect::RunStatus;
use crate::cli::{Outcome, exit_code, output};
use crate::ops::binary::doctor::{self, Checkup};
use crate::ops::{Context, Selection};

#[derive(Debug, clap::Args)]
pub struct Args {
    #[command(flatten)]
    selection: Selection,
    /// Print the machine and the verdict as JSON
    #[arg(long)]
    json: bool,
}

pub fn run(context: &Context, args: Args) -> Outcome {
    let checkup = doctor::check(context, &args.selection)?;
    let verdict = checkup.verdict.as_ref();
    if args.json {
        output::json(&json!({
            "machine": checkup.machine,
            "outside": checkup.outside,
            "mismatches": checkup.mismatches,
            "glibc": checkup.glibc,
            "objections": checkup.objections,
            "verdict": verdict.ok(),
            "remark": verdict.err(),
        }))?;
    } else {
        output::table(&rows(context.store()?.root(), &checkup))?;
        output::print(format_args!("\n{}", verdict.map_or_else(|remark| format!("{remark}\n"), ToString::to_string)))?;
        checkup.objections.iter().try_for_each(output::println)?;
        if !checkup.mismatches.is_empty() {
            let hint = "hint: install the build that the manifest is for, or take the lines that `cutool init --dry-run` prints";
            output::println(format_args!("\n{}\n{hint}", checkup.mismatches.join("\n")))?;
        }
    }
    let is_sound = checkup.mismatches.is_empty() && checkup.objections.is_empty();
    Ok(exit_code(is_sound && !verdict.is_ok_and(|verdict| verdict.outcome == RunStatus::Fails)))
}

fn rows(store: &std::path::Path, Checkup { machine, environment, outside, glibc, .. }: &Checkup) -> Vec<[String; 2]> {
    let unknown = || "none found".to_owned();
    let mut rows = vec![
        ["host".to_owned(), crate::base::host_name()],
        ["store".to_owned(), store.display().to_string()],
        ["driver".to_owned(), machine.driver.as_ref().map_or_else(unknown, ToString::to_string)],
    ];
    rows.extend(machine.gpus.iter().map(|gpu| ["GPU".to_owned(), format!("{} ({})", gpu.name, gpu.arch)]));
    rows.extend(machine.gpus.is_empty().then(|| ["GPU".to_owned(), unknown()]));
    if let Some(environment) = environment {
        let tools = environment.packages.iter().map(|package| format!("{} {}", package.tool, package.version));
        rows.push(["tools".into(), tools.collect::<Vec<_>>().join(", ")]);
        let ptx = environment.gpus.ptx_arch().map(|arch| format!("PTX for {arch}"));
        let code = environment.gpus.archs.iter().map(ToString::to_string).chain(ptx);
        rows.push(["builds".into(), format!("{}: {}", environment.slot, code.collect::<Vec<_>>().join(", "))]);
    }
    rows.extend(glibc.iter().map(|need| ["glibc".into(), need.to_string()]));
    rows.extend(outside.iter().map(|(kind, names)| ["unlocked".into(), format!("{kind}: {}", names.join(", "))]));
    rows
}
