//! What the packages in the user's Python environment were built for. Their files are read, and no Python is started.

use std::path::{Path, PathBuf};

use super::{Finding, Rules, Want, active, python, wants};
use crate::base::diagnostic::Result;
use crate::base::variable;

/// A virtual environment, or one of conda's.
pub struct Venv {
    /// Such as `3.12`.
    pub python: String,
    site_packages: PathBuf,
    /// `site_packages` as messages name it.
    shown: String,
}

impl Venv {
    /// The active virtual environment, or else the one in `project`. conda's comes last, as it is often always active.
    pub fn find(project: &Path) -> Option<Self> {
        let active = |name| variable(name).map(PathBuf::from);
        let folders = [active("VIRTUAL_ENV"), Some(".venv".into()), Some("venv".into()), active("CONDA_PREFIX")];
        let in_folder = |folder: PathBuf| {
            let entries = std::fs::read_dir(project.join(folder).join("lib")).ok()?.flatten();
            let mut libraries = entries.filter(|entry| entry.file_type().is_ok_and(|kind| kind.is_dir()));
            libraries.find_map(|entry| {
                let python = entry.file_name().to_str()?.strip_prefix("python")?.trim_end_matches('t').to_owned();
                let site_packages = Some(entry.path().join("site-packages")).filter(|folder| folder.is_dir())?;
                let shown = site_packages.trim_prefix(project).to_string_lossy();
                Some(Self { python, shown: shown.escape_debug().to_string(), site_packages })
            })
        };
        folders.into_iter().flatten().find_map(in_folder)
    }

    pub fn python_finding(&self) -> Finding {
        let want = Want::Version("python".into(), self.python.clone());
        Finding { want, place: self.shown.clone(), conditional: false }
    }

    /// Each tool whose package is installed, with what that asks of a manifest.
    pub fn installed(&self) -> Result<Vec<(String, Vec<Finding>)>> {
        let mut installed = Vec::new();
        for (tool, package) in Rules::shipped()?.installed {
            let Ok(text) = std::fs::read_to_string(self.site_packages.join(&package.file)) else { continue };
            let (rules, mut findings) = (active(&package.rules, &[])?, Vec::new());
            for statement in python::source(&text) {
                let place = format!("{}/{}:{}", self.shown, package.file, statement.line);
                let finding = |want| Finding { want, place: place.clone(), conditional: false };
                findings.extend(wants(&rules, &statement.text).into_iter().map(finding));
            }
            installed.push((tool, findings));
        }
        Ok(installed)
    }
}
