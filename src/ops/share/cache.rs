//! Writing to the team cache, and taking trees from it.

use std::collections::BTreeMap;

use super::{Environments, Packing};
use crate::base::diagnostic::{Diagnostic, Result};
use crate::base::digest::Key;
use crate::base::progress::{Event, size};
use crate::ops::Context;
use crate::ops::realise::Realiser;
use crate::share::Wanted;
use crate::share::pull::{self, Acceptance, Offer};
use crate::share::push::{Push, Pushed};
use crate::share::remote_cache::RemoteCache;
use crate::store::{Arrived, Writer};

#[derive(Debug, clap::Args)]
pub struct PushOptions {
    /// A folder or s3://BUCKET/PREFIX [default: CUTOOL_CACHE]
    url: Option<String>,
    #[command(flatten)]
    environments: Environments,
    #[command(flatten)]
    packing: Packing,
    /// Write everything again, to mend a damaged cache
    #[arg(long)]
    force: bool,
}

/// Fetches and builds the environments if need be, and puts their trees in the cache.
pub fn push(context: &Context, args: &PushOptions) -> Result<Pushed> {
    let settings = context.settings()?;
    let address = args.url.as_ref().or(settings.cache.as_ref()).filter(|address| !address.is_empty());
    let address = address.ok_or_else(|| {
        Diagnostic::new("there is no cache to push to").hint("give a folder or an s3:// URL, or set CUTOOL_CACHE")
    })?;
    let (cache, key) = (&RemoteCache::open(address, settings)?, args.packing.key(context)?);
    cache.check_writable(settings)?;
    let (plans, _leases) = args.environments.realise(context)?;

    let wanted = Wanted::results(&plans);
    let (trees, unusable): (Vec<_>, Vec<_>) =
        wanted.values().partition(|tree| key.is_some() || tree.pinned().is_some());
    if let Some(first) = unusable.first() {
        let why = format!(
            "{} trees, such as {}, need a signature, since the lock has no hash for them",
            unusable.len(),
            first.name
        );
        let fix = "make a key with `cutool cache keygen FILE`, and pass --key FILE";
        if trees.is_empty() {
            return Err(Diagnostic::new(format!("there is nothing to push: {why}")).hint(fix));
        }
        context.warn(format_args!("{why}, and are left out; {fix}"));
    }
    context.status(format_args!("pushing {} trees", trees.len()));
    let store = &context.store()?.writer()?;
    let push = Push { store, cache, settings, key: key.as_ref(), level: args.packing.level, force: args.force };
    let pushed = push.run(&trees, &plans)?;
    context.status(format_args!(
        "wrote {} trees; {} were there; {} in all",
        pushed.written,
        pushed.present,
        size(pushed.bytes)
    ));
    Ok(pushed)
}

impl Realiser<'_> {
    /// Gives back what is still `missing`. No fault of the cache's is an error.
    pub(in crate::ops) fn take_from_cache<'w>(
        &self,
        writer: &Writer<'_>,
        mut missing: Vec<&'w Wanted<'w>>,
        arrived: Arrived<'_>,
    ) -> Result<Vec<&'w Wanted<'w>>> {
        let Some(address) = self.settings.cache.as_ref().filter(|_| !missing.is_empty()) else { return Ok(missing) };
        if self.settings.offline && address.contains("://") && !address.starts_with("file:") {
            return Ok(missing);
        }
        match RemoteCache::open(address, self.settings).and_then(|cache| Ok((self.offers(&cache, &missing)?, cache))) {
            Ok((offers, cache)) => {
                let taken = pull::run(writer, &cache, &offers, self.settings, self.progress, arrived)?;
                let status = format!("the cache had {} of {} trees", taken.len(), missing.len());
                self.progress.report(Event::Status(&status));
                missing.retain(|tree| !taken.contains(&tree.key));
            }
            Err(error) => self.progress.report(Event::Warning(&format!("not using the cache: {error}"))),
        }
        Ok(missing)
    }

    /// The listings that can be trusted. The others get one warning for each kind of fault.
    fn offers<'w>(&self, cache: &RemoteCache, missing: &[&'w Wanted<'w>]) -> Result<Vec<Offer<'w>>> {
        let keys: Vec<Key> = missing.iter().map(|tree| tree.key).collect();
        let (mut offers, mut faults) = (Vec::new(), BTreeMap::<&str, Vec<String>>::new());
        for (tree, answer) in missing.iter().zip(cache.listings(&keys, self.settings)?) {
            let offer = answer.map(|listing| Some(Offer { key: tree.key, name: &tree.name, listing: listing? }));
            let (fault, about) = match offer {
                Ok(None) => continue,
                Err(error) => ("cannot read from the cache", error.to_string()),
                Ok(Some(offer)) => match offer.check(tree.pinned(), self.settings) {
                    Acceptance::Trusted => {
                        offers.push(offer);
                        continue;
                    }
                    Acceptance::Mismatch => ("the cache's tree is not the one in the lock", tree.name.clone()),
                    Acceptance::Unsigned => {
                        ("the cache's tree is signed by none of your trusted-keys", tree.name.clone())
                    }
                },
            };
            faults.entry(fault).or_default().push(about);
        }
        for (fault, about) in faults {
            let more = if about.len() > 1 { format!(" (and {} more)", about.len() - 1) } else { String::new() };
            self.progress.report(Event::Warning(&format!("{fault}: {}{more}", about[0])));
        }
        Ok(offers)
    }
}
