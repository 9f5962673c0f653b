//! Whether a file and the libraries that it loads will run on another machine.

use std::path::Path;

use super::search::{Dependency, FoundLibrary};
use super::{BinaryKind, Cause, Destination, Diagnosis, KNOWN, Report, RunStatus, SymbolVersions, Verdict};

const PACK: &str = "ship it with its libraries: `cutool pack FILE --into DIR`";

impl Destination {
    /// The system libraries of its machines: what the target says of them, or else the usual ones.
    pub fn system_libraries(&self) -> std::collections::BTreeMap<String, SymbolVersions> {
        let declared = self.target.as_ref().map_or_default(|target| target.provides.clone());
        KNOWN.system.iter().map(|(name, usual)| (name.clone(), usual.updated_by(&declared))).collect()
    }
}

impl Report {
    /// The verdict on this file together with `dependencies`, which come from [`super::Search::dependencies`].
    pub fn full_verdict(&self, dependencies: &[Dependency], destination: &Destination) -> Verdict {
        let mut findings = self.own_findings(destination);
        if findings.iter().any(|finding| finding.cause == Cause::WrongCpu) {
            return findings.into_iter().collect();
        }
        for dependency in dependencies.iter().filter(|dependency| !dependency.from_python) {
            findings.extend(self.check_presence(dependency, destination));
            let inner = dependency.found.iter().flat_map(|found| found.report.own_findings(destination));
            findings.extend(inner.map(|finding| finding.about(&dependency.name)));
        }
        findings.into_iter().collect()
    }

    /// Vendors' libraries keep modules for other GPUs on purpose, so only their certain failures count.
    fn own_findings(&self, destination: &Destination) -> Vec<Diagnosis> {
        let from_vendor = self.soname.as_ref().is_some_and(|name| KNOWN.vendor(name).is_some());
        let findings = self.verdict(destination).findings.into_iter();
        findings.filter(|finding| !from_vendor || finding.outcome == RunStatus::Fails).collect()
    }

    fn check_presence(&self, dependency: &Dependency, destination: &Destination) -> Option<Diagnosis> {
        if let Some(has) = destination.system_libraries().get(&dependency.name) {
            return self.check_system_library(dependency, has, destination);
        }
        let (name, user) = (dependency.name.escape_debug(), dependency.needed_by.0.escape_debug());
        let (outcome, rest) = match &dependency.found {
            Some(FoundLibrary { relative: true, .. }) => return None,
            Some(found) => {
                let folder = found.path.parent().unwrap_or(Path::new("/")).to_string_lossy();
                (RunStatus::MayFail, format!("it loads from {}, a folder of this machine", folder.escape_debug()))
            }
            // With no run path, a file expects the library to be installed where it runs.
            None if self.run_paths.is_empty() => (RunStatus::MayFail, "is not a system library".to_owned()),
            None => (RunStatus::Fails, "is neither on its run path nor a system library".to_owned()),
        };
        let message = format!("{user} needs {name}, which {rest}");
        Some(Diagnosis { outcome, cause: Cause::MissingLibrary, message, fix: PACK.into() })
    }

    fn check_system_library(
        &self,
        dependency: &Dependency,
        has: &SymbolVersions,
        destination: &Destination,
    ) -> Option<Diagnosis> {
        let (user, needs) = &dependency.needed_by;
        let (family, version, has) = needs.newer_than(has).next()?;
        let own_copy = dependency.found.as_ref().filter(|found| found.relative);
        let has_own_copy = own_copy.is_some_and(|found| needs.newer_than(&found.report.provides).next().is_none());
        let declares = |target: &&super::Target| needs.newer_than(&target.provides).any(|(other, ..)| other == family);
        let (outcome, rest) = match destination.target.as_ref().filter(declares) {
            _ if has_own_copy && self.kind == BinaryKind::Executable => return None,
            _ if has_own_copy => {
                (RunStatus::MayFail, "a process that has loaded the system's ignores the copy beside it".to_owned())
            }
            Some(target) => (RunStatus::Fails, format!("{} has {has}", target.name)),
            None => (RunStatus::MayFail, format!("machines may have only {has}")),
        };
        let message = format!("{} needs {family} {version} of {}, and {rest}", user.escape_debug(), dependency.name);
        let fix = format!("build it again in `cutool shell` after `cutool update`, or {PACK}");
        Some(Diagnosis { outcome, cause: Cause::LibraryTooOld, message, fix })
    }
}

impl Diagnosis {
    /// The same finding, as one about another file.
    #[must_use]
    pub fn about(self, file: &str) -> Self {
        Self { message: format!("{}: {}", file.escape_debug(), self.message), ..self }
    }
}
