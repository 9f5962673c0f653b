//! The aarch64 cutool and every proven recipe for Arm hosts, on an emulated machine.

use object::read::elf::{ElfFile64, ProgramHeader};

use super::{EVERY_UTILITY, arm_project};
use crate::real::conda::with_conda;
use crate::real::{cuda_with, project, real_tests};
use crate::share::new_store;
use crate::support::{Run, World};

real_tests! {
    the_example_from_an_empty_store => example();
    both_hosts_write_one_lock => one_lock();
    both_hosts_make_the_same_cubins => cubins();
    the_base_utilities => arm_project("", &[]).sh_on_arm(EVERY_UTILITY);
    every_program_loads_with_64_kib_pages => large_pages();
    the_sandbox_and_a_source_build_on_an_arm_kernel => sandbox();
    the_libraries_of_conda => conda();
    inspect_and_pack => pack();
    one_image_for_both_hosts => image();
    init_and_doctor_on_a_server => server();
    init_and_doctor_on_a_jetson => jetson();
    cuda_13_1 => cuda("13.1");
    cuda_13_2 => cuda("13.2");
    cuda_13_3 => cuda("13.3");
    cuda_13_4 => cuda("13.4");
    cuda_13_5 => cuda("13.5");
    cutlass_and_nccl => libraries();
    gcc_13 => gcc("13");
    gcc_15 => gcc("15");
    gcc_16 => gcc("16");
    gfortran_15 => fortran("15");
    gfortran_16 => fortran("16");
    cmake_3 => arm_project("cmake = '3'", &[]).sh_on_arm(C_PROJECT).says("cmake version 3.31");
    python_3_10 => python("3.10");
    python_3_11 => python("3.11");
    python_3_12 => python("3.12");
    python_3_13 => python("3.13");
    python_3_14 => python("3.14");
}

const C_PROJECT: &str = "echo 'int main() {}' >x.c
printf '%s\\n' 'cmake_minimum_required(VERSION 3.20)' 'project(x C)' 'add_executable(x x.c)' >CMakeLists.txt
cmake -G 'Unix Makefiles' -B b; cmake --build b; b/x; cmake --version";

fn for_both(tools: &str, folders: &[&str]) -> World {
    project(&format!("[tools]\n{tools}\n[build]\nhosts = 'x86_64, aarch64'\ngpus = 'h100'"), folders)
}

fn example() {
    let world = project("", &["examples/saxpy"]);
    if std::env::var_os("CUTOOL_MIRROR").is_none() {
        world.ok("mirror ../mirror");
        world.set("CUTOOL_MIRROR", world.outside("mirror"));
    }
    new_store(&world, "empty");
    world.on_arm("cutool shell -- ./run.sh").exits(1).says("write hosts = [\"x86_64\", \"aarch64\"]");
    let run = world.on_arm("cutool --locked shell --profile cuda13 -- ./run.sh").exits(0);
    run.says("fetching").says("base needs glibc 2.34").says("built by nvcc 13.0");
    world.ok("inspect build/cuda13-sbsa/saxpy --target sbsa --gpu gh200");
    world.on_arm("cutool shell --profile cuda13 -- true").exits(0).lacks("glibc");
    world.on_arm("cutool shell --profile cuda13 --target x86_64 -- true").exits(1).says("build this target on x86_64");
}

fn one_lock() {
    let world = World::with_manifest("[tools]\ncuda = '*'\npython = '*'\n[build]\nhosts = 'x86_64, aarch64'");
    world.ok("lock");
    let written_here = world.read("cutool.lock");
    std::fs::remove_file(world.path("cutool.lock")).unwrap();
    world.on_arm("cutool lock").exits(0);
    assert!(world.read("cutool.lock") == written_here);
}

/// Also builds the program that runs them, for a machine that has a GPU.
fn cubins() {
    let world = for_both("cuda = '13.5'", &["tests/projects/cubin"]);
    world.sh("", "nvcc -cubin kernels.cu -o x86_64.cubin; nvcc -cudart none load.cpp -lcuda -o load");
    world.sh_on_arm("nvcc -cubin kernels.cu -o aarch64.cubin");
    world.sh("", "cmp x86_64.cubin aarch64.cubin; readelf -sW aarch64.cubin").says("saxpy");
}

/// A kernel with 64 KiB pages can map a segment only if its address and its offset agree within such a page.
fn large_pages() {
    let world = arm_project("cuda = '13.0'\npython = '3.12'\ngfortran = '*'", &["examples/saxpy"]);
    let root = world.sh_on_arm("echo $CUTOOL_ENV").stdout;
    let files = walkdir::WalkDir::new(root.trim()).follow_links(true).into_iter().flatten();
    let mut programs = 0;
    for path in files.map(walkdir::DirEntry::into_path).chain([super::emulated::cutool()]) {
        let only_linked = ["/stubs/", "/portable/"].iter().any(|folder| path.to_string_lossy().contains(folder));
        let Some(file) = std::fs::File::open(&path).ok().filter(|_| !only_linked) else { continue };
        let data = object::ReadCache::new(file);
        let Ok(elf) = ElfFile64::<object::Endianness, _>::parse(&data) else { continue };
        let endian = elf.endian();
        for segment in elf.elf_program_headers().iter().filter(|it| it.p_type(endian) == object::elf::PT_LOAD) {
            let shift = segment.p_vaddr(endian).wrapping_sub(segment.p_offset(endian));
            assert!(shift % 65536 == 0 && segment.p_align(endian) >= 65536, "{}", path.display());
        }
        programs += 1;
    }
    assert!(programs > 200, "{programs}");
}

fn conda() {
    let world = with_conda("[build]\nhosts = 'aarch64'", "fmt = '12'\nzlib = '*'", &["tests/projects/fmt-and-zlib"]);
    world.sh_on_arm("cmake -G Ninja -B build; cmake --build build; build/p").says("zlib 1.3.2");
}

fn sandbox() {
    let world = arm_project("cuda = '13.0'", &["tests/projects/arm-kernel", "tests/projects/cubin"]);
    new_store(&world, "own");
    world.ok("fetch --host aarch64");
    world.write("cutool.toml", world.read("cutool.toml").replace("[tools]", "[tools]\nprobe.source.path = 'probe'"));
    let script = r#"echo secret >/tmp/secret
        cutool shell -- sh -c 'echo "build: $(cat "$CUTOOL_ENV/probe/during-the-build"), shell: $(probe)"'
        cutool shell --sandbox -- sh -ec 'echo "sandbox: $(probe) on $(uname -m)"; test ! -e /tmp/secret
            if touch cutool.toml; then exit 1; fi
            nvcc -c kernels.cu -o one.o; nvcc -c kernels.cu -o two.o; cmp one.o two.o'
        cutool inspect one.o --gpu gh200"#;
    world.on_arm_kernel(script).says("build: denied, shell: open").says("sandbox: denied on aarch64").says("sm_90");
}

fn pack() {
    let world = arm_project("cuda = '13.0'", &["examples/saxpy"]);
    world.sh_on_arm("nvcc -cudart shared saxpy.cu -o saxpy");
    world.on_arm("cutool pack saxpy --into out; cutool inspect out/bin/saxpy --gpu gh200").exits(0).says("sm_90");
    // The machine then sees no store with CUDA in it.
    new_store(&world, "empty");
    world.on_arm("./saxpy").exits(127);
    world.on_arm("out/bin/saxpy").exits(0).says("built by nvcc");
}

fn image() {
    let world = for_both("", &[]);
    let digest = world.ok("export oci ../image").stdout;
    world.on_arm("cutool export oci ../again").exits(0).prints(digest.trim());
    let unpack = "skopeo --override-arch arm64 copy oci:../image:latest oci:../arm:latest
        umoci unpack --rootless --image ../arm:latest ../unpacked
        sed -n 's/^[[:space:]]*\"\\(PATH=.*\\)\",$/export \\1/p' ../unpacked/config.json >../unpacked/rootfs/work/path";
    Run::of(world.program("sh").args(["-ec", unpack])).exits(0);
    world.on_arm_in(&world.outside("unpacked/rootfs"), &format!(". /work/path\n{C_PROJECT}")).exits(0);
}

fn with_gpu(line: &str) -> World {
    let world = World::new();
    world.write("../host/nvidia-smi", format!("#!/bin/sh\necho '{line}'"));
    world
}

const HOST_PROGRAMS: &str = "PATH=$PATH:$PWD/../host";

fn server() {
    let world = with_gpu("NVIDIA GH200 480GB, 9.0, 580.95.05");
    let run = world.on_arm(&format!("{HOST_PROGRAMS}; cutool init; cutool doctor")).exits(0);
    run.says("sbsa on aarch64: sm_90").says("will run").says("base needs glibc 2.34");
    assert!(world.read("cutool.toml").contains("hosts = [\"x86_64\", \"aarch64\"]"));
}

fn jetson() {
    let world = with_gpu("Orin (nvgpu), 8.7, 540.4.0");
    let release = "echo '# R36 (release), REVISION: 4.3, BOARD: generic' >/etc/nv_tegra_release";
    let cutool = |command: &str| world.on_arm(&format!("{HOST_PROGRAMS}; {release}; cutool {command}"));
    cutool("init").exits(0);
    let manifest = world.read("cutool.toml");
    assert!(manifest.contains("targets = [\"jetson-orin\"]") && manifest.contains("cuda = \"12.6\""), "{manifest}");
    cutool("doctor").exits(0).says("will run");
    world.write("cutool.toml", manifest.replace("jetson-orin", "sbsa").replace("12.6", "12.8"));
    cutool("doctor").exits(1).says("Jetson Linux 36.4.3").says("\"jetson-orin\"");
}

fn cuda(release: &str) {
    let world = arm_project(&cuda_with(release, "cuobjdump"), &["examples/saxpy"]);
    let run = world.sh_on_arm("nvcc saxpy.cu -lcuda -Xlinker --as-needed; ./a.out; cuobjdump -sass a.out");
    run.says(&format!("built by nvcc {release}.")).says("FFMA");
}

fn libraries() {
    let world = arm_project("cuda = '13.0'\ncutlass = '*'\nnccl = '2.27'", &[]);
    let main = "int main() { int version; ncclGetVersion(&version); printf(\"%d %g\", version, float(cutlass::half_t(1.5f))); }";
    world.write("both.cpp", format!("#include <cutlass/half.h>\n#include <nccl.h>\n#include <cstdio>\n{main}"));
    world.sh_on_arm("c++ both.cpp -lnccl; ./a.out").prints("22707 1.5");
}

fn gcc(version: &str) {
    let world = arm_project(&format!("gcc = '{version}'"), &["tests/projects/runtime"]);
    world.write("plain.cpp", "#include <iostream>\nint main() { std::cout << __GNUC__; }");
    world.sh_on_arm("c++ -std=c++20 -fopenmp -fsanitize=undefined runtime.cpp; ./a.out").says("caught 4950");
    world.sh_on_arm("c++ plain.cpp; ./a.out").prints(version);
    world.ok("inspect a.out --target sbsa");
}

fn fortran(version: &str) {
    let world = arm_project(&format!("gfortran = '{version}'"), &[]);
    world.write("sum.f90", "use omp_lib\nprint '(i0)', sum([(i, i = 1, 100)]) + omp_get_thread_num()\nend");
    world.sh_on_arm("$FC -fopenmp sum.f90; ./a.out").prints("5050");
}

fn python(version: &str) {
    let world = arm_project(&format!("python = '{version}'"), &[]);
    let every_extension = "import importlib, os, sysconfig\n\
        for file in os.listdir(sysconfig.get_config_var('DESTSHARED')): importlib.import_module(file.split('.')[0])";
    world.write("all.py", every_extension).write("version.c", "#include <Python.h>\nconst char* version = PY_VERSION;");
    let script = "python all.py; cc -c $(python3-config --includes) version.c; pip --version";
    world.sh_on_arm(script).says(&format!("(python {version})"));
}
