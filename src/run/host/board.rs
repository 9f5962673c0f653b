//! The Jetson board that this machine is, and the presets whose programs run on it.

use std::fmt;

use super::gpus::{self, Detected, Gpu};
use crate::base::version::Version;
use crate::project::catalog::{Catalog, Preset};

#[derive(Debug, Clone)]
pub struct Board {
    gpu: Gpu,
    l4t: Option<Version>,
}

impl Board {
    /// Reads only files, which is quick. In a container they may be hidden, and [`Self::of`] still finds the board.
    pub fn detect() -> Option<Self> {
        let root = std::path::Path::new("/");
        Some(Self { gpu: gpus::jetson_gpu(root)?, l4t: gpus::l4t_release(root) })
    }

    /// A machine is a board if it has a GPU that a preset lists as a board's.
    pub fn of(machine: &Detected, catalog: &Catalog) -> Option<Self> {
        let mut boards = machine.gpus.iter().map(|gpu| Self { gpu: gpu.clone(), l4t: machine.l4t.clone() });
        boards.find(|board| catalog.presets.values().any(|preset| board.is_listed_by(preset, catalog)))
    }

    /// Whether `preset` has the GPU libraries that this board needs.
    pub fn runs(&self, preset: &Preset, catalog: &Catalog) -> bool {
        let releases = preset.l4t.as_ref().zip(self.l4t.as_ref());
        self.is_listed_by(preset, catalog) && releases.is_none_or(|(wanted, own)| wanted.matches(own))
    }

    /// Of the presets that fit, the one for the fewest kinds of board.
    pub fn preset<'c>(&self, catalog: &'c Catalog) -> Option<&'c Preset> {
        catalog.presets.values().filter(|preset| self.runs(preset, catalog)).min_by_key(|preset| preset.boards.len())
    }

    fn is_listed_by(&self, preset: &Preset, catalog: &Catalog) -> bool {
        let mut known = preset.boards.iter().filter_map(|name| catalog.gpus.find(name).ok());
        known.any(|gpu| gpu.archs.contains(&self.gpu.arch))
    }
}

impl fmt::Display for Board {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.gpu.name)?;
        self.l4t.as_ref().map_or(Ok(()), |l4t| write!(f, " with Jetson Linux {l4t}"))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_gpu_and_the_release_pick_the_preset() {
        let catalog = Catalog::load(&Default::default()).unwrap();
        let board = |arch: &str, l4t: &str| {
            let gpus = vec![Gpu { name: "board".into(), arch: arch.parse().unwrap() }];
            Board::of(&Detected { gpus, l4t: l4t.parse().ok(), ..Detected::default() }, &catalog)
        };
        let preset = |arch, l4t| board(arch, l4t).unwrap().preset(&catalog).map(|preset| preset.name.as_str());
        assert_eq!(preset("sm_87", "36.4.3"), Some("jetson-orin"));
        assert_eq!(preset("sm_87", "39.2"), Some("jetson-orin-jp7"));
        assert_eq!(preset("sm_110", "38.4"), Some("jetson-thor"));
        assert_eq!(preset("sm_87", "35.4"), None);

        let orin = board("sm_87", "36.4.3").unwrap();
        let runs = |name: &str| orin.runs(&catalog.presets[name], &catalog);
        assert!(runs("jetson") && !runs("sbsa") && !runs("jetson-orin-jp7") && !runs("jetson-thor"));
        // Grace Hopper and DGX Spark are servers.
        assert!(board("sm_90", "").is_none() && board("sm_121", "").is_none());
    }
}
