CompileFlags:
  Remove: [
    -forward-unknown-*, --forward-unknown-*, --generate-code*, -gencode*, -arch*, --gpu-architecture*, -code*, --gpu-code*,
    -ccbin*, --compiler-bindir*, -Xcompiler*, --compiler-options*, -Xptxas*, --ptxas-options*, -Xfatbin*, -Xcudafe*, -Xnvlink*,
    -rdc*, --relocatable-device-code*, -dc, -dlto, --expt-*, -expt-*, --extended-lambda, -extended-lambda,
    -G, --device-debug, -lineinfo, --generate-line-info, --use_fast_math, -use_fast_math, --fmad*, -fmad*, --ftz*, -ftz*,
    --prec-*, -prec-*, -maxrregcount*, --maxrregcount*, --default-stream*, -default-stream*, --threads*, --split-compile*,
    --diag-*, -diag-*, --Werror*, --cudart*, -cudart*, --keep*, -keep*, --compress-mode*, -Wno-deprecated-gpu-targets,
    -allow-unsupported-compiler, --allow-unsupported-compiler]
---
# nvcc's `-x cu` must go before clang's word for it is added.
If:
  PathMatch: .*\.cuh?
CompileFlags:
  Compiler: clang++
  Remove: [-x]
---
If:
  PathMatch: .*\.cuh?
CompileFlags:
  Add: [-xcuda, --cuda-host-only, --no-cuda-version-check, -Wno-unknown-cuda-version, '--cuda-path=@STABLE@/cuda']
