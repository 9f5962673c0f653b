//! Packing programs, libraries, install trees and wheels to run on other machines.

mod image;
mod sources;
mod wheel;

use std::collections::BTreeMap;
use std::io::{BufWriter, Write};
use std::path::{Path, PathBuf};

use sources::{AddedLibrary, LibrarySources};

use crate::base::atomic;
use crate::base::diagnostic::{Diagnostic, Result};
use crate::binary::inspect::{BinaryKind, KNOWN, Search, file_name};
use crate::binary::pack::{self, LICENSES, PackContents, StorePaths};
use crate::binary::wheel::is_wheel;
use crate::ops::{Context, Selection};
use crate::share::oci::{self, ImageLayer};

#[derive(Debug, Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
pub enum PackFormat {
    /// A folder
    Dir,
    /// A tar file, compressed if its name ends in .gz or .tgz
    Tar,
    /// A container image with glibc and no compiler
    Oci,
}

pub struct PackRequest {
    pub files: Vec<PathBuf>,
    pub into: PathBuf,
    pub format: Option<PackFormat>,
    pub tag: String,
    /// The environment to take libraries from, when run paths do not lead to them.
    pub selection: Selection,
}

pub struct Packed {
    pub path: PathBuf,
    pub libraries: Vec<AddedLibrary>,
    /// Of an image.
    pub digest: Option<String>,
}

/// Gives one result for each wheel, or one for all other files together.
pub fn pack(context: &Context, request: &PackRequest) -> Result<Vec<Packed>> {
    let is_tar = [".tar", ".tar.gz", ".tgz"].iter().any(|ending| file_name(&request.into).ends_with(ending));
    let format = request.format.unwrap_or(if is_tar { PackFormat::Tar } else { PackFormat::Dir });
    if !request.files.iter().any(|file| is_wheel(file)) {
        return Ok(vec![pack_files(context, request, format)?]);
    }
    if format != PackFormat::Dir || !request.files.iter().all(|file| is_wheel(file)) {
        return Err(Diagnostic::new("a wheel is packed into a new wheel, with no other files")
            .hint("name only wheels, and a folder for the new ones"));
    }
    request.files.iter().map(|file| wheel::pack(context, request, file)).collect()
}

fn pack_files(context: &Context, request: &PackRequest, format: PackFormat) -> Result<Packed> {
    let into = &request.into;
    check_destination(request, format)?;
    let named = PackContents::of(&request.files)?;
    let Some(cpu) = named.cpu() else {
        return Err(Diagnostic::new("there is no program or shared library to pack")
            .hint("install the build first, as with `cmake --install build --prefix DIR`"));
    };
    // An image has no system to rely on.
    let search = if format == PackFormat::Oci { Search::default() } else { Search::usual() };
    let mut sources = LibrarySources::new(context, &request.selection, cpu);
    let contents = sources.complete(&named, &search, "lib")?;
    warn_about_system_libraries(context, &named, &contents, format);

    // In the folder itself if it is there, since it may be a mount point.
    let staging = staging_folder(if format == PackFormat::Dir && into.is_dir() { into } else { parent(into) })?;
    let root = staging.path();
    write(context, &contents, root, &search, &BTreeMap::new())?;
    let libraries = sources.describe(&contents)?;
    write_licenses(&root.join(LICENSES), &libraries)?;

    let mut digest = None;
    match format {
        PackFormat::Dir => {
            for path in pack::publish(root, into)? {
                context.status(format_args!("removed {path}, which an earlier pack wrote"));
            }
        }
        PackFormat::Tar => write_tar(root, into)?,
        PackFormat::Oci => digest = Some(image::write(context, request, &sources, &contents, root)?),
    }
    Ok(Packed { path: into.clone(), libraries, digest })
}

fn check_destination(request: &PackRequest, format: PackFormat) -> Result<()> {
    let into = &request.into;
    let refuse = |why: &str| Err(Diagnostic::new(format!("{} {why}", into.display())).hint("give --into another name"));
    let existing = std::path::absolute(into)?.ancestors().find_map(|folder| folder.canonicalize().ok());
    let mut inputs = request.files.iter().filter_map(|file| file.canonicalize().ok());
    match format {
        _ if existing.is_some_and(|existing| inputs.any(|input| existing.starts_with(input))) => {
            refuse("is a part of what is being packed")
        }
        PackFormat::Tar if into.is_dir() => refuse("is a folder, and a tar file was asked for"),
        PackFormat::Dir | PackFormat::Oci if into.exists() && !into.is_dir() => refuse("is not a folder"),
        PackFormat::Oci => oci::read_index(into).map(drop),
        _ => Ok(()),
    }
}

fn warn_about_system_libraries(context: &Context, named: &PackContents, whole: &PackContents, format: PackFormat) {
    let only_libraries = named.binaries().all(|(.., report)| report.kind != BinaryKind::Executable);
    let replaced = whole.added.keys().map(|path| path.split().1).filter(|name| KNOWN.system.contains_key(*name));
    for name in replaced.filter(|_| only_libraries && format != PackFormat::Oci) {
        context.warn(format_args!(
            "these libraries need a new {name}, and do not load into a process that has an older one"
        ));
    }
}

/// Writes `contents` into the empty folder `root`, and checks the result.
fn write(
    context: &Context,
    contents: &PackContents,
    root: &Path,
    search: &Search,
    outside: &BTreeMap<String, String>,
) -> Result<()> {
    for path in &contents.left_out {
        context.warn(format_args!("left out {path}: glibc, the driver and stubs are never packed"));
    }
    let store = StorePaths::new(&context.store()?.env_path(""), contents);
    for path in contents.write(root, &store, outside)? {
        context.warn(format_args!("{path} named files in the store, which other machines do not have"));
    }
    pack::check(root, search, &store)
}

fn write_licenses(path: &Path, libraries: &[AddedLibrary]) -> Result<()> {
    let lines = libraries.iter().map(|library| format!("{library}\n")).collect::<String>();
    let heading = "Libraries that were added to this package, with their sources and licences:";
    if !libraries.is_empty() {
        fs_err::write(path, format!("{heading}\n\n{lines}"))?;
    }
    Ok(())
}

fn write_tar(root: &Path, path: &Path) -> Result<()> {
    let files = ImageLayer::of_folder("", root, Path::new(""))?;
    let mut file = atomic::temporary(parent(path))?;
    let mut out = BufWriter::new(&mut file);
    if path.extension().is_some_and(|ending| ending == "gz" || ending == "tgz") {
        let mut gzip = flate2::write::GzEncoder::new(&mut out, flate2::Compression::default());
        files.write(&mut gzip)?;
        gzip.finish()?;
    } else {
        files.write(&mut out)?;
    }
    out.flush()?;
    drop(out);
    Ok(atomic::publish(file, path)?)
}

fn parent(path: &Path) -> &Path {
    path.parent().filter(|parent| !parent.is_empty()).unwrap_or(Path::new("."))
}

fn staging_folder(within: &Path) -> Result<tempfile::TempDir> {
    fs_err::create_dir_all(within)?;
    Ok(tempfile::Builder::new().prefix(".cutool-").tempdir_in(within)?)
}
