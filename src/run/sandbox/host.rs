//! Finds the few host files that a confined command needs.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use object::read::elf::{Dyn, FileHeader};

use super::Error;

/// The path that the platform's ABI fixes for glibc's loader.
pub const LOADER: &str =
    if cfg!(target_arch = "aarch64") { "/lib/ld-linux-aarch64.so.1" } else { "/lib64/ld-linux-x86-64.so.2" };

pub const DEVICES: [&str; 5] = ["/dev/null", "/dev/zero", "/dev/full", "/dev/random", "/dev/urandom"];

const GLIBC: [&str; 11] = [
    "libc.so.6",
    "libm.so.6",
    "libmvec.so.1",
    "libdl.so.2",
    "libpthread.so.0",
    "librt.so.1",
    "libresolv.so.2",
    "libutil.so.1",
    "libanl.so.1",
    "libnss_files.so.2",
    "libnss_dns.so.2",
];

pub struct Glibc {
    /// Where the host keeps libc, and so a folder that its loader searches without a cache.
    pub folder: PathBuf,
    pub libraries: Vec<PathBuf>,
}

pub fn glibc() -> Result<Glibc, Error> {
    let loader = std::fs::canonicalize(LOADER).map_err(|_| Error::NoGlibc)?;
    let folder = std::iter::once(loader)
        .chain(std::iter::once_with(own_libraries).flatten())
        .filter_map(|library| library.parent().map(Path::to_owned))
        .find(|folder| folder.join(GLIBC[0]).exists())
        .ok_or(Error::NoGlibc)?;
    Ok(Glibc { libraries: existing(GLIBC.map(|name| folder.join(name))), folder })
}

/// The shared libraries that this process has loaded: none if it is linked statically.
pub fn own_libraries() -> Vec<PathBuf> {
    let maps = std::fs::read_to_string("/proc/self/maps").unwrap_or_default();
    let paths = maps.lines().filter_map(|line| Some(Path::new(&line[line.find('/')?..])));
    let mut libraries = existing(paths.filter(|path| file_name(path).to_string_lossy().contains(".so")));
    libraries.dedup();
    libraries
}

/// The name by which programs ask the loader for `library`.
pub fn soname(library: &Path) -> Option<PathBuf> {
    let data = &object::ReadCache::new(std::fs::File::open(library).ok()?);
    let header = object::elf::FileHeader64::<object::Endianness>::parse(data).ok()?;
    let endian = header.endian().ok()?;
    let sections = header.sections(endian, data).ok()?;
    let (entries, strings) = sections.dynamic(endian, data).ok()??;
    let entry = entries.iter().find(|entry| entry.d_tag(endian) == object::elf::DT_SONAME)?;
    let name = entry.string(endian, sections.strings(endian, data, strings).ok()?).ok()?;
    Path::new(OsStr::from_bytes(name)).file_name().map(PathBuf::from)
}

/// The device nodes of NVIDIA's and AMD's drivers, of WSL's, and of a Jetson's.
pub fn gpu_devices() -> Vec<PathBuf> {
    entries("/dev", |name| {
        ["nvidia", "nvhost-"].iter().any(|prefix| name.starts_with(prefix))
            || matches!(name, "kfd" | "dri" | "dxg" | "nvmap" | "nvgpu" | "nvsciipc" | "host1x-fence")
    })
}

/// Where the drivers' libraries learn about the GPUs and their topology.
pub fn gpu_descriptions() -> Vec<PathBuf> {
    let mut paths = entries("/sys/module", |name| name.starts_with("nvidia") || name == "amdgpu");
    paths.extend(entries("/sys/devices", |name| name.starts_with("pci") || matches!(name, "system" | "LNXSYSTM:00")));
    paths.extend(existing(["/sys/bus/pci", "/sys/class/drm", "/sys/class/kfd", "/sys/class/pci_bus"]));
    paths.extend(existing(["/sys/dev/char", "/sys/devices/virtual/kfd", "/usr/lib/wsl/drivers"]));
    // A Jetson's GPU is no PCI device, and its driver reads the chip's model and fuses.
    if Path::new("/dev/nvmap").exists() {
        paths.extend(existing(["/sys/devices/platform", "/sys/devices/soc0", "/sys/bus/platform", "/sys/bus/nvmem"]));
        paths.extend(existing(["/sys/firmware/devicetree", "/sys/module/tegra_fuse", "/sys/module/nvgpu"]));
    }
    paths
}

/// The certificate authorities, in one file.
pub fn ca_bundle() -> Option<&'static Path> {
    ["/etc/ssl/certs/ca-certificates.crt", "/etc/pki/tls/certs/ca-bundle.crt", "/etc/ssl/ca-bundle.pem"]
        .into_iter()
        .map(Path::new)
        .find(|path| path.exists())
}

/// The terminal on a standard stream.
pub fn terminal() -> Option<PathBuf> {
    (0..3)
        .filter_map(|stream| std::fs::read_link(format!("/proc/self/fd/{stream}")).ok())
        .find(|path| path.starts_with("/dev/pts") && path.exists())
}

pub fn existing(paths: impl IntoIterator<Item = impl Into<PathBuf>>) -> Vec<PathBuf> {
    paths.into_iter().map(Into::into).filter(|path: &PathBuf| path.exists()).collect()
}

pub fn file_name(path: &Path) -> &Path {
    Path::new(path.file_name().unwrap_or_default())
}

fn entries(folder: &str, wanted: impl Fn(&str) -> bool) -> Vec<PathBuf> {
    let entries = std::fs::read_dir(folder).into_iter().flatten().flatten();
    existing(entries.filter(|entry| entry.file_name().to_str().is_some_and(&wanted)).map(|entry| entry.path()))
}
