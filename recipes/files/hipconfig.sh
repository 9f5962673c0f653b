#!/bin/sh
# Answers the questions that build systems ask of AMD's hipconfig.

self=$(readlink -f "$0")
env=${self%/hip/bin/*}
platform='' version=''
# shellcheck source=/dev/null
. "$env/hip/share/hip/settings.sh"

if [ "$platform" = amd ]; then
    compiler=clang runtime=rocclr flags="-D__HIP_PLATFORM_AMD__= -I$env/hip/include"
else
    compiler=nvcc runtime=cuda flags="-D__HIP_PLATFORM_NVCC__= -D__HIP_PLATFORM_NVIDIA__= -I$env/hip/include -I$env/cuda/include"
fi

[ $# -gt 0 ] || set -- --full
for option; do
    case $option in
        -p | --path | -R | --rocmpath) printf %s "$env/hip" ;;
        -l | --hipclangpath) printf %s "$env/clang/bin" ;;
        -P | --platform) printf %s "$platform" ;;
        -c | --compiler) printf %s "$compiler" ;;
        -r | --runtime) printf %s "$runtime" ;;
        -C | --cpp_config) printf ' %s' "$flags" ;;
        -v | --version) printf %s "$version" ;;
        -n | --newline) echo ;;
        -f | --full)
            printf '%-12s : %s\n' 'HIP version' "$version" HIP_PATH "$env/hip" ROCM_PATH "$env/hip" \
                HIP_COMPILER "$compiler" HIP_PLATFORM "$platform" HIP_RUNTIME "$runtime" CPP_CONFIG "$flags"
            ;;
        *)
            echo "hipconfig: unknown option $option; use --path, --rocmpath, --hipclangpath, --platform, --compiler," \
                "--runtime, --cpp_config, --version, --newline or --full" >&2
            exit 2
            ;;
    esac
done
