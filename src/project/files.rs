//! A project on disk: its manifest, its lock and its own recipes.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use crate::base::atomic;
use crate::base::diagnostic::{Diagnostic, Result, Source};
use crate::base::digest::Key;
use crate::project::catalog::{self, Catalog, Host};
use crate::project::conda::Index;
use crate::project::lock::{self, Environment, Lock};
use crate::project::manifest::{self, DEFAULT_PROFILE, Manifest};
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

    /// The hosts that `profile` is locked for.
    pub fn hosts(&self, profile: &str) -> Result<Vec<&Host>> {
        let hosts = self.catalog.listed_hosts(&self.manifest.profile(profile)?.hosts_or_default())?;
        Ok(hosts.into_iter().map(|host| host.value).collect())
    }

    /// The requests of `host` for `profile`, the default target first.
    fn requests(&self, host: &str, profile: &str) -> Result<Vec<Request<'_>>> {
        let (host, listed) = (self.catalog.host(host)?, self.hosts(profile)?);
        if listed.iter().any(|listed| listed.name == host.name) {
            return Request::all(&self.catalog, host, profile, self.manifest.profile(profile)?);
        }
        let cpus = Vec::from_iter(listed.iter().map(|listed| listed.cpu.as_str()));
        let line = toml_edit::Value::from_iter(cpus.iter().copied().chain([host.cpu.as_str()]));
        let (what, table) = if self.hosts(DEFAULT_PROFILE)?.iter().map(|it| &it.cpu).eq(&cpus) {
            ("this project".to_owned(), "build".to_owned())
        } else {
            (format!("the profile {profile}"), format!("profile.{profile}.build"))
        };
        Err(Diagnostic::new(format!("{what} is locked for {}, and not for the host {}", cpus.join(" and "), host.cpu))
            .hint(format!("under [{table}] in {}, write hosts = {line}", manifest::FILE)))
    }

    /// Every environment of this machine's. Fails if there is none.
    pub fn all(&self) -> Result<Vec<(Request<'_>, &Environment)>> {
        let host = crate::base::host_name();
        let mut all = Vec::new();
        for request in resolve::requests(&self.manifest, &self.catalog)?.concat() {
            let environment = self.lock.environment(&request.slot()).filter(|_| request.host.name == host);
            all.extend(environment.map(|environment| (request, environment)));
        }
        if all.is_empty() {
            self.requests(&host, DEFAULT_PROFILE)?;
        }
        all.sort_by(|(a, _), (b, _)| a.profile.cmp(&b.profile));
        Ok(all)
    }

    /// This machine's environment. With no target, the first of the profile's that it can build for.
    pub fn select(&self, profile: &str, target: Option<&str>) -> Result<(Request<'_>, &Environment)> {
        self.select_on(&crate::base::host_name(), profile, target)
    }

    pub fn select_on(&self, host: &str, profile: &str, target: Option<&str>) -> Result<(Request<'_>, &Environment)> {
        let (requests, host) = (self.requests(host, profile)?, self.catalog.host(host)?);
        let wanted = target.map(|name| self.catalog.preset(&name.to_lowercase())).transpose()?;
        if let Some(preset) = wanted.filter(|preset| !host.builds_for(preset)) {
            return Err(Diagnostic::new(format!("no compiler that runs on {} builds for {}", host.cpu, preset.name))
                .hint(format!("build this target on {}", preset.platform.cpu)));
        }
        let request =
            requests.iter().find(|request| wanted.is_none_or(|preset| preset.name == request.target.value.name));
        let found = request.and_then(|request| Some((request.clone(), self.lock.environment(&request.slot())?)));
        if let Some(found) = found {
            return Ok(found);
        }
        let mut names = Vec::new();
        for host in self.hosts(profile)?.into_iter().rev() {
            names.extend(self.requests(&host.name, profile)?.iter().map(|request| &request.target.value.name));
        }
        let mut seen = BTreeSet::new();
        let names = names.into_iter().chain(wanted.map(|preset| &preset.name)).filter(|name| seen.insert(*name));
        let line = toml_edit::Value::from_iter(names);
        Err(Diagnostic::new(format!("{} is not among this project's targets", target.unwrap_or_default()))
            .hint(format!("under [build] in {}, write targets = {line}", manifest::FILE)))
    }
}
