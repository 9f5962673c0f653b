//! Packing a wheel. Vendors' libraries come from their own wheels, so that a process holds one copy of each.

use std::collections::BTreeMap;
use std::io::BufWriter;
use std::path::Path;

use super::sources::LibrarySources;
use super::{PackRequest, Packed, staging_folder, write, write_licenses};
use crate::base::atomic;
use crate::base::diagnostic::{Diagnostic, Result};
use crate::base::version::Version;
use crate::binary::inspect::{Depth, KNOWN, Report, Search, file_name};
use crate::binary::pack::{LICENSES, PackContents};
use crate::binary::wheel::Wheel;
use crate::ops::Context;
use crate::ops::binary::doctor::toolkit_version;

pub fn pack(context: &Context, request: &PackRequest, file: &Path) -> Result<Packed> {
    let staging = staging_folder(&request.into)?;
    let mut wheel = Wheel::unpack(file, &staging.path().join("old"))?;
    let named = PackContents::of(std::slice::from_ref(&wheel.folder))?;
    let Some(cpu) = named.cpu() else {
        return Err(Diagnostic::new(format!("{} holds no compiled code", file.display())).hint("ship it as it is"));
    };
    let mut search = Search { python_packages: Some(KNOWN.python_packages()), ..Search::usual() };
    let mut sources = LibrarySources::new(context, &request.selection, cpu);
    let contents = sources.complete(&named, &search, &format!("{}.libs", wheel.project()))?;
    refuse_what_cannot_load(&contents)?;

    let (mut folders, mut requirements) = (BTreeMap::new(), BTreeMap::new());
    let cuda = if contents.from_python.is_empty() { None } else { cuda_major(&named, &sources) };
    for (name, copy) in &contents.from_python {
        let wheels = KNOWN.vendor(name).map(|library| &library.wheels);
        let package = wheels.and_then(|wheels| wheels.get("any").or_else(|| wheels.get(cuda.as_ref()?)));
        let package = package.ok_or_else(|| {
            Diagnostic::new(format!("cannot tell which Python package has the {name} that the wheel needs"))
                .hint("run the command in the project that built the wheel, or link that library statically")
        })?;
        folders.insert(name.clone(), package.folder.clone());
        requirements.insert(&package.package, version_range(name, copy.as_deref()));
    }
    search.python_packages = Some(requirements.keys().map(|package| (*package).clone()).collect());
    wheel.folder = staging.path().join("new");
    write(context, &contents, &wheel.folder, &search, &folders)?;

    let declared = wheel.requirements()?;
    for (package, range) in requirements.iter().filter(|(package, _)| !declared.contains(**package)) {
        context.status(format_args!("  requires {package}{range}"));
        wheel.add_requirement(&format!("{package}{range}"))?;
    }
    let libraries = sources.describe(&contents)?;
    write_licenses(&wheel.folder.join(&wheel.info).join(LICENSES), &libraries)?;
    let glibc =
        contents.binaries().filter_map(|(.., report)| report.needs.glibc.as_ref()).fold(&KNOWN.manylinux, Ord::max);
    let path =
        request.into.join(wheel.set_platform(&format!("manylinux_{}_{cpu}", glibc.prefix(2).replace('.', "_")))?);
    let mut out = atomic::temporary(&request.into)?;
    wheel.write(BufWriter::new(&mut out))?;
    atomic::publish(out, &path)?;
    Ok(Packed { path, libraries, digest: None })
}

fn refuse_what_cannot_load(contents: &PackContents) -> Result<()> {
    if let Some(path) = contents.added.keys().find(|path| KNOWN.system.contains_key(path.split().1)) {
        let name = path.split().1;
        return Err(Diagnostic::new(format!("the wheel needs a newer {name} than manylinux allows"))
            .note("a copy in the wheel would be ignored once Python has loaded the system's")
            .hint(
                "run `cutool update`, and build the wheel again without libraries from [conda] that are written in C++",
            ));
    }
    // Installers put the rest of NAME.data in places that no run path can lead from.
    let is_data = |path: &str| path.split('/').next().is_some_and(|top| top.ends_with(".data"));
    let is_system = |name: &String| KNOWN.belongs_to_machine(name) || KNOWN.system.contains_key(name);
    let mut data = contents.binaries().filter(|(path, ..)| is_data(path.as_str()));
    data.find(|(.., report)| !report.libraries.iter().all(is_system)).map_or(Ok(()), |(path, ..)| {
        Err(Diagnostic::new(format!("{path} is installed outside the package, where it cannot find its libraries"))
            .hint("put it in the package, and start it from an entry point"))
    })
}

/// Going by the wheel's own code, or else by the project.
fn cuda_major(named: &PackContents, sources: &LibrarySources<'_>) -> Option<String> {
    let reports = named.binaries().filter_map(|(_, source, _)| Report::read(source, Depth::WithGpuCode).ok());
    reports.filter_map(|report| report.code.cuda_major).max().map(|major| major.to_string()).or_else(|| {
        let (_, resolved) = sources.lock().ok()?;
        Some(toolkit_version(&resolved.catalog, sources.environment(&resolved).ok()?)?.prefix(1))
    })
}

/// `>=12.8,<13` for `libcublas.so.12`, if `copy` is a link to `libcublas.so.12.8.4.1`.
fn version_range(name: &str, copy: Option<&Path>) -> String {
    let version = |name: &str| name.split_once(".so.")?.1.parse::<Version>().ok();
    let Some(major) = version(name).map(|version| version.numbers()[0]) else { return String::new() };
    let built_with = copy.and_then(|copy| version(&file_name(&copy.canonicalize().ok()?)));
    let oldest = built_with.filter(|it| it.numbers()[0] == major).map_or(major.to_string(), |it| it.prefix(2));
    format!(">={oldest},<{}", major.saturating_add(1))
}
