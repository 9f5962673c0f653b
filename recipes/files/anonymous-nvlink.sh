#!/bin/sh
# Stands in for nvlink, which writes its library folders into the code that it links. Those of the store
# are given by way of a file descriptor, so that the output holds no path of the store.

store=${CUTOOL_NVCC_TOP:-${0%/*}}
store=${store%/*/cuda*}
for argument; do
    shift
    case $argument in
        "-L$store"/*) argument=-L/proc/self/fd/9${argument#"-L$store"} ;;
        -nvvmpath=*) argument=-nvvmpath=${CUTOOL_NVCC_TOP:-${0%/*}/..}/nvvm ;;
        -dlto | -lto | --link-time-opt)
            if [ ! -d "${CUTOOL_NVCC_TOP:-${0%/*}/..}/nvvm/lib64" ]; then
                echo 'link-time optimisation needs libNVVM: run "cutool add cuda -o components=nvvm"' >&2
                exit 1
            fi
            ;;
    esac
    set -- "$@" "$argument"
done
[ -d "$store" ] || store=/
exec "$0.real" "$@" 9<"$store"
