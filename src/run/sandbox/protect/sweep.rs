//! After a sandbox has ended, renames the new files that cutool or git would run.
//!
//! Nothing is deleted: the user may have made one of them outside the sandbox in the meantime.

use std::collections::BTreeSet;
use std::io;
use std::path::{Path, PathBuf};

use rustix::fs::Access;

use super::survey::{self, REBASE_STEPS, Survey};
use super::walk::{self, Unlocked};

const SUFFIX: &str = "from-sandbox";

/// Returns a warning for each path that it renamed, or could not.
pub fn sweep(survey: &Survey) -> Vec<String> {
    let mut unlocked = Unlocked::default();
    let mut warnings = Vec::new();
    // Inner paths first, while they still have their names.
    for path in unwanted(survey, &mut unlocked).iter().rev() {
        unlocked.allow(path.parent().unwrap_or(path), Access::WRITE_OK | Access::EXEC_OK);
        let shown = path.trim_prefix(&survey.project).to_string_lossy().escape_debug().to_string();
        let problem = format!("{shown} was written while the sandbox ran, and could run code outside it");
        warnings.push(match set_aside(path) {
            Ok(suffix) => format!("{problem}; it is now {shown}{suffix}"),
            Err(error) => format!("{problem}; remove it, as cutool could not rename it: {error}"),
        });
    }
    warnings
}

fn unwanted(survey: &Survey, unlocked: &mut Unlocked) -> BTreeSet<PathBuf> {
    let found = walk::find(&survey.project, |folder| survey.is_read_only(folder), unlocked);
    let is_new = |path: &PathBuf| !survey.pins.contains_key(path);
    let mut unwanted: BTreeSet<_> = found.cutool_files.into_iter().filter(is_new).collect();
    unwanted.extend(survey.absent.iter().filter_map(|(path, first_missing)| appeared(path, first_missing)));

    let mut git_folders = found.git_folders;
    for link in found.git_links.into_iter().filter(is_new) {
        // A new link may lead only to a repository that is checked below.
        match survey::git_folder(&link) {
            Some(folder) if folder.starts_with(&survey.project) && !survey.repositories.contains_key(&folder) => {
                git_folders.push(folder);
            }
            _ => drop(unwanted.insert(link)),
        }
    }
    for folder in git_folders.iter().filter(|folder| !survey.repositories.contains_key(*folder)) {
        unwanted
            .extend(survey::risky_settings(folder, &survey.project).into_iter().filter(|it| !survey.is_read_only(it)));
    }
    for folder in git_folders.iter().chain(survey.repositories.keys()) {
        let steps = folder.join(REBASE_STEPS);
        let before = survey.repositories.get(folder).and_then(Option::as_deref).unwrap_or_default();
        if survey.is_writable(&steps) && has_new_command(&walk::read(&steps).unwrap_or_default(), before) {
            unwanted.extend(steps.parent().and_then(|parent| appeared(&steps, parent)));
        }
    }
    unwanted
}

/// `path` if it exists, or else a symlink on the way to it from `first_missing`. No symlink is followed.
fn appeared(path: &Path, first_missing: &Path) -> Option<PathBuf> {
    let way: Vec<_> = path.ancestors().take_while(|folder| folder.starts_with(first_missing)).collect();
    let link = way.into_iter().rev().find(|part| part.is_symlink());
    link.or(Some(path).filter(|path| walk::exists(path))).map(Path::to_owned)
}

fn has_new_command(rebase_steps: &str, before: &str) -> bool {
    let is_command = |line: &&str| matches!(line.split_whitespace().next(), Some("exec" | "x"));
    rebase_steps.lines().filter(is_command).any(|line| !before.lines().any(|known| known == line))
}

/// Returns what it added to the name.
fn set_aside(path: &Path) -> io::Result<String> {
    let mut number = 1;
    loop {
        let suffix = if number == 1 { format!(".{SUFFIX}") } else { format!(".{SUFFIX}-{number}") };
        let mut renamed = path.as_os_str().to_owned();
        renamed.push(&suffix);
        let renamed = Path::new(&renamed);
        // A build that copies the manifest each time leaves one copy.
        let is_copy = || !path.is_symlink() && walk::read(path).is_some_and(|text| walk::read(renamed) == Some(text));
        if !walk::exists(renamed) || is_copy() {
            std::fs::rename(path, renamed)?;
            // A rename does nothing if both names are links to one file.
            return if walk::exists(path) { std::fs::remove_file(path) } else { Ok(()) }.map(|()| suffix);
        }
        number += 1;
    }
}
