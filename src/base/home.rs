//! Where the store is.

use std::io;
use std::os::unix::fs::{DirBuilderExt, MetadataExt};
use std::path::PathBuf;

use crate::base::diagnostic::{Diagnostic, Result};
use crate::base::digest::ContentHash;

/// The folder of the store and all other state.
pub fn home() -> Result<PathBuf> {
    let given = std::env::var_os("CUTOOL_HOME").filter(|home| !home.is_empty()).map(PathBuf::from);
    let home = given.or_else(|| Some(dirs::data_dir()?.join("cutool")));
    let home = home.ok_or_else(|| Diagnostic::new("this user has no home folder").hint("set CUTOOL_HOME"))?;
    plain_name(std::path::absolute(home)?)
}

/// nvcc and Makefiles pass paths through a shell, so a store with spaces or quotes in its path is used by way of
/// a symlink. Some characters break the compilers' own search paths even so.
fn plain_name(home: PathBuf) -> Result<PathBuf> {
    let real = home.canonicalize().unwrap_or_else(|_| home.clone());
    let Some(text) = real.to_str().filter(|text| !text.contains([':', ';', '$', '\\', '"', '\n'])) else {
        return Err(Diagnostic::new(format!("compilers cannot run from {}", real.display()))
            .hint("set CUTOOL_HOME to a UTF-8 path with no `:`, `;`, `$`, `\\`, `\"` or line break"));
    };
    if text.chars().all(|c| c.is_ascii_alphanumeric() || "/._-+@".contains(c)) {
        return Ok(real);
    }
    let link = private_folder()?.join(ContentHash::of(text.as_bytes()).short());
    if !link.exists() {
        fs_err::create_dir_all(&real)?;
        fs_err::os::unix::fs::symlink(&real, &link).or_else(|error| if link.exists() { Ok(()) } else { Err(error) })?;
    }
    Ok(link)
}

/// A folder of this user's alone, with a plain name that is the same in every login.
pub fn private_folder() -> io::Result<PathBuf> {
    let user = rustix::process::geteuid().as_raw();
    let folder = PathBuf::from(format!("/tmp/cutool-{user}"));
    // If it is there already, the check below decides.
    let _ = std::fs::DirBuilder::new().mode(0o700).create(&folder);
    let metadata = fs_err::symlink_metadata(&folder)?;
    if metadata.is_dir() && metadata.uid() == user && metadata.mode() & 0o022 == 0 {
        return Ok(folder);
    }
    Err(io::Error::other(format!("{} is not this user's own; have it removed", folder.display())))
}
