//! A project's files run code, so those of another user are refused, as git does with `safe.directory`.

use std::fs::Metadata;
use std::io::ErrorKind;
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use rustix::fs::Mode;
use rustix::process::{getegid, geteuid, getgroups};

use crate::base::diagnostic::{Diagnostic, Result};
use crate::base::settings::Settings;

/// Whether `path`, in the project folder `root`, exists. Fails if it belongs to someone whom the user need not trust.
pub fn check(root: &Path, path: &Path) -> Result<bool> {
    let found = |metadata: std::io::Result<Metadata>| match metadata {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
        other => other.map(Some),
    };
    let Some(entry) = found(fs_err::symlink_metadata(path))? else { return Ok(false) };
    let target = if entry.is_symlink() { found(fs_err::metadata(path))? } else { Some(entry.clone()) };
    let Some(target) = target else { return Ok(false) };
    let user = geteuid().as_raw();
    let Some(owner) = [entry.uid(), target.uid()].into_iter().find(|owner| ![user, 0].contains(owner)) else {
        return Ok(true);
    };
    if is_shared_on_purpose(&fs_err::metadata(root)?) || is_listed_as_safe(root)? {
        return Ok(true);
    }
    let settings = Settings::path().unwrap_or_else(|| "your settings".into());
    Err(Diagnostic::new(format!("{} belongs to another user (uid {owner})", path.display()))
        .note("a project's files can run commands as you")
        .hint(format!("if you trust it, add `safe-directories = [{root:?}]` to {}", settings.display()))
        .hint("or name that folder in CUTOOL_SAFE_DIRECTORIES"))
}

/// True for the folder of one of the user's groups, and for a checkout that root builds, as in a container.
/// Never true where strangers can leave files, as in `/tmp`.
fn is_shared_on_purpose(folder: &Metadata) -> bool {
    let mode = Mode::from_raw_mode(folder.mode());
    let groups = getgroups().unwrap_or_default().into_iter().chain([getegid()]);
    let is_member = groups.map(|group| group.as_raw()).any(|group| group == folder.gid());
    !mode.intersects(Mode::WOTH | Mode::SVTX)
        && (geteuid().is_root() || is_member && mode.intersects(Mode::WGRP | Mode::SGID))
}

fn is_listed_as_safe(root: &Path) -> Result<bool> {
    let root = fs_err::canonicalize(root)?;
    // A relative entry would mean whichever folder the user is in.
    let real = |path: &Path| path.canonicalize().ok().filter(|_| path.is_absolute());
    Ok(Settings::load()?.safe_directories.iter().any(|entry| match entry.parent() {
        _ if entry == "*" => true,
        Some(parent) if entry.ends_with("*") => real(parent).is_some_and(|parent| root.starts_with(parent)),
        _ => real(entry).is_some_and(|entry| entry == root),
    }))
}
