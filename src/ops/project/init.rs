//! `init`: a first manifest, from the build files and this machine's GPUs.

use std::collections::BTreeSet;

use super::edit;
use crate::base::diagnostic::{Diagnostic, Result};
use crate::base::gpu::Vendor;
use crate::base::version::Requirement;
use crate::ops::Context;
use crate::project::Project;
use crate::project::adopt::{self, Draft, Finding, Venv, Verdict, Want};
use crate::project::catalog::Catalog;
use crate::project::conda::NoChannels;
use crate::project::manifest::{self, DEFAULT_HOST, DEFAULT_PROFILE, Manifest, Tool};
use crate::project::resolve::Unlock;
use crate::run::host::board::Board;
use crate::run::host::gpus::{self, Gpu};

// What the user asks of the first manifest.
#[derive(Debug, clap::Args)]
pub struct Wishes {
    /// TOOL or TOOL@VERSION [default: what the CMake files ask for, or the compiler for this machine's GPUs]
    #[arg(value_name = "TOOL")]
    tools: Vec<String>,
    /// A GPU to build for; may be repeated [default: those that the CMake files name, or this machine's]
    #[arg(long)]
    gpu: Vec<String>,
    /// Do not read the CMake files
    #[arg(long)]
    no_scan: bool,
}

/// Writes a manifest and its lock in the working folder.
pub fn init(context: &Context, wishes: &Wishes) -> Result<()> {
    let refuse_existing = || match context.cwd.join(manifest::FILE).symlink_metadata() {
        Ok(_) => Err(Diagnostic::new(format!("{} exists already", manifest::FILE)).hint("change it with `cutool add`")),
        Err(_) => Ok(()),
    };
    let _guard = context.guard_changes(&context.cwd);
    refuse_existing()?;
    edit::save(context, propose(context, wishes)?, refuse_existing)?;
    context.status(format_args!("wrote {}; enter it with `cutool shell`", manifest::FILE));
    Ok(())
}

/// The project that [`init`] would write.
pub fn propose(context: &Context, wishes: &Wishes) -> Result<Project> {
    let catalog = Project::unsaved(&context.cwd, "")?.catalog()?;
    let mut findings = if wishes.no_scan { Vec::new() } else { adopt::scan(&context.cwd)? };
    let machine = gpus::detect();
    machine.warnings.iter().for_each(|warning| context.warn(warning));

    let mut draft = Draft::default();
    let host = catalog.host(&crate::base::host_name())?;
    if host.cpu != DEFAULT_HOST {
        draft.hosts = vec![DEFAULT_HOST.to_owned(), host.cpu.clone()];
    }
    if let Some(board) = Board::of(&machine, &catalog) {
        draft.target = board.preset(&catalog).map(|preset| preset.name.clone());
        match &draft.target {
            Some(target) => context.status(format_args!("found {board}, whose target is {target}")),
            None => context.warn(format_args!("no target fits {board}; `cutool list targets` shows what there is")),
        }
    }
    for argument in &wishes.tools {
        let Tool { name, version, .. } = Tool::from_argument(argument)?;
        let version = version.value.filter(|version| *version != Requirement::Any);
        draft.tools.insert(name.value, version.map(|version| version.to_string()));
    }
    if let Some(venv) = Venv::find(&context.cwd).filter(|_| !wishes.no_scan) {
        findings.extend(from_venv(&venv, &draft, &findings)?);
    }
    let names_compiler = findings.iter().filter_map(|finding| catalog.tools.get(finding.want.tool()?)).flatten();
    let names_compiler = names_compiler.flat_map(|recipe| &recipe.definition.gpus).any(|gpus| gpus.compiles);
    if wishes.tools.is_empty() && !names_compiler {
        compilers(&catalog, &machine.gpus).for_each(|tool| draft.add(&Want::Tool(tool.to_owned())));
    }

    for gpu in &wishes.gpu {
        draft.add(&Want::Gpus(catalog.gpus.find(gpu)?.to_string()));
        findings.retain(|finding| !matches!(finding.want, Want::Gpus(_)));
    }
    let names_gpus = draft.has_gpus() || findings.iter().any(|finding| matches!(finding.want, Want::Gpus(_)));
    let names = Vec::from_iter(gpu_names(&catalog, &machine.gpus));
    let own_gpus = (!names.is_empty() && !names_gpus).then(|| Want::Gpus(names.join(" ")));
    let driver = machine.driver.as_ref().map(|driver| Want::Driver(driver.prefix(1)));
    if findings.is_empty() {
        if own_gpus.is_some() {
            let quoted: Vec<String> = names.iter().map(|name| format!("{name:?}")).collect();
            context.status(format_args!("found {}", quoted.join(", ")));
        }
        own_gpus.iter().chain(&driver).for_each(|want| draft.add(want));
    } else {
        // The project may be for other GPUs than this machine's, so these are only tried.
        let here = |want| Finding { want, place: "this machine".into(), conditional: false };
        findings.extend(own_gpus.into_iter().chain(driver).map(here));
        adopt(context, &catalog, &mut draft, findings)?;
    }
    if !draft.has_gpus() {
        context.status("found no GPU, so the target's default list applies; name yours under `gpus` to build faster");
    }

    let mut project = Project::unsaved(&context.cwd, &draft.text(&catalog)?)?;
    let open = draft.tools.iter().filter(|(_, version)| version.is_none()).map(|(tool, _)| tool.clone());
    edit::pin_versions(context, &mut project, DEFAULT_PROFILE, &Vec::from_iter(open))?;
    Ok(project)
}

/// What `venv` says of the tools that the project uses. With no build files to tell which those are, any package counts.
fn from_venv(venv: &Venv, draft: &Draft, findings: &[Finding]) -> Result<Vec<Finding>> {
    let is_used = |tool: &str| draft.tools.contains_key(tool) || findings.iter().any(|it| it.want.tool() == Some(tool));
    let packages = venv.installed()?.into_iter();
    let packages = packages.filter(|(tool, _)| is_used(tool) || findings.is_empty() && draft.tools.is_empty());
    // The package's own recipe chooses the other tools.
    let own = packages.flat_map(|(package, mut findings)| {
        findings.retain(|finding| finding.want.tool().is_none_or(|tool| tool == package));
        findings
    });
    Ok(own.chain(is_used("python").then(|| venv.python_finding())).collect())
}

/// Adds what fits of `findings`, and tells the user about each.
fn adopt(context: &Context, catalog: &Catalog, draft: &mut Draft, findings: Vec<Finding>) -> Result<()> {
    let check = |draft: &Draft| {
        let project = Project::unsaved(&context.cwd, &draft.text(catalog)?)?;
        project.resolve(Manifest::parse(&project.manifest)?, Unlock::Nothing, &NoChannels).map(drop)
    };
    check(draft)?;
    let verdicts = adopt::propose(draft, findings, check);
    for (Finding { place, conditional, .. }, verdict) in &verdicts {
        let only_if = if *conditional { " (under a condition)" } else { "" };
        match verdict {
            Verdict::Taken(what) => context.status(format_args!("{place}: {what}{only_if}")),
            Verdict::LeftOut(what, why) => context.warn(format_args!("{place}: left out {what}: {why}")),
            Verdict::Open(what) => context.status(format_args!("{place}: could not tell: {what}")),
        }
    }
    if !draft.has_gpus() && verdicts.iter().any(|(_, verdict)| matches!(verdict, Verdict::LeftOut(..))) {
        context.status("hint: more may fit if you name a GPU, as in `cutool init --gpu h100`");
    }
    Ok(())
}

/// A product's name lets the tools choose its best form, such as sm_90a.
fn gpu_names(catalog: &Catalog, gpus: &[Gpu]) -> BTreeSet<String> {
    let name = |gpu: &Gpu| {
        catalog.gpus.find(&gpu.name).ok().filter(|known| known.archs.contains(&gpu.arch)).unwrap_or(gpu.arch.into())
    };
    gpus.iter().map(|gpu| name(gpu).to_string()).collect()
}

/// The tool that always compiles for each vendor of `gpus`, or for NVIDIA if there are none.
fn compilers<'a>(catalog: &'a Catalog, gpus: &[Gpu]) -> impl Iterator<Item = &'a str> {
    let mut vendors: BTreeSet<Vendor> = gpus.iter().map(|gpu| gpu.arch.vendor()).collect();
    vendors.extend(gpus.is_empty().then_some(Vendor::Nvidia));
    vendors.into_iter().filter_map(|vendor| catalog.compiler_for(vendor))
}
