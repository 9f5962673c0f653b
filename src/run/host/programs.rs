//! Single programs and libraries of the host, let into a shell without the folders that they lie in.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::io;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use crate::base::digest::ContentHash;

/// Paths by the name that each is to have.
pub type Links = BTreeMap<OsString, PathBuf>;

/// Whether `name` is `pattern`, or starts as a `pattern` that ends in `*` does.
pub fn matches(pattern: &str, name: &str) -> bool {
    pattern.strip_suffix('*').map_or(pattern == name, |start| name.starts_with(start))
}

fn folders(variable: &str) -> Vec<PathBuf> {
    let list = std::env::var_os(variable).unwrap_or_default();
    std::env::split_paths(&list).filter(|folder| folder.is_absolute()).collect()
}

pub fn is_program(path: &Path) -> bool {
    path.metadata().is_ok_and(|metadata| metadata.is_file() && metadata.permissions().mode() & 0o111 != 0)
}

/// Those of `names` that are on the caller's `PATH`.
pub fn find<'a>(names: impl IntoIterator<Item = &'a String>) -> Links {
    let folders = folders("PATH");
    let find = |name: &String| {
        Some((name.into(), folders.iter().map(|folder| folder.join(name)).find(|path| is_program(path))?))
    };
    names.into_iter().filter_map(find).collect()
}

/// The GPU driver's libraries in the caller's `LD_LIBRARY_PATH`. A toolkit's stubs are not the driver.
pub fn driver_on_library_path(patterns: &[String]) -> Links {
    let mut links = Links::new();
    for folder in folders("LD_LIBRARY_PATH").iter().filter(|folder| !folder.ends_with("stubs")) {
        for entry in std::fs::read_dir(folder).into_iter().flatten().flatten() {
            let is_stub = || {
                entry
                    .path()
                    .canonicalize()
                    .map_or(true, |real| real.parent().is_some_and(|real| real.ends_with("stubs")))
            };
            if patterns.iter().any(|pattern| matches(pattern, &entry.file_name().to_string_lossy())) && !is_stub() {
                links.entry(entry.file_name()).or_insert_with(|| entry.path());
            }
        }
    }
    links
}

/// The GPU driver's libraries, wherever the loader would find them.
pub fn driver(patterns: &[String]) -> Links {
    let mut links = driver_on_library_path(patterns);
    // The loader's cache keeps the full path of each library as a C string.
    let cache = std::fs::read("/etc/ld.so.cache").unwrap_or_default();
    for path in cache
        .split(|byte| *byte == 0)
        .filter(|text| text.starts_with(b"/"))
        .filter_map(|text| str::from_utf8(text).ok())
    {
        let name = path.rsplit('/').next().unwrap_or(path);
        if patterns.iter().any(|pattern| matches(pattern, name))
            && !path.contains("/stubs/")
            && cpu_of(path.as_ref()) == cpu_of("/proc/self/exe".as_ref())
        {
            links.entry(name.into()).or_insert_with(|| path.into());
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

/// A folder under `parent` that holds just `links`. It is named after them, so it is made once.
pub fn link_folder(parent: &Path, links: &Links) -> io::Result<PathBuf> {
    let text: Vec<&[u8]> =
        links.iter().flat_map(|(name, path)| [name.as_encoded_bytes(), path.as_os_str().as_encoded_bytes()]).collect();
    let folder = parent.join(format!("host-{}", ContentHash::of(&text.join(&0)).short()));
    if !folder.exists() {
        let staged = tempfile::tempdir_in(parent)?;
        links.iter().try_for_each(|(name, path)| fs_err::os::unix::fs::symlink(path, staged.path().join(name)))?;
        // Whoever may use or clear the parent may do so with this.
        fs_err::set_permissions(staged.path(), fs_err::metadata(parent)?.permissions())?;
        // Another shell may have made it in the meantime.
        fs_err::rename(staged.path(), &folder).or_else(|error| if folder.exists() { Ok(()) } else { Err(error) })?;
    }
    Ok(folder)
}
