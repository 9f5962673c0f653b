//! Which image of a module a GPU would load.

use std::sync::LazyLock;

use crate::base::version::Version;
use serde::{Deserialize, Serialize};

use super::{DriverTable, Images, Ptx};
use crate::base::gpu::{Arch, Vendor};

#[derive(Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
struct Boards {
    archs: Vec<Arch>,
    unified_from: Version,
    unified: Vec<Arch>,
}

static BOARDS: LazyLock<Boards> = LazyLock::new(|| {
    toml::from_str(include_str!("../../../toolchains/shipping/boards.toml")).expect("the embedded board table is valid")
});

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
    /// AMD machine code that loads only if the GPU has this setting.
    NeedsSetting(&'a str),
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

    /// `driver` is the branch; an unknown driver is taken to be new enough. `release` made the machine code.
    pub(super) fn compatibility<'a>(
        &self,
        images: &'a Images,
        release: Option<&Version>,
        driver: Option<(u64, &DriverTable)>,
    ) -> Compatibility<'a> {
        let ptx = images.ptx.iter().filter(|ptx| self.accepts(ptx.arch, Arch::ptx_runs_on)).min_by_key(|ptx| &ptx.isa);
        if images.machine_code.iter().any(|arch| self.accepts(*arch, |code, gpu| loads(code, release, gpu))) {
            let setting = self.arch().and_then(|arch| images.required_setting(arch));
            setting.map_or(Compatibility::MachineCode, Compatibility::NeedsSetting)
        } else if ptx.is_some_and(|ptx| driver.is_none_or(|(driver, table)| driver >= table.oldest_for_ptx(&ptx.isa))) {
            Compatibility::Ptx
        } else if images.lto.iter().any(|arch| self.accepts(*arch, Arch::ptx_runs_on)) {
            Compatibility::Lto
        } else if !images.generic.is_empty() && self.arch().map(Arch::vendor) == Some(Vendor::Amd) {
            Compatibility::Generic
        } else {
            ptx.map_or(Compatibility::Nothing, Compatibility::PtxTooNew)
        }
    }

    /// Under a former number, a GPU accepts only code for exactly that number: Thor was sm_101, but loads no sm_100.
    fn accepts(&self, code: Arch, runs_on: impl Fn(Arch, Arch) -> bool) -> bool {
        self.arch().is_some_and(|arch| runs_on(code, arch)) || self.archs.iter().any(|own| own.plain() == code.plain())
    }
}

/// Whether `gpu` loads machine code for `code` that CUDA `release` made.
fn loads(code: Arch, release: Option<&Version>, gpu: Arch) -> bool {
    let is_board = |arch: Arch| BOARDS.archs.contains(&arch.plain());
    let is_unified = BOARDS.unified.contains(&gpu) && release.is_some_and(|release| *release >= BOARDS.unified_from);
    code.plain() == gpu || code.code_runs_on(gpu) && !is_board(code) && (!is_board(gpu) || is_unified)
}
