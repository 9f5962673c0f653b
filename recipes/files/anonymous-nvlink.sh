#!/bin/sh
# Stands in for nvlink, which writes its library folders into the code that it links. Those of the environment
# are given by way of a file descriptor, so that the output holds no path of the store.

env=${0%/cuda/bin/nvlink}
for argument; do
    shift
    case $argument in
        "-L$env"/*) argument=-L/proc/self/fd/9${argument#"-L$env"} ;;
    esac
    set -- "$@" "$argument"
done
[ -d "$env" ] || env=/
exec "$0.real" "$@" 9<"$env"
