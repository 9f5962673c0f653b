//! PyTorch extensions. Those that need torch itself download 3 GB for each release, and belong to scripts/prove.

use super::wheels::assert_no_builders_path;
use crate::real::{manifest, project, real_tests};
use crate::support::{Run, World};

real_tests! {
    the_headers_and_stubs_come_without_the_libraries => headers("x86_64");
    the_stubs_serve_sbsa_too => headers("sbsa");
}

mod prove {
    use super::*;

    real_tests! {
        the_example_with_torch_2_10 => example("2.10");
        the_example_with_torch_2_11 => example("2.11");
        the_example_with_torch_2_16 => example("2.16");
        debians_python_builds_in_place_and_inline => hosts_python();
    }
}

fn headers(target: &str) {
    let world = project(&manifest("torch = '2.10'", target), &[]);
    let includes = ["cublasLt", "cublas_v2", "cufftXt", "cusolverDn", "cusparse", "nvrtc", "curand"];
    let includes = includes.map(|name| format!("#include <{name}.h>\n")).concat();
    world.write("module.cpp", format!("{includes}int make(cublasHandle_t* handle) {{ return cublasCreate(handle); }}"));
    let dynamic = world.sh("", "$CXX -shared -fPIC module.cpp -lcublas -Wl,--no-undefined; readelf -d a.out");
    dynamic.says("[libcublas.so.12]").lacks("stubs");
    assert!(!world.env_root("").join("cuda/lib64/libcublas.so.12").exists());
}

/// Outside any shell, and with one CUDA runtime in the process.
#[track_caller]
fn assert_imports_in_either_order(world: &World) {
    for modules in ["torch, torch_saxpy", "torch_saxpy, torch"] {
        let runtimes = "{line.split()[-1] for line in open('/proc/self/maps') if 'libcudart' in line}";
        let mut python = world.program(world.path(".venv/bin/python"));
        Run::of(python.env_clear().arg("-c").arg(format!("import {modules}; print(len({runtimes}))"))).prints("1");
    }
}

fn example(release: &str) {
    let world = project(&manifest(&format!("python = '3.12'\ntorch = '{release}'"), "x86_64"), &["examples/torch"]);
    world.write("pyproject.toml", world.read("pyproject.toml").replace("2.16", release));
    let install = format!("uv venv; uv pip install 'torch=={release}.*' numpy setuptools");
    world.sh("", &format!("{install}; uv build --wheel --no-build-isolation; uv pip install dist/*.whl"));
    assert_no_builders_path(&world);
    assert_imports_in_either_order(&world);
    world.ok("doctor");
}

const INLINE: &str = r##"from torch.utils.cpp_extension import load_inline
kernel = "__global__ void k() {}\nint runtime() { return CUDART_VERSION; }"
binding = '#include <pybind11/pybind11.h>\nint runtime();\nPYBIND11_MODULE(m, m) { m.def("runtime", runtime); }'
print(load_inline("m", binding, "#include <cuda_runtime.h>\n" + kernel, no_implicit_headers=True).runtime())"##;

fn hosts_python() {
    let world = project(&manifest("torch = '2.16'", "x86_64"), &["examples/torch"]);
    world.sh("", "uv venv --python /usr/bin/python3; uv pip install 'torch==2.16.*' numpy");
    world.sh("", ".venv/bin/python setup.py build_ext --inplace");
    assert_imports_in_either_order(&world);
    world.write("inline.py", INLINE).sh("", ".venv/bin/python inline.py").prints("13020");
}
