//! From a locked environment to store folders that are ready.

mod repair;
mod unpack;

use std::borrow::Cow;
use std::collections::{BTreeMap, BTreeSet};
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
use crate::run::env::{Folder, Folders, Plan, Trees};
use crate::share::Wanted;
use crate::store::{Arrived, FolderBuilder, Lease, Store, Tree, Writer};

/// How closely the folders that are already in the store are looked at.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Check {
    /// One `stat` for each folder.
    Records,
    /// One `stat` for each file.
    Files,
    /// The same, and tools that come on demand must be there too.
    Everything,
}

pub struct Realiser<'a> {
    pub store: &'a Store,
    pub settings: &'a Settings,
    pub progress: &'a dyn Progress,
    pub check: Check,
    /// The store folders whose files this command has checked already.
    pub intact: &'a [String],
}

impl Realiser<'_> {
    /// Reads the folders that `packages` are built from, which are relative to `project`.
    pub fn plan(&self, packages: &[Package], project: &Path, seen_at: Option<&Path>) -> Result<Plan> {
        let mut plan = Plan {
            packages: packages.to_vec(),
            sources: BTreeMap::new(),
            seen_at: seen_at.map(Path::to_owned),
            link_only: false,
        };
        for (tool, path) in
            packages.iter().filter_map(|package| Some((&package.tool, package.build.as_ref()?.path.as_ref()?)))
        {
            let folder = build::source_folder(project, path, self.settings);
            let folder = folder.and_then(|folder| Ok((folder.clone(), build::hash_folder(&folder)?)));
            plan.sources.insert(
                tool.clone(),
                folder.map_err(|error| error.context(format_args!("cannot read the source of {tool}")))?,
            );
        }
        Ok(plan)
    }

    /// Makes or mends each environment unless it is whole, and claims it. Writes nothing if all are.
    pub fn realise(&self, plans: &[Plan]) -> Result<Vec<Lease>, Error> {
        let plans = &*self.without_downgrades(plans);
        let folders: Vec<Folders<'_>> = plans.iter().map(|plan| plan.folders(self.store)).collect();
        let torn = self.recover()?;
        if let Some(folder) = folders.iter().flat_map(Folders::all).find(|folder| torn.contains(&folder.name)) {
            let error = Diagnostic::new(format!("{} is damaged", self.store.env_path(&folder.name).display()));
            return Err(error.hint("run `cutool store verify --repair` as a user who can write to the store").into());
        }
        let claim = |folders: &Folders<'_>| {
            self.store.lease(&folders.environment().name).filter(|_| self.unready(folders).is_empty())
        };
        if let Some(leases) = folders.iter().map(claim).collect() {
            return Ok(leases);
        }
        let writer = self.store.writer()?;
        let names = folders.iter().map(|folders| &folders.environment().name);
        let _turn = writer.take_turn(&Key::builder("fetch").list(names).finish().short())?;
        if let ([plan], [folders]) = (plans, &folders[..]) {
            return Ok(vec![self.make(&writer, plan, folders)?]);
        }
        self.fetch_archives(&writer, plans)?;
        // The cache has now given all that it has.
        let settings = &Settings { cache: None, ..self.settings.clone() };
        let make = |(plan, folders)| Realiser { settings, ..*self }.make(&writer, plan, folders);
        plans.iter().zip(&folders).map(make).collect()
    }

    /// A damaged folder that had the real libraries may be part of a complete environment, so it must get them back.
    fn without_downgrades<'p>(&self, plans: &'p [Plan]) -> Cow<'p, [Plan]> {
        let was_complete = |folder: &&Folder| {
            let name = &folder.name;
            folder.assembly.is_link_only && self.store.env_path(name).exists() && !self.store.is_link_only(name)
        };
        let would_downgrade =
            |plan: &Plan| plan.link_only && self.unready(&plan.folders(self.store)).iter().any(was_complete);
        if plans.iter().any(would_downgrade) {
            plans.iter().map(|plan| plan.with_link_only(false)).collect()
        } else {
            plans.into()
        }
    }

    /// Puts the trees that `plans` would have with `--link-only` in the store. Gives the plans that have any.
    pub fn fetch_stand_ins(&self, plans: &[Plan]) -> Result<Vec<Plan>> {
        let has_stand_ins =
            |plan: &&Plan| plan.packages.iter().flat_map(|it| &it.unpack).any(|it| !it.is_fetched(false));
        let plans = Vec::from_iter(plans.iter().filter(has_stand_ins).map(|plan| plan.with_link_only(true)));
        self.fetch_archives(&self.store.writer()?, &plans).map_err(Error::into_diagnostic)?;
        Ok(plans)
    }

    /// Those that are absent or damaged, or have stubs where the real libraries are wanted.
    fn unready<'f>(&self, folders: &'f Folders<'_>) -> Vec<&'f Folder> {
        let has_record = |Folder { name, assembly, .. }: &Folder| {
            self.store.is_complete(name) || assembly.is_link_only && self.store.is_link_only(name)
        };
        let is_wanted = |folder: &&Folder| {
            !folder.on_demand || self.check == Check::Everything || self.store.env_path(&folder.name).exists()
        };
        match self.check {
            Check::Records => folders.all().iter().filter(is_wanted).filter(|folder| !has_record(folder)).collect(),
            Check::Files | Check::Everything => {
                let is_intact = |name| self.intact.contains(name) || self.store.is_intact(name);
                let wanted = folders.all().par_iter().filter(is_wanted);
                wanted.filter(|folder| !has_record(folder) || !is_intact(&folder.name)).collect()
            }
        }
    }

    fn make(&self, writer: &Writer<'_>, plan: &Plan, folders: &Folders<'_>) -> Result<Lease, Error> {
        let mut unready = Vec::new();
        for folder in self.unready(folders) {
            let is_new = !self.store.env_path(&folder.name).exists();
            unready.push((folder, is_new.then(|| FolderBuilder::new(writer, &folder.assembly)).transpose()?));
        }
        let damaged = unready.iter().filter(|(folder, new)| new.is_none() && !self.store.is_intact(&folder.name));
        let damaged: Vec<&str> =
            damaged.flat_map(|(folder, _)| folder.assembly.tools.first()).map(|tool| &tool[..]).collect();
        if !damaged.is_empty() {
            let warning = format!("files of {} are missing or changed in the store; repairing", damaged.join(", "));
            self.progress.report(Event::Warning(&warning));
        }

        let link = |key, tree: &Tree| unready.iter().flat_map(|(_, new)| new).for_each(|new| new.link(key, tree));
        let wanted = Vec::from_iter(unready.iter().map(|(folder, _)| *folder));
        let trees = self.trees(writer, plan, folders, &wanted, &link)?;
        let publish = |(folder, new): (&Folder, Option<FolderBuilder<'_>>)| {
            let layers: Vec<&Tree> = folder.assembly.layers.iter().map(|layer| &trees[&layer.tree]).collect();
            let origin = (!folder.assembly.is_part).then_some(plan);
            match new {
                Some(new) => new.publish(&folder.name, &layers, &origin),
                None => writer.restore(&folder.name, &folder.assembly, &layers, &origin),
            }
        };
        // The environment goes last, so that whoever finds it finds its parts.
        let environment = unready.pop_if(|(folder, _)| !folder.assembly.is_part);
        unready.into_par_iter().try_for_each(publish)?;
        environment.into_iter().try_for_each(publish)?;
        Ok(self.store.lease(&folders.environment().name).ok_or_else(vanished)?)
    }

    /// Every tree that the folders `wanted` are made from: fetched, built or written if it is not in the store.
    /// `arrived` gets those that can be linked while archives are still being unpacked.
    fn trees(
        &self,
        writer: &Writer<'_>,
        plan: &Plan,
        folders: &Folders<'_>,
        wanted: &[&Folder],
        arrived: Arrived<'_>,
    ) -> Result<Trees, Error> {
        let results = Wanted::results([plan]);
        let linked: BTreeSet<Key> = wanted.iter().flat_map(|folder| folders.layers_of(folder)).collect();
        let listed = wanted.iter().flat_map(|folder| folders.listings_for(folder));
        let mut missing: BTreeSet<Key> = listed.chain(linked.iter().copied()).collect();
        let find = |key: &Key| {
            let tree = match results.get(key) {
                _ if !linked.contains(key) => self.store.tree(*key),
                Some(tree) => tree.find_in(self.store),
                None => self.store.whole_tree(*key),
            };
            Some((*key, tree?))
        };
        let mut trees: Trees = missing.par_iter().filter_map(find).collect();
        missing.retain(|key| !trees.contains_key(key));

        let absent: Vec<_> = results.values().filter(|tree| missing.contains(&tree.key)).collect();
        if !absent.is_empty() {
            rayon::in_place_scope(|scope| {
                trees.iter().for_each(|(key, tree)| scope.spawn(|_| arrived(*key, tree)));
                self.fetch(writer, std::slice::from_ref(plan), absent.clone(), arrived)
            })?;
        }
        for (package, build) in plan.builds() {
            if missing.contains(&plan.build_key(package, build)) {
                self.build(writer, plan, package, build)?;
            }
        }
        let made: Option<Trees> = absent.par_iter().map(|tree| Some((tree.key, self.store.tree(tree.key)?))).collect();
        trees.extend(made.ok_or_else(vanished)?);

        let mut staging = writer.stage()?;
        let mut written = folders.stage_own_files(|key| missing.contains(&key), &mut staging)?;
        trees.extend(written.clone());
        for folder in wanted {
            written.extend(folders.stage_links(folder, &trees, &mut staging)?);
        }
        staging.publish(written.iter().map(|(key, tree)| (*key, tree)))?;
        trees.extend(written);
        Ok(trees)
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
        let mut missing = self.take_from_cache(writer, missing, arrived)?;
        let sources = Wanted::sources(plans, |build| missing.iter().any(|tree| tree.key == build));
        let absent = sources.values().filter(|source| source.find_in(self.store).is_none());
        missing.extend(self.take_from_cache(writer, absent.collect(), arrived)?);
        self.unpack(writer, missing.iter().filter_map(|tree| tree.archive), arrived)
    }

    pub(super) fn unpack<'p>(
        &self,
        writer: &'p Writer<'p>,
        archives: impl IntoIterator<Item = (&'p Unpack, &'p Artifact)>,
        arrived: Arrived<'p>,
    ) -> Result<(), Error> {
        let jobs = UnpackJob::group(writer, archives, arrived).into_par_iter().with_max_len(1);
        let left = jobs.filter_map(|job| job.take_from_conda_cache().map(|taken| (!taken).then_some(job)).transpose());
        let jobs: Vec<_> = left.collect::<Result<_>>()?;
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
        let folders = tools.folders(self.store);
        let _lease = self.make(writer, &tools, &folders)?;
        let task = build::Task {
            key,
            build,
            folder: plan.sources.get(&package.tool),
            env: &self.store.env_path(&folders.environment().name),
            variables: folders.description(self.store)?.variables,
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
