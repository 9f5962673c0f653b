//! Finds what cutool and git would run, before a sandbox starts.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Component, Path, PathBuf};

use super::git_config::{self, Setting};
use super::placeholder::{Content, Placeholder};
use super::walk::{self, CUTOOL_FILES, Unlocked};
use crate::base::settings::Settings;
use crate::project::catalog;
use crate::run::sandbox::Access;

/// What git reads in a repository's folder that can make it run a program, each with a content that has no effect.
pub const GIT_SETTINGS: [(&str, Content); 4] = [
    ("config", Content::Text("")),
    ("config.worktree", Content::Text("")),
    ("commondir", Content::Text(".\n")),
    ("hooks", Content::Folder),
];

/// The steps that `git rebase --continue` will take. git in the sandbox must be able to write it.
pub const REBASE_STEPS: &str = "rebase-merge/git-rebase-todo";

/// The kernel's limit on the symlinks in one path.
const MAX_LINKS: usize = 40;

#[derive(Debug, Default)]
pub struct Survey {
    pub project: PathBuf,
    writable: Vec<PathBuf>,
    /// Read-only paths, and the writable folders that lead to them. All are free of symlinks up to the last name.
    pub pins: BTreeMap<PathBuf, Access>,
    /// Protected paths that do not exist, each with the first part of it that is missing.
    pub absent: BTreeMap<PathBuf, PathBuf>,
    /// The protected repositories, each with its [`REBASE_STEPS`].
    pub repositories: BTreeMap<PathBuf, Option<String>>,
    placeholders: Vec<Placeholder>,
}

impl Survey {
    pub fn of(project: &Path, writable: &[PathBuf]) -> Self {
        let mut survey = Self { project: project.to_owned(), writable: writable.to_vec(), ..Self::default() };
        let own = [crate::base::home::home().ok(), Settings::path(), std::env::current_exe().ok()];
        for path in own.into_iter().flatten() {
            survey.pin(&path, Access::ReadOnly);
        }
        survey.hold_placeholders();

        let mut unlocked = Unlocked::default();
        let found = walk::find(project, |folder| survey.is_read_only(folder), &mut unlocked);
        for path in found.cutool_files.into_iter().chain(CUTOOL_FILES.map(|name| project.join(name))) {
            survey.protect(&path);
        }
        let enclosing = project.ancestors().map(|folder| folder.join(".git")).filter(|path| walk::exists(path));
        let nested = found.git_folders.into_iter().filter(|folder| !is_disposable_clone(folder, project));
        let links = found.git_links.into_iter().filter(|link| !is_disposable_clone(link, project));
        for path in enclosing.chain(nested).chain(links) {
            survey.repository(&path);
        }
        survey
    }

    pub fn is_read_only(&self, path: &Path) -> bool {
        self.pins.get(path) == Some(&Access::ReadOnly)
    }

    pub fn is_writable(&self, path: &Path) -> bool {
        self.writable.iter().any(|folder| path != folder && path.starts_with(folder))
    }

    fn hold_placeholders(&mut self) {
        let dot_git = self.project.join(".git");
        let mut wanted = vec![(self.project.join(catalog::PROJECT_FOLDER), Content::Folder)];
        match git_folder(&dot_git).filter(|folder| folder.join("HEAD").exists()) {
            Some(folder) => wanted.extend(GIT_SETTINGS.map(|(name, content)| (folder.join(name), content))),
            None => wanted.push((dot_git, Content::Folder)),
        }
        wanted.retain(|(path, _)| self.is_writable(path));
        self.placeholders.extend(wanted.into_iter().filter_map(|(path, content)| Placeholder::hold(&path, content)));
    }

    /// Protects the settings and hooks of the repository at `path`, which is a `.git` of any kind or a git folder.
    fn repository(&mut self, path: &Path) {
        let is_empty = path.read_dir().is_ok_and(|mut entries| entries.next().is_none());
        self.pin(path, if path.is_dir() && !is_empty { Access::Writable } else { Access::ReadOnly });
        let Some(named) = named_git_folder(path).filter(|_| !is_empty) else { return };
        let Some(own) = self.pin(&named, Access::Writable) else { return };
        let common = walk::read(&own.join("commondir")).map(|text| own.join(text.trim_end_matches(['\r', '\n'])));
        let common = common.and_then(|common| self.pin(&common, Access::Writable));
        let work_tree = if path.ends_with(".git") { path.parent().unwrap_or(path) } else { path };

        let mut files = git_config::global_files();
        for folder in [own].into_iter().chain(common) {
            for (name, _) in GIT_SETTINGS {
                self.protect(&folder.join(name));
            }
            files.extend(["config", "config.worktree"].map(|name| folder.join(name)));
            self.repositories.insert(folder.clone(), walk::read(&folder.join(REBASE_STEPS)));
        }
        let mut seen = BTreeSet::new();
        while let Some(file) = files.pop() {
            let Some(real) = self.pin(&file, Access::ReadOnly).filter(|real| seen.insert(real.clone())) else {
                continue;
            };
            for setting in git_config::parse(&walk::read(&real).unwrap_or_default()) {
                if setting.is("include", "path") || setting.is("includeif", "path") {
                    files.push(git_config::resolve(file.parent().unwrap_or(&file), &setting.value));
                } else {
                    self.named_by(&setting, work_tree);
                }
            }
        }
    }

    /// Protects the hooks and scripts that a setting names.
    fn named_by(&mut self, setting: &Setting, work_tree: &Path) {
        if setting.is("core", "hookspath") || setting.is("init", "templatedir") {
            self.protect(&git_config::resolve(work_tree, &setting.value));
        } else if !setting.is_harmless() {
            for word in shlex::split(setting.value.trim_start_matches('!')).unwrap_or_default() {
                let script = git_config::resolve(work_tree, &word);
                if script.is_file() {
                    self.protect(&script);
                }
            }
        }
    }

    /// Makes `path` read-only, and whatever the symlinks inside it lead to.
    fn protect(&mut self, path: &Path) {
        let (mut waiting, mut seen) = (vec![path.to_owned()], BTreeSet::new());
        while let Some(path) = waiting.pop() {
            let Some(real) = self.pin(&path, Access::ReadOnly).filter(|real| real.is_dir()) else { continue };
            if seen.insert(real.clone()) {
                // `.cutool/recipes/files/NAME` is as deep as cutool or git looks.
                let entries = walkdir::WalkDir::new(real).max_depth(3).into_iter().flatten();
                waiting.extend(entries.filter(|entry| entry.path_is_symlink()).map(walkdir::DirEntry::into_path));
            }
        }
    }

    /// Follows `path` as the kernel would, and pins each folder and symlink on the way. Returns where it ends.
    fn pin(&mut self, path: &Path, access: Access) -> Option<PathBuf> {
        let (mut real, mut rest, mut links) = (PathBuf::new(), path.to_owned(), 0);
        loop {
            let mut parts = rest.components();
            let Some(part) = parts.next() else { break };
            let mut remaining = parts.as_path().to_owned();
            match part {
                Component::ParentDir => drop(real.pop()),
                Component::CurDir => {}
                _ => real.push(part),
            }
            if !walk::exists(&real) {
                if self.is_writable(&real) {
                    self.absent.insert(real.iter().chain(&remaining).collect(), real);
                }
                return None;
            }
            self.record(&real, Access::Writable);
            if let Ok(target) = real.read_link() {
                links += 1;
                if links > MAX_LINKS {
                    return None;
                }
                real.pop();
                remaining = target.join(remaining);
            }
            rest = remaining;
        }
        self.record(&real, access);
        Some(real)
    }

    fn record(&mut self, path: &Path, access: Access) {
        if self.is_writable(path) && !self.is_read_only(path) {
            self.pins.insert(path.to_owned(), access);
        }
    }
}

/// The folder that `path` is, or that it names if it is a `.git` file.
fn named_git_folder(path: &Path) -> Option<PathBuf> {
    if path.is_dir() {
        return Some(path.to_owned());
    }
    Some(path.parent()?.join(walk::read(path)?.strip_prefix("gitdir: ")?.trim_end_matches(['\r', '\n'])))
}

/// As [`named_git_folder`], with no symlinks.
pub fn git_folder(path: &Path) -> Option<PathBuf> {
    named_git_folder(path)?.canonicalize().ok()
}

/// Those of a repository's settings and hooks that could run a program.
pub fn risky_settings(folder: &Path, project: &Path) -> Vec<PathBuf> {
    let is_harmless = |path: &Path| match path.read_dir() {
        Ok(hooks) => {
            !path.is_symlink() && hooks.flatten().all(|hook| hook.path().extension().is_some_and(|it| it == "sample"))
        }
        Err(_) => !path.ends_with("commondir") && git_config::is_harmless(path, project),
    };
    let paths = GIT_SETTINGS.map(|(name, _)| folder.join(name));
    paths.into_iter().filter(|path| walk::exists(path) && !is_harmless(path)).collect()
}

/// Whether this is a plain clone in a build folder, as CMake's `FetchContent` makes. A mount point in it would make
/// `rm -r build` fail, so the sweep checks it instead.
fn is_disposable_clone(path: &Path, project: &Path) -> bool {
    let mut inner_folders = path.ancestors().take_while(|folder| *folder != project);
    inner_folders.any(|folder| folder.join("CMakeCache.txt").exists())
        && git_folder(path)
            .is_some_and(|folder| folder.starts_with(project) && risky_settings(&folder, project).is_empty())
}
