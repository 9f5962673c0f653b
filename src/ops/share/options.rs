//! The options that `cache`, `bundle` and `sbom` have in common.

use std::path::PathBuf;

use crate::base::diagnostic::Result;
use crate::base::signature::SecretKey;
use crate::ops::{Context, Selection};
use crate::project::Resolved;
use crate::project::lock::Environment;
use crate::project::resolve::{Request, Unlock};
use crate::run::env::Plan;
use crate::store::Lease;

#[derive(Debug, clap::Args)]
pub struct Environments {
    /// Only this target [default: all]
    #[arg(short, long)]
    target: Option<String>,
    /// Only this profile [default: all]
    #[arg(short, long)]
    profile: Option<String>,
}

impl Environments {
    /// Those that this machine can use.
    pub fn pick<'r>(&self, resolved: &'r Resolved) -> Result<Vec<(Request<'r>, &'r Environment)>> {
        let (chosen, mut all) = (self.on_any_host(resolved)?, resolved.all()?);
        all.retain(|(_, environment)| chosen.iter().any(|chosen| chosen.slot == environment.slot));
        if all.is_empty() { Ok(vec![self.selection().pick(resolved)?]) } else { Ok(all) }
    }

    /// Those of every host in the lock.
    pub fn on_any_host<'r>(&self, resolved: &'r Resolved) -> Result<Vec<&'r Environment>> {
        let target = self.target.as_ref().map(|name| resolved.catalog.preset(&name.to_lowercase())).transpose()?;
        let is_chosen = |environment: &&Environment| {
            self.profile.as_ref().is_none_or(|profile| *profile == environment.slot.profile)
                && target.is_none_or(|target| target.name == environment.slot.target)
        };
        let chosen = Vec::from_iter(resolved.lock.environments.iter().filter(is_chosen));
        if chosen.is_empty() { Ok(vec![self.selection().pick(resolved)?.1]) } else { Ok(chosen) }
    }

    /// Picking with this says what is wrong with a choice that fits nothing.
    fn selection(&self) -> Selection {
        Selection { target: self.target.clone(), profile: self.profile.clone(), ..Selection::default() }
    }

    /// Fetches and builds them, and what stands in for their libraries with `--link-only`. They stay in the store
    /// while the leases do.
    pub fn realise(&self, context: &Context) -> Result<(Vec<Plan>, Vec<Lease>)> {
        let mut project = context.project()?;
        context.register(&project, &Selection::default())?;
        let resolved = context.lock(&mut project, Unlock::Nothing)?;
        let (mut plans, leases): (Vec<_>, _) =
            context.realise(&project, &self.pick(&resolved)?, None)?.into_iter().unzip();
        plans.extend(context.realiser()?.fetch_stand_ins(&plans)?);
        Ok((plans, leases))
    }
}

#[derive(Debug, clap::Args)]
pub struct Packing {
    /// Sign with the secret key in FILE [default: CUTOOL_SIGNING_KEY, or signing-key in the settings]
    #[arg(long, value_name = "FILE")]
    key: Option<PathBuf>,
    /// zstd's level, from 1 (fastest) to 19 (smallest) [default: 16 for a cache, 9 for a bundle]
    #[arg(long, value_parser = clap::value_parser!(i32).range(1..=19))]
    pub level: Option<i32>,
}

impl Packing {
    pub fn key(&self, context: &Context) -> Result<Option<SecretKey>> {
        SecretKey::find(self.key.as_deref(), context.settings()?.signing_key.as_deref())
    }
}
