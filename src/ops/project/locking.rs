//! Finding the project, and bringing its lock up to date.

use crate::base::diagnostic::{Diagnostic, Result};
use crate::ops::{Context, Selection};
use crate::project::catalog::Catalog;
use crate::project::manifest::{self, Manifest, Spanned, Tool};
use crate::project::resolve::Unlock;
use crate::project::{Project, Resolved};

impl Context {
    pub fn project(&self) -> Result<Project> {
        Project::find(&self.cwd)?.ok_or_else(|| {
            Diagnostic::new(format!("there is no {} in {} or above it", manifest::FILE, self.cwd.display()))
                .hint("run `cutool init`, or try a tool without a project: `cutool shell --with cuda@13`")
        })
    }

    /// The project here, or else an empty one.
    pub fn any_project(&self) -> Result<Project> {
        Project::find(&self.cwd)?.map_or_else(|| Project::unsaved(&self.cwd, ""), Ok)
    }

    pub fn project_for(&self, selection: &Selection) -> Result<Project> {
        if selection.with.is_empty() { self.project() } else { self.any_project() }
    }

    /// The shipped recipes, and those of the project here if there is one.
    pub fn catalog(&self) -> Result<Catalog> {
        self.any_project()?.catalog()
    }

    /// Brings the lock up to date with the manifest, unless `--locked` forbids it.
    pub fn lock(&self, project: &mut Project, unlock: Unlock<'_>) -> Result<Resolved> {
        let resolved = self.resolve(project, unlock)?;
        self.save_lock(project, &resolved)?;
        Ok(resolved)
    }

    /// As [`Self::lock`], but writes nothing.
    pub fn resolve(&self, project: &Project, unlock: Unlock<'_>) -> Result<Resolved> {
        match (self.options.locked, unlock) {
            (true, Unlock::Nothing) => project.locked(),
            (true, _) => Err(Diagnostic::new("--locked forbids changing the lock").hint("run the command without it")),
            (false, _) => project.resolve(Manifest::parse(&project.manifest)?, unlock, self),
        }
    }

    pub fn save_lock(&self, project: &mut Project, resolved: &Resolved) -> Result<()> {
        if let Some(old) = project.save_lock(&resolved.lock)? {
            super::changes::report_changes(self, &old, &resolved.lock);
        }
        Ok(())
    }

    /// As [`Self::lock`]; but tools from `--with` give a lock that is never saved.
    pub fn lock_for(&self, project: &mut Project, selection: &Selection) -> Result<Resolved> {
        if selection.with.is_empty() {
            return self.lock(project, Unlock::Nothing);
        }
        let mut profile = Manifest::parse(&project.manifest)?.profile(selection.profile())?.clone();
        selection.with.iter().try_for_each(|tool| Tool::from_argument(tool).map(|tool| profile.require(tool)))?;
        profile.targets = selection
            .target
            .iter()
            .map(|target| Spanned::bare(target.to_lowercase()))
            .chain(profile.targets)
            .take(1)
            .collect();
        project.resolve(
            Manifest { profiles: [(selection.profile().to_owned(), profile)].into() },
            Unlock::Nothing,
            self,
        )
    }
}
