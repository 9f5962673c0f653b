//! What the store knows of projects: where they are, and which environment each has now.

use std::io;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use super::{Area, Store, file_name, list, write_unsynced};
use crate::base::digest::ContentHash;
use crate::base::home;

/// A folder whose path stays the same when a project's lock changes.
#[derive(Debug)]
pub struct ProjectState(PathBuf);

fn id(project: &Path) -> String {
    ContentHash::of(project.as_os_str().as_bytes()).short()
}

impl Store {
    /// Makes a project known to `gc`.
    pub fn add_root(&self, project: &Path) -> io::Result<()> {
        let link = || std::os::unix::fs::symlink(project, self.area(Area::Roots).join(id(project)));
        let linked = match link() {
            Err(error) if error.kind() == io::ErrorKind::NotFound => self.create_folders().and_then(|()| link()),
            result => result,
        };
        linked.or_else(|error| if error.kind() == io::ErrorKind::AlreadyExists { Ok(()) } else { Err(error) })
    }

    /// Each known project, with the link that makes it known.
    pub fn roots(&self) -> io::Result<Vec<(PathBuf, PathBuf)>> {
        let links = self.list(Area::Roots)?.into_iter();
        Ok(links.filter_map(|link| Some((link.read_link().ok()?, link))).collect())
    }

    /// The state called `name` of `project`. For a read-only store it is in the user's own folder, if there is one.
    pub fn project_state(&self, project: &Path, name: &str) -> Option<ProjectState> {
        let name = format!("{}-{name}", id(project));
        let folder = self.area(Area::Projects).join(&name);
        let is_writable = || rustix::fs::access(&folder, rustix::fs::Access::WRITE_OK).is_ok();
        if is_writable() || std::fs::create_dir(&folder).and_then(|()| self.share(&folder)).is_ok() {
            return Some(ProjectState(folder));
        }
        if self.create_folders().is_ok() && fs_err::create_dir_all(&folder).is_ok() && is_writable() {
            return Some(ProjectState(folder));
        }
        let folder = home::lasting_folder()?.join(Area::Projects.name()).join(id(&self.root)).join(name);
        fs_err::create_dir_all(&folder).ok().map(|()| ProjectState(folder))
    }

    /// The environments that `project` was last seen with, for when its lock cannot be read.
    pub fn last_environments(&self, project: &Path) -> io::Result<Vec<String>> {
        let (mut envs, id) = (Vec::new(), id(project));
        for state in self.list(Area::Projects)?.iter().filter(|state| file_name(state).starts_with(&id)) {
            envs.extend(linked_environments(state));
        }
        Ok(envs)
    }

    /// Removes the state of projects that are no longer known, once their environments are gone too.
    pub(super) fn remove_unused_states(&self) -> io::Result<()> {
        for state in self.list(Area::Projects)? {
            let id = file_name(&state).split('-').next().unwrap_or_default();
            let is_known = self.area(Area::Roots).join(id).is_symlink();
            if !is_known && !linked_environments(&state).any(|env| self.env_path(&env).exists()) {
                super::remove(&state)?;
            }
        }
        Ok(())
    }
}

fn linked_environments(state: &Path) -> impl Iterator<Item = String> + use<> {
    let links = list(state).unwrap_or_default().into_iter();
    links.filter_map(|link| Some(file_name(&link.read_link().ok()?).to_owned()))
}

impl ProjectState {
    /// Makes the link `name` lead to `env`, and gives its path.
    pub fn link(&self, name: &str, env: &Path) -> io::Result<PathBuf> {
        let link = self.0.join(name);
        if !link.read_link().is_ok_and(|target| target == env) {
            let staged = tempfile::Builder::new().make_in(&self.0, |path| std::os::unix::fs::symlink(env, path))?;
            fs_err::rename(staged.into_temp_path(), &link)?;
        }
        Ok(link)
    }

    /// Gives the file `name` this content, and returns what it held if that was something else.
    pub fn update(&self, name: &str, content: &[u8]) -> io::Result<Option<Vec<u8>>> {
        let path = self.0.join(name);
        let old = std::fs::read(&path).ok();
        if old.as_deref() == Some(content) {
            return Ok(None);
        }
        write_unsynced(&self.0, &path, content, if content.starts_with(b"#!") { 0o755 } else { 0o644 })?;
        Ok(old)
    }
}
