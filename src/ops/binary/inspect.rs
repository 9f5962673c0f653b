//! What a binary holds, and whether it will run somewhere.

use std::path::Path;

use crate::base::diagnostic::Result;
use crate::base::version::Version;
use crate::binary::inspect::{self, Depth, Destination, Device, Report, SymbolVersions, Target, Verdict};
use crate::ops::Context;
use crate::project::catalog::Preset;

// Where a file must run. A doc comment here would become the command's summary.
#[derive(Debug, Default, clap::Args)]
pub struct Question {
    /// A GPU that it must run on
    #[arg(long)]
    pub gpu: Vec<String>,
    /// The NVIDIA driver that it must run on
    #[arg(long)]
    pub driver: Option<Version>,
    /// The preset whose machines it must run on
    #[arg(short, long)]
    pub target: Option<String>,
}

/// There is a verdict only if `question` names something.
pub fn inspect(context: &Context, file: &Path, question: &Question) -> Result<(Report, Option<Verdict>)> {
    let report = Report::read(file, Depth::WithGpuCode)?;
    let asked = !question.gpu.is_empty() || question.driver.is_some() || question.target.is_some();
    let destination = asked.then(|| destination(context, question)).transpose()?;
    let verdict = destination.map(|destination| report.verdict(&destination));
    Ok((report, verdict))
}

fn destination(context: &Context, question: &Question) -> Result<Destination> {
    let catalog = context.catalog()?;
    let preset = question.target.as_ref().map(|name| catalog.preset(&name.to_lowercase())).transpose()?;
    // A preset for one board says which GPU and driver that board has.
    let board = preset.map(|preset| &preset.boards).filter(|boards| boards.len() == 1 && question.gpu.is_empty());
    let device = |name: &String| catalog.gpus.find(name).map(|gpu| Device { name: gpu.to_string(), archs: gpu.archs });
    let target = |preset: &Preset| {
        let platform = preset.platform.clone();
        let provides =
            SymbolVersions { glibc: Some(platform.glibc), glibcxx: platform.glibcxx, cxxabi: platform.cxxabi };
        Target { name: preset.name.clone(), cpu: platform.cpu, provides }
    };
    Ok(Destination {
        devices: board.unwrap_or(&question.gpu).iter().map(device).collect::<Result<_>>()?,
        driver: question.driver.clone().or_else(|| inspect::driver_for(preset?.board_cuda.as_ref()?)),
        target: preset.map(target),
    })
}
