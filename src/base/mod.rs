//! Plain values that every other layer uses: hashes, names, versions, GPU architectures, errors and settings.

pub mod artifact;
pub(crate) mod atomic;
pub(crate) mod bytes;
pub(crate) mod conda_file;
pub mod diagnostic;
pub mod digest;
pub(crate) mod elf_editor;
pub(crate) mod from_text;
pub mod gpu;
pub(crate) mod home;
pub(crate) mod json_text;
pub mod layout;
pub mod name;
pub(crate) mod progress;
pub(crate) mod settings;
pub(crate) mod signature;
pub(crate) mod threads;
pub mod version;

/// As `toolchains/hosts.toml` would call this machine.
pub fn host_name() -> String {
    format!("{}-{}", std::env::consts::ARCH, std::env::consts::OS)
}

/// An empty variable counts as unset.
pub fn variable(name: &str) -> Option<String> {
    std::env::var(name).ok().filter(|value| !value.is_empty())
}
