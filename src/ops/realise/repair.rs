//! Puts right what a check of the whole store has found.

use std::collections::BTreeSet;

use super::Realiser;
use crate::base::diagnostic::{Diagnostic, Result};
use crate::base::progress::Event;
use crate::net;
use crate::run::env::Plan;
use crate::store::{Damage, Fault, Tree, Writer, linked_folders};

impl Realiser<'_> {
    /// Mends whatever a power cut may have torn, before any of it is used. Gives the folders that are still damaged.
    pub fn recover(&self) -> Result<Vec<String>> {
        if let Some(torn) = self.store.torn_folders().filter(Vec::is_empty) {
            return Ok(torn);
        }
        let _turn = self.store.take_turn_to_check();
        if let Some(torn) = self.store.torn_folders().filter(|torn| torn.is_empty() || self.store.writer().is_err()) {
            return Ok(torn);
        }
        // A power cut adds no files.
        let check = || {
            Ok::<_, Diagnostic>(Vec::from_iter(
                self.store.verify()?.into_iter().filter(|damage| damage.fault != Fault::Stray),
            ))
        };
        let mut damage = check()?;
        if let Some(first) = damage.first() {
            self.warn(format!("the store is damaged, perhaps by a power cut ({first}); repairing it"));
            // Only those who need a damaged folder are stopped.
            self.repair(&damage).unwrap_or_else(|error| self.warn(format!("cannot repair the store: {error}")));
            damage = check()?;
        }
        let torn = Vec::from_iter(damage.into_iter().filter_map(|damage| damage.env).collect::<BTreeSet<_>>());
        self.store.record_check(&torn);
        Ok(torn)
    }

    fn warn(&self, text: String) {
        self.progress.report(Event::Warning(&text));
    }

    /// Fetches or builds again what is damaged, and puts it back in each folder.
    pub fn repair(&self, damage: &[Damage]) -> Result<()> {
        let writer = self.store.writer()?;
        writer.discard(damage)?;
        let damaged: BTreeSet<&String> = damage.iter().filter_map(|damage| damage.env.as_ref()).collect();
        for name in damaged.into_iter().filter(|name| self.store.env_path(name).exists()) {
            let mut users = self.store.envs()?;
            users.retain(|user| linked_folders(&self.store.env_path(user)).contains(name));
            users.push(name.clone());
            // What cannot be mended must not be entered. Its project will make it again.
            if let Err(error) = self.restore(&writer, name, &users) {
                users.sort_by_cached_key(|user| self.store.assembly(user).is_some_and(|assembly| assembly.is_part));
                for user in &users {
                    if !self.store.remove_env(user)? {
                        return Err(error.hint("leave the shells that use this environment, and repair again"));
                    }
                }
                self.warn(format!("{error}; removed {name}, which the next fetch makes again"));
            }
        }
        Ok(())
    }

    /// Mends the folder `name` by the plan of any environment among its `users`.
    fn restore(&self, writer: &Writer<'_>, name: &str, users: &[String]) -> Result<()> {
        let mut plans = Vec::from_iter(users.iter().filter_map(|user| self.store.origin::<Plan>(user)));
        // It gets stubs only if no user has the real libraries.
        plans.sort_by_key(|plan| plan.link_only);
        for plan in plans {
            let folders = plan.folders(self.store);
            // In a store that was moved, the plan gives other names.
            let Some(folder) = folders.all().iter().find(|folder| folder.name == name) else { continue };
            let trees =
                self.trees(writer, &plan, &folders, &[folder], &|_, _| ()).map_err(net::Error::into_diagnostic)?;
            let layers: Vec<&Tree> = folder.assembly.layers.iter().map(|layer| &trees[&layer.tree]).collect();
            return writer.restore(name, &folder.assembly, &layers, &(!folder.assembly.is_part).then_some(&plan));
        }
        Err(Diagnostic::new(format!("no record says how to make {name}")))
    }
}
