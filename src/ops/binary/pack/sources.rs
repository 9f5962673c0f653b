//! Where a pack's libraries come from: the files' own run paths, or else the project's environment.

use std::fmt;
use std::path::{Path, PathBuf};

use crate::base::diagnostic::{Diagnostic, Result};
use crate::binary::inspect::Search;
use crate::binary::pack::PackContents;
use crate::ops::{Context, Selection};
use crate::project::lock::Environment;
use crate::project::{Project, Resolved};
use crate::run::enter::Ready;
use crate::store::Store;

/// The variable in which recipes list the folders of the libraries that builds link against.
const LIBRARY_FOLDERS: &str = "CUTOOL_RUN_PATH";

pub struct LibrarySources<'a> {
    context: &'a Context,
    selection: &'a Selection,
    pub cpu: &'a str,
    /// Keeps the environment in the store until the libraries are copied.
    ready: Option<Ready>,
}

pub struct AddedLibrary {
    path: String,
    archive: Option<String>,
    license: Option<String>,
}

impl<'a> LibrarySources<'a> {
    pub fn new(context: &'a Context, selection: &'a Selection, cpu: &'a str) -> Self {
        Self { context, selection, cpu, ready: None }
    }

    /// `named` with its libraries in `folder`. The project is needed only if run paths do not lead to all of them,
    /// as after a cross build or a build in the sandbox.
    pub fn complete(&mut self, named: &PackContents, search: &Search, folder: &str) -> Result<PackContents> {
        let mut contents = named.with_libraries(search, folder)?;
        let has_project = !self.selection.with.is_empty() || Project::find(&self.context.cwd)?.is_some();
        if !contents.missing.is_empty() && has_project {
            let target = Some(self.environment(&self.lock()?.1)?.slot.target.clone());
            let ready = self.context.ready(&Selection { target, ..self.selection.clone() }, None)?;
            let folders = ready.variables(&ready.path).remove(LIBRARY_FOLDERS).unwrap_or_default();
            let fallback = folders.split_terminator(':').map(PathBuf::from).collect();
            contents = named.with_libraries(&Search { fallback, ..search.clone() }, folder)?;
            self.ready = Some(ready);
        }
        let Some(missing) = contents.missing.first() else { return Ok(contents) };
        let (name, user) = (missing.name.escape_debug(), missing.needed_by.0.escape_debug());
        Err(Diagnostic::new(format!("{user} needs {name}, which was not found")).hint(if has_project {
            "add its tool or component to cutool.toml, or name the library's file on the command line too"
        } else {
            "run the command in the project that built it, or name the library's file on the command line too"
        }))
    }

    pub fn lock(&self) -> Result<(Project, Resolved)> {
        let mut project = self.context.project_for(self.selection)?;
        let resolved = self.context.lock_for(&mut project, self.selection)?;
        Ok((project, resolved))
    }

    /// The environment that was asked for, or else the only one that builds for the files' CPU.
    pub fn environment<'r>(&self, resolved: &'r Resolved) -> Result<&'r Environment> {
        let (cpu, chosen) = (self.cpu, self.selection.pick(resolved)?.1);
        let siblings = resolved.lock.environments.iter().filter(|other| {
            (&other.slot.host, &other.slot.profile) == (&chosen.slot.host, &chosen.slot.profile)
                && (self.selection.target.is_none() || other.slot == chosen.slot)
        });
        match &Vec::from_iter(siblings.filter(|environment| environment.platform.cpu == cpu))[..] {
            [only] => Ok(only),
            [] => Err(Diagnostic::new(format!("the files are built for {cpu}, and {} is not", chosen.slot))
                .hint("name the target that built them with --target")),
            several => {
                let names = Vec::from_iter(several.iter().map(|environment| &*environment.slot.target));
                Err(Diagnostic::new(format!("several targets build for {cpu}, and their libraries differ"))
                    .hint(format!("name the one that built the files with --target: {}", names.join(", "))))
            }
        }
    }

    /// The added libraries, with the archives that they are from and the licences that the project's lock gives those.
    pub fn describe(&self, contents: &PackContents) -> Result<Vec<AddedLibrary>> {
        let store = self.context.store()?;
        let lock = if self.selection.with.is_empty() {
            self.context.project().and_then(|project| project.lock()).unwrap_or_default()
        } else {
            self.lock()?.1.lock
        };
        let describe = |(path, source): (&crate::base::name::RelPath, &PathBuf)| {
            let archive = archive_of(store, source);
            let pinned = lock.archives().find(|pinned| Some(pinned.file.as_str()) == archive.as_deref());
            AddedLibrary { path: path.to_string(), license: pinned.and_then(|pinned| pinned.license.clone()), archive }
        };
        Ok(contents.added.iter().map(describe).collect())
    }
}

/// The name of the archive or build that a file in the store is from.
fn archive_of(store: &Store, file: &Path) -> Option<String> {
    let inner = file.strip_prefix(store.env_path("").canonicalize().ok()?).ok()?;
    let (folder, path) = inner.to_str()?.split_once('/')?;
    let holds = |layer: &crate::store::Layer| {
        let inner = layer.into.as_ref().map_or(Some(path.as_ref()), |into| Path::new(path).strip_prefix(into).ok());
        inner.and_then(Path::to_str).is_some_and(|it| store.tree(layer.tree).is_some_and(|tree| tree.get(it).is_some()))
    };
    store.assembly(folder)?.layers.into_iter().find(holds).map(|layer| layer.name)
}

impl fmt::Display for AddedLibrary {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let license = self.license.as_deref().unwrap_or("licence unknown");
        match &self.archive {
            Some(archive) => write!(f, "{}: from {archive}, {license}", self.path),
            None => write!(f, "{}: not from the store, {license}", self.path),
        }
    }
}
