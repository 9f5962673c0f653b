#!/bin/sh
# Compiles C++ sources as HIP, with clang for AMD or nvcc for NVIDIA. Unless the caller names architectures, it builds
# for the manifest's GPUs.

self=$(readlink -f "$0")
env=${self%/hip/bin/*}
platform='' version='' gpus=${CUTOOL_HIPCC_GPUS-}
# shellcheck source=/dev/null
. "$env/hip/share/hip/settings.sh"

links=yes optimise=-O3 has_language='' has_source=''
for argument; do
    case $argument in
        --version) echo "HIP version: $version" && links='' ;;
        -c | -S | -E | -M | -MM | -dc | -fsyntax-only | --genco | --cuda-device-only) links='' ;;
        --offload-arch=* | --amdgpu-target=* | -arch* | -gencode* | --gpu-architecture* | --generate-code*) gpus='' ;;
        -O*) optimise='' ;;
        -x*) has_language=yes ;;
        *.hip | *.cpp | *.cc | *.cxx) has_source=yes ;;
    esac
done

previous=''
for argument; do
    shift
    case $previous in
        -o | -M[FTQ] | -include | -isystem | -[DIL] | -X*) kind=value ;;
        *) kind=$platform${has_language:+-explicit}:$argument ;;
    esac
    case $kind in
        amd*:--amdgpu-target=*) set -- "$@" "--offload-arch=${argument#*=}" ;;
        amd*:--genco) set -- "$@" --cuda-device-only ;;
        nvidia*:--genco) set -- "$@" --fatbin ;;
        *:-*) set -- "$@" "$argument" ;;
        amd:*.hip | amd:*.cu | amd:*.cpp | amd:*.cc | amd:*.cxx) set -- "$@" -x hip "$argument" ;;
        amd:*.c) set -- "$@" -x c "$argument" ;;
        amd:*.o | amd:*.a | amd:*.so | amd:*.so.*) set -- "$@" -x none "$argument" ;;
        # nvcc's -x holds for every input.
        nvidia:*.o | nvidia:*.a | nvidia:*.so | nvidia:*.so.*) set -- "$@" ${has_source:+-Xlinker} "$argument" ;;
        *) set -- "$@" "$argument" ;;
    esac
    previous=$argument
done

set -f
# shellcheck disable=SC2086 # These variables hold lists of options.
if [ "$platform" = amd ]; then
    exec "$env/clang/bin/clang++" --start-no-unused-arguments -D__HIP_PLATFORM_AMD__ -isystem "$env/hip/include" \
        $optimise $gpus ${links:+--hip-link} --end-no-unused-arguments \
        "$@" ${HIPCC_COMPILE_FLAGS_APPEND-} ${links:+${HIPCC_LINK_FLAGS_APPEND-}}
else
    [ -z "$has_source" ] || [ -n "$has_language" ] || set -- -x cu "$@"
    exec "$env/cuda/bin/nvcc" -D__HIP_PLATFORM_NVIDIA__ -isystem "$env/hip/include" $gpus \
        "$@" ${HIPCC_COMPILE_FLAGS_APPEND-} ${links:+-Xlinker --as-needed -lcuda ${HIPCC_LINK_FLAGS_APPEND-}}
fi
