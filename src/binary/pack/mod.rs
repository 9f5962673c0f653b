//! Makes a folder of programs and libraries that runs on other machines, wherever it is put.
//!
//! [`PackContents`] decides which files go where. [`PackContents::write`] copies them, points their run paths at
//! each other, and takes out the store's path. [`check`] then looks at the result alone, and [`publish`] moves it
//! into the user's folder.

mod contents;
mod publish;
mod store_paths;

use std::collections::{BTreeMap, BTreeSet};
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use contents::Item;
pub use contents::PackContents;
pub use publish::publish;
pub use store_paths::StorePaths;

use super::inspect::{BinaryKind, Depth, KNOWN, Report, RunPath, Search, file_name, files_in, map_file};
use crate::base::diagnostic::{Diagnostic, Result};
use crate::base::elf_editor::ElfEditor;
use crate::base::name::RelPath;

/// Lists the libraries that were added, with their licences.
pub const LICENSES: &str = "THIRD-PARTY.txt";
/// Lists the files that a pack put in a folder, so that the next one can replace them.
const RECEIPT: &str = ".cutool-pack";

impl PackContents {
    /// Writes the files into the empty folder `root`. `outside` gives the folder of each library that is not
    /// packed but will be installed beside the pack. Gives the text files that named the store.
    pub fn write(&self, root: &Path, store: &StorePaths, outside: &BTreeMap<String, String>) -> Result<Vec<RelPath>> {
        let mut changed_texts = Vec::new();
        for (path, item) in &self.items {
            let target = root.join(path);
            fs_err::create_dir_all(root.join(path.split().0))?;
            let (source, report) = match item {
                Item::Symlink(link) => {
                    fs_err::os::unix::fs::symlink(link, &target)?;
                    continue;
                }
                Item::File { source, report } => (source, report),
            };
            let original = map_file(source)?;
            let edited =
                report.as_ref().map(|report| self.edit(path, report, &original, outside)).transpose()?.flatten();
            let content = edited.as_deref().unwrap_or(&original);
            let cleaned = store.remove_from(content);
            if cleaned.is_some() && !content.contains(&0) {
                changed_texts.push(path.clone());
            }
            fs_err::write(&target, cleaned.as_deref().unwrap_or(content))?;
            let is_program = report.as_ref().is_some_and(|report| report.kind == BinaryKind::Executable);
            let executable = is_program || fs_err::metadata(source)?.permissions().mode() & 0o100 != 0;
            fs_err::set_permissions(&target, PermissionsExt::from_mode(if executable { 0o755 } else { 0o644 }))?;
        }
        Ok(changed_texts)
    }

    /// The new content of a program or library, if it must change. Vendors' libraries seldom do.
    fn edit(
        &self,
        path: &RelPath,
        report: &Report,
        original: &[u8],
        outside: &BTreeMap<String, String>,
    ) -> Result<Option<Vec<u8>>> {
        let run_path = self.new_run_path(path, report, outside);
        // gcc's runtime libraries come with ten times their size in debug data.
        let strip = self.added.contains_key(path) && KNOWN.system.contains_key(path.split().1);
        if run_path.is_none() && !strip {
            return Ok(None);
        }
        let mut data = Some(original.to_vec());
        if strip {
            data = data.and_then(ElfEditor::new).and_then(ElfEditor::strip_debug);
        }
        if let Some(run_path) = &run_path {
            data = data.and_then(ElfEditor::new).and_then(|editor| editor.set_run_path(run_path));
        }
        data.map(Some).ok_or_else(|| {
            let wanted = run_path.unwrap_or_default();
            Diagnostic::new(format!("cannot change the run path of {path}, whose ELF layout is unusual"))
                .hint(format!("link it with -Wl,-rpath,'{wanted}' and no other run path"))
        })
    }

    /// `None` if the present run path will do.
    fn new_run_path(&self, path: &RelPath, report: &Report, outside: &BTreeMap<String, String>) -> Option<String> {
        let here = path.split().0;
        let loads = self.loads.get(path)?;
        let folder_of = |name: &String| loads.get(&file_name(name.as_ref())).or_else(|| outside.get(name));
        let mut wanted: BTreeSet<&str> = report.libraries.iter().filter_map(folder_of).map(String::as_str).collect();
        if let Some(vendor) = report.soname.as_ref().and_then(|name| KNOWN.vendor(name)) {
            wanted.extend(loads.iter().filter(|(name, _)| vendor.loads.matches(name)).map(|(_, folder)| &**folder));
        }
        // A program may open the pack's libraries by name.
        let has_libraries = self.binaries().any(|(path, ..)| path.split().0 == "lib");
        if report.kind == BinaryKind::Executable && has_libraries && !report.libraries.is_empty() {
            wanted.insert("lib");
        }
        let inside = |run_path: &RunPath| resolve(here, run_path.after_origin().filter(|_| !run_path.stubs)?);
        let kept: Vec<String> = report.run_paths.iter().filter_map(inside).collect();
        wanted.retain(|folder| !kept.iter().any(|kept| kept == folder));
        let names_a_path = report.libraries.iter().any(|name| name.contains('/'));
        if wanted.is_empty() && kept.len() == report.run_paths.len() && !names_a_path {
            return None;
        }
        let folders = kept.iter().map(String::as_str).chain(wanted);
        Some(folders.map(|folder| from_origin(here, folder)).collect::<Vec<_>>().join(":"))
    }
}

/// Where `steps` lead from the pack's folder `start`. `None` if that is outside the pack.
fn resolve(start: &str, steps: &str) -> Option<String> {
    let mut parts = Vec::new();
    for part in start.split('/').chain(steps.split('/')) {
        match part {
            "" | "." => {}
            ".." => drop(parts.pop()?),
            name => parts.push(name),
        }
    }
    Some(parts.join("/"))
}

/// The run path that leads from one of the pack's folders to another.
fn from_origin(here: &str, there: &str) -> String {
    let [here, there] = [here, there].map(|folder| Vec::from_iter(folder.split('/').filter(|part| !part.is_empty())));
    let common = here.iter().zip(&there).take_while(|(a, b)| a == b).count();
    [&["$ORIGIN"][..], &vec![".."; here.len() - common], &there[common..]].concat().join("/")
}

/// Checks that every file in `root` finds its libraries there, in a version that is new enough, and that none names
/// the store. `search` says what the destination has.
pub fn check(root: &Path, search: &Search, store: &StorePaths) -> Result<()> {
    let root = &fs_err::canonicalize(root)?;
    for path in files_in(root)?.into_iter().filter(|path| !root.join(path).is_symlink()) {
        let file = root.join(&path);
        let failed = |why: String| Diagnostic::new(format!("the packed {path} {why}")).note("nothing was written");
        if store.occur_in(&map_file(&file)?) {
            return Err(failed("still names the store".into()).hint("please report this as a bug"));
        }
        let Some(report) = Report::read_if_linked(&file, Depth::HostOnly)? else { continue };
        for dependency in search.dependencies(&file, &report).into_iter().filter(|it| !it.from_python) {
            let (name, (_, needs)) = (&dependency.name, &dependency.needed_by);
            let Some(found) = dependency.found.filter(|found| found.relative && found.path.starts_with(root)) else {
                return Err(failed(format!("would not find {name}")).hint("please report this as a bug"));
            };
            let older = needs.newer_than(&found.report.provides).next().filter(|_| KNOWN.system.contains_key(name));
            if let Some((family, needs, has)) = older {
                return Err(failed(format!("needs {family} {needs}, and the {name} that was found has {has}"))
                    .hint("build everything with the project's present tools"));
            }
        }
    }
    Ok(())
}
