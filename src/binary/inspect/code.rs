//! GPU code, as found in a file or as planned for a build.

use std::collections::{BTreeMap, BTreeSet};

use serde::Serialize;

use super::{DriverTable, drivers};
use crate::base::gpu::{Arch, Vendor};
use crate::base::version::Version;

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize)]
pub struct Code {
    /// Every image of every module.
    #[serde(flatten)]
    pub all: Images,
    /// The CUDA major version whose driver the code needs, where that can be told.
    pub cuda_major: Option<u64>,
    /// The oldest driver branch for `cuda_major`.
    #[serde(skip)]
    pub oldest_driver: Option<u64>,
    /// The CUDA release that made the machine code.
    #[serde(skip)]
    pub release: Option<Version>,
    /// Whether any NVIDIA image is compressed with zstd, which older drivers cannot read.
    pub zstd: bool,
    pub modules: Vec<Module>,
    /// Archive members and sections that may hold more code, in a format that cutool does not read.
    pub unread: usize,
}

/// Fat binaries or offload bundles that hold the same kinds of image.
///
/// There is usually one for each source file. The driver loads each alone, and picks one of its images.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct Module {
    pub count: usize,
    pub role: Role,
    #[serde(flatten)]
    pub images: Images,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Role {
    /// Must fit the GPU if the program uses it.
    Kernels,
    /// Holds nothing to load, like the one that nvcc adds whenever it links.
    Empty,
    /// The input or output of a device link, whose kernels another module accounts for.
    Duplicate,
}

#[derive(Debug, Clone, Default, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct Images {
    pub machine_code: BTreeSet<Arch>,
    pub ptx: BTreeSet<Ptx>,
    /// Intermediate code that a device link turns into machine code.
    pub lto: BTreeSet<Arch>,
    /// AMD targets that stand for several GPUs, such as `gfx11-generic`.
    pub generic: BTreeSet<String>,
    /// The settings that AMD machine code was built for, such as `xnack+`. Code with none runs with any.
    pub settings: BTreeSet<(Arch, String)>,
}

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct Ptx {
    pub arch: Arch,
    pub isa: Version,
    /// The first CUDA release that emits this ISA version.
    pub cuda: Option<Version>,
}

impl Ptx {
    pub(super) fn new(arch: Arch, isa: Version) -> Self {
        Self { arch, cuda: None, isa }
    }
}

impl Images {
    pub(super) fn is_for(&self, vendor: Vendor) -> bool {
        let ptx = self.ptx.iter().map(|ptx| &ptx.arch);
        let mut archs = self.machine_code.iter().chain(&self.lto).chain(ptx);
        archs.any(|arch| arch.vendor() == vendor) || (vendor == Vendor::Amd && !self.generic.is_empty())
    }

    /// A setting that the GPU must have for any of these images to load on it.
    pub(super) fn required_setting(&self, gpu: Arch) -> Option<&str> {
        let settings = self.settings.iter().filter(|(arch, _)| *arch == gpu).map(|(_, setting)| setting.as_str());
        let name = |setting: &str| setting.trim_end_matches(['+', '-']).to_owned();
        settings.clone().find(|one| settings.clone().filter(|other| name(other) == name(one)).count() == 1)
    }

    fn add(&mut self, other: &Self) {
        self.machine_code.extend(&other.machine_code);
        self.ptx.extend(other.ptx.iter().cloned());
        self.lto.extend(&other.lto);
        self.settings.extend(other.settings.iter().cloned());
        self.generic.extend(other.generic.iter().cloned());
    }
}

impl Code {
    /// What a build for these architectures will hold. `cuda` is the toolkit's release; HIP for AMD has none.
    pub fn planned(machine_code: &[Arch], ptx: &[Arch], cuda: Option<&Version>, table: &DriverTable) -> Self {
        let isa = cuda.and_then(|cuda| table.ptx_of(cuda));
        let ptx = ptx.iter().filter_map(|arch| Some(Ptx::new(*arch, isa?.clone()))).collect();
        let images = Images { machine_code: machine_code.iter().copied().collect(), ptx, ..Images::default() };
        Self { release: cuda.cloned(), ..Self::new([(Role::Kernels, images)], cuda.map(drivers::major)) }
    }

    /// Groups like modules.
    pub(super) fn new(found: impl IntoIterator<Item = (Role, Images)>, cuda_major: Option<u64>) -> Self {
        let mut counts = BTreeMap::new();
        for module in found.into_iter().filter(|(_, images)| *images != Images::default()) {
            *counts.entry(module).or_default() += 1;
        }
        let mut all = Images::default();
        counts.keys().for_each(|(_, images)| all.add(images));
        let modules = counts.into_iter().map(|((role, images), count)| Module { count, role, images }).collect();
        Self { all, cuda_major, modules, ..Self::default() }
    }

    /// Adds what the file itself does not say: the release that each PTX version came from, and the oldest driver.
    pub fn look_up_releases(&mut self, table: &DriverTable) {
        for images in self.modules.iter_mut().map(|module| &mut module.images).chain([&mut self.all]) {
            let with_release = |ptx: &Ptx| Ptx { cuda: table.release_of_ptx(&ptx.isa).cloned(), ..ptx.clone() };
            images.ptx = images.ptx.iter().map(with_release).collect();
        }
        let ptx_major = self.all.ptx.iter().filter_map(|ptx| ptx.cuda.as_ref()).map(drivers::major).max();
        self.cuda_major = self.cuda_major.max(ptx_major);
        self.oldest_driver = self.cuda_major.map(|major| table.oldest_for_major(major)).filter(|driver| *driver > 0);
    }

    pub(super) fn kernels(&self) -> impl Iterator<Item = &Module> + Clone {
        self.modules.iter().filter(|module| module.role == Role::Kernels)
    }
}
