//! Making the selected environment ready to enter.

use std::path::{Path, PathBuf};

use super::realise::{Check, Realiser};
use super::{Context, Selection};
use crate::base::diagnostic::{Diagnostic, Result};
use crate::base::progress::Event;
use crate::net;
use crate::project::Project;
use crate::project::lock::{Environment, Slot};
use crate::project::package::{Package, Unpack};
use crate::project::resolve::{self, Request, Unlock};
use crate::run::enter::{self, Entry, Ready, Summary};
use crate::run::env::Plan;
use crate::run::host::glibc::GlibcNeed;
use crate::run::host::variables;
use crate::run::{build, sandbox};
use crate::store::Lease;

impl Context {
    pub fn realiser(&self) -> Result<Realiser<'_>> {
        self.start_workers();
        Ok(Realiser {
            store: self.store()?,
            settings: self.settings()?,
            progress: &*self.progress,
            check: Check::Everything,
            intact: &[],
        })
    }

    /// The selected environment, for entering it. It will be seen at `seen_at`, or else in the store.
    pub fn ready(&self, selection: &Selection, seen_at: Option<&Path>) -> Result<Ready> {
        let ready = self.prepare(selection, seen_at, Check::Records)?;
        if let Some(changes) = ready.changes_since_last_entry() {
            self.progress.report(Event::Notice(&format!(
                "the tools have changed: {}\n      Objects that were built before are stale. CMake sees to its own; \
                 with any other build system, clean first.",
                changes.join(", ")
            )));
        }
        Ok(ready)
    }

    /// Makes the selected environment ready, and restores any of its files that are missing or changed.
    pub fn fetch(&self, selection: &Selection) -> Result<Ready> {
        self.prepare(selection, None, if self.options.offline { Check::Files } else { Check::Everything })
    }

    /// Adds the tools that come on demand to the environment `name`. The project's lock may have moved on since.
    pub fn fetch_on_demand(&self, name: &str) -> Result<()> {
        let store = self.store()?;
        let plan = store.envs()?.iter().find(|known| *known == name).and_then(|name| store.origin::<Plan>(name));
        let plan = plan.ok_or_else(|| {
            Diagnostic::new(format!("the store has no environment `{name}`")).hint("enter the shell again")
        })?;
        self.realiser()?.realise(&[plan]).map(drop).map_err(net::Error::into_diagnostic)
    }

    /// Restores the files of the selected environment, if it is in the store and some are missing or changed.
    /// Says whether there were any.
    pub fn repair_selected(&self, selection: &Selection) -> Result<bool> {
        let (store, mut project) = (self.store()?, self.project_for(selection)?);
        let resolved = self.lock_for(&mut project, selection)?;
        let (request, environment) = selection.pick(&resolved)?;
        let mut repaired = false;
        for seen_at in [None, Some(Path::new(sandbox::ENV))] {
            let plan = self.realiser()?.plan(&environment.packages, &project.root, seen_at)?;
            let name = plan.folders(store).environment().name.clone();
            if store.env_path(&name).exists() && !store.is_intact_with_parts(&name) {
                let link_only = store.is_link_only(&name);
                let realiser = Realiser { check: Check::Files, ..self.realiser()? };
                realiser.realise_project(&project, &[(request.clone(), environment)], seen_at, link_only)?;
                repaired = true;
            }
        }
        Ok(repaired)
    }

    /// As [`Self::fetch`], for every target and profile.
    pub fn fetch_all(&self, link_only: bool) -> Result<Vec<(Slot, PathBuf)>> {
        let mut project = self.project()?;
        self.register(&project, &Selection::default())?;
        let resolved = self.lock(&mut project, Unlock::Nothing)?;
        let wanted = resolved.all()?;
        let _leases = self.realiser()?.realise_project(&project, &wanted, None, link_only)?;
        // Each way to ask for one is then a look-up, also once the store is read-only.
        let prepare = |selection| self.prepare(&Selection { link_only, ..selection }, None, Check::Records);
        prepare(Selection::default())?;
        wanted
            .iter()
            .map(|(_, Environment { slot, .. })| Ok((slot.clone(), prepare(Selection::of(slot))?.path)))
            .collect()
    }

    pub(super) fn prepare(&self, selection: &Selection, seen_at: Option<&Path>, check: Check) -> Result<Ready> {
        let (store, mut project) = (self.store()?, self.project_for(selection)?);
        let key = |project: &Project| {
            let choice = [&selection.target, &selection.profile, &selection.host]
                .map(|name| name.as_deref().unwrap_or_default());
            let options = selection.with.iter().map(String::as_str).chain(selection.link_only.then_some("--link-only"));
            enter::key(store, project, choice.into_iter().chain(options), seen_at)
        };
        let cached = Entry::look_up(store, &project, key(&project)).filter(|(entry, _)| {
            check == Check::Records || {
                self.start_workers();
                store.is_intact_with_parts(&entry.env) && entry.on_demand.iter().all(|part| store.is_intact(part))
            }
        });
        self.register(&project, selection)?;
        if let Some((entry, lease)) = cached {
            return Ready::new(store, entry, project.root, lease, seen_at);
        }
        // Most of the new environment is likely the last one's, whose files other cores can check while the lock is read.
        let (realiser, root, mut intact) = (self.realiser()?, project.root.clone(), Vec::new());
        let resolved = rayon::in_place_scope(|scope| {
            if check != Check::Records {
                scope.spawn(|_| intact = store.intact_parts_of_last_entry(&root));
            }
            self.lock_for(&mut project, selection)
        })?;
        let realiser = Realiser { check, intact: &intact, ..realiser };
        let (request, environment) = selection.pick(&resolved)?;
        let glibc_fits = self.report_glibc(&request, environment);
        // Taken first, so that an edit during the build shows next time.
        let paths = environment.packages.iter().filter_map(|package| package.build.as_ref()?.path.clone());
        let sources = paths.map(|path| (path.clone(), build::fingerprint(&project.root.join(path)))).collect();
        let reduced = self.without_unreachable_tools(environment, seen_at)?;
        let wanted = [(request.clone(), reduced.as_ref().unwrap_or(environment))];
        let (plan, lease) = realiser.realise_project(&project, &wanted, seen_at, selection.link_only)?.remove(0);
        let folders = plan.folders(store);
        let description = folders.description(store)?;
        let on_demand = folders.all().iter().filter(|folder| folder.on_demand);
        let entry = Entry {
            env: description.name,
            host_cpu: request.host.cpu.clone(),
            profile: request.profile.clone(),
            target: environment.slot.target.clone(),
            with: selection.with.clone(),
            link_only: selection.link_only,
            on_demand: on_demand.map(|folder| folder.name.clone()).collect(),
            variables: description.variables,
            shell: resolved.manifest.profile(&request.profile)?.shell.clone(),
            access: request.host.shell.clone(),
            sources,
            summary: Summary::of(&plan, &environment.gpus).to_text(),
        };
        // A warning that still applies is given each time.
        if reduced.is_none() && glibc_fits {
            // A read-only store takes the long way each time.
            let _ = store.cache(key(&project), &entry);
        }
        Ready::new(store, entry, project.root, lease, seen_at)
    }

    /// A sandbox gets the tools that come on demand at its start. With no network, it does without those that the
    /// store lacks, since most builds never ask for them. `None` if there are no such tools.
    fn without_unreachable_tools(
        &self,
        environment: &Environment,
        seen_at: Option<&Path>,
    ) -> Result<Option<Environment>> {
        let store = self.store()?;
        let is_unreachable = |package: &Package| {
            let is_absent = |(unpack, archive): (&Unpack, _)| store.tree(unpack.tree_key(archive)).is_none();
            package.on_demand && package.archives().any(is_absent)
        };
        if seen_at.is_none() || !self.options.offline || !environment.packages.iter().any(is_unreachable) {
            return Ok(None);
        }
        let mut reduced = environment.clone();
        reduced
            .packages
            .iter_mut()
            .filter(|package| is_unreachable(package))
            .for_each(|package| package.unpack.clear());
        Ok(Some(reduced))
    }

    /// Tells the user of each tool that needs a newer glibc than cutool does, and says whether all can start here.
    fn report_glibc(&self, request: &Request<'_>, environment: &Environment) -> bool {
        let needs = GlibcNeed::all(request.catalog, environment);
        for need in &needs {
            if !need.is_met() {
                self.warn(format_args!("{need}, so it will not start\nhint: {}", need.hint()));
            } else if std::env::var_os(variables::PROJECT).is_none() {
                // Inside a shell it has been said.
                self.status(need);
            }
        }
        needs.iter().all(GlibcNeed::is_met)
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
        self.realiser()?.realise_project(project, wanted, seen_at, false)
    }
}

impl Realiser<'_> {
    /// As [`Self::realise`], with errors that say what the project could do instead.
    fn realise_project(
        &self,
        project: &Project,
        wanted: &[(Request<'_>, &Environment)],
        seen_at: Option<&Path>,
        link_only: bool,
    ) -> Result<Vec<(Plan, Lease)>> {
        let plans = wanted.iter().map(|(_, environment)| self.plan(&environment.packages, &project.root, seen_at));
        let plans = plans.map(|plan| Ok(Plan { link_only, ..plan? })).collect::<Result<Vec<_>>>()?;
        match self.realise(&plans) {
            Ok(leases) => Ok(plans.into_iter().zip(leases).collect()),
            Err(net::Error::Other(error)) => Err(error),
            Err(net::Error::Unavailable(hash, mut error)) => {
                let store = self.store;
                if !link_only && plans.iter().any(|plan| store.is_link_only(&plan.folders(store).environment().name)) {
                    error = error
                        .note("this environment was fetched with --link-only, so it has stubs in place of the GPU libraries")
                        .hint("to build and run nothing, pass --link-only");
                }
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
