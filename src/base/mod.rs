//! Plain values that every other layer uses: hashes, names, versions, GPU architectures, errors and settings.

pub mod artifact;
pub mod atomic;
pub mod conda_file;
pub mod diagnostic;
pub mod digest;
pub mod gpu;
pub mod home;
pub mod json_text;
pub mod layout;
pub mod name;
pub mod progress;
pub mod settings;
pub mod signature;
pub mod threads;
pub mod version;

/// As `toolchains/hosts.toml` would call this machine.
pub fn host_name() -> String {
    format!("{}-{}", std::env::consts::ARCH, std::env::consts::OS)
}

/// An empty variable counts as unset.
pub fn variable(name: &str) -> Option<String> {
    std::env::var(name).ok().filter(|value| !value.is_empty())
}
