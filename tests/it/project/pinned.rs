//! The layout of recipes whose archives cannot be reached from here, on stand-ins of the same shape.

use cutool::base::diagnostic::Source;
use cutool::project::lock::Lock;

use crate::support::archives::{Members, members};
use crate::support::{World, sha256};

/// Locks `manifest`, and swaps each archive of `tools` for `stand_in(its name)`. Other tools are left out.
pub fn with_stand_ins(manifest: &str, tools: &[&str], stand_in: impl Fn(&str) -> Members) -> World {
    let world = World::with_manifest(manifest);
    world.ok("lock");
    let mut lock = Lock::parse(&Source::read(&world.path("cutool.lock")).unwrap()).unwrap();
    for environment in &mut lock.environments {
        environment.packages.retain(|package| package.tool == "toolchain" || tools.contains(&package.tool.as_str()));
        let unpacked = environment.packages.iter_mut().flat_map(|package| &mut package.unpack);
        for pin in unpacked.flat_map(|unpack| &mut unpack.archives) {
            let bytes = stand_in(pin.file.as_str()).pack(pin.file.as_str()).bytes;
            (pin.sha256, pin.size, pin.tree) = (sha256(&bytes).parse().unwrap(), None, None);
            world.write(&format!("../mirror/{}", pin.sha256), bytes);
        }
    }
    world.write("cutool.lock", lock.to_text().unwrap());
    world
}

/// Each file holds the archive's name, and each program prints it.
fn redistributable(file: &str) -> Members {
    let (top, component) = (file.trim_end_matches(".tar.xz"), file.split("-linux").next().unwrap());
    let paths = match (component, file.contains("-13.")) {
        ("cuda_nvcc", false) => {
            "bin/nvcc bin/nvcc.profile bin/cudafe++ bin/nvlink bin/crt/link.stub nvvm/bin/cicc include/crt/host_config.h"
        }
        ("cuda_nvcc", true) => "bin/nvcc bin/nvcc.profile bin/cudafe++ bin/nvlink include/fatbinary_section.h",
        ("cuda_crt", _) => "include/crt/host_config.h",
        ("libnvvm", _) => "nvvm/bin/cicc nvvm/libdevice/libdevice.10.bc",
        ("cuda_cudart", _) => "include/cuda_runtime.h lib/libcudart_static.a lib/stubs/libcuda.so pkg-config/cudart.pc",
        ("libcublas", _) => "include/cublas.h lib/libcublas.so",
        ("cudnn", _) => "include/cudnn.h lib/libcudnn.so.9 lib/libcudnn_static.a",
        _ => "",
    };
    let add = |members: Members, path| members.file(&format!("{top}/{path}"), format!("#!/bin/sh\necho {file}"));
    paths.split_whitespace().chain(["LICENSE"]).fold(members(), add)
}

#[test]
fn nvidias_archives_make_an_ordinary_toolkit() {
    for (cuda, target, platform) in [
        ("12.6", "jetson-orin", "linux-aarch64"),
        ("12.8", "x86_64", "linux-x86_64"),
        ("12.8", "sbsa", "linux-sbsa"),
        ("12.9", "jetson", "linux-aarch64"),
        ("13.0", "jetson-thor", "linux-sbsa"),
        ("13.1", "x86_64", "linux-x86_64"),
    ] {
        let tools = format!("cuda = {{ version = '{cuda}', from = 'nvidia', components = ['cublas'] }}\ncudnn = '9'");
        let world = with_stand_ins(
            &format!("[tools]\n{tools}\n[build]\ntargets = ['{target}']"),
            &["cuda", "cudnn"],
            redistributable,
        );
        world
            .sh("-q", "nvcc; $CUDA_HOME/nvvm/bin/cicc; nvlink")
            .says(&format!("cuda_nvcc-linux-x86_64-{cuda}"))
            .lacks("aarch64")
            .lacks("sbsa");
        let home = world.env_root("").join("cuda");
        for file in [
            "include/cuda_runtime.h",
            "include/cublas.h",
            "lib64/stubs/libcuda.so",
            "lib64/libcudart_static.a",
            "lib64/libcudnn.so.9",
        ] {
            assert!(std::fs::read_to_string(home.join(file)).unwrap().contains(platform), "{file} for {target}");
        }
        assert!(home.join("include/crt/host_config.h").exists() && !home.join("lib64/libcudnn_static.a").exists());
    }
}
