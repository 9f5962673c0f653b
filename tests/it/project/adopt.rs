//! `init` in a project that has build files.

use crate::support::World;

fn project(cmake: &str) -> World {
    let world = World::new();
    // With no programs to ask, no GPU of this machine's takes part.
    world.set("PATH", "/nowhere").write("CMakeLists.txt", cmake);
    world
}

#[test]
fn tools_versions_components_and_gpus_come_with_their_lines() {
    let world = project(
        "cmake_minimum_required(VERSION 2.8.12)\nproject(p LANGUAGES CXX CUDA)\nfind_package(CUDAToolkit 12.9)\n\
         if(NOT DEFINED CMAKE_CUDA_ARCHITECTURES)\n  set(CMAKE_CUDA_ARCHITECTURES \"80-real;90\")\nendif()\n\
         # target_link_libraries(p CUDA::curand)\nfind_package(Threads)\n",
    );
    world.write("lib/link.cmake", "\ntarget_link_libraries(p\n  CUDA::cublasLt CUDA::cufft)\nfind_package(NCCL)");
    world.write("third_party/x/CMakeLists.txt", "find_package(NvidiaCutlass)");
    world.write("out/CMakeCache.txt", "").write("out/made.cmake", "find_package(CUDNN)");
    (world.ok("init").says("CMakeLists.txt:1: cmake 3").says("CMakeLists.txt:3: cuda >=12.9"))
        .says("CMakeLists.txt:5: gpus 80 90 (under a condition)")
        .says("lib/link.cmake:2: cuda's components: cufft")
        .lacks("could not tell");
    let manifest = world.read("cutool.toml");
    let tools =
        "cmake = \"3\"\ncuda = { version = \">=12.9\", components = [\"cublas\", \"cufft\"] }\nnccl = \"2.32\"\n\n";
    assert!(manifest.starts_with(&format!("[tools]\n{tools}")), "{manifest}");
    world.ok("arch --locked").prints("80 90");
}

#[test]
fn what_cannot_be_told_or_had_is_said_and_the_manifest_still_locks() {
    let world = project(
        "project(p CUDA)\nfind_package(CUDAToolkit 11.2 EXACT)\nfind_package(HDF5)\nfind_package(Mystery 2)\n\
         set(CMAKE_CUDA_ARCHITECTURES native)\nif(A)\nset(MY_CUDA_ARCHS 87)\nelse()\nset(MY_CUDA_ARCHS 80 90)\nendif()",
    );
    (world.ok("init").says("warning: CMakeLists.txt:2: left out cuda 11.2: "))
        .says("CMakeLists.txt:3: could not tell: it may need hdf5 = \"*\" under [conda]")
        .says("CMakeLists.txt:4: could not tell: no tool is known to provide Mystery")
        .says("CMakeLists.txt:5: could not tell: the GPUs are worked out when CMake runs")
        .says("CMakeLists.txt:7: could not tell: whether the GPUs 87 apply");
    world.ok("lock --check");
}

#[test]
fn the_gpus_narrow_the_version_and_the_command_line_wins() {
    let world = project("enable_language(CUDA)\nadd_compile_options(-gencode arch=compute_70,code=sm_70)");
    world.ok("init --dry-run").says("cuda = \"12.").says("gpus = [\"70\"]");
    world.ok("init --dry-run cuda@13").says("cuda = \"13\"").says("left out gpus 70");
    world.ok("init --dry-run --gpu 'RTX 4090'").says("gpus = [\"rtx4090\"]");
    world.ok("init --dry-run --no-scan").lacks("70");
    assert!(!world.path("cutool.toml").exists() && !world.path("cutool.lock").exists());
}

#[test]
fn a_file_that_is_not_cmake_does_no_harm() {
    let world = project("");
    world.write("CMakeLists.txt", b"\xff\xfe)))(\"\nfind_package(\x1b[2J)\n#[[");
    world.ok("init").lacks("\x1b");
    assert!(world.read("cutool.toml").contains("cuda = "));
}

fn with_files(files: &[(&str, &str)]) -> World {
    let world = World::new();
    files.iter().fold(world.set("PATH", "/nowhere"), |world, (name, text)| world.write(name, text));
    world
}

#[test]
fn makefiles_are_read() {
    let makefile = "USE_CUDNN ?= 0\nSMS ?= 80 90\napp: k.cu\n\tnvcc k.cu \\\n\t  -lcublas # -lcurand\n\
        ifeq ($(USE_CUDNN), 1)\nLIBS += -lcudnn\nendif\ninclude more.mk\n";
    let world =
        with_files(&[("Makefile", makefile), ("more.mk", "LIBS += -lnccl"), ("vendor/Makefile", "x:\n\thipcc")]);
    (world.ok("init").says("read: Makefile, more.mk\n").says("Makefile:2: gpus 80 90"))
        .says("Makefile:4: cuda's components: cublas")
        .says("Makefile:7: only suggested cudnn, as USE_CUDNN is off by default")
        .says("more.mk:1: nccl");
    let manifest = world.read("cutool.toml");
    assert!(
        manifest.contains("\n# cudnn = ") && !manifest.contains("curand") && !manifest.contains("hip"),
        "{manifest}"
    );
    world.ok("arch --locked").prints("80 90");
}

#[test]
fn meson_autoconf_and_cargo_are_read() {
    let meson = "project('p', ['cpp', 'cuda'])\nd = dependency('cuda',\n version: '>=12.8', modules: ['cufft'])\n\
        if get_option('amd')\n  find_program('hipcc')\nendif";
    let options = "option('amd', type: 'boolean', value: false)";
    (with_files(&[("meson.build", meson), ("meson_options.txt", options)]).ok("init --dry-run"))
        .says("cuda = { version = \">=12.8\", components = [\"cufft\"] }")
        .says("# hip = \"*\"  # optional: amd is off")
        .says("meson = \"*\" under [conda]");

    let probes = "AC_PATH_PROG([NVCC], [nvcc])\ndnl -lcufft\nAC_CHECK_LIB([curand], [f])\nAC_PATH_PROG([H], [hipcc])";
    let generated = [("Makefile", "x: -lcusparse"), ("Makefile.in", "")];
    (with_files(&[("configure.ac", "AC_INIT([p], [1])"), ("m4/gpu.m4", probes), generated[0], generated[1]]))
        .ok("init --dry-run")
        .says("read: configure.ac, m4/gpu.m4\n")
        .says("components = [\"curand\"]")
        .says("\n# hip = ");

    let build = "cc::Build::new().cuda(true).flag(\"-arch=sm_86\");\nprintln!(\"cargo:rustc-link-lib=cublas\");";
    (with_files(&[("Cargo.toml", "[package]\nname = 'p'"), ("build.rs", build)]).ok("init --dry-run"))
        .says("build.rs:1: cuda")
        .says("components = [\"cublas\"]")
        .says("gpus = [\"86\"]")
        .says("host-tools = [\"cargo\", \"rustc\"]");
}

#[test]
fn a_back_end_that_is_off_by_default_is_only_suggested() {
    let world =
        project("option(GG_CUDA \"use CUDA\" OFF)\noption(GG_HIP \"use HIP\")\nadd_backend(CUDA)\nadd_backend(HIP)");
    world.write("src/gg-hip/CMakeLists.txt", "enable_language(HIP)\nset(GPU_TARGETS gfx90a)\nfind_package(hipblas)");
    world.ok("init --dry-run").says("\nhip = ").says("gfx90a").lacks("cuda");

    world.write("src/gg-cuda/CMakeLists.txt", "enable_language(CUDA)\nlink_libraries(CUDA::cublas)");
    world.ok("init --dry-run hip").says("\nhip = ").says("# cuda = ").lacks("cublas");
    world.ok("init").says("only suggested hip, as GG_HIP is off by default").lacks("gfx90a").lacks("hipblas");
    let manifest = world.read("cutool.toml");
    assert!(manifest.contains("cublas") && manifest.contains("\n# hip = "), "{manifest}");
    assert!(!world.read("cutool.lock").contains("hipcc"));

    let branches = "project(p CUDA)\noption(AMD \"\" OFF)\noption(MULTI \"\" ON)\nif(AMD)\nadd_subdirectory(other)\nendif()\n\
        if(MULTI AND UNIX)\nfind_package(NCCL)\nendif()";
    let world = project(branches);
    world.write("other/CMakeLists.txt", "find_package(hip)").ok("init --dry-run").says("\nnccl = ").says("\n# hip = ");
}

fn python_project(file: &str, text: &str) -> World {
    let world = World::new();
    world.set("PATH", "/nowhere").write(file, text);
    world
}

#[test]
fn a_python_package_says_which_torch_and_python() {
    let pyproject = |torch: &str| {
        let project = "[project]\nrequires-python = '>=3.11, <3.13'\ndependencies = ['torchvision==0.1']";
        python_project("pyproject.toml", &format!("[build-system]\nrequires = [\n  '{torch}',\n]\n{project}"))
    };
    (pyproject("torch == 2.14.1; os_name==\"posix\"").ok("init --dry-run").says("pyproject.toml:3: torch 2.14"))
        .says("cuda = \"13.0\"")
        .says("python = \">=3.11, <3.13\"");
    pyproject("Torch>=2.4,<2.11").ok("init --dry-run").says("cuda = \"12.8\"").lacks("left out");
    pyproject("torch==2.12.0+cu129").ok("init --dry-run").says("torch = { version = \"2.12\", cuda = \"12.9\" }");
    pyproject("torch-ish").ok("init --dry-run").lacks("torch =");

    let setup = "from torch.utils.cpp_extension import CUDAExtension\nif rocm:\n    cc = 'hipcc'\n\
                 setup(install_requires=['numpy',\n 'torch==2.13.0'], flags=['-gencode=arch=compute_90,code=sm_90'])";
    let run = python_project("setup.py", setup).ok("init --dry-run");
    run.says("torch = \"2.13\"").says("gpus = [\"90\"]").says("python = ").lacks("\nhip = ");
    python_project("pyproject.toml", "[tool.ruff]").ok("init --dry-run").lacks("python =");
    python_project("pyproject.toml", "\n[project").ok("init --dry-run").says("pyproject.toml:2: could not tell");
}

#[test]
fn init_follows_the_venv_and_doctor_sees_it_change() {
    let world = python_project("pyproject.toml", "[build-system]\nrequires = ['torch>=2.4']");
    let install = |version: &str, cuda: &str| {
        let text = format!("__version__ = '{version}'\ndebug = False\ncuda: Optional[str] = {cuda}\n");
        world.write("../env/lib/python3.11/site-packages/torch/version.py", text);
    };
    install("2.12.1+cu128", "'12.8'");
    world.set("VIRTUAL_ENV", world.outside("env")).ok("init").lacks("left out");
    let tools = "cuda = \"12.8\"\npython = \"3.11\"\ntorch = { version = \"2.12\", cuda = \"12.8\" }";
    assert!(world.read("cutool.toml").contains(tools), "{}", world.read("cutool.toml"));
    world.ok("doctor").lacks("this torch");

    install("2.16.0+cu132", "'13.2'");
    (world.fails("doctor").says("this torch is 2.16, and the lock has torch 2.12"))
        .says("this torch is built with cuda 13.2, and the lock has cuda 12.8");
    install("2.12.1+cpu", "None");
    world.fails("doctor --json").says("built without CUDA");

    // A project that does not build for torch neither follows it nor fails for it.
    install("2.16.0+cu132", "'13.2'");
    world.write("pyproject.toml", "").write("CMakeLists.txt", "project(p CUDA)").ok("init --dry-run").lacks("torch");
    world.ok("remove torch");
    world.ok("doctor").says("cutool add torch");
}
