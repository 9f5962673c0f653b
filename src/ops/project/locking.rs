//! Finding the project, and bringing its lock up to date.

use std::collections::BTreeSet;

use super::changes;
use crate::base::diagnostic::{Diagnostic, Result};
use crate::ops::{Context, Selection};
use crate::project::catalog::Catalog;
use crate::project::manifest::{self, Manifest, Spanned, Tool};
use crate::project::resolve::Unlock;
use crate::project::{Project, Resolved, conda, lock};
use crate::run::host::board::Board;
use crate::run::host::variables;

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
        // A lock that is up to date needs no turn at the project.
        let mut resolved = self.resolve(project, unlock);
        if resolved.as_ref().is_ok_and(|resolved| !resolved.is_changed()) {
            return resolved;
        }
        let _guard = self.guard_changes(&project.root);
        let current = project.read_again()?;
        if current.digest() != project.digest() {
            *project = current;
            resolved = self.resolve(project, unlock);
        }
        let resolved = resolved?;
        project.refuse_if_changed()?;
        if let Err(error) = self.save_lock(project, &resolved) {
            // A checkout that cannot be written still works with a lock that only wants upgrading.
            let Ok(as_found) = project.locked() else { return Err(error) };
            self.warn(format_args!("{} keeps its old format: {error}", lock::FILE));
            return Ok(as_found);
        }
        Ok(resolved)
    }

    /// Fails unless the lock is unedited and matches the manifest.
    pub fn check_lock(&self) -> Result<()> {
        // Another command may have written the manifest, and not yet the lock.
        let resolved = self.project()?.locked().or_else(|_| self.project_to_change()?.0.locked())?;
        if resolved.found.old_format {
            return Err(Diagnostic::new(format!("{} has an old format, in which edits cannot be found", lock::FILE))
                .hint("run `cutool lock` to upgrade it, and commit the result; it keeps its versions"));
        }
        Ok(())
    }

    /// Moves the pins of `tools`, or all pins if there are none, to the best versions that the manifest allows.
    pub fn update(&self, tools: &[String]) -> Result<()> {
        let (mut project, _guard) = self.project_to_change()?;
        let tools = Vec::from_iter(tools.iter().map(|tool| tool.to_lowercase()));
        let resolved =
            self.resolve(&project, if tools.is_empty() { Unlock::Everything } else { Unlock::Tools(&tools) })?;
        let mut known = BTreeSet::new();
        for environment in resolved.found.lock.environments.iter().chain(&resolved.lock.environments) {
            known.extend(changes::versions(environment).into_keys());
            known.extend(environment.package(conda::TOOL).map(|_| conda::TOOL));
        }
        if let Some(tool) = tools.iter().find(|tool| !known.contains(tool.as_str())) {
            return Err(Diagnostic::unknown("locked tool", tool, known));
        }
        project.refuse_if_changed()?;
        self.save_lock(&mut project, &resolved)?;
        if !resolved.is_changed() {
            self.status("nothing to update");
        }
        Ok(())
    }

    /// As [`Self::lock`], but writes nothing.
    pub(super) fn resolve(&self, project: &Project, unlock: Unlock<'_>) -> Result<Resolved> {
        match (self.options.locked, unlock) {
            (true, Unlock::Nothing) => project.locked(),
            (true, _) => Err(Diagnostic::new("--locked forbids changing the lock").hint("run the command without it")),
            (false, _) => project.resolve(Manifest::parse(&project.manifest)?, unlock, self),
        }
    }

    /// The caller holds the project's guard.
    pub(super) fn save_lock(&self, project: &mut Project, resolved: &Resolved) -> Result<()> {
        if !resolved.is_changed() {
            return Ok(());
        }
        project.save_lock(&resolved.lock)?;
        let found = &resolved.found;
        for edit in &found.edits {
            self.warn(format_args!("{} was edited, and is now restored: {}", lock::FILE, edit.message));
        }
        let verb = if found.old_format { "upgraded" } else { "wrote" };
        self.status(format_args!("{verb} {}", lock::FILE));
        for line in changes::describe(&found.lock, &resolved.lock) {
            self.status(format_args!("  {line}"));
        }
        if std::env::var_os(variables::PROJECT).is_some_and(|shell| shell == project.root) {
            self.status("hint: this shell keeps its tools; to pick the change up, `exit` and run `cutool shell` again");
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
        // Only one environment is resolved: this machine's, for the target that is meant.
        let catalog = project.catalog()?;
        let host = catalog.host(&crate::base::host_name())?;
        let is_buildable =
            |target: &&Spanned<String>| catalog.preset(&target.value).ok().is_none_or(|preset| host.builds_for(preset));
        let named = selection.target.as_ref().map(|target| Spanned::bare(target.to_lowercase()));
        let board = || Board::detect()?.preset(&catalog).map(|preset| Spanned::bare(preset.name.clone()));
        profile.targets =
            Vec::from_iter(named.or_else(|| profile.targets.iter().find(is_buildable).cloned()).or_else(board));
        profile.hosts = vec![Spanned::bare(host.name.clone())];
        project.resolve(
            Manifest { profiles: [(selection.profile().to_owned(), profile)].into() },
            Unlock::Nothing,
            self,
        )
    }
}
