//! Settings with which clangd reads gcc's and nvcc's commands, and sees the environment's headers.

use std::path::Path;

use serde_json::json;

use super::Setup;
use crate::base::diagnostic::{Diagnostic, Result};

/// Headers that are found only if neither clang nor the environment has one of that name.
pub const STAND_INS: [(&str, &str); 3] = [
    // clang's CUDA prelude includes these, though one comes only with cuRAND and the other only before CUDA 13.
    ("curand_mtgp32_kernel.h", ""),
    ("texture_fetch_functions.h", ""),
    // gcc's own gives an attribute an argument that clang does not take.
    ("omp.h", "#define __malloc__(...) __malloc__\n#include_next <omp.h>\n#undef __malloc__\n"),
];

/// nvcc's flags that clang refuses or misreads. A value that is left behind counts as an input, which clangd drops.
const NVCC_FLAGS: &str = "
    -forward-unknown-* --forward-unknown-* --generate-code* -gencode* -arch* --gpu-architecture* -code* --gpu-code*
    -ccbin* --compiler-bindir* -Xcompiler* --compiler-options* -Xptxas* --ptxas-options* -Xfatbin* -Xcudafe* -Xnvlink*
    -rdc* --relocatable-device-code* -dc -dlto --expt-* -expt-* --extended-lambda -extended-lambda
    -G --device-debug -lineinfo --generate-line-info --use_fast_math -use_fast_math --fmad* -fmad* --ftz* -ftz*
    --prec-* -prec-* -maxrregcount* --maxrregcount* --default-stream* -default-stream* --threads* --split-compile*
    --diag-* -diag-* --Werror* --cudart* -cudart* --keep* -keep* --compress-mode* -Wno-deprecated-gpu-targets
    -allow-unsupported-compiler --allow-unsupported-compiler";

/// The text of a `.clangd` file. The folder `stand_ins` holds [`STAND_INS`].
pub fn settings(setup: &Setup<'_>, stand_ins: &Path) -> Result<String> {
    let (root, triple) = (setup.root.display(), &setup.environment.platform.triple);
    let mut flags = vec![format!("--target={triple}"), format!("-idirafter{}", stand_ins.display())];
    if let Some(gcc) = setup.environment.package("gcc") {
        flags.push(format!("--gcc-toolchain={root}/gcc"));
        flags.push(format!("--sysroot={root}/gcc/{triple}/sysroot"));
        // For omp.h.
        flags.push(format!("-idirafter{root}/gcc/lib/gcc/{triple}/{}/include", gcc.version));
    }
    let mut fragments = vec![json!({ "CompileFlags": { "CompilationDatabase": setup.build_folder(), "Add": flags } })];

    if setup.environment.package("cuda").is_some() {
        let nvcc_flags: Vec<&str> = NVCC_FLAGS.split_whitespace().collect();
        let flags = [
            "-xcuda".to_owned(),
            "--cuda-host-only".to_owned(),
            "--no-cuda-version-check".to_owned(),
            "-Wno-unknown-cuda-version".to_owned(),
            format!("--cuda-path={root}/cuda"),
            format!("-isystem{root}/cuda/include/cccl"),
        ];
        fragments.push(json!({ "CompileFlags": { "Remove": nvcc_flags } }));
        // nvcc's `-x cu` must go in a fragment before the one that adds clang's word for it.
        let cuda_files = json!({ "PathMatch": r".*\.cuh?" });
        fragments.push(json!({ "If": cuda_files, "CompileFlags": { "Compiler": "clang++", "Remove": ["-x"] } }));
        fragments.push(json!({ "If": cuda_files, "CompileFlags": { "Add": flags } }));
    }
    let texts = fragments.iter().map(serde_yaml_ng::to_string).collect::<Result<Vec<_>, _>>();
    Ok(texts.map_err(|error| Diagnostic::caused_by(&error))?.join("---\n"))
}
