//! What a binary holds, and whether it will run somewhere.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use crate::base::diagnostic::{Diagnostic, Result};
use crate::base::version::Version;
use crate::binary::inspect::{
    BinaryKind, Code, Depth, Destination, Device, DriverTable, Report, Search, SymbolVersions, Target, Verdict,
    files_in,
};
use crate::binary::wheel::{Wheel, is_wheel};
use crate::ops::Context;
use crate::project::catalog::{Catalog, Preset};
use crate::project::manifest::DEFAULT_PROFILE;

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

pub struct Inspection {
    /// One file, or the programs and shared libraries of a folder or wheel.
    pub files: Vec<InspectedFile>,
    pub is_collection: bool,
    /// On all of them together. There is none unless the question names something.
    pub verdict: Option<Verdict>,
}

#[derive(serde::Serialize)]
pub struct InspectedFile {
    pub path: String,
    pub report: Report,
    /// Where each library that is not the system's is found on this machine.
    pub loads: BTreeMap<String, Option<String>>,
}

pub fn inspect(context: &Context, path: &Path, question: &Question) -> Result<Inspection> {
    let scratch = is_wheel(path).then(tempfile::tempdir).transpose()?;
    let wheel = scratch.as_ref().map(|scratch| Wheel::unpack(path, scratch.path())).transpose()?;
    let root = wheel.as_ref().map(|wheel| &*wheel.folder).or(path.is_dir().then_some(path));
    let root = root.map(fs_err::canonicalize).transpose()?;
    let reports = match &root {
        Some(root) => reports_in(root, path)?,
        None => vec![(path.to_owned(), Report::read(path, Depth::WithGpuCode)?)],
    };
    let asked = !question.gpu.is_empty() || question.driver.is_some() || question.target.is_some();
    let cpu = reports[0].1.cpu.as_deref();
    // A fault in the project here need not keep a file from being described.
    let catalog =
        context.catalog().or_else(|error| if asked { Err(error) } else { Catalog::load(&BTreeMap::new()) })?;
    let destination = asked.then(|| destination(context, &catalog, question, cpu)).transpose()?;
    let search = Search {
        system: destination.clone().unwrap_or_default().system_libraries(),
        python_packages: wheel.as_ref().map(Wheel::requirements).transpose()?,
        depth: if asked { Depth::WithGpuCode } else { Depth::HostOnly },
        ..Search::default()
    };
    let shown = |path: &Path| {
        root.as_ref().and_then(|root| path.strip_prefix(root).ok()).unwrap_or(path).to_string_lossy().into_owned()
    };
    let mut searched =
        Vec::from_iter(reports.into_iter().map(|(path, report)| (search.dependencies(&path, &report), path, report)));
    // Only the folder gets shipped, so a run path that leaves it is as good as an absolute one.
    for found in searched.iter_mut().flat_map(|(dependencies, ..)| dependencies).filter_map(|it| it.found.as_mut()) {
        found.relative &=
            root.as_ref().is_none_or(|root| found.path.canonicalize().is_ok_and(|it| it.starts_with(root)));
    }
    // A library that a program loads is judged with that program, whose run path it may rely on.
    let programs = searched.iter().filter(|(.., report)| report.kind == BinaryKind::Executable);
    let loaded = programs.flat_map(|(dependencies, ..)| dependencies).filter_map(|it| it.found.as_ref());
    let loaded: BTreeSet<PathBuf> = loaded.filter_map(|found| found.path.canonicalize().ok()).collect();

    let (mut files, mut findings) = (Vec::new(), Vec::new());
    let driver_table = DriverTable(catalog.drivers);
    for (dependencies, path, mut report) in searched {
        report.code.look_up_releases(&driver_table);
        if let Some(destination) = destination.as_ref().filter(|_| !loaded.contains(&path)) {
            let own = report.full_verdict(&dependencies, destination).findings.into_iter();
            findings.extend(own.map(|finding| if root.is_some() { finding.about(&shown(&path)) } else { finding }));
        }
        let needed = dependencies.into_iter().filter(|dependency| !dependency.from_python);
        let loads = needed.map(|it| (it.name, it.found.map(|found| shown(&found.path)))).collect();
        files.push(InspectedFile { path: shown(&path), report, loads });
    }
    Ok(Inspection { files, is_collection: root.is_some(), verdict: asked.then(|| findings.into_iter().collect()) })
}

/// `named` is what the user called `root`.
fn reports_in(root: &Path, named: &Path) -> Result<Vec<(PathBuf, Report)>> {
    let mut reports = Vec::new();
    for path in files_in(root)?.iter().map(|path| root.join(path)).filter(|path| !path.is_symlink()) {
        reports.extend(Report::read_if_linked(&path, Depth::WithGpuCode)?.map(|report| (path, report)));
    }
    if reports.is_empty() {
        return Err(Diagnostic::new(format!("{} holds no program or shared library", named.display()))
            .hint("name objects and static libraries one at a time"));
    }
    Ok(reports)
}

/// What the project here builds for `cpu` in its default profile, if it has an up-to-date lock.
fn configured_code(context: &Context, target: Option<&Preset>, cpu: Option<&str>) -> Option<Code> {
    let resolved = context.project().ok()?.locked().ok()?;
    let environment = resolved.lock.environments.iter().find(|environment| {
        environment.slot.profile == DEFAULT_PROFILE
            && Some(&*environment.platform.cpu) == cpu
            && target.is_none_or(|target| target.name == environment.slot.target)
    })?;
    Some(super::doctor::planned_code(&resolved.catalog, environment))
}

fn destination(context: &Context, catalog: &Catalog, question: &Question, cpu: Option<&str>) -> Result<Destination> {
    let driver_table = DriverTable(catalog.drivers.clone());
    let preset = question.target.as_ref().map(|name| catalog.preset(&name.to_lowercase())).transpose()?;
    // A preset for one board says which GPU and driver that board has.
    let board = preset.map(|preset| &preset.boards).filter(|boards| boards.len() == 1 && question.gpu.is_empty());
    let device = |name: &String| catalog.gpus.find(name).map(|gpu| Device { name: gpu.to_string(), archs: gpu.archs });
    let target = |preset: &Preset| {
        let platform = preset.platform.clone();
        let provides = SymbolVersions {
            glibc: Some(platform.glibc),
            glibcxx: platform.glibcxx,
            cxxabi: platform.cxxabi,
            gcc: None,
        };
        Target { name: preset.name.clone(), cpu: platform.cpu, provides }
    };
    Ok(Destination {
        devices: board.unwrap_or(&question.gpu).iter().map(device).collect::<Result<_>>()?,
        driver: question.driver.clone().or_else(|| driver_table.driver_for(preset?.board_cuda.as_ref()?)),
        driver_table,
        target: preset.map(target),
        configured: configured_code(context, preset, cpu),
    })
}
