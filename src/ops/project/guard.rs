//! Only one command at a time changes a project's manifest or lock.

use std::fs::{File, TryLockError};
use std::path::Path;

use crate::base::diagnostic::Result;
use crate::ops::Context;
use crate::project::{Project, manifest};

/// The right to change a project, until it is dropped.
///
/// It is a `flock` on the manifest's folder, so it leaves no file behind and needs no write access. Where the file
/// system has no locks, [`Project::refuse_if_changed`] still keeps a command from overwriting another's edit.
#[must_use]
pub struct ChangeGuard {
    _folder: Option<File>,
}

impl Context {
    /// Waits for other commands. Read the project's files afterwards, since those may have changed them.
    pub(super) fn guard_changes(&self, root: &Path) -> ChangeGuard {
        // Several projects can share one manifest through symlinks.
        let manifest = root.join(manifest::FILE).canonicalize().ok();
        let folder = File::open(manifest.as_deref().and_then(Path::parent).unwrap_or(root)).ok();
        if let Some(folder) = &folder
            && matches!(folder.try_lock(), Err(TryLockError::WouldBlock))
        {
            self.status("waiting for another command that is changing this project");
            while folder.lock().is_err_and(|error| error.kind() == std::io::ErrorKind::Interrupted) {}
        }
        ChangeGuard { _folder: folder }
    }

    /// The project here, as it is once no other command is changing it.
    pub(super) fn project_to_change(&self) -> Result<(Project, ChangeGuard)> {
        let project = self.project()?;
        let guard = self.guard_changes(&project.root);
        Ok((project.read_again()?, guard))
    }
}
