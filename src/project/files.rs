//! A project on disk: its manifest, its lock and its own recipes.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use crate::base::atomic;
use crate::base::diagnostic::{Diagnostic, Result, Source};
use crate::base::digest::Key;
use crate::project::catalog::{self, Catalog};
use crate::project::conda::Index;
use crate::project::lock::{self, Environment, Lock};
use crate::project::manifest::{self, Manifest};
use crate::project::ownership;
use crate::project::resolve::{self, Checked, Request, Unlock};

/// The files' texts. Nothing is parsed until it is asked for.
#[derive(Debug, Clone)]
pub struct Project {
    pub root: PathBuf,
    pub manifest: Arc<Source>,
    lock: Option<Arc<Source>>,
    recipes: catalog::Files,
}

/// A project whose lock fits its manifest.
#[derive(Debug)]
pub struct Resolved {
    pub manifest: Manifest,
    pub catalog: Catalog,
    pub lock: Lock,
    /// The lock that is on disk.
    pub found: Checked,
}

/// Given a project's folder and a path in it, says whether that exists, or refuses it.
type Exists = fn(&Path, &Path) -> Result<bool>;

fn read_recipes(root: &Path, exists: Exists) -> Result<catalog::Files> {
    if !exists(root, &root.join(catalog::PROJECT_FOLDER))? {
        return Ok(catalog::Files::new());
    }
    let files = catalog::project_files(root)?;
    for source in files.values() {
        exists(root, &source.path)?;
    }
    Ok(files)
}

impl Project {
    /// The project in `root` itself, if there is one, whoever owns it. Nothing of it may be run.
    pub fn open(root: &Path) -> Result<Option<Self>> {
        Self::read(root, |_, path| Ok(path.try_exists()?))
    }

    /// The nearest project at or above `start`. Fails if it is an untrusted user's.
    pub fn find(start: &Path) -> Result<Option<Self>> {
        start.ancestors().find_map(|folder| Self::read(folder, ownership::check).transpose()).transpose()
    }

    /// A project whose manifest is not on disk.
    pub fn unsaved(root: &Path, manifest: &str) -> Result<Self> {
        let manifest = Source::new(root.join(manifest::FILE), manifest);
        Ok(Self { root: root.to_owned(), manifest, lock: None, recipes: read_recipes(root, ownership::check)? })
    }

    fn read(root: &Path, exists: Exists) -> Result<Option<Self>> {
        let read = |name| exists(root, &root.join(name))?.then(|| Source::read(&root.join(name))).transpose();
        let Some(manifest) = read(manifest::FILE)? else { return Ok(None) };
        let (lock, recipes) = (read(lock::FILE)?, read_recipes(root, exists)?);
        Ok(Some(Self { root: root.to_owned(), manifest, lock, recipes }))
    }

    /// The same project, with its files as they are now.
    pub fn read_again(&self) -> Result<Self> {
        Self::read(&self.root, ownership::check)?
            .ok_or_else(|| Diagnostic::new(format!("{} is gone", self.manifest.path.display())))
    }

    /// Fails if an editor, or a command that no file lock held back, has written the project since it was read.
    pub fn refuse_if_changed(&self) -> Result<()> {
        if self.read_again()?.digest() == self.digest() {
            return Ok(());
        }
        Err(Diagnostic::new("the project's files changed while this command ran, so it wrote nothing")
            .hint("run the command again"))
    }

    /// Changes with any of the files, and is the same for every checkout.
    pub fn digest(&self) -> Key {
        let recipes = self.recipes.iter().flat_map(|(name, source)| [name, &source.text]);
        let lock = self.lock.iter().map(|lock| &lock.text);
        Key::builder("project").field(&self.manifest.text).list(lock).list(recipes).finish()
    }

    pub fn catalog(&self) -> Result<Catalog> {
        Catalog::load(&self.recipes)
    }

    /// Empty if there is none. It is not checked, so nothing of it may be run.
    pub fn lock(&self) -> Result<Lock> {
        self.lock.as_deref().map_or_else(|| Ok(Lock::default()), Lock::parse)
    }

    /// The lock on disk, with any edits that `catalog` shows it to have.
    pub fn checked_lock(&self, catalog: &Catalog) -> Result<Checked> {
        self.lock.as_deref().map_or_else(|| Ok(Checked::default()), |source| resolve::check(source, catalog))
    }

    /// Fails unless the lock on disk is unedited and fits the manifest.
    pub fn locked(&self) -> Result<Resolved> {
        let (manifest, catalog) = (Manifest::parse(&self.manifest)?, self.catalog()?);
        let found = self.checked_lock(&catalog)?;
        if !found.edits.is_empty() {
            return Err(resolve::edited(&found.edits));
        }
        if resolve::is_current(&manifest, &catalog, &found.lock)? {
            return Ok(Resolved { manifest, catalog, lock: found.lock.clone(), found });
        }
        let state = if self.lock.is_some() { "does not match the manifest" } else { "is missing" };
        Err(Diagnostic::new(format!("{} {state}", lock::FILE)).hint("run `cutool lock`, and commit the result"))
    }

    /// Writes nothing.
    pub fn resolve(&self, manifest: Manifest, unlock: Unlock<'_>, index: &dyn Index) -> Result<Resolved> {
        let catalog = self.catalog()?;
        let found = self.checked_lock(&catalog)?;
        let lock = resolve::resolve(&manifest, &catalog, &found.lock, unlock, index)?;
        Ok(Resolved { manifest, catalog, lock, found })
    }

    pub fn save_lock(&mut self, lock: &Lock) -> Result<()> {
        let source = Source::new(self.root.join(lock::FILE), lock.to_text()?);
        atomic::replace(&source.path, &source.text)?;
        self.lock = Some(source);
        Ok(())
    }
}

impl Resolved {
    /// Whether the lock differs from the one on disk.
    pub fn is_changed(&self) -> bool {
        self.lock != self.found.lock
    }

    /// This machine's requests for `profile`, the default target first.
    pub fn requests(&self, profile: &str) -> Result<Vec<Request<'_>>> {
        Request::all(
            &self.catalog,
            self.catalog.host(&crate::base::host_name())?,
            profile,
            self.manifest.profile(profile)?,
        )
    }

    /// Every environment of this machine's.
    pub fn all(&self) -> Result<Vec<(Request<'_>, &Environment)>> {
        let requests =
            self.manifest.profiles.keys().map(|profile| self.requests(profile)).collect::<Result<Vec<_>>>()?;
        let locked = |request: Request<'_>| self.select(&request.profile, Some(&request.target.value.name));
        requests.concat().into_iter().map(locked).collect()
    }

    /// With no target, the profile's first.
    pub fn select(&self, profile: &str, target: Option<&str>) -> Result<(Request<'_>, &Environment)> {
        let requests = self.requests(profile)?;
        let wanted = target.map(|name| self.catalog.preset(&name.to_lowercase())).transpose()?;
        let request =
            requests.iter().find(|request| wanted.is_none_or(|preset| preset.name == request.target.value.name));
        let found = request.and_then(|request| Some((request.clone(), self.lock.environment(&request.slot())?)));
        found.ok_or_else(|| {
            let names = requests
                .iter()
                .map(|request| request.target.value)
                .chain(wanted)
                .map(|preset| format!("\"{}\"", preset.name));
            Diagnostic::new(format!("{} is not among this project's targets", target.unwrap_or_default())).hint(
                format!(
                    "under [build] in {}, write targets = [{}]",
                    manifest::FILE,
                    names.collect::<Vec<_>>().join(", ")
                ),
            )
        })
    }
}
