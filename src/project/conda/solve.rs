//! Chooses the archives for one target. What the toolchain provides takes part as records with no archive.

use std::collections::{BTreeMap, BTreeSet};

use rattler_conda_types::{
    GenericVirtualPackage, MatchSpec, NamelessMatchSpec, PackageName, PackageRecord, ParseStrictness, RepoDataRecord,
};
use rattler_solve::{SolveError, SolverImpl, SolverTask, resolvo};
use serde_json::json;
use url::Url;

use super::Index;
use crate::base::artifact::{Artifact, Location};
use crate::base::diagnostic::{Diagnostic, Result};
use crate::base::digest::Sha256;
use crate::project::manifest::Spanned;

/// Archives by the name of their package.
pub type Solution = BTreeMap<String, Artifact>;

#[derive(Clone)]
pub struct Problem<'a> {
    pub channel: &'a str,
    pub subdir: &'a str,
    /// The manifest's names and versions.
    pub wanted: &'a BTreeMap<String, Spanned<String>>,
    /// By name. One that starts with `__` is a virtual package.
    pub provided: &'a BTreeMap<String, Provided>,
    /// Match specs that bind any package of their name, unless there is then no solution.
    pub soft_limits: &'a str,
    /// The files of an earlier lock. They stay if they can.
    pub preferred: BTreeSet<&'a str>,
}

/// A package that the environment has already.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Provided {
    pub version: String,
    /// With none, it counts as whichever build of that version another package asks for.
    pub build: Option<String>,
}

/// The archives to install.
pub fn solve(problem: &Problem<'_>, index: &dyn Index) -> Result<Solution> {
    Pool::gather(problem, index)?.pins(problem.wanted)
}

/// conda's syntax, but a bare version is a prefix, as everywhere in a manifest.
fn spec(name: &str, text: &str) -> Result<MatchSpec> {
    let name: PackageName = name.parse().map_err(|error| Diagnostic::caused_by(&error))?;
    let (version, build) = text.split_once(' ').unwrap_or((text, ""));
    let bare = version.starts_with(|c: char| c.is_ascii_digit())
        && version.chars().all(|c| c.is_ascii_alphanumeric() || "._".contains(c));
    let spelled = if bare { format!("{version}.* {build}") } else { text.to_owned() };
    let bad = || {
        Diagnostic::new(format!("`{text}` is not a version of a conda package"))
            .hint("write \"1.14\", \">=1.14,<2\" or \"*\", and after a space any build, as in \"1.14 nompi*\"")
    };
    let whole = NamelessMatchSpec::from_str(spelled.trim(), ParseStrictness::Lenient).map_err(|_| bad())?;
    let (version, build) = (whole.version.clone(), whole.build.clone());
    let plain = NamelessMatchSpec { version, build, ..NamelessMatchSpec::default() };
    if plain == whole { Ok(MatchSpec::from_nameless(plain, name.into())) } else { Err(bad()) }
}

fn name_of(record: &RepoDataRecord) -> &str {
    record.package_record.name.as_normalized()
}

/// The solver wants a URL for each record. It gets the location, so that no address can reach a message or a lock.
fn located(package_record: PackageRecord, folder: &str, file: &str) -> Option<RepoDataRecord> {
    let url = Url::parse(&format!("conda:{folder}/{file}")).ok()?;
    Some(RepoDataRecord { package_record, identifier: file.parse().ok()?, url, channel: None })
}

fn stand_in(name: &str, version: &str, build: &str) -> Option<RepoDataRecord> {
    let record = json!({ "name": name, "version": version, "build": build, "build_number": 0 });
    located(serde_json::from_str(&record.to_string()).ok()?, "provided", &format!("{name}-{version}-{build}.conda"))
}

fn pin(record: &RepoDataRecord) -> Result<Artifact> {
    let (package, file) = (&record.package_record, record.identifier.to_file_name());
    let artifact = || {
        Some(Artifact {
            file: file.parse().ok()?,
            size: package.size,
            sha256: Sha256(package.sha256?.into()),
            from: vec![Location::Conda(record.url.path().rsplit_once('/')?.0.parse().ok()?)],
            license: package.license.clone(),
            tree: None,
        })
    };
    artifact().ok_or_else(|| Diagnostic::new(format!("the channel's record of {file} cannot be pinned")))
}

/// Every record that could take part.
pub(super) struct Pool<'a> {
    problem: &'a Problem<'a>,
    provided: BTreeMap<String, RepoDataRecord>,
    offered: Vec<RepoDataRecord>,
    soft_limits: Vec<MatchSpec>,
}

impl<'a> Pool<'a> {
    pub fn gather(problem: &'a Problem<'a>, index: &dyn Index) -> Result<Self> {
        let limit =
            |text| MatchSpec::from_str(text, ParseStrictness::Lenient).map_err(|error| Diagnostic::caused_by(&error));
        let soft_limits = problem.soft_limits.split_whitespace().map(limit).collect::<Result<_>>()?;
        let mut pool = Self { problem, soft_limits, provided: BTreeMap::new(), offered: Vec::new() };
        let list = |subdir| Ok((format!("{}/{subdir}", problem.channel), index.repodata(problem.channel, subdir)?));
        let lists = [problem.subdir, "noarch"].into_iter().map(list).collect::<Result<Vec<_>>>()?;
        for (name, Provided { version, build }) in problem.provided {
            let bad = || Diagnostic::new(format!("a recipe provides `{name} {version}`, which is no conda package"));
            let record = stand_in(name, version, build.as_deref().unwrap_or("0")).ok_or_else(bad)?;
            pool.provided.insert(name.clone(), record);
            if build.is_none() {
                let builds = lists.iter().flat_map(|(_, repodata)| repodata.builds(name, version));
                let builds = BTreeSet::from_iter(builds.filter(|build| *build != "0"));
                pool.offered.extend(builds.into_iter().filter_map(|build| stand_in(name, version, build)));
            }
        }

        let mut seen: BTreeSet<String> = pool.provided.keys().cloned().collect();
        let mut pending: BTreeSet<String> = problem.wanted.keys().cloned().collect();
        while let Some(name) = pending.pop_first() {
            if !seen.insert(name.clone()) {
                continue;
            }
            for (folder, repodata) in &lists {
                for (file, record) in repodata.records(&name) {
                    let needs = record.depends.iter().chain(record.extra_depends.values().flatten());
                    let needs = needs.map(|need| PackageName::normalized_name_from_matchspec_str(need));
                    pending.extend(needs.filter(|need| !seen.contains(need.as_ref())).map(String::from));
                    pool.offered.extend(located(record, folder, file));
                }
            }
        }
        Ok(pool)
    }

    /// The archives for `wanted`, whose names must be among the problem's.
    pub fn pins(&self, wanted: &BTreeMap<String, Spanned<String>>) -> Result<Solution> {
        let parse = |(name, text): (&String, &Spanned<String>)| {
            Ok(text.with(spec(name, &text.value).map_err(|error| text.blame(error))?))
        };
        let specs = wanted.iter().map(parse).collect::<Result<Vec<_>>>()?;
        if let Some((name, text)) = wanted.iter().find(|(name, _)| !self.has(name)) {
            let Problem { channel, subdir, .. } = self.problem;
            let error = Diagnostic::new(format!("{channel} has no package `{name}` for {subdir}"));
            return Err(text.blame(error).hint("check the name, or move it to a profile without this target"));
        }
        let records = self.solve(&specs).map_err(|error| self.explain(specs, error))?;
        let new = records.iter().filter(|record| !self.provided.contains_key(name_of(record)));
        new.map(|record| Ok((name_of(record).to_owned(), pin(record)?))).collect()
    }

    /// Whether the package is built for the problem's own subdir, and not only as noarch.
    pub fn has_own_build(&self, name: &str) -> bool {
        let folder = format!("{}/{}/", self.problem.channel, self.problem.subdir);
        self.offered.iter().any(|record| name_of(record) == name && record.url.path().starts_with(&folder))
    }

    fn has(&self, name: &str) -> bool {
        self.provided.contains_key(name) || self.offered.iter().any(|record| name_of(record) == name)
    }

    fn solve(&self, wanted: &[Spanned<MatchSpec>]) -> Result<Vec<RepoDataRecord>, SolveError> {
        let (virtuals, provided): (Vec<_>, Vec<_>) =
            self.provided.values().partition(|record| name_of(record).starts_with("__"));
        let as_virtual = |record: &RepoDataRecord| GenericVirtualPackage {
            name: record.package_record.name.clone(),
            version: record.package_record.version.version().clone(),
            build_string: record.package_record.build.clone(),
        };
        // A package's `constrains` count only against what is installed, so all that is provided is asked for.
        let present = provided.iter().map(|record| MatchSpec::from(record.package_record.name.clone()));
        let preferred = |record: &&RepoDataRecord| self.problem.preferred.contains(&*record.identifier.to_file_name());
        let task = |constraints| SolverTask {
            constraints,
            specs: wanted.iter().map(|spec| spec.value.clone()).chain(present.clone()).collect(),
            virtual_packages: virtuals.iter().copied().map(as_virtual).collect(),
            locked_packages: self.offered.iter().filter(preferred).collect(),
            ..SolverTask::from_iter([self.offered.iter().chain(provided.iter().copied())])
        };
        if !self.soft_limits.is_empty()
            && let Ok(solution) = resolvo::Solver.solve(task(self.soft_limits.clone()))
        {
            return Ok(solution.records);
        }
        Ok(resolvo::Solver.solve(task(Vec::new()))?.records)
    }

    /// Points at the fewest lines that still have no solution.
    fn explain(&self, mut wanted: Vec<Spanned<MatchSpec>>, mut cause: SolveError) -> Diagnostic {
        for index in (0..wanted.len()).rev() {
            let left_out = wanted.remove(index);
            match self.solve(&wanted) {
                Err(smaller) => cause = smaller,
                Ok(_) => wanted.insert(index, left_out),
            }
        }
        let why = match cause {
            SolveError::Unsolvable(reasons) => reasons.join("\n"),
            other => other.to_string(),
        };
        let specs: Vec<String> = wanted.iter().map(|spec| format!("`{}`", spec.value)).collect();
        let message = format!("{} cannot be installed for {}", specs.join(" together with "), self.problem.subdir);
        let mut error = wanted.iter().fold(Diagnostic::new(message), |error, spec| spec.blame(error));
        let words: BTreeSet<&str> = why.split_whitespace().collect();
        let fixed = self.provided.iter().filter(|(name, _)| words.contains(name.as_str()));
        let fixed: Vec<_> = fixed.map(|(name, record)| format!("{name} {}", record.package_record.version)).collect();
        error = error.note(why.trim_end());
        if fixed.is_empty() {
            return error.hint("allow other versions under [conda]; \"*\" allows any");
        }
        error
            .note(format!("the toolchain fixes {}", fixed.join(", ")))
            .hint("allow other versions under [conda], or choose another version of that tool under [tools]")
    }
}
