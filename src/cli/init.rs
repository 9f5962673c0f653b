use std::collections::BTreeSet;

use super::context::Context;
use super::{Outcome, edit};
use crate::catalog::Catalog;
use crate::diagnostic::Diagnostic;
use crate::gpu::{Arch, Vendor};
use crate::host::gpus;
use crate::manifest::edit::Editor;
use crate::manifest::{self, DEFAULT_PROFILE, Tool};
use crate::project::Project;

#[derive(Debug, clap::Args)]
pub struct Args {
    /// TOOL or TOOL@VERSION [default: the compiler for this machine's GPUs]
    #[arg(value_name = "TOOL")]
    tools: Vec<String>,
}

pub fn run(context: &Context, args: Args) -> Outcome {
    if context.cwd.join(manifest::FILE).symlink_metadata().is_ok() {
        return Err(Diagnostic::new(format!("{} exists already", manifest::FILE)).hint("change it with `cutool add`"));
    }
    let catalog = Project::unsaved(&context.cwd, "")?.catalog()?;
    let machine = gpus::detect();
    machine.warnings.iter().for_each(|warning| context.terminal.warn(warning));

    // A product's name lets the tools choose its best form, such as sm_90a.
    let name = |gpu: &gpus::Gpu| {
        catalog.gpus.find(&gpu.name).ok().filter(|known| known.archs.contains(&gpu.arch)).unwrap_or(gpu.arch.into())
    };
    let names: BTreeSet<String> = machine.gpus.iter().map(|gpu| format!("\"{}\"", name(gpu))).collect();
    let mut text = "[tools]\n\n[build]\n".to_owned();
    if names.is_empty() {
        context
            .terminal
            .status("found no GPU, so the target's default list applies; name yours under `gpus` to build faster");
        text += "# gpus = [\"a100\", \"h100\"]\n";
    } else {
        let names = Vec::from_iter(names).join(", ");
        context.terminal.status(format_args!("found {names}"));
        text += &format!("gpus = [{names}]\n");
    }
    if let Some(driver) = &machine.driver {
        text += &format!("driver = \"{}\"  # the oldest that the result must run on\n", driver.prefix(1));
    }

    let archs: Vec<Arch> = machine.gpus.iter().map(|gpu| gpu.arch).collect();
    let tools = if args.tools.is_empty() { compilers(&catalog, &archs) } else { args.tools };
    let (mut editor, mut open) = (Editor::new(&text, DEFAULT_PROFILE)?, Vec::new());
    for argument in &tools {
        let tool = Tool::from_argument(argument)?;
        let version = tool.version.value.unwrap_or_default().to_string();
        editor.add(&tool.name.value, Some(&version), &[])?;
        open.extend((version == "*").then_some(tool.name.value));
    }
    let mut project = Project::unsaved(&context.cwd, &editor.finish())?;
    edit::pin_versions(&mut project, DEFAULT_PROFILE, &open)?;
    let outcome = edit::save(context, project)?;
    context.terminal.status(format_args!("wrote {}; enter it with `cutool shell`", manifest::FILE));
    Ok(outcome)
}

/// The tool that always compiles for each vendor of `archs`, or for NVIDIA if there are none.
fn compilers(catalog: &Catalog, archs: &[Arch]) -> Vec<String> {
    let mut vendors: BTreeSet<Vendor> = archs.iter().map(|arch| arch.vendor()).collect();
    vendors.extend(archs.is_empty().then_some(Vendor::Nvidia));
    vendors.into_iter().filter_map(|vendor| catalog.compiler_for(vendor)).map(str::to_owned).collect()
}
