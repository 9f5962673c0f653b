use serde_json::json;

use crate::base::gpu::Vendor;
use crate::binary::inspect::{self, Code, Destination, Device};
use crate::cli::{Outcome, exit_code, output};
use crate::ops::{Context, Selection};
use crate::project::Project;
use crate::project::lock::Environment;
use crate::project::resolve::Request;
use crate::run::host::gpus::{self, Detected};

#[derive(Debug, clap::Args)]
pub struct Args {
    #[command(flatten)]
    selection: Selection,
    #[arg(long)]
    json: bool,
}

pub fn run(context: &Context, args: Args) -> Outcome {
    let machine = gpus::detect();
    machine.warnings.iter().for_each(|warning| context.warn(warning));
    let unknown = || "none found".to_owned();
    let mut rows = vec![
        ["host".to_owned(), crate::base::host_name()],
        ["store".to_owned(), context.store()?.root().display().to_string()],
        ["driver".to_owned(), machine.driver.as_ref().map_or_else(unknown, ToString::to_string)],
    ];
    rows.extend(machine.gpus.iter().map(|gpu| ["GPU".to_owned(), format!("{} ({})", gpu.name, gpu.arch)]));
    rows.extend(machine.gpus.is_empty().then(|| ["GPU".to_owned(), unknown()]));

    let (mut verdict, mut remark) = (None, "there is no project here to check".to_owned());
    if Project::find(&context.cwd)?.is_some() || !args.selection.with.is_empty() {
        let resolved = context.lock_for(&mut context.project_for(&args.selection)?, &args.selection)?;
        let (request, environment) = args.selection.pick(&resolved)?;
        let tools = environment.packages.iter().map(|package| format!("{} {}", package.tool, package.version));
        rows.push(["tools".into(), tools.collect::<Vec<_>>().join(", ")]);
        let ptx = environment.gpus.ptx_arch().map(|arch| format!("PTX for {arch}"));
        let code = environment.gpus.archs.iter().map(ToString::to_string).chain(ptx);
        rows.push(["builds".into(), format!("{}: {}", environment.slot, code.collect::<Vec<_>>().join(", "))]);
        if environment.platform.cpu != request.host.cpu {
            remark = format!(
                "this target's programs run here only under the emulator, with no GPU; check one with `cutool inspect FILE --target {}`",
                environment.slot.target
            );
        } else if machine.gpus.is_empty() {
            remark = "this machine can build the project, but has no GPU to run it on; if it should have one, install its driver".into();
        } else {
            verdict = Some(judge(&request, environment, &machine));
        }
    }

    if args.json {
        output::json(
            &json!({ "machine": machine, "verdict": verdict, "remark": verdict.is_none().then_some(&remark) }),
        )?;
    } else {
        output::table(&rows)?;
        output::print(format_args!("\n{}", verdict.as_ref().map_or(remark + "\n", ToString::to_string)))?;
    }
    Ok(exit_code(verdict.is_none_or(|verdict| verdict.outcome != inspect::Outcome::Fails)))
}

fn judge(request: &Request<'_>, environment: &Environment, machine: &Detected) -> inspect::Verdict {
    let is_toolkit = |tool: &str| request.catalog.compiler_for(Vendor::Nvidia) == Some(tool);
    let toolkit = environment
        .packages
        .iter()
        .find(|package| is_toolkit(&package.tool))
        .and_then(|package| package.version.parse().ok());
    let code = Code::planned(&environment.gpus.archs, environment.gpus.ptx_arch().as_slice(), toolkit.as_ref());
    let devices = machine.gpus.iter().map(|gpu| Device { name: gpu.name.clone(), archs: vec![gpu.arch] }).collect();
    code.verdict(&Destination { devices, driver: machine.driver.clone(), target: None })
}
