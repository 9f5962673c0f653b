//! This machine's C library, and the tools that need a newer one than cutool itself does.

use serde::Serialize;

use crate::base::version::Version;
use crate::project::catalog::Catalog;
use crate::project::lock::Environment;

#[derive(Debug, Clone, Serialize)]
pub struct GlibcNeed {
    pub tool: String,
    pub needs: Version,
    /// This machine's.
    pub has: Version,
}

impl GlibcNeed {
    /// One for each of the environment's tools whose recipe states a need. Another host's tools have none here.
    pub fn all(catalog: &Catalog, environment: &Environment) -> Vec<Self> {
        if environment.slot.host != crate::base::host_name() {
            return Vec::new();
        }
        let needs = environment.packages.iter().filter_map(|package| {
            let needs =
                catalog.recipe(&package.tool, &package.recipe)?.definition.host_glibc.get(&environment.slot.host)?;
            Some(Self { tool: package.tool.clone(), needs: needs.clone(), has: version()? })
        });
        needs.collect()
    }

    pub fn is_met(&self) -> bool {
        !self.has.is_older_than(&self.needs)
    }

    pub fn hint(&self) -> String {
        format!(
            "choose another version of {0}, or write {0} = false and name this machine's own programs in `host-tools`",
            self.tool
        )
    }
}

impl std::fmt::Display for GlibcNeed {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let only = if self.is_met() { "" } else { "only " };
        write!(f, "{} needs glibc {}, and this machine has {only}{}", self.tool, self.needs, self.has)
    }
}

#[cfg(target_env = "gnu")]
fn version() -> Option<Version> {
    // SAFETY: it takes no arguments, and gives a static C string.
    unsafe { std::ffi::CStr::from_ptr(libc::gnu_get_libc_version()) }.to_str().ok()?.parse().ok()
}

#[cfg(not(target_env = "gnu"))]
fn version() -> Option<Version> {
    None
}
