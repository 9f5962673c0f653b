//! Whether code will run somewhere, and if not, why and what to do. Nothing here does I/O.

use std::collections::BTreeMap;

use serde::Serialize;

use super::compatibility::Compatibility;
use super::render::list;
use super::{Code, Device, DriverTable, Ptx, Report, SymbolVersions, drivers};
use crate::base::gpu::{Arch, Vendor};
use crate::base::version::Version;

/// Where code is meant to run. What is left out is not checked.
#[derive(Debug, Clone, Default)]
pub struct Destination {
    /// The code has to run on each of them.
    pub devices: Vec<Device>,
    /// NVIDIA's driver. Only its branch counts: 570 for 570.124.06.
    pub driver: Option<Version>,
    pub driver_table: DriverTable,
    pub target: Option<Target>,
    /// What the project here builds, to tell a GPU that `gpus` lacks from one that the build ignored.
    pub configured: Option<Code>,
}

#[derive(Debug, Clone)]
pub struct Target {
    pub name: String,
    pub cpu: String,
    /// The newest symbol versions that its libraries provide.
    pub provides: SymbolVersions,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct Verdict {
    /// The worst outcome among the findings.
    pub outcome: RunStatus,
    pub findings: Vec<Diagnosis>,
}

/// From best to worst.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum RunStatus {
    Runs,
    /// It depends on something that the file does not tell, such as which kernels get launched.
    MayFail,
    Fails,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct Diagnosis {
    pub outcome: RunStatus,
    pub cause: Cause,
    pub message: String,
    pub fix: String,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Cause {
    NoCode,
    PtxTooNew,
    DriverTooOld,
    Compression,
    CompiledAtStart,
    NeedsDeviceLink,
    UnknownCode,
    WrongCpu,
    LibraryTooOld,
    MissingLibrary,
    GpuSetting,
    StubsOnRunPath,
}

impl FromIterator<Diagnosis> for Verdict {
    fn from_iter<I: IntoIterator<Item = Diagnosis>>(findings: I) -> Self {
        let mut findings = Vec::from_iter(findings);
        findings.sort_by_key(|finding| std::cmp::Reverse(finding.outcome));
        findings.dedup();
        Self { outcome: findings.first().map_or(RunStatus::Runs, |worst| worst.outcome), findings }
    }
}

impl Report {
    /// Judges this file alone, without the libraries that it loads.
    pub fn verdict(&self, destination: &Destination) -> Verdict {
        let target = destination.target.iter().flat_map(|target| self.check_target(target));
        let stubs = self.run_paths.iter().filter(|folder| folder.stubs).map(|folder| Diagnosis {
            outcome: RunStatus::MayFail,
            cause: Cause::StubsOnRunPath,
            message: format!("the run path holds {}, whose stubs can hide the real driver", folder.path.escape_debug()),
            fix: "link against the stubs with -L alone, and keep that folder out of -rpath".into(),
        });
        target.chain(self.code.verdict(destination).findings).chain(stubs).collect()
    }

    fn check_target(&self, target: &Target) -> Vec<Diagnosis> {
        let name = &target.name;
        let fix = format!("build it in `cutool shell --target {name}`");
        let fails = |cause, message| Diagnosis { outcome: RunStatus::Fails, cause, message, fix: fix.clone() };
        if let Some(cpu) = self.cpu.as_ref().filter(|cpu| **cpu != target.cpu) {
            return vec![fails(Cause::WrongCpu, format!("it is built for {cpu}, and {name} is {}", target.cpu))];
        }
        let too_old = self.needs.glibc.iter().zip(&target.provides.glibc).filter(|(needs, has)| needs > has);
        let message = |(needs, has)| format!("it needs glibc {needs}, and {name} has {has}");
        too_old.map(|versions| fails(Cause::LibraryTooOld, message(versions))).collect()
    }
}

impl Code {
    /// Checks the devices and the driver. The target concerns host code, which only a [`Report`] knows.
    pub fn verdict(&self, destination: &Destination) -> Verdict {
        let mut code = self.clone();
        code.look_up_releases(&destination.driver_table);
        code.check(destination)
    }

    fn check(&self, destination: &Destination) -> Verdict {
        let (devices, table) = (&destination.devices, &destination.driver_table);
        let amd_only =
            !devices.is_empty() && devices.iter().all(|gpu| gpu.arch().map(Arch::vendor) == Some(Vendor::Amd));
        let driver = destination.driver.as_ref().filter(|_| !amd_only).map(drivers::major);
        let mut findings = Vec::from_iter(
            driver.and_then(|driver| self.check_major(driver, table).or_else(|| self.check_zstd(driver, table))),
        );
        if devices.is_empty() {
            findings.extend(driver.and_then(|driver| self.check_ptx(driver, table)));
        } else {
            findings.extend(devices.iter().flat_map(|device| self.check_device(device, driver, destination)));
            findings.extend((self.unread > 0).then(|| Diagnosis {
                outcome: RunStatus::MayFail,
                cause: Cause::UnknownCode,
                message: format!("cutool cannot read {} of its parts, which may hold GPU code", self.unread),
                fix: "inspect the linked program instead".into(),
            }));
        }
        findings.into_iter().collect()
    }

    fn check_major(&self, driver: u64, table: &DriverTable) -> Option<Diagnosis> {
        let major = self.cuda_major?;
        let oldest = table.oldest_for_major(major);
        let older = table.newest_release_for(driver).map(drivers::major);
        (driver < oldest).then(|| Diagnosis {
            outcome: RunStatus::Fails,
            cause: Cause::DriverTooOld,
            message: format!("CUDA {major} needs driver {oldest} or newer, and the driver is {driver}"),
            fix: upgrade_or(oldest, older.map(|older| format!("build with cuda = \"{older}\""))),
        })
    }

    fn check_zstd(&self, driver: u64, table: &DriverTable) -> Option<Diagnosis> {
        let oldest = table.0.zstd;
        (self.zstd && driver < oldest).then(|| Diagnosis {
            outcome: RunStatus::MayFail,
            cause: Cause::Compression,
            message: format!("it holds GPU code compressed with zstd, which driver {driver} cannot read"),
            fix: upgrade_or(oldest, Some("build without nvcc's --compress-mode".into())),
        })
    }

    /// With no GPU named, PTX that is too new is fatal only where there is nothing else to load.
    fn check_ptx(&self, driver: u64, table: &DriverTable) -> Option<Diagnosis> {
        let too_new = |ptx: &&Ptx| driver < table.oldest_for_ptx(&ptx.isa);
        let ptx = self.kernels().flat_map(|module| &module.images.ptx).filter(too_new).max_by_key(|ptx| &ptx.isa)?;
        let hopeless = self.kernels().map(|module| &module.images).all(|images| {
            images.machine_code.is_empty() && images.lto.is_empty() && images.ptx.iter().all(|ptx| too_new(&ptx))
        });
        let (outcome, lead) = if hopeless {
            (RunStatus::Fails, "there is no machine code")
        } else {
            (RunStatus::MayFail, "a GPU with no machine code here needs the PTX")
        };
        Some(ptx_too_new(
            outcome,
            lead,
            ptx,
            driver,
            table,
            "add every GPU that it must run on to `gpus` in cutool.toml",
        ))
    }

    /// A module that does not fit fails only once it is used, and libraries such as cuBLAS keep modules for other
    /// GPUs on purpose. So failure is certain only when no module fits.
    fn check_device(&self, device: &Device, driver: Option<u64>, destination: &Destination) -> Vec<Diagnosis> {
        let table = &destination.driver_table;
        let Some(arch) = device.arch() else { return Vec::new() };
        let has_vendor = self.kernels().any(|module| module.images.is_for(arch.vendor()));
        let mut fits = BTreeMap::<Compatibility, usize>::new();
        for module in self.kernels().filter(|module| !has_vendor || module.images.is_for(arch.vendor())) {
            *fits
                .entry(device.compatibility(&module.images, self.release.as_ref(), driver.zip(Some(table))))
                .or_default() += module.count;
        }
        let total: usize = fits.values().sum();
        let misfit =
            if fits.keys().any(|fit| *fit <= Compatibility::Generic) { RunStatus::MayFail } else { RunStatus::Fails };
        let gpu =
            if device.name == arch.to_string() { device.name.clone() } else { format!("{} ({arch})", device.name) };
        let covers =
            |code: &Self| device.compatibility(&code.all, code.release.as_ref(), None) == Compatibility::MachineCode;
        let add_gpu = if destination.configured.as_ref().is_some_and(covers) {
            format!(
                "`gpus` in cutool.toml covers {arch}, so the build ignored it or is out of date: build again without \
                 architecture flags of your own, such as CMAKE_CUDA_ARCHITECTURES or -arch"
            )
        } else {
            format!("add \"{arch}\" to `gpus` in cutool.toml and build again")
        };

        let findings = fits.into_iter().filter_map(|(fit, count)| {
            let share = if count == total { String::new() } else { format!(" in {count} of {total} modules") };
            let lead = format!("there is no machine code for {gpu}{share}");
            let (outcome, cause, rest) = match fit {
                Compatibility::MachineCode => return None,
                Compatibility::NeedsSetting(setting) => {
                    return Some(Diagnosis {
                        outcome: RunStatus::MayFail,
                        cause: Cause::GpuSetting,
                        message: format!(
                            "the machine code for {gpu}{share} loads only on a GPU that is set to {setting}"
                        ),
                        fix: format!("build for plain {arch}, which runs with any setting"),
                    });
                }
                Compatibility::PtxTooNew(ptx) => {
                    return Some(ptx_too_new(misfit, &lead, ptx, driver?, table, &add_gpu));
                }
                Compatibility::Ptx => {
                    (RunStatus::Runs, Cause::CompiledAtStart, "so the driver compiles PTX at first use".into())
                }
                Compatibility::Lto => {
                    (RunStatus::Runs, Cause::NeedsDeviceLink, "but a device link with -dlto can make it".into())
                }
                Compatibility::Generic => (
                    RunStatus::MayFail,
                    Cause::UnknownCode,
                    format!("and {} may not cover it", list(&self.all.generic)),
                ),
                Compatibility::Nothing if misfit == RunStatus::MayFail => {
                    (misfit, Cause::NoCode, "nor other code that fits; it fails only if it uses those modules".into())
                }
                Compatibility::Nothing => {
                    (misfit, Cause::NoCode, format!("nor other code that fits; it holds {}", self.all))
                }
            };
            Some(Diagnosis { outcome, cause, message: format!("{lead}, {rest}"), fix: add_gpu.clone() })
        });
        findings.collect()
    }
}

fn ptx_too_new(
    outcome: RunStatus,
    lead: &str,
    ptx: &Ptx,
    driver: u64,
    table: &DriverTable,
    add_gpu: &str,
) -> Diagnosis {
    let oldest = table.oldest_for_ptx(&ptx.isa);
    let older = table.newest_release_for(driver).map(|release| format!("build with CUDA {release} or older"));
    Diagnosis {
        outcome,
        cause: Cause::PtxTooNew,
        message: format!("{lead}, and driver {driver} is too old to compile the PTX for {ptx}"),
        fix: format!("{add_gpu}, or {}", upgrade_or(oldest, older)),
    }
}

fn upgrade_or(oldest: u64, alternative: Option<String>) -> String {
    let alternative = alternative.map_or_default(|text| format!(", or {text}"));
    format!("upgrade the driver to {oldest} or newer{alternative}")
}

#[cfg(test)]
mod tests;
