//! This machine's GPUs and driver, found without loading any vendor library.

use std::collections::BTreeMap;
use std::ffi::OsStr;
use std::io::{self, Read, Seek};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use serde::Serialize;

use crate::base::gpu::Arch;
use crate::base::version::Version;

/// nvidia-smi takes seconds to wake a large machine's GPUs, and never returns when one has hung.
const PATIENCE: Duration = Duration::from_secs(30);
const AMD_VENDOR_ID: u32 = 0x1002;

#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct Gpu {
    pub name: String,
    pub arch: Arch,
}

/// A machine with no GPU gives the default value.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize)]
pub struct Detected {
    pub gpus: Vec<Gpu>,
    /// NVIDIA's driver. A Jetson has none here, as its driver's number does not follow the usual branches.
    pub driver: Option<Version>,
    /// The Jetson Linux (L4T) release, on such a board.
    pub l4t: Option<Version>,
    /// Why `gpus` may be incomplete.
    pub warnings: Vec<String>,
}

pub fn detect() -> Detected {
    detect_in(Path::new("/"), &std::env::var_os("PATH").unwrap_or_default())
}

/// Reads `etc` and `sys` under `root`, and looks for nvidia-smi in `search_path`, a value like `PATH`'s.
pub fn detect_in(root: &Path, search_path: &OsStr) -> Detected {
    let mut found = Detected { l4t: l4t_release(root), ..Detected::default() };
    if let Some(gpu) = jetson_gpu(root) {
        found.gpus.push(gpu);
    } else if let Some(program) = find_program("nvidia-smi", search_path) {
        match query(&program, PATIENCE) {
            Ok(table) => table.lines().filter(|row| !row.trim().is_empty()).for_each(|row| found.add_nvidia(row)),
            Err(error) => found.warnings.push(format!("{} failed: {error}", program.display())),
        }
    }
    found.gpus.extend(amd_gpus(root));
    found
}

impl Detected {
    /// Takes in a row such as `NVIDIA H200, 9.0, 570.124.06`.
    fn add_nvidia(&mut self, row: &str) {
        let mut columns = row.rsplitn(3, ',').map(str::trim);
        let driver = columns.next().and_then(|driver| driver.parse().ok());
        self.driver = self.driver.take().or(driver.filter(|_| self.l4t.is_none()));
        match (columns.next().map(str::parse), columns.next()) {
            (Some(Ok(arch)), Some(name)) => self.gpus.push(Gpu { name: name.to_owned(), arch }),
            _ => self.warnings.push(format!("nvidia-smi gave no compute capability in `{}`", row.trim())),
        }
    }
}

fn find_program(name: &str, search_path: &OsStr) -> Option<PathBuf> {
    // A relative entry would run a program from whichever project the user is in.
    let mut candidates = std::env::split_paths(search_path).filter(|dir| dir.is_absolute()).map(|dir| dir.join(name));
    candidates.find(|path| path.metadata().is_ok_and(|file| file.is_file() && file.permissions().mode() & 0o111 != 0))
}

fn query(nvidia_smi: &Path, patience: Duration) -> io::Result<String> {
    // Unlike a pipe, a file cannot fill up while this thread watches the clock.
    let mut output = tempfile::tempfile()?;
    let mut child = Command::new(nvidia_smi)
        .args(["--query-gpu=name,compute_cap,driver_version", "--format=csv,noheader"])
        .stdin(Stdio::null())
        .stdout(output.try_clone()?)
        .stderr(output.try_clone()?)
        .spawn()?;
    let deadline = Instant::now() + patience;
    let status = loop {
        match child.try_wait()? {
            Some(status) => break status,
            None if Instant::now() < deadline => std::thread::sleep(Duration::from_millis(2)),
            None => {
                // No wait follows: a process that is stuck in the driver outlives its kill.
                child.kill()?;
                return Err(io::Error::new(io::ErrorKind::TimedOut, format!("no answer in {patience:?}")));
            }
        }
    };
    let mut text = String::new();
    output.rewind()?;
    output.read_to_string(&mut text)?;
    if status.success() {
        return Ok(text);
    }
    Err(io::Error::other(text.trim().lines().next().map_or_else(|| status.to_string(), str::to_owned)))
}

/// A file that is absent or closed to this user describes no GPU.
fn read(path: impl AsRef<Path>) -> Option<String> {
    let text = std::fs::read_to_string(path).ok()?;
    Some(text.trim_matches(['\0', '\n', ' ']).to_owned()).filter(|text| !text.is_empty())
}

/// Reads `# R36 (release), REVISION: 4.3, GCID: ...` as 36.4.3.
pub(super) fn l4t_release(root: &Path) -> Option<Version> {
    let text = read(root.join("etc/nv_tegra_release"))?;
    let (major, rest) = text.strip_prefix("# R")?.split_once(' ')?;
    let revision = rest.split_once("REVISION:")?.1.split([',', '\n']).next()?;
    format!("{major}.{}", revision.trim()).parse().ok()
}

pub(super) fn jetson_gpu(root: &Path) -> Option<Gpu> {
    let tree = root.join("sys/firmware/devicetree/base");
    let compatible = read(tree.join("compatible"))?;
    let chips: BTreeMap<String, Arch> =
        toml::from_str(include_str!("tegra.toml")).expect("the embedded chip table is valid");
    let (chip, arch) = compatible.split('\0').find_map(|name| chips.get_key_value(name))?;
    Some(Gpu { name: read(tree.join("model")).unwrap_or_else(|| chip.clone()), arch: *arch })
}

fn amd_gpus(root: &Path) -> impl Iterator<Item = Gpu> {
    let nodes = std::fs::read_dir(root.join("sys/class/kfd/kfd/topology/nodes")).into_iter().flatten().flatten();
    let numbered =
        nodes.filter_map(|node| Some((node.file_name().to_str()?.parse().ok()?, amd_gpu(root, &node.path())?)));
    numbered.collect::<BTreeMap<u32, Gpu>>().into_values()
}

/// The topology lists CPUs too, with a target version of zero.
fn amd_gpu(root: &Path, node: &Path) -> Option<Gpu> {
    let properties = read(node.join("properties"))?;
    let property = |key: &str| {
        let (_, value) = properties.lines().filter_map(|line| line.split_once(' ')).find(|(name, _)| *name == key)?;
        value.parse::<u32>().ok()
    };
    let version = property("gfx_target_version").filter(|_| property("vendor_id") == Some(AMD_VENDOR_ID))?;
    // Two decimal digits for each part: 90010 is gfx90a.
    let arch: Arch = format!("gfx{}{:x}{:x}", version / 10_000, version / 100 % 100, version % 100).parse().ok()?;
    let product = property("drm_render_minor")
        .and_then(|minor| read(root.join(format!("sys/class/drm/renderD{minor}/device/product_name"))));
    Some(Gpu { name: product.unwrap_or_else(|| format!("AMD {arch}")), arch })
}

#[cfg(test)]
mod tests {
    use super::*;

    struct Machine(tempfile::TempDir);

    impl Machine {
        fn new() -> Self {
            Self(tempfile::tempdir().unwrap())
        }

        fn file(self, path: &str, text: &str) -> Self {
            let path = self.0.path().join(path);
            std::fs::create_dir_all(path.parent().unwrap()).unwrap();
            std::fs::write(path, text).unwrap();
            self
        }

        /// A child writes the program: a file that this process held open could be busy in another test's fork.
        fn nvidia_smi(self, script: &str) -> Self {
            let machine = self.file("script", &format!("#!/bin/sh\n{script}\n"));
            let install = Command::new("install").args(["script", "nvidia-smi"]).current_dir(&machine.0).status();
            assert!(install.unwrap().success());
            machine
        }

        fn detect(&self) -> Detected {
            detect_in(self.0.path(), self.0.path().as_os_str())
        }
    }

    fn names(found: &Detected) -> Vec<String> {
        found.gpus.iter().map(|gpu| format!("{}: {}", gpu.name, gpu.arch)).collect()
    }

    #[test]
    fn no_gpu_is_no_error() {
        assert_eq!(Machine::new().detect(), Detected::default());
    }

    #[test]
    fn asks_nvidia_smi() {
        let rows = "NVIDIA H200, 9.0, 570.124.06\nLost, [N/A], 570.124.06\nB200, rev 2, 10.0, 570.124.06";
        let found = Machine::new().nvidia_smi(&format!("echo '{rows}'")).detect();
        assert_eq!(names(&found), ["NVIDIA H200: sm_90", "B200, rev 2: sm_100"]);
        assert_eq!(found.driver.unwrap().to_string(), "570.124.06");
        assert_eq!(found.warnings.len(), 1);
    }

    #[test]
    fn a_broken_driver_is_a_warning_in_its_own_words() {
        let found = Machine::new().nvidia_smi("echo 'Driver/library version mismatch'; exit 18").detect();
        assert!(found.gpus.is_empty() && found.warnings[0].ends_with("failed: Driver/library version mismatch"));
    }

    #[test]
    fn a_hung_nvidia_smi_is_given_up_on() {
        let machine = Machine::new().nvidia_smi("exec sleep 60");
        let error = query(&machine.0.path().join("nvidia-smi"), Duration::from_millis(20)).unwrap_err();
        assert_eq!(error.kind(), io::ErrorKind::TimedOut);
    }

    #[test]
    fn a_jetson_is_known_by_its_device_tree() {
        let found = Machine::new()
            .file("etc/nv_tegra_release", "# R36 (release), REVISION: 4.3, BOARD: generic, EABI: aarch64\n")
            .file("sys/firmware/devicetree/base/compatible", "nvidia,p3701-0000\0nvidia,tegra234\0")
            .file("sys/firmware/devicetree/base/model", "Jetson AGX Orin\0")
            .nvidia_smi("echo 'Orin (nvgpu), 8.7, 540.4.0'")
            .detect();
        assert_eq!(names(&found), ["Jetson AGX Orin: sm_87"]);
        assert_eq!((found.l4t, found.driver), ("36.4.3".parse().ok(), None));
    }

    #[test]
    fn amd_gpus_come_from_the_kernel_in_node_order() {
        let node = |number: u32| format!("sys/class/kfd/kfd/topology/nodes/{number}/properties");
        let found = Machine::new()
            .file(&node(0), "vendor_id 0\ngfx_target_version 0\n")
            .file(&node(2), "vendor_id 4098\ngfx_target_version 90010\ndrm_render_minor 128\n")
            .file(&node(10), "vendor_id 4098\ngfx_target_version 110000\n")
            .file("sys/class/drm/renderD128/device/product_name", "AMD Instinct MI210\n")
            .detect();
        assert_eq!(names(&found), ["AMD Instinct MI210: gfx90a", "AMD gfx1100: gfx1100"]);
    }
}
