//! The layout of recipes whose archives cannot be reached from here, on stand-ins of the same shape.

use std::collections::BTreeMap;

use cutool::project::catalog::{Catalog, Files};

use super::rendered::resolved;
use crate::support::archives::{Members, members};
use crate::support::{World, sha256};

/// A project that pins `stand_in(its name)` in place of each archive of `tools`, and an empty archive for any other.
pub fn with_stand_ins(manifest: &str, tools: &[&str], stand_in: impl Fn(&str) -> Members) -> World {
    let world = World::with_manifest(manifest);
    let lock = resolved(&Catalog::load(&Files::new()).unwrap(), manifest);
    for tool in &lock.environments[0].inputs.as_ref().unwrap().tools {
        let mut sets = tool.pins.clone();
        for pin in sets.values_mut().flat_map(|pins| pins.values_mut()) {
            let files = if tools.contains(&tool.tool.as_str()) { stand_in(pin.file.as_str()) } else { members() };
            let bytes = files.pack(pin.file.as_str()).bytes;
            (pin.sha256, pin.size) = (sha256(&bytes).parse().unwrap(), None);
            world.write(&format!("../mirror/{}", pin.sha256), bytes);
        }
        let text = toml::to_string(&BTreeMap::from([("pins", sets)])).unwrap();
        world.write(&format!(".cutool/recipes/pins/x86_64-linux/{}.toml", tool.recipe), text);
    }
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
        let tools =
            format!("cuda = {{ version = '{cuda}', from = 'nvidia', components = ['cublas'] }}\ncudnn = '9.14'");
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
