//! Writing an environment as a container image.

use std::path::{Path, PathBuf};

use crate::base::diagnostic::{Diagnostic, Result};
use crate::base::version::Version;
use crate::binary::inspect::{Depth, Report};
use crate::net;
use crate::ops::{Context, Selection};
use crate::project::package::Package;
use crate::project::{Project, Resolved};
use crate::run::enter::Ready;
use crate::run::sandbox::ENV;
use crate::share::oci::{self, Glibc, Image, ToolFolders};
use crate::store::{Assembly, Lease};

/// Adds the selected environment to the OCI layout in `folder`, and gives the digest of what `tag` then names: an
/// index with an image for each host that has the environment, or the image itself if there is one host.
pub fn oci(context: &Context, selection: &Selection, folder: &Path, tag: &str) -> Result<String> {
    oci::read_index(folder)?;
    let mut project = context.project_for(selection)?;
    let resolved = context.lock_for(&mut project, selection)?;

    // Whatever can be refused is, before anything is downloaded.
    let mut wanted = Vec::new();
    for selection in for_each_host(selection, &resolved)? {
        let (request, environment) = selection.pick(&resolved)?;
        let same_host = resolved.lock.environments.iter().filter(|other| other.slot.host == request.host.name);
        wanted.push((oci::tools_glibc_package(environment, same_host, &request.host.cpu)?, selection, environment));
    }
    let mut images = Vec::new();
    for (glibc, selection, environment) in wanted {
        let cpu = environment.slot.host_cpu();
        let ready = context.ready(&selection, Some(Path::new(ENV))).map_err(|error| {
            let has_builds = environment.packages.iter().any(|package| package.build.is_some());
            if !has_builds || environment.slot.host == crate::base::host_name() {
                return error;
            }
            error.hint(format!(
                "only {cpu} builds its tools from source: push them to a team cache there, or use --host"
            ))
        })?;
        let (glibc, _leases) = fetch_glibc(context, &project, glibc)?;
        let folders = image_folders(context, &ready)?;
        let folders = ToolFolders::new(context.store()?, folders.iter().map(|(path, assembly)| (&**path, assembly)))?;
        let image = folders.image(&glibc, ready.variables(Path::new(ENV)), cpu)?;
        check_glibc(&image, &glibc, cpu)?;
        images.push(image.write(folder)?);
    }
    oci::tag(folder, tag, images)
}

/// `selection` for each host that builds its target, unless it names a host.
fn for_each_host(selection: &Selection, resolved: &Resolved) -> Result<Vec<Selection>> {
    let preset = selection.target.as_ref().map(|name| resolved.catalog.preset(&name.to_lowercase())).transpose()?;
    let mut hosts = resolved.hosts(selection.profile())?;
    hosts.retain(|host| preset.is_none_or(|preset| host.builds_for(preset)));
    if selection.host.is_some() || hosts.is_empty() {
        return Ok(vec![selection.clone()]);
    }
    Ok(hosts.into_iter().map(|host| Selection { host: Some(host.name.clone()), ..selection.clone() }).collect())
}

/// Each store folder that the environment needs, with its path in the image.
fn image_folders(context: &Context, ready: &Ready) -> Result<Vec<(PathBuf, Assembly)>> {
    let place = |name: String| if name == ready.entry.env { ENV.into() } else { Path::new(ENV).with_file_name(name) };
    Ok(ready.folders(context.store()?)?.into_iter().map(|(name, assembly)| (place(name), assembly)).collect())
}

/// Puts a package from [`oci::glibc_package`] in the store, where it stays while the leases do.
pub(super) fn fetch_glibc(context: &Context, project: &Project, package: Package) -> Result<(Glibc, Vec<Lease>)> {
    let realiser = context.realiser()?;
    let plans = [realiser.plan(&[package], &project.root, Some(Path::new(ENV)))?];
    let leases = realiser.realise(&plans).map_err(net::Error::into_diagnostic)?;
    Ok((Glibc::find(context.store()?, &plans[0].folders(context.store()?).environment().assembly)?, leases))
}

/// Refuses tools that could not start on the image's glibc.
fn check_glibc(image: &Image<'_>, glibc: &Glibc, cpu: &str) -> Result<()> {
    let has = glibc_version(glibc);
    let needs = image.tool_files().filter_map(|file| {
        // Scripts cannot be read as binaries, and need no glibc of their own.
        let report =
            Report::read(&file.stored, Depth::HostOnly).ok().filter(|report| report.cpu.as_deref() == Some(cpu))?;
        Some((report.needs.glibc?, file))
    });
    match needs.max_by(|a, b| a.0.cmp(&b.0)).zip(has) {
        Some(((needs, file), has)) if needs > has => {
            Err(Diagnostic::new(format!("{} needs glibc {needs}, and the image would have glibc {has}", file.tool))
                .note(format!("{} would not load", file.path))
                .hint(format!(
                    "choose another version of {}, or run cutool itself in an image with that glibc",
                    file.tool
                )))
        }
        _ => Ok(()),
    }
}

pub(super) fn glibc_version(glibc: &Glibc) -> Option<Version> {
    glibc.libraries.values().filter_map(|library| Report::read(library, Depth::HostOnly).ok()?.provides.glibc).max()
}
