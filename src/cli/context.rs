//! The steps that commands share: finding the project, locking it, and making an environment ready.

use std::cell::OnceCell;
use std::path::{Path, PathBuf};

use super::Global;
use super::output::{Terminal, Verbosity};
use crate::catalog::Catalog;
use crate::conda::Lists;
use crate::diagnostic::{Diagnostic, Result};
use crate::enter::{self, Entry, Ready};
use crate::env::Plan;
use crate::lock::Environment;
use crate::manifest::{self, DEFAULT_PROFILE, Manifest, Spanned, Tool};
use crate::project::{Project, Resolved};
use crate::realise::Realiser;
use crate::resolve::{self, Request, Unlock};
use crate::settings::{self, Settings};
use crate::store::{Lease, Store};
use crate::{build, fetch, package};

/// Which of the project's environments a command is about.
#[derive(Debug, Clone, Default, clap::Args, serde::Serialize)]
pub struct Selection {
    /// One of the manifest's targets [default: its first]
    #[arg(short, long)]
    pub target: Option<String>,
    /// One of the manifest's profiles
    #[arg(short, long)]
    pub profile: Option<String>,
    /// Add a tool for this command only, as TOOL or TOOL@VERSION; needs no manifest
    #[arg(long, value_name = "TOOL")]
    pub with: Vec<String>,
}

impl Selection {
    pub fn profile(&self) -> &str {
        self.profile.as_deref().unwrap_or(DEFAULT_PROFILE)
    }

    pub fn pick<'r>(&self, resolved: &'r Resolved) -> Result<(Request<'r>, &'r Environment)> {
        resolved.select(self.profile(), self.target.as_deref())
    }
}

pub struct Context {
    global: Global,
    pub cwd: PathBuf,
    pub terminal: Terminal,
    pub conda_lists: Lists,
    store: OnceCell<Store>,
    settings: OnceCell<Settings>,
}

fn once<T>(cell: &OnceCell<T>, make: impl FnOnce() -> Result<T>) -> Result<&T> {
    cell.get().map_or_else(|| make().map(|value| cell.get_or_init(|| value)), Ok)
}

impl Context {
    pub fn new(global: Global) -> Result<Self> {
        if let Some(directory) = &global.directory {
            let failed = |error| Diagnostic::from(error).context(format_args!("cannot enter {}", directory.display()));
            std::env::set_current_dir(directory).map_err(failed)?;
        }
        let verbosity = match (global.quiet, global.verbose) {
            (true, _) => Verbosity::Quiet,
            (_, true) => Verbosity::Verbose,
            _ => Verbosity::Normal,
        };
        let cwd = std::env::current_dir()
            .map_err(|error| Diagnostic::from(error).context("cannot tell the working folder"))?;
        Ok(Self {
            global,
            cwd,
            terminal: Terminal::new(verbosity),
            conda_lists: Lists::default(),
            store: OnceCell::new(),
            settings: OnceCell::new(),
        })
    }

    pub fn store(&self) -> Result<&Store> {
        once(&self.store, || Ok(Store::new(&settings::home()?)))
    }

    pub fn settings(&self) -> Result<&Settings> {
        once(&self.settings, || {
            let mut settings = Settings::load()?;
            settings.offline = self.global.offline;
            settings.unconfined_builds |= self.global.unconfined_builds;
            Ok(settings)
        })
    }

    pub fn realiser(&self) -> Result<Realiser<'_>> {
        Ok(Realiser { store: self.store()?, settings: self.settings()?, progress: &self.terminal })
    }

    pub fn project(&self) -> Result<Project> {
        Project::find(&self.cwd)?.ok_or_else(|| {
            Diagnostic::new(format!("there is no {} in {} or above it", manifest::FILE, self.cwd.display()))
                .hint("run `cutool init`, or try a tool without a project: `cutool shell --with cuda@13`")
        })
    }

    /// The project here, or else an empty one.
    pub fn any_project(&self) -> Result<Project> {
        Project::find(&self.cwd)?.map_or_else(|| Project::unsaved(&self.cwd, ""), Ok)
    }

    pub fn project_for(&self, selection: &Selection) -> Result<Project> {
        if selection.with.is_empty() { self.project() } else { self.any_project() }
    }

    /// The shipped recipes, and those of the project here if there is one.
    pub fn catalog(&self) -> Result<Catalog> {
        self.any_project()?.catalog()
    }

    /// Brings the lock up to date with the manifest, unless `--locked` forbids it.
    pub fn lock(&self, project: &mut Project, unlock: Unlock<'_>) -> Result<Resolved> {
        let resolved = self.resolve(project, unlock)?;
        self.save_lock(project, &resolved)?;
        Ok(resolved)
    }

    /// As [`Self::lock`], but writes nothing.
    pub fn resolve(&self, project: &Project, unlock: Unlock<'_>) -> Result<Resolved> {
        match (self.global.locked, unlock) {
            (true, Unlock::Nothing) => project.locked(),
            (true, _) => Err(Diagnostic::new("--locked forbids changing the lock").hint("run the command without it")),
            (false, _) => project.resolve(Manifest::parse(&project.manifest)?, unlock, self),
        }
    }

    pub fn save_lock(&self, project: &mut Project, resolved: &Resolved) -> Result<()> {
        if let Some(old) = project.save_lock(&resolved.lock)? {
            super::lock::report_changes(self, &old, &resolved.lock);
        }
        Ok(())
    }

    /// As [`Self::lock`]; but tools from `--with` give a lock that is never saved.
    pub fn lock_for(&self, project: &mut Project, selection: &Selection) -> Result<Resolved> {
        if selection.with.is_empty() {
            return self.lock(project, Unlock::Nothing);
        }
        let mut profile = Manifest::parse(&project.manifest)?.profile(selection.profile())?.clone();
        selection.with.iter().try_for_each(|tool| Tool::from_argument(tool).map(|tool| profile.require(tool)))?;
        profile.targets = selection
            .target
            .iter()
            .map(|target| Spanned::bare(target.to_lowercase()))
            .chain(profile.targets)
            .take(1)
            .collect();
        project.resolve(
            Manifest { profiles: [(selection.profile().to_owned(), profile)].into() },
            Unlock::Nothing,
            self,
        )
    }

    /// The selected environment, as it will be seen at `seen_at` or else in the store.
    pub fn ready(&self, selection: &Selection, seen_at: Option<&Path>) -> Result<Ready> {
        let (store, mut project) = (self.store()?, self.project_for(selection)?);
        let cached = Ready::look_up(store, &project, enter::key(store, &project, &(selection, seen_at)));
        self.register(&project, selection)?;
        if let Some(ready) = cached {
            return Ok(ready);
        }
        let resolved = self.lock_for(&mut project, selection)?;
        let (request, environment) = selection.pick(&resolved)?;
        // Taken first, so that an edit during the build shows next time.
        let paths = environment.packages.iter().filter_map(|package| package.build.as_ref()?.path.clone());
        let sources = paths.map(|path| (path.clone(), build::fingerprint(&project.root.join(path)))).collect();
        let (plan, lease) = self.realise(&project, &[(request.clone(), environment)], seen_at)?.remove(0);
        let entry = Entry {
            env: plan.name(store),
            profile: request.profile.clone(),
            variables: package::variables(&plan.packages),
            shell: resolved.manifest.profile(&request.profile)?.shell.clone(),
            access: request.host.shell.clone(),
            sources,
        };
        // A read-only store takes the long way each time.
        let _ = store.cache(enter::key(store, &project, &(selection, seen_at)), &entry);
        Ok(Ready { path: store.env_path(&entry.env), entry, project: project.root, lease })
    }

    /// Tells `gc` about the project.
    pub fn register(&self, project: &Project, selection: &Selection) -> Result<()> {
        if selection.with.is_empty() {
            // A store that cannot be written cannot be collected by this user either.
            let _ = self.store()?.add_root(&project.root);
        }
        Ok(())
    }

    /// One plan and one lease for each of `wanted`.
    pub fn realise(
        &self,
        project: &Project,
        wanted: &[(Request<'_>, &Environment)],
        seen_at: Option<&Path>,
    ) -> Result<Vec<(Plan, Lease)>> {
        let realiser = self.realiser()?;
        let plans = wanted.iter().map(|(_, environment)| realiser.plan(&environment.packages, &project.root, seen_at));
        let plans = plans.collect::<Result<Vec<_>>>()?;
        match realiser.realise(&plans) {
            Ok(leases) => Ok(plans.into_iter().zip(leases).collect()),
            Err(fetch::Error::Other(error)) => Err(error),
            Err(fetch::Error::Unavailable(hash, error)) => {
                let mut packages = wanted.iter().flat_map(|(request, environment)| {
                    environment.packages.iter().map(move |package| (request, package))
                });
                let owner =
                    packages.find(|(_, package)| package.archives().any(|(_, archive)| archive.sha256 == *hash));
                let Some((request, package)) = owner else { return Err(error) };
                let others: Vec<String> =
                    resolve::alternatives(request, package).iter().map(|recipe| recipe.label()).collect();
                Err(if others.is_empty() {
                    error
                } else {
                    error.hint(format!("other recipes of {} fit too: {}", package.tool, others.join(", ")))
                })
            }
        }
    }
}
