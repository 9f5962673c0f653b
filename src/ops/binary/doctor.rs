//! Whether this machine can run what the project builds.

use std::collections::BTreeMap;

use crate::base::diagnostic::Result;
use crate::base::gpu::Vendor;
use crate::base::version::{Requirement, Version};
use crate::binary::inspect::{Code, Destination, Device, DriverTable, Verdict};
use crate::ops::{Context, Selection};
use crate::project::Project;
use crate::project::adopt::{Venv, Want};
use crate::project::catalog::Catalog;
use crate::project::lock::Environment;
use crate::project::resolve::Request;
use crate::run::host::board::Board;
use crate::run::host::glibc::GlibcNeed;
use crate::run::host::gpus::{self, Detected};

pub struct Checkup {
    pub machine: Detected,
    pub environment: Option<Environment>,
    /// What a shell lets in from outside the lock, by kind.
    pub outside: BTreeMap<&'static str, Vec<String>>,
    /// How the packages in the user's Python environment differ from those that the lock is for.
    pub mismatches: Vec<String>,
    pub glibc: Vec<GlibcNeed>,
    /// Why the tools or the target's libraries do not work on this machine, each with its fix.
    pub objections: Vec<String>,
    /// The verdict, or the reason why there is none.
    pub verdict: Result<Verdict, String>,
}

pub fn check(context: &Context, selection: &Selection) -> Result<Checkup> {
    let machine = gpus::detect();
    machine.warnings.iter().for_each(|warning| context.warn(warning));
    if Project::find(&context.cwd)?.is_none() && selection.with.is_empty() {
        return Ok(Checkup {
            machine,
            environment: None,
            outside: BTreeMap::new(),
            mismatches: Vec::new(),
            glibc: Vec::new(),
            objections: Vec::new(),
            verdict: Err("there is no project here to check".into()),
        });
    }
    if context.repair_selected(selection)? {
        context.status("restored files in the store that were missing or changed");
    }
    let mut project = context.project_for(selection)?;
    let resolved = context.lock_for(&mut project, selection)?;
    let (request, environment) = selection.pick(&resolved)?;
    let glibc = GlibcNeed::all(request.catalog, environment);
    let wrong_target = wrong_target(&request, &machine);
    let verdict = if environment.platform.cpu != request.host.cpu {
        Err(format!(
            "this target's programs run here only under the emulator, with no GPU; check one with `cutool inspect FILE --target {}`",
            environment.slot.target
        ))
    } else if machine.gpus.is_empty() {
        Err("this machine can build the project, but has no GPU to run it on; if it should have one, install its driver".into())
    } else if wrong_target.is_some() {
        Err(format!("programs for {} will not run on this machine", environment.slot.target))
    } else {
        Ok(judge(request.catalog, environment, &machine))
    };
    let (shell, settings) = (&resolved.manifest.profile(&request.profile)?.shell, context.settings()?);
    let in_this_shell =
        crate::base::variable("CUTOOL_PREFIXES").map(|list| list.split(':').map(String::from).collect());
    let standing = || settings.prefixes.iter().map(|prefix| prefix.display().to_string()).collect();
    let mut outside = BTreeMap::from([
        ("prefixes", in_this_shell.unwrap_or_else(standing)),
        ("host-tools", [&shell.host_tools[..], &settings.host_tools].concat()),
        ("pass-env", [&shell.pass_env[..], &settings.pass_env].concat()),
    ]);
    outside.retain(|_, names| !names.is_empty());
    let mismatches =
        Venv::find(&project.root).map_or(Ok(Vec::new()), |venv| mismatches(context, &venv, environment))?;
    let too_old = glibc.iter().filter(|need| !need.is_met()).map(|need| format!("{need}\nhint: {}", need.hint()));
    let objections = wrong_target.into_iter().chain(too_old).collect();
    Ok(Checkup { machine, environment: Some(environment.clone()), outside, mismatches, glibc, objections, verdict })
}

/// Servers and the generations of boards each have GPU libraries of their own, which cannot stand in for each other.
fn wrong_target(request: &Request<'_>, machine: &Detected) -> Option<String> {
    let (catalog, target) = (request.catalog, request.target.value);
    if target.platform.cpu != request.host.cpu || machine.gpus.is_empty() {
        return None;
    }
    let (what, right) = match Board::of(machine, catalog) {
        Some(board) if !board.runs(target, catalog) => (board.to_string(), board.preset(catalog).map(|it| &it.name)),
        None if !target.boards.is_empty() => ("no Jetson board".to_owned(), Some(&request.host.target)),
        _ => return None,
    };
    let fix = right.map_or("no target fits it; upgrade its JetPack".to_owned(), |right| {
        format!("put \"{right}\" first in `targets` under [build], or choose it with --target")
    });
    Some(format!("{} is for {}, and this is {what}\nhint: {fix}", target.name, target.description))
}

/// A package that the manifest does not name may have nothing to do with the build, and only gets a warning.
fn mismatches(context: &Context, venv: &Venv, environment: &Environment) -> Result<Vec<String>> {
    let difference = |package: &str, want: &Want| match want {
        Want::Version(tool, installed) => {
            let locked = &environment.package(tool)?.version;
            let fits = installed.parse::<Requirement>().ok()?.matches(&locked.parse().ok()?);
            let is = if tool == package { "is" } else { &format!("is built with {tool}") };
            (!fits).then(|| format!("this {package} {is} {installed}, and the lock has {tool} {locked}"))
        }
        Want::Doubt(doubt) => environment.package(package).map(|_| doubt.clone()),
        _ => None,
    };
    let mut mismatches = Vec::new();
    for (package, findings) in venv.installed()? {
        let differences =
            findings.iter().filter_map(|it| Some(format!("{}: {}", it.place, difference(&package, &it.want)?)));
        if environment.package(&package).is_some() {
            mismatches.extend(differences);
        } else {
            differences
                .for_each(|text| context.warn(format_args!("{text}; to build for it, run `cutool add {package}`")));
        }
    }
    Ok(mismatches)
}

fn judge(catalog: &Catalog, environment: &Environment, machine: &Detected) -> Verdict {
    let code = planned_code(catalog, environment);
    let devices = machine.gpus.iter().map(|gpu| Device { name: gpu.name.clone(), archs: vec![gpu.arch] }).collect();
    code.verdict(&Destination {
        devices,
        driver: machine.driver.clone(),
        driver_table: DriverTable(catalog.drivers.clone()),
        ..Destination::default()
    })
}

/// The GPU code that a build in `environment` makes.
pub(super) fn planned_code(catalog: &Catalog, environment: &Environment) -> Code {
    let toolkit = toolkit_version(catalog, environment);
    Code::planned(
        &environment.gpus.archs,
        environment.gpus.ptx_arch().as_slice(),
        toolkit.as_ref(),
        &DriverTable(catalog.drivers.clone()),
    )
}

/// The release of the tool that compiles for NVIDIA's GPUs.
pub(super) fn toolkit_version(catalog: &Catalog, environment: &Environment) -> Option<Version> {
    environment.package(catalog.compiler_for(Vendor::Nvidia)?)?.version.parse().ok()
}
