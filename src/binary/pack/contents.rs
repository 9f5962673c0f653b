//! Which files a pack holds, and where: those that the user named, and the libraries that they load.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use crate::base::diagnostic::{Diagnostic, Result};
use crate::base::digest::ContentHash;
use crate::base::name::RelPath;
use crate::binary::inspect::{BinaryKind, Dependency, Depth, KNOWN, Report, Search, file_name, files_in};

#[derive(Debug, Clone)]
pub enum Item {
    /// `report` is there if the file is a program or a shared library.
    File {
        source: PathBuf,
        report: Option<Box<Report>>,
    },
    Symlink(String),
}

#[derive(Debug, Clone, Default)]
pub struct PackContents {
    pub items: BTreeMap<RelPath, Item>,
    /// Where each of the user's files and links went, by its path with the folder's symlinks resolved.
    origins: BTreeMap<PathBuf, RelPath>,
    /// For each program and library, the folder of each packed library that it loads, by that library's file name.
    pub(super) loads: BTreeMap<RelPath, BTreeMap<String, String>>,
    /// The libraries that were added, and where each came from.
    pub added: BTreeMap<RelPath, PathBuf>,
    /// The libraries that Python packages bring, with this machine's copy if there is one.
    pub from_python: BTreeMap<String, Option<PathBuf>>,
    pub missing: Vec<Dependency>,
    /// Files of a tree that belong to the machine.
    pub left_out: Vec<RelPath>,
}

impl PackContents {
    /// Programs go to `bin` and libraries to `lib`. A folder is an install tree, and keeps its layout.
    pub fn of(inputs: &[PathBuf]) -> Result<Self> {
        let mut contents = Self::default();
        for input in inputs {
            if fs_err::metadata(input)?.is_dir() { contents.add_tree(input) } else { contents.add_file(input) }?;
        }
        let mut cpus = contents.binaries().map(|(path, _, report)| (path, report.cpu.as_deref().unwrap_or_default()));
        if let Some((first, cpu)) = cpus.next()
            && let Some((second, other)) = cpus.find(|(_, other)| *other != cpu)
        {
            return Err(Diagnostic::new(format!("{first} is built for {cpu}, and {second} for {other}"))
                .hint("pack each target's files into a folder of their own"));
        }
        drop(cpus);
        Ok(contents)
    }

    /// The programs and shared libraries: their place in the pack, their source and their report.
    pub fn binaries(&self) -> impl Iterator<Item = (&RelPath, &Path, &Report)> {
        self.items.iter().filter_map(|(path, item)| match item {
            Item::File { source, report } => Some((path, source.as_path(), report.as_deref()?)),
            Item::Symlink(_) => None,
        })
    }

    pub fn cpu(&self) -> Option<&str> {
        self.binaries().find_map(|(.., report)| report.cpu.as_deref())
    }

    fn add_file(&mut self, input: &Path) -> Result<()> {
        let refuse = |why: &str| Diagnostic::new(format!("cannot pack {}: {why}", input.display()));
        let report = Report::read_if_linked(input, Depth::HostOnly)?.ok_or_else(|| {
            refuse("it is not a program or a shared library")
                .hint("to pack other files too, install everything into a folder, and name that folder")
        })?;
        let (name, source) = (file_name(input), fs_err::canonicalize(input)?);
        if belongs_to_machine(&source, &report) {
            return Err(refuse("it is a part of glibc or of the driver, or a stub").hint("leave it out"));
        }
        let folder = if report.kind == BinaryKind::Executable { "bin" } else { "lib" };
        let path = rel_path(&format!("{folder}/{name}"))?;
        if let Some(soname) = report.soname.as_ref().filter(|soname| **soname != name && !soname.contains('/')) {
            let link = rel_path(&format!("{folder}/{soname}"))?;
            self.items.entry(link).or_insert(Item::Symlink(name));
        }
        self.origins.insert(source.clone(), path.clone());
        // The name may have been taken by a link from another name of the same library.
        self.items.retain(|other, item| *other != path || matches!(item, Item::File { .. }));
        self.insert(path, Item::File { source, report: Some(report.into()) })
    }

    fn add_tree(&mut self, tree: &Path) -> Result<()> {
        let tree = fs_err::canonicalize(tree)?;
        for path in files_in(&tree)? {
            let source = tree.join(&path);
            let link = fs_err::read_link(&source).ok().and_then(|target| target.to_str().map(str::to_owned));
            let link = link.filter(|target| path.keeps_inside(target));
            if link.is_none() && !source.is_file() {
                return Err(Diagnostic::new(format!("{} is not a file, or a link to one", source.display()))
                    .hint("remove it, or replace it with a copy of what it stands for"));
            }
            let report = if source.is_file() { Report::read_if_linked(&source, Depth::HostOnly)? } else { None };
            if report.as_ref().is_some_and(|report| belongs_to_machine(&source, report)) {
                self.left_out.push(path);
            } else if path.as_str() != super::LICENSES {
                self.origins.insert(source.clone(), path.clone());
                self.insert(path, link.map_or(Item::File { source, report: report.map(Box::new) }, Item::Symlink))?;
            }
        }
        Ok(())
    }

    fn insert(&mut self, path: RelPath, item: Item) -> Result<()> {
        let hash = |file: &Path| ContentHash::of_reader(fs_err::File::open(file)?);
        let same = match (self.items.get(&path), &item) {
            (None, _) => true,
            (Some(Item::Symlink(old)), Item::Symlink(new)) => old == new,
            (Some(Item::File { source: old, .. }), Item::File { source: new, .. }) => {
                old == new || hash(old)? == hash(new)?
            }
            _ => false,
        };
        if !same {
            let sources = [&self.items[&path], &item].map(|item| match item {
                Item::File { source, .. } => source.display().to_string(),
                Item::Symlink(target) => format!("a link to {target}"),
            });
            return Err(Diagnostic::new(format!("two different files would become {path}"))
                .note(sources.join(" and "))
                .hint("pack them into separate folders, or build everything with the same tools"));
        }
        self.items.entry(path).or_insert(item);
        Ok(())
    }

    /// These contents, with the libraries that they load in `folder`. What is not found is in `missing`.
    pub fn with_libraries(&self, search: &Search, folder: &str) -> Result<Self> {
        let mut search = search.clone();
        for (source, path) in self.origins.iter().rev() {
            search.given.insert(path.split().1.to_owned(), source.clone());
        }
        for (_, source, report) in self.binaries() {
            search.given.extend(report.soname.clone().map(|soname| (soname, source.to_owned())));
        }
        // A library may count on the run path of the program that loads it.
        let run_paths = self.binaries().flat_map(|(.., report)| &report.run_paths);
        let folders: BTreeSet<PathBuf> = run_paths.map(|folder| PathBuf::from(&folder.path)).collect();
        search.fallback.splice(..0, folders.into_iter().filter(|folder| folder.is_absolute()));
        let mut whole = self.clone();
        for (path, source, report) in self.binaries() {
            let (mut loads, mut added) = (BTreeMap::new(), Vec::new());
            for dependency in search.dependencies(source, report) {
                let name = file_name(dependency.name.as_ref());
                let own = dependency.found.as_ref().and_then(|found| self.place_of(&found.path));
                match (own, dependency.found.clone()) {
                    (Some(own), _) => {
                        let folder = own.split().0;
                        let link = rel_path(&format!("./{folder}/{name}"))?;
                        whole.items.entry(link).or_insert_with(|| Item::Symlink(own.split().1.to_owned()));
                        loads.insert(name, folder.to_owned());
                    }
                    (None, found) if dependency.from_python => {
                        whole.from_python.insert(name, found.map(|found| found.path));
                    }
                    (None, Some(found)) => {
                        let (place, source) = (rel_path(&format!("{folder}/{name}"))?, found.path.canonicalize()?);
                        let item = Item::File { source: source.clone(), report: Some(found.report.into()) };
                        whole.insert(place.clone(), item)?;
                        whole.added.insert(place.clone(), source);
                        added.push(place);
                        loads.insert(name, folder.to_owned());
                    }
                    (None, None) => whole.missing.push(dependency),
                }
            }
            for place in added.into_iter().chain([path.clone()]) {
                whole.loads.entry(place).or_default().extend(loads.clone());
            }
        }
        Ok(whole)
    }

    fn place_of(&self, file: &Path) -> Option<&RelPath> {
        self.origins.get(file).or_else(|| self.origins.get(&file.canonicalize().ok()?))
    }
}

fn belongs_to_machine(file: &Path, report: &Report) -> bool {
    report.soname.as_ref().is_some_and(|name| KNOWN.belongs_to_machine(name))
        || report.kind == BinaryKind::SharedLibrary
            && file.canonicalize().is_ok_and(|real| real.parent().is_some_and(|folder| folder.ends_with("stubs")))
}

fn rel_path(text: &str) -> Result<RelPath> {
    text.parse().map_err(|error| Diagnostic::caused_by(&error))
}
