//! Writing the files for editors.

use super::{Context, LinkOnly, Selection};
use crate::base::diagnostic::{Diagnostic, Result};
use crate::project::manifest::DEFAULT_PROFILE;
use crate::project::resolve::Unlock;
use crate::run::ide::{self, Setup};

impl Context {
    /// Gives the names of the presets. The first is the one that clangd sees.
    pub fn write_editor_files(&self, profile: &str, target: Option<&str>) -> Result<Vec<String>> {
        let mut project = self.project()?;
        let resolved = self.lock(&mut project, Unlock::Nothing)?;
        let (_, main) = resolved.select(profile, target)?;
        if main.packages.iter().any(|package| !package.separate) {
            let error = Diagnostic::new("a version 1 lock holds no settings for editors");
            return Err(error.hint("run `cutool lock`, which upgrades it and keeps its versions"));
        }
        let fetch = |slot| self.fetch(&LinkOnly::default().apply(&Selection::of(slot))?);
        let main = Setup { environment: main, ready: fetch(&main.slot)? };
        let mut all = resolved.all()?;
        all.sort_by_key(|(request, _)| request.profile != DEFAULT_PROFILE);
        let mut others = Vec::new();
        for (_, environment) in all.into_iter().filter(|(_, other)| other.slot != main.environment.slot) {
            match fetch(&environment.slot) {
                Ok(ready) => others.push(Setup { environment, ready }),
                Err(error) => self.warn(format_args!("left out {}: {error}", environment.slot)),
            }
        }
        for advice in ide::write(&project.root, &main, &others)? {
            self.warn(advice);
        }
        Ok(std::iter::once(&main).chain(&others).map(Setup::preset).collect())
    }
}
