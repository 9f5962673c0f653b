//! The machine that cutool runs on: its GPUs, its driver and its programs.

pub mod gpus;
pub mod programs;

use std::io;
use std::os::unix::fs::{DirBuilderExt, MetadataExt};
use std::path::PathBuf;

/// As `toolchains/hosts.toml` would call this machine.
pub fn name() -> String {
    format!("{}-{}", std::env::consts::ARCH, std::env::consts::OS)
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
