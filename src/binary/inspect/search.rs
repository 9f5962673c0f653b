//! Finding the libraries that a file loads, as the loader would, without running anything.

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::path::{Path, PathBuf};

use super::{Depth, KNOWN, Report, RunPath, SymbolVersions, file_name};

/// Where to look besides the run paths, and what not to look for.
#[derive(Clone, Default)]
pub struct Search {
    /// The libraries that the destination has, with their symbol versions.
    pub system: BTreeMap<String, SymbolVersions>,
    /// Files by library name, which are tried before absolute run paths.
    pub given: BTreeMap<String, PathBuf>,
    /// Folders that are tried last.
    pub fallback: Vec<PathBuf>,
    /// For a wheel: the Python packages that are installed with it.
    pub python_packages: Option<BTreeSet<String>>,
    pub depth: Depth,
}

/// A library that is neither glibc's, nor the driver's, nor one that the system has in a version that is new enough.
#[derive(Debug, Clone)]
pub struct Dependency {
    pub name: String,
    /// The file name of the first file that needs it, and the symbol versions that this file needs.
    pub needed_by: (String, SymbolVersions),
    /// Whether a Python package installs it. If so, its own needs were not followed.
    pub from_python: bool,
    pub found: Option<FoundLibrary>,
}

#[derive(Debug, Clone)]
pub struct FoundLibrary {
    pub path: PathBuf,
    /// Whether every step to it was relative to `$ORIGIN`, so that it is still found after a move.
    pub relative: bool,
    pub report: Report,
}

/// A folder to look in.
#[derive(Clone)]
struct SearchFolder {
    path: PathBuf,
    relative: bool,
}

impl Search {
    /// For a destination with the usual system libraries.
    pub fn usual() -> Self {
        Self { system: KNOWN.system.clone(), ..Self::default() }
    }

    /// Everything that the file at `path` loads, directly or not, in the loader's order.
    pub fn dependencies(&self, path: &Path, report: &Report) -> Vec<Dependency> {
        let path = path.canonicalize().unwrap_or_else(|_| path.to_owned());
        let mut queue = VecDeque::from([(FoundLibrary { path, relative: true, report: report.clone() }, Vec::new())]);
        let (mut dependencies, mut seen) = (Vec::new(), BTreeSet::from_iter(report.soname.clone()));
        while let Some((file, mut inherited)) = queue.pop_front() {
            let mut folders = file.run_folders();
            if file.report.shares_run_paths {
                folders.append(&mut inherited);
                inherited.clone_from(&folders);
            }
            let by_name = self.loaded_by_name(&file, &folders);
            for name in file.report.libraries.iter().chain(&by_name) {
                if self.is_provided(name, &file.report) || !seen.insert(name.clone()) {
                    continue;
                }
                let found = self.find(name, &folders, &file.report);
                if found.is_none() && !file.report.libraries.contains(name) {
                    seen.remove(name);
                    continue;
                }
                let from_python = self.is_from_python(name);
                queue.extend(found.iter().filter(|_| !from_python).map(|found| (found.clone(), inherited.clone())));
                let needed_by = (file_name(&file.path), file.report.needs.clone());
                dependencies.push(Dependency { name: name.clone(), needed_by, from_python, found });
            }
        }
        dependencies
    }

    fn is_provided(&self, name: &str, user: &Report) -> bool {
        KNOWN.belongs_to_machine(name)
            || self.python_packages.is_some() && KNOWN.interpreter.matches(name)
            || self.system.get(name).is_some_and(|has| user.needs.newer_than(has).next().is_none())
    }

    fn is_from_python(&self, name: &str) -> bool {
        self.python_packages.as_ref().is_some_and(|packages| KNOWN.comes_with(name, packages))
    }

    fn find(&self, name: &str, folders: &[SearchFolder], user: &Report) -> Option<FoundLibrary> {
        let within = |relative| {
            let folders = folders.iter().filter(move |folder| folder.relative == relative);
            folders.map(move |folder| (folder.path.join(name), relative))
        };
        // The loader takes a name with a slash as a path.
        let literal = name.contains('/').then(|| (PathBuf::from(name), false));
        let given = self.given.get(&file_name(name.as_ref())).map(|path| (path.clone(), false));
        let fallback = self.fallback.iter().map(|folder| (folder.join(name), false));
        let candidates: Vec<_> = match literal {
            Some(literal) => given.into_iter().chain([literal]).collect(),
            None => within(true).chain(given).chain(within(false)).chain(fallback).collect(),
        };
        candidates.into_iter().find_map(|(path, relative)| {
            let real = path.canonicalize().ok()?;
            let is_stub = real.parent()?.ends_with("stubs");
            let report = Report::read(&real, self.depth).ok().filter(|report| report.cpu == user.cpu && !is_stub)?;
            let path = path.parent()?.canonicalize().ok()?.join(path.file_name()?);
            Some(FoundLibrary { path, relative, report })
        })
    }

    /// The libraries within reach that a vendor's library opens at run time.
    fn loaded_by_name(&self, file: &FoundLibrary, folders: &[SearchFolder]) -> BTreeSet<String> {
        let Some(vendor) = file.report.soname.as_ref().and_then(|name| KNOWN.vendor(name)) else {
            return BTreeSet::new();
        };
        let folders = folders.iter().map(|folder| &folder.path).chain(&self.fallback);
        let entries = folders.filter_map(|folder| folder.read_dir().ok()).flatten().flatten();
        let matching = entries.map(|entry| entry.path()).filter(|path| vendor.loads.matches(&file_name(path)));
        matching.filter_map(|path| Report::read(&path, Depth::HostOnly).ok()?.soname).collect()
    }
}

impl FoundLibrary {
    fn run_folders(&self) -> Vec<SearchFolder> {
        let origin = self.path.parent().unwrap_or(&self.path);
        let folder = |run_path: &RunPath| match run_path.after_origin() {
            Some(rest) => Some(SearchFolder { path: origin.join(rest), relative: self.relative }),
            // What is relative to the working folder cannot be relied on.
            None => Some(SearchFolder { path: run_path.path.clone().into(), relative: false })
                .filter(|folder| folder.path.is_absolute()),
        };
        self.report.run_paths.iter().filter_map(folder).collect()
    }
}
