//! Which image of a module a GPU would load.

use serde::Serialize;

use super::{Images, Ptx, drivers};
use crate::base::gpu::{Arch, Vendor};

#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct Device {
    pub name: String,
    /// Every number that this GPU has had. The highest is its present one: Thor is sm_110 and was sm_101.
    pub archs: Vec<Arch>,
}

/// From best to worst.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Compatibility<'a> {
    MachineCode,
    Ptx,
    Lto,
    /// Only a generic AMD target is left, and it may or may not cover the GPU.
    Generic,
    PtxTooNew(&'a Ptx),
    Nothing,
}

impl Device {
    pub(super) fn arch(&self) -> Option<Arch> {
        self.archs.iter().map(|arch| arch.plain()).max()
    }

    /// `driver` is the branch; an unknown driver is taken to be new enough.
    pub(super) fn compatibility<'a>(&self, images: &'a Images, driver: Option<u64>) -> Compatibility<'a> {
        let ptx = images.ptx.iter().filter(|ptx| self.accepts(ptx.arch, Arch::ptx_runs_on)).min_by_key(|ptx| &ptx.isa);
        if images.machine_code.iter().any(|arch| self.accepts(*arch, Arch::code_runs_on)) {
            Compatibility::MachineCode
        } else if ptx.is_some_and(|ptx| driver.is_none_or(|driver| driver >= drivers::ptx_floor(&ptx.isa))) {
            Compatibility::Ptx
        } else if images.lto.iter().any(|arch| self.accepts(*arch, Arch::ptx_runs_on)) {
            Compatibility::Lto
        } else if !images.generic.is_empty() && self.arch().map(Arch::vendor) == Some(Vendor::Amd) {
            Compatibility::Generic
        } else {
            ptx.map_or(Compatibility::Nothing, Compatibility::PtxTooNew)
        }
    }

    /// A former number takes only its own code: Thor's sm_101 never made it a relative of sm_100.
    fn accepts(&self, code: Arch, runs_on: fn(Arch, Arch) -> bool) -> bool {
        self.arch().is_some_and(|arch| runs_on(code, arch)) || self.archs.iter().any(|own| own.plain() == code.plain())
    }
}
