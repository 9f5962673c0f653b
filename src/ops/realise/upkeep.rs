//! Repair and collection, which need to know what environments are made from.

use std::collections::BTreeSet;
use std::path::Path;

use super::Realiser;
use crate::base::diagnostic::{Diagnostic, Result};
use crate::base::progress::Event;
use crate::net;
use crate::project::Project;
use crate::run::env::Plan;
use crate::run::sandbox;
use crate::store::{Collected, Damage, Wanted};

impl Realiser<'_> {
    /// Mends whatever a power cut may have torn, before any of it is used.
    pub fn recover(&self) -> Result<()> {
        let damage = self.store.verify_earlier_boots()?;
        let Some(first) = damage.first() else { return Ok(()) };
        self.progress
            .report(Event::Warning(&format!("the store is damaged, perhaps by a power cut ({first}); repairing it")));
        self.repair(&damage)
    }

    /// Fetches or builds again what is damaged, and puts it back in each environment.
    pub fn repair(&self, damage: &[Damage]) -> Result<()> {
        let writer = self.store.writer()?;
        writer.discard(damage)?;
        for env in damage.iter().filter_map(|damage| damage.env.as_ref()).collect::<BTreeSet<_>>() {
            let assembly = self.store.assembly(env);
            let restored = match assembly.as_ref().and_then(|assembly| Some((assembly, Plan::of_assembly(assembly)?))) {
                Some((assembly, plan)) => {
                    (self.trees(&writer, &plan, assembly, &|_, _| ()).map_err(net::Error::into_diagnostic))
                        .and_then(|trees| writer.restore(env, assembly, &trees))
                }
                None => Err(Diagnostic::new(format!("the record of the environment {env} is lost"))),
            };
            // What cannot be mended must not be entered. Its project will make it again.
            if let Err(error) = restored {
                if !self.store.remove_env(env)? {
                    return Err(error.hint("leave the shells that use this environment, and repair again"));
                }
                self.progress
                    .report(Event::Warning(&format!("{error}; removed {env}, which the next fetch makes again")));
            }
        }
        Ok(())
    }

    /// Removes what no known project and no running shell uses.
    pub fn gc(&self) -> Result<Collected> {
        let waiting = || self.progress.report(Event::Status("waiting for other cutool commands to finish"));
        self.store.gc(waiting, || {
            let mut wanted = Wanted::default();
            for (root, link) in self.store.roots()? {
                match Project::open(&root) {
                    Ok(None) => fs_err::remove_file(link)?,
                    project => project
                        .and_then(|project| project.iter().try_for_each(|project| self.want(project, &mut wanted)))
                        .map_err(|error| {
                            error.hint(format!(
                                "gc cannot tell what {} uses; mend it, or remove {}",
                                root.display(),
                                link.display()
                            ))
                        })?,
                }
            }
            Ok(wanted)
        })
    }

    fn want(&self, project: &Project, wanted: &mut Wanted) -> Result<()> {
        for environment in project.lock()?.environments {
            // Without its source folder a build cannot be made or entered, but the other tools are still wanted.
            let plan = self.plan(&environment.packages, &project.root, None);
            let mut plan =
                plan.unwrap_or(Plan { packages: environment.packages, folders: Default::default(), seen_at: None });
            wanted.trees.extend(plan.assembly().layers.iter().map(|layer| layer.tree));
            wanted.envs.insert(plan.name(self.store));
            plan.seen_at = Some(Path::new(sandbox::ENV).to_owned());
            wanted.envs.insert(plan.name(self.store));
        }
        Ok(())
    }
}
