//! Single programs and libraries of the host, let into a shell without the folders that they lie in.

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::io;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use super::variables::Variables;

/// Paths by the name that each is to have.
pub type Links = BTreeMap<OsString, PathBuf>;

/// Whether `name` fits one of `patterns`, each of which may have one `*` for any text.
pub fn matches_any(patterns: &[String], name: &str) -> bool {
    // Entering a shell asks this of every variable, and the first letter rules out nearly every pattern.
    let may_match = |pattern: &&String| pattern.starts_with('*') || pattern.bytes().next() == name.bytes().next();
    patterns.iter().filter(may_match).any(|pattern| match pattern.split_once('*') {
        Some((start, end)) => name.strip_prefix(start).is_some_and(|rest| rest.ends_with(end)),
        None => pattern == name,
    })
}

/// The absolute folders in one of the caller's lists.
pub fn folders(caller: &Variables, variable: &str) -> Vec<PathBuf> {
    let list = caller.get(OsStr::new(variable));
    list.into_iter().flat_map(std::env::split_paths).filter(|folder| folder.is_absolute()).collect()
}

pub fn is_program(path: &Path) -> bool {
    path.metadata().is_ok_and(|metadata| metadata.is_file() && metadata.permissions().mode() & 0o111 != 0)
}

/// Those of `names` that are programs in one of `folders`.
pub fn find<'a>(names: impl IntoIterator<Item = &'a str>, folders: &[PathBuf]) -> Links {
    let find =
        |name: &str| Some((name.into(), folders.iter().map(|folder| folder.join(name)).find(|path| is_program(path))?));
    names.into_iter().filter(|name| !name.contains('/')).filter_map(find).collect()
}

/// The GPU driver's libraries in the caller's `LD_LIBRARY_PATH`. A toolkit's stubs are not the driver.
pub fn driver_on_library_path(patterns: &[String], caller: &Variables) -> Links {
    let mut links = Links::new();
    for folder in folders(caller, "LD_LIBRARY_PATH").iter().filter(|folder| !folder.ends_with("stubs")) {
        for entry in std::fs::read_dir(folder).into_iter().flatten().flatten() {
            let is_stub = || {
                entry
                    .path()
                    .canonicalize()
                    .map_or(true, |real| real.parent().is_some_and(|real| real.ends_with("stubs")))
            };
            if matches_any(patterns, &entry.file_name().to_string_lossy()) && !is_stub() {
                links.entry(entry.file_name()).or_insert_with(|| entry.path());
            }
        }
    }
    links
}

/// The GPU driver's libraries, wherever the loader would find them.
pub fn driver(patterns: &[String], caller: &Variables) -> Links {
    let mut links = driver_on_library_path(patterns, caller);
    // The loader's cache keeps the full path of each library as a C string.
    let cache = std::fs::read("/etc/ld.so.cache").unwrap_or_default();
    for path in cache
        .split(|byte| *byte == 0)
        .filter(|text| text.starts_with(b"/"))
        .filter_map(|text| str::from_utf8(text).ok())
    {
        let name = path.rsplit('/').next().unwrap_or(path);
        if matches_any(patterns, name)
            && !path.contains("/stubs/")
            && cpu_of(path.as_ref()) == cpu_of("/proc/self/exe".as_ref())
        {
            links.entry(name.into()).or_insert_with(|| path.into());
            // The cache lists WSL's `libcuda.so` only under its soname, as it is a copy and not a link.
            if let Some(bare) = path.strip_suffix(".1").map(Path::new).filter(|bare| bare.exists())
                && let Some(name) = bare.file_name().filter(|name| matches_any(patterns, &name.to_string_lossy()))
            {
                links.entry(name.into()).or_insert_with(|| bare.into());
            }
        }
    }
    links
}

/// The machine number in an ELF file's header.
pub fn cpu_of(path: &Path) -> Option<[u8; 2]> {
    let mut header = [0; 20];
    io::Read::read_exact(&mut std::fs::File::open(path).ok()?, &mut header).ok()?;
    header.starts_with(b"\x7fELF").then_some([header[18], header[19]])
}
