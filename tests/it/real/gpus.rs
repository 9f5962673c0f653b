//! cutool's tables and its reading of binaries, against NVIDIA's own tools.

use std::collections::BTreeSet;

use cutool::project::catalog::{Catalog, Files};
use regex::Regex;

use super::{cuda_with, manifest, project, real_tests};

real_tests! {
    tables_of_cuda_12_8 => tables("12.8");
    tables_of_cuda_12_9 => tables("12.9");
    tables_of_cuda_13_0 => tables("13.0");
    tables_of_cuda_13_1 => tables("13.1");
    inspect_agrees_with_cuobjdump_12_8 => inspect("12.8");
    inspect_agrees_with_cuobjdump_13_0 => inspect("13.0");
}

fn all(pattern: &str, text: &str) -> BTreeSet<String> {
    Regex::new(pattern).unwrap().captures_iter(text).map(|found| found[1].to_owned()).collect()
}

fn tables(cuda: &str) {
    let world = project(&format!("[tools]\ncuda = {cuda}"), &[]);
    let catalog = Catalog::load(&Files::new()).unwrap();
    let recipe = &catalog.tools["cuda"].iter().find(|recipe| recipe.id == format!("cuda-{cuda}")).unwrap().definition;
    let listed: BTreeSet<String> = recipe.gpus[0].supports.iter().flatten().map(ToString::to_string).collect();
    assert_eq!(listed, all(r"'(sm_\d+[af]?)'", &world.sh("", "nvcc --help").stdout));

    let limits = world.sh("", "cat $CUDA_HOME/include/crt/host_config.h");
    let clang = recipe.facts["newest_clang"].as_integer().unwrap();
    limits
        .says(&format!("__GNUC__ > {}\n", recipe.facts["newest_gcc"]))
        .says(&format!("__clang_major__ >= {}", clang + 1));

    // The default list, spelled for nvcc.
    world.write("k.cu", "__global__ void k(float* p) { *p += 1; }");
    world.sh("", "nvcc -c k.cu $(cutool arch --format gencode)");
}

fn inspect(cuda: &str) {
    let world = project(&manifest(&cuda_with(cuda, "cuobjdump,cublas"), "x86_64"), &["examples/saxpy"]);
    world.sh(
        "",
        "nvcc saxpy.cu -arch=sm_80 -o both
         nvcc saxpy.cu -gencode arch=compute_90a,code=sm_90a -gencode arch=compute_100,code=sm_100 -shared -Xcompiler -fPIC -o code.so
         nvcc saxpy.cu -gencode arch=compute_75,code=compute_75 -lib -o ptx.a
         nvcc saxpy.cu -arch=sm_89 -dc -o rdc.o
         ln -s $CUDA_HOME/lib64/libcublas.so .",
    );
    // cuobjdump calls some of cuBLAS's old code sm_50a and the like. No such form exists before sm_90.
    let old_exact = Regex::new(r"(sm_[5-8]\d)a").unwrap();
    for file in ["both", "code.so", "ptx.a", "rdc.o", "libcublas.so"] {
        let theirs = world.sh("", &format!("cuobjdump -all -lelf -lptx {file}")).stdout;
        let theirs = old_exact.replace_all(&theirs, "$1");
        let ours = world.ok(&format!("inspect {file} --json")).json()["report"].clone();
        for (kind, ending) in [("machine_code", "cubin"), ("ptx", "ptx")] {
            let expected = all(&format!(r"\.sm_(\d+a?)f?\.{ending}"), &theirs);
            assert_eq!(all(r"sm_(\d+a?)", &ours[kind].to_string()), expected, "{kind} of {file}: {ours}");
        }
    }
    world.ok("inspect both --gpu h100 --driver 580");
    world.fails("inspect both --gpu h100 --driver 550").says("driver");
    world.fails("inspect code.so --gpu a100");
}
