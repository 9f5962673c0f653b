//! From a locked environment to a folder that is ready.

mod unpack;
mod upkeep;

use std::collections::BTreeSet;
use std::path::Path;

use rayon::prelude::*;
use unpack::UnpackJob;

use crate::base::artifact::Artifact;
use crate::base::diagnostic::{Diagnostic, Result};
use crate::base::digest::Key;
use crate::base::progress::{Event, Progress};
use crate::base::settings::Settings;
use crate::net::{self, Error};
use crate::project::package::{Build, Package, Unpack};
use crate::run::build::{self, Isolation};
use crate::run::env::{self, Plan};
use crate::share::Wanted;
use crate::store::{Assembly, Draft, Lease, Store, Tree, Writer};

/// Told of a tree, by its key, once it is whole in the store.
type Arrived<'a> = &'a (dyn Fn(Key, &Tree) + Sync);

pub struct Realiser<'a> {
    pub store: &'a Store,
    pub settings: &'a Settings,
    pub progress: &'a dyn Progress,
}

impl Realiser<'_> {
    /// Reads the folders that `packages` are built from, which are relative to `project`.
    pub fn plan(&self, packages: &[Package], project: &Path, seen_at: Option<&Path>) -> Result<Plan> {
        let mut plan =
            Plan { packages: packages.to_vec(), folders: Default::default(), seen_at: seen_at.map(Path::to_owned) };
        for (tool, path) in
            packages.iter().filter_map(|package| Some((&package.tool, package.build.as_ref()?.path.as_ref()?)))
        {
            let folder = build::source_folder(project, path, self.settings);
            let folder = folder.and_then(|folder| Ok((folder.clone(), build::hash_folder(&folder)?)));
            plan.folders.insert(
                tool.clone(),
                folder.map_err(|error| error.context(format_args!("cannot read the source of {tool}")))?,
            );
        }
        Ok(plan)
    }

    /// Makes each environment unless it is there, and claims it. Writes nothing if all are there.
    pub fn realise(&self, plans: &[Plan]) -> Result<Vec<Lease>, Error> {
        self.recover()?;
        let ready: Option<Vec<Lease>> = plans.iter().map(|plan| self.store.lease(&plan.name(self.store))).collect();
        if let Some(leases) = ready {
            return Ok(leases);
        }
        let writer = self.store.writer()?;
        let names: Vec<String> = plans.iter().map(|plan| plan.name(self.store)).collect();
        let _turn = writer.take_turn(&Key::builder("fetch").list(&names).finish().short())?;
        if plans.len() == 1 {
            return plans.iter().map(|plan| self.make(&writer, plan)).collect();
        }
        self.fetch_archives(&writer, plans)?;
        // The cache has now given all that it has.
        let settings = &Settings { cache: None, ..self.settings.clone() };
        plans.iter().map(|plan| Realiser { settings, ..*self }.make(&writer, plan)).collect()
    }

    fn make(&self, writer: &Writer<'_>, plan: &Plan) -> Result<Lease, Error> {
        let name = plan.name(self.store);
        if let Some(lease) = self.store.lease(&name) {
            return Ok(lease);
        }
        let assembly = plan.assembly();
        let draft = Draft::new(writer, &assembly)?;
        let trees = self.trees(writer, plan, &assembly, &|key, tree| draft.link(key, tree))?;
        draft.publish(&name, &trees)?;
        Ok(self.store.lease(&name).ok_or_else(vanished)?)
    }

    /// The tree of each layer, fetched, built or written if it is not in the store. `arrived` gets those that
    /// can be used while archives are still being unpacked.
    fn trees(
        &self,
        writer: &Writer<'_>,
        plan: &Plan,
        assembly: &Assembly,
        arrived: Arrived<'_>,
    ) -> Result<Vec<Tree>, Error> {
        let wanted = Wanted::results([plan]);
        let find = |key| wanted.get(&key).map_or_else(|| self.store.whole_tree(key), |tree| tree.find_in(self.store));
        let mut trees: Vec<_> = assembly.layers.par_iter().map(|layer| find(layer.tree)).collect();
        let missing =
            assembly.layers.iter().zip(&trees).filter(|(_, tree)| tree.is_none()).map(|(layer, _)| layer.tree);
        let missing: BTreeSet<Key> = missing.collect();

        let absent: Vec<_> = wanted.values().filter(|tree| missing.contains(&tree.key)).collect();
        if !absent.is_empty() {
            let present = assembly.layers.iter().zip(&trees).filter_map(|(layer, tree)| Some((layer, tree.as_ref()?)));
            rayon::in_place_scope(|scope| {
                present.for_each(|(layer, tree)| scope.spawn(|_| arrived(layer.tree, tree)));
                self.fetch(writer, std::slice::from_ref(plan), absent, arrived)
            })?;
        }
        for package in &plan.packages {
            if let Some(key) = env::own_files_key(package).filter(|key| missing.contains(key)) {
                let mut staging = writer.stage()?;
                let tree = env::stage_own_files(package, &mut staging)?;
                staging.publish([(key, &tree)])?;
            }
        }
        for (package, build) in
            plan.builds().filter(|(package, build)| missing.contains(&plan.build_key(package, build)))
        {
            self.build(writer, plan, package, build)?;
        }
        trees.par_iter_mut().zip(&assembly.layers).for_each(|(tree, layer)| {
            *tree = tree.take().or_else(|| self.store.tree(layer.tree));
        });
        Ok(trees.into_iter().collect::<Option<_>>().ok_or_else(vanished)?)
    }

    /// All in one go, so that the largest archive of any environment comes first.
    fn fetch_archives(&self, writer: &Writer<'_>, plans: &[Plan]) -> Result<(), Error> {
        let wanted = Wanted::results(plans);
        let missing = wanted.par_iter().map(|(_, tree)| tree).filter(|tree| tree.find_in(self.store).is_none());
        self.fetch(writer, plans, missing.collect(), &|_, _| ())
    }

    /// Takes the `missing` trees from the cache or else from their archives, and gets the sources of the rest.
    fn fetch<'w>(
        &self,
        writer: &Writer<'_>,
        plans: &[Plan],
        missing: Vec<&'w Wanted<'w>>,
        arrived: Arrived<'_>,
    ) -> Result<(), Error> {
        let mut missing = self.take_from_cache(writer, missing)?;
        let sources = Wanted::sources(plans, |build| missing.iter().any(|tree| tree.key == build));
        let absent = sources.values().filter(|source| source.find_in(self.store).is_none());
        missing.extend(self.take_from_cache(writer, absent.collect())?);
        self.unpack(writer, missing.iter().filter_map(|tree| tree.archive), arrived)
    }

    pub(super) fn unpack<'p>(
        &self,
        writer: &'p Writer<'p>,
        archives: impl IntoIterator<Item = (&'p Unpack, &'p Artifact)>,
        arrived: Arrived<'p>,
    ) -> Result<(), Error> {
        let jobs = UnpackJob::group(writer, archives, arrived);
        if jobs.is_empty() {
            return Ok(());
        }
        net::run(&jobs, self.settings, writer.scratch()?.path(), self.progress)
    }

    fn build(&self, writer: &Writer<'_>, plan: &Plan, package: &Package, build: &Build) -> Result<(), Error> {
        let key = plan.build_key(package, build);
        let _turn = writer.take_turn(&key.short())?;
        if self.store.whole_tree(key).is_some() {
            return Ok(());
        }
        let isolation = Isolation::available(self.settings)?;
        let tools = plan.for_build(package, build, isolation.env_path());
        let _lease = self.make(writer, &tools)?;
        let task = build::Task {
            key,
            build,
            folder: plan.folders.get(&package.tool),
            env: &self.store.env_path(&tools.name(self.store)),
            variables: crate::project::package::variables(&tools.packages),
        };
        let log = task.log_path(self.store);
        self.progress.report(Event::Status(&format!(
            "building {} {} (log: {})",
            package.tool,
            package.version,
            log.display()
        )));
        Ok(task.run(writer, isolation).map_err(|error| error.context(format_args!("cannot build {}", package.tool)))?)
    }
}

fn vanished() -> Diagnostic {
    Diagnostic::new("something removed files from the store while they were being used").hint("run the command again")
}
