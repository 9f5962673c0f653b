//! Where the store is, and where cutool keeps what belongs to one user.

use std::io;
use std::os::unix::fs::{DirBuilderExt, MetadataExt};
use std::path::{Path, PathBuf};

use crate::base::diagnostic::{Diagnostic, Result};
use crate::base::digest::ContentHash;

/// The folder of the store and all other state.
pub fn home() -> Result<PathBuf> {
    let given = std::env::var_os("CUTOOL_HOME").filter(|home| !home.is_empty()).map(PathBuf::from);
    let home = given.or_else(|| Some(dirs::data_dir()?.join("cutool")));
    let home = home.ok_or_else(|| Diagnostic::new("this user has no home folder").hint("set CUTOOL_HOME"))?;
    plain_name(std::path::absolute(home)?)
}

/// Whether a shell reads `path` as one word.
fn is_plain(path: &Path) -> bool {
    let plain = |c: char| c.is_ascii_alphanumeric() || "/._-+@".contains(c) || !c.is_ascii() && !c.is_whitespace();
    path.to_str().is_some_and(|text| text.chars().all(plain))
}

/// nvcc and Makefiles pass paths through a shell, so a store with spaces or quotes in its path is used by way of
/// a symlink. Some characters break the compilers' own search paths even so.
fn plain_name(home: PathBuf) -> Result<PathBuf> {
    let real = home.canonicalize().unwrap_or_else(|_| home.clone());
    let Some(text) = real.to_str().filter(|text| !text.contains([':', ';', '$', '\\', '"', '\n'])) else {
        return Err(Diagnostic::new(format!("compilers cannot run from {}", real.display()))
            .hint("set CUTOOL_HOME to a UTF-8 path with no `:`, `;`, `$`, `\\`, `\"` or line break"));
    };
    if let Some(plain) = [&real, &home].into_iter().find(|path| is_plain(path)) {
        return Ok(plain.clone());
    }
    // Programs will hold the link's path, so it must last, and no other user may be able to make it.
    let name = format!(".cutool-{}", ContentHash::of(text.as_bytes()).short());
    let above = real.ancestors().filter(|folder| is_plain(folder) && is_own(folder)).map(Path::to_owned);
    let folders = lasting_folder().into_iter().chain(above);
    fs_err::create_dir_all(&real)?;
    for link in folders.map(|folder| folder.join(&name)) {
        // Another command may have made it first, and the next folder may be writable where this one is not.
        let _ = std::os::unix::fs::symlink(&real, &link);
        if link.read_link().is_ok_and(|target| target == real) {
            return Ok(link);
        }
    }
    Err(Diagnostic::new(format!("compilers cannot run from {text}, whose path has a space or a sign in it"))
        .note("there is no folder of yours with a plain path to keep a link in")
        .hint("set CUTOOL_HOME, or else XDG_STATE_HOME, to a path of letters, digits and `/._-+@`"))
}

/// Whether `folder` is this user's, and closed to writes by everyone.
fn is_own(folder: &Path) -> bool {
    let user = rustix::process::geteuid().as_raw();
    folder.symlink_metadata().is_ok_and(|folder| folder.is_dir() && folder.uid() == user && folder.mode() & 0o002 == 0)
}

fn own_folder(folder: PathBuf) -> Option<PathBuf> {
    // If it is there already, the check decides.
    let _ = std::fs::DirBuilder::new().recursive(true).mode(0o700).create(&folder);
    (is_plain(&folder) && is_own(&folder)).then_some(folder)
}

/// A folder of this user's, with a plain path, that outlasts reboots and is seen from every node of a cluster.
pub fn lasting_folder() -> Option<PathBuf> {
    dirs::state_dir().map(|state| state.join("cutool")).filter(|folder| is_plain(folder)).and_then(own_folder)
}

/// A folder of this user's for what a running shell needs. No lasting file may name it.
pub fn private_folder() -> io::Result<PathBuf> {
    let temporary = PathBuf::from(format!("/tmp/cutool-{}", rustix::process::geteuid().as_raw()));
    let refusal = || io::Error::other(format!("{} is not this user's own; have it removed", temporary.display()));
    lasting_folder().or_else(|| own_folder(temporary.clone())).ok_or_else(refusal)
}
