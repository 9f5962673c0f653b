#!/bin/sh
# Stands in for nvlink, which writes its library folders into the code that it links. Those of the environment
# are given by way of a file descriptor, so that the output holds no path of the store.

env=${0%/cuda/bin/nvlink}
for argument; do
    shift
    case $argument in
        "-L$env"/*) argument=-L/proc/self/fd/9${argument#"-L$env"} ;;
        -dlto | -lto | --link-time-opt)
            if [ ! -d "$env/cuda/nvvm/lib64" ]; then
                echo 'link-time optimisation needs libNVVM: run "cutool add cuda -o components=nvvm"' >&2
                exit 1
            fi
            ;;
    esac
    set -- "$@" "$argument"
done
[ -d "$env" ] || env=/
exec "$0.real" "$@" 9<"$env"
