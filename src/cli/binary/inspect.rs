use std::path::PathBuf;

use crate::base::diagnostic::Result;
use crate::base::version::Version;
use crate::binary::inspect::{self, Destination, Device, Floors, Report, Target};
use crate::cli::{Outcome, exit_code, output};
use crate::ops::Context;
use crate::project::catalog::Preset;

#[derive(Debug, clap::Args)]
pub struct Args {
    /// An executable, an object, or a shared or static library
    file: PathBuf,
    /// A GPU that it must run on
    #[arg(long)]
    gpu: Vec<String>,
    /// The NVIDIA driver that it must run on
    #[arg(long)]
    driver: Option<Version>,
    /// The preset whose machines it must run on
    #[arg(short, long)]
    target: Option<String>,
    #[arg(long)]
    json: bool,
}

pub fn run(context: &Context, args: Args) -> Outcome {
    let report = Report::read(&args.file)?;
    let asked = !args.gpu.is_empty() || args.driver.is_some() || args.target.is_some();
    let verdict =
        asked.then(|| destination(context, &args)).transpose()?.map(|destination| report.verdict(&destination));
    if args.json {
        output::json(&serde_json::json!({ "report": report, "verdict": verdict }))?;
    } else {
        output::print(&report)?;
        verdict.iter().try_for_each(|verdict| output::print(format_args!("\n{verdict}")))?;
    }
    Ok(exit_code(verdict.is_none_or(|verdict| verdict.outcome != inspect::Outcome::Fails)))
}

fn destination(context: &Context, args: &Args) -> Result<Destination> {
    let catalog = context.catalog()?;
    let preset = args.target.as_ref().map(|name| catalog.preset(&name.to_lowercase())).transpose()?;
    // A preset for one board says which GPU and driver that board has.
    let board = preset.map(|preset| &preset.boards).filter(|boards| boards.len() == 1 && args.gpu.is_empty());
    let device = |name: &String| catalog.gpus.find(name).map(|gpu| Device { name: gpu.to_string(), archs: gpu.archs });
    let target = |preset: &Preset| {
        let platform = preset.platform.clone();
        let provides = Floors { glibc: Some(platform.glibc), glibcxx: platform.glibcxx, cxxabi: platform.cxxabi };
        Target { name: preset.name.clone(), cpu: platform.cpu, provides }
    };
    Ok(Destination {
        devices: board.unwrap_or(&args.gpu).iter().map(device).collect::<Result<_>>()?,
        driver: args.driver.clone().or_else(|| inspect::driver_for(preset?.board_cuda.as_ref()?)),
        target: preset.map(target),
    })
}
