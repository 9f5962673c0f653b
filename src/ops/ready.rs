//! Making the selected environment ready to enter.

use std::path::Path;

use super::realise::Realiser;
use super::{Context, Selection};
use crate::base::diagnostic::Result;
use crate::net;
use crate::project::lock::Environment;
use crate::project::resolve::{self, Request};
use crate::project::{Project, package};
use crate::run::build;
use crate::run::enter::{self, Entry, Ready};
use crate::run::env::Plan;
use crate::store::Lease;

impl Context {
    pub fn realiser(&self) -> Result<Realiser<'_>> {
        Ok(Realiser { store: self.store()?, settings: self.settings()?, progress: &*self.progress })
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
            Err(net::Error::Other(error)) => Err(error),
            Err(net::Error::Unavailable(hash, error)) => {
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
