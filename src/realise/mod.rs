//! From a locked environment to a folder that is ready: the only caller of `fetch`, `build` and `env`.

mod unpack;
mod upkeep;

use std::collections::BTreeSet;
use std::path::Path;

use rayon::prelude::*;
use unpack::UnpackJob;

use crate::build::{self, Isolation};
use crate::diagnostic::{Diagnostic, Result};
use crate::digest::Digest;
use crate::env::{self, Plan};
use crate::fetch::{self, Error};
use crate::package::{Build, Package};
use crate::progress::{Event, Progress};
use crate::settings::Settings;
use crate::store::{Assembly, Lease, Store, Tree, Writer};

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
        let _turn = writer.take_turn(&Digest::of_value(&names).short())?;
        if plans.len() > 1 {
            self.fetch_archives(&writer, plans)?;
        }
        plans.iter().map(|plan| self.make(&writer, plan)).collect()
    }

    fn make(&self, writer: &Writer<'_>, plan: &Plan) -> Result<Lease, Error> {
        let name = plan.name(self.store);
        if let Some(lease) = self.store.lease(&name) {
            return Ok(lease);
        }
        let assembly = plan.assembly();
        writer.assemble(&name, &assembly, &self.trees(writer, plan, &assembly)?)?;
        Ok(self.store.lease(&name).ok_or_else(vanished)?)
    }

    /// The tree of each layer, fetched, built or written if it is not in the store.
    fn trees(&self, writer: &Writer<'_>, plan: &Plan, assembly: &Assembly) -> Result<Vec<Tree>, Error> {
        let mut trees: Vec<_> = assembly.layers.par_iter().map(|layer| self.store.whole_tree(layer.tree)).collect();
        let missing =
            assembly.layers.iter().zip(&trees).filter(|(_, tree)| tree.is_none()).map(|(layer, _)| layer.tree);
        let missing: BTreeSet<Digest> = missing.collect();

        self.fetch(writer, [plan], &missing)?;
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
        let keys: BTreeSet<Digest> =
            plans.iter().flat_map(|plan| plan.assembly().layers).map(|layer| layer.tree).collect();
        self.fetch(writer, plans, &keys.into_par_iter().filter(|key| self.store.whole_tree(*key).is_none()).collect())
    }

    /// Fetches the `missing` trees that come from archives, and the sources of those that are built.
    fn fetch<'p>(
        &self,
        writer: &Writer<'_>,
        plans: impl IntoIterator<Item = &'p Plan>,
        missing: &BTreeSet<Digest>,
    ) -> Result<(), Error> {
        let mut wanted = Vec::new();
        for plan in plans {
            let unpacked = plan.packages.iter().flat_map(|package| &package.unpack).flat_map(|unpack| unpack.each());
            wanted.extend(unpacked.filter(|(unpack, archive)| missing.contains(&unpack.tree_key(archive))));
            let unbuilt = plan.builds().filter(|(package, build)| missing.contains(&plan.build_key(package, build)));
            let sources = unbuilt.flat_map(|(_, build)| &build.source).flat_map(|unpack| unpack.each());
            wanted
                .extend(sources.filter(|(unpack, archive)| self.store.whole_tree(unpack.tree_key(archive)).is_none()));
        }
        if wanted.is_empty() {
            return Ok(());
        }
        fetch::run(&UnpackJob::group(writer, wanted), self.settings, writer.scratch()?.path(), self.progress)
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
            variables: crate::package::variables(&tools.packages),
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
