//! Builds with real archives. All of these tests share one store.

mod arm;
mod builds;
mod ccache;
mod changes;
mod clang;
mod conda;
mod cross;
mod cutlass;
mod editors;
mod gpus;
mod hip;
mod identical;
mod kokkos;
mod link_only;
mod native;
mod python;
mod sandbox;
mod share;
mod shells;
mod tls;

use std::path::PathBuf;
use std::process::Command;
use std::sync::Mutex;

pub use crate::faults::faulty;
use crate::support::{Run, World};

/// The caller's way to the network.
const PASSED: [&str; 9] = [
    "PATH",
    "CUTOOL_MIRROR",
    "SSL_CERT_FILE",
    "HTTPS_PROXY",
    "https_proxy",
    "NO_PROXY",
    "no_proxy",
    "PIP_CERT",
    "PIP_INDEX_URL",
];

/// A locked project with `manifest`, and a copy of each of the repository's `folders`.
///
/// `CUTOOL_TEST_STORE` moves the shared store. If `CUTOOL_TEST_FILL` is set, it is run as `PROGRAM MIRROR LOCK`,
/// to put the lock's archives into `CUTOOL_MIRROR`.
pub fn project(manifest: &str, folders: &[&str]) -> World {
    let world = World::new();
    folders.iter().fold(&world, |world, folder| world.copy(folder));
    if !manifest.is_empty() {
        world.write("cutool.toml", manifest);
    }
    let store = std::env::var_os("CUTOOL_TEST_STORE")
        .map_or(PathBuf::from(env!("CARGO_TARGET_TMPDIR")).join("store"), PathBuf::from);
    world.set("CUTOOL_HOME", store).unset("CUTOOL_MIRROR");
    for (name, value) in PASSED.iter().filter_map(|name| Some((name, std::env::var_os(name)?))) {
        world.set(name, value);
    }
    lock(&world);
    world
}

/// Locks the project, and sees to it that its archives can be had.
pub fn lock(world: &World) {
    static FILLING: Mutex<()> = Mutex::new(());
    world.ok("lock");
    if let (Some(fill), Some(mirror)) = (std::env::var_os("CUTOOL_TEST_FILL"), std::env::var_os("CUTOOL_MIRROR")) {
        let _turn = FILLING.lock();
        // A lock may name archives that the test does not need, so a missing one is for cutool to report.
        Run::of(Command::new(fill).arg(mirror).arg(world.path("cutool.lock")));
    }
}

/// A manifest with `tools`, for `target` and an H100.
pub fn manifest(tools: &str, target: &str) -> String {
    format!("[tools]\n{tools}\n[build]\ntargets = [\"{target}\"]\ngpus = [\"h100\"]\n")
}

pub fn cuda_with(version: &str, components: &str) -> String {
    format!("cuda = {{ version = \"{version}\", components = \"{components}\" }}")
}

pub const ALL_COMPONENTS: &str =
    "cublas,cufft,curand,cusolver,cusparse,nvrtc,nvjitlink,nvtx,cupti,cuobjdump,nvdisasm,nvvm";

/// One ignored test for each `name => call`.
macro_rules! real_tests {
    ($($name:ident => $body:expr;)+) => {$(
        #[test]
        #[ignore = "needs real archives; run scripts/test"]
        fn $name() {
            $body;
        }
    )+};
}
pub(crate) use real_tests;
