//! The format of `toolchains/drivers.toml`: which NVIDIA driver each CUDA release needs.

use serde::Deserialize;

use crate::base::version::Version;

#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Drivers {
    /// The first driver branch that reads images compressed with zstd.
    pub zstd: u64,
    /// Oldest first.
    pub releases: Vec<DriverRow>,
}

/// The first CUDA release to emit a PTX version, and the first driver branch that compiles it.
#[derive(Debug, Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct DriverRow {
    pub cuda: Version,
    pub ptx: Version,
    pub driver: u64,
}

impl Drivers {
    /// A row of `more` replaces the one for the same CUDA release.
    pub(super) fn extend(&mut self, more: Self) {
        if more.zstd != 0 {
            self.zstd = more.zstd;
        }
        self.releases.retain(|row| more.releases.iter().all(|new| new.cuda != row.cuda));
        self.releases.extend(more.releases);
        self.releases.sort_by(|a, b| a.cuda.cmp(&b.cuda));
    }
}
