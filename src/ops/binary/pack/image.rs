//! A container image of a pack: its files under `/app`, and the parts of glibc that they load.

use std::collections::BTreeMap;
use std::path::Path;

use super::PackRequest;
use super::sources::LibrarySources;
use crate::base::diagnostic::{Diagnostic, Result};
use crate::binary::inspect::{BinaryKind, Depth, KNOWN, Report};
use crate::binary::pack::PackContents;
use crate::ops::Context;
use crate::ops::binary::export::{fetch_glibc, glibc_version};
use crate::share::oci::{self, BASE, Glibc, Image, ImageLayer};

const FOLDER: &str = "app";

/// `root` is the written pack. Gives the image's digest.
pub fn write(
    context: &Context,
    request: &PackRequest,
    sources: &LibrarySources<'_>,
    contents: &PackContents,
    root: &Path,
) -> Result<String> {
    let (project, resolved) = sources.lock()?;
    let package = oci::glibc_package([sources.environment(&resolved)?], sources.cpu)?;
    let (glibc, _leases) = fetch_glibc(context, &project, package)?;
    let glibc = needed_part(&glibc, contents)?;

    let is_program = |report: &Report| report.kind == BinaryKind::Executable;
    let programs = Vec::from_iter(contents.binaries().filter(|(.., report)| is_program(report)));
    let first_named = request.files.first().and_then(|file| file.canonicalize().ok());
    let main = programs
        .iter()
        .min_by_key(|(path, source, _)| (Some(*source) != first_named.as_deref(), path.split().0 != "bin"));
    let command = Vec::from_iter(main.map(|(path, ..)| format!("/{FOLDER}/{path}")));
    let variables = BTreeMap::from([("PATH".to_owned(), format!("/{FOLDER}/bin"))]);
    let mut image = Image::new(&glibc, variables, sources.cpu, command);
    image.layers.push(ImageLayer::of_folder("pack", root, FOLDER.as_ref())?);
    oci::tag(&request.into, &request.tag, vec![image.write(&request.into)?])
}

fn needed_part(glibc: &Glibc, contents: &PackContents) -> Result<Glibc> {
    let has = glibc_version(glibc);
    let mut wanted = BASE.loaded_by_name.clone();
    wanted.extend(glibc.loader().map(str::to_owned));
    for (path, _, report) in contents.binaries() {
        if let Some((needs, has)) = report.needs.glibc.as_ref().zip(has.as_ref()).filter(|(needs, has)| needs > has) {
            return Err(Diagnostic::new(format!("{path} needs glibc {needs}, and the image would have glibc {has}"))
                .hint("pack into a folder, and copy that into an image with a newer glibc"));
        }
        wanted.extend(report.libraries.iter().filter(|name| KNOWN.glibc.matches(name)).cloned());
    }
    let mut libraries = BTreeMap::new();
    while let Some(name) = wanted.pop() {
        if let Some(file) = glibc.libraries.get(&name).filter(|_| !libraries.contains_key(&name)) {
            wanted.extend(Report::read(file, Depth::HostOnly)?.libraries);
            libraries.insert(name, file.clone());
        }
    }
    Ok(Glibc { libraries })
}
