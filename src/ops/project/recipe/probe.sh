#!/bin/sh
# Prints, as TOML, what the nvcc on PATH says about itself.
set -eu

# newest MACRO FLAG... prints the greatest value of MACRO that nvcc's header for host compilers accepts.
newest() {
    macro=$1 version=40
    shift
    until g++ -E -D__CUDACC__ -U"$macro" -D"$macro=$version" "$@" "$CUDA_HOME/include/crt/host_config.h" 2>&1 |
        awk '/#error.*unsupported (GNU|clang) version/ { exit 1 }'; do
        version=$((version - 1))
        [ $version -gt 0 ] || return 1
    done
    # With no limit at all, the header has changed its wording.
    [ $version -lt 40 ] && echo $version
}

if ! gcc=$(newest __GNUC__) || ! clang=$(newest __clang_major__ -U__GNUC__ -D__GNUC__=4 -D__clang__); then
    echo 'crt/host_config.h does not say which host compilers nvcc takes' >&2
    exit 1
fi
echo "newest_gcc = $gcc"
echo "newest_clang = $clang"

echo '__global__ void kernel() {}' >empty.cu
nvcc -allow-unsupported-compiler -arch="$(nvcc --list-gpu-arch | head -n 1)" -ptx empty.cu >&2
echo "ptx = '$(sed -n 's/^\.version //p' empty.ptx)'"

# `--list-gpu-code` leaves out the forms that end in a letter. The help text has them.
echo "gpus = [$(nvcc --help | grep -o "'sm_[0-9]*[a-z]\?'" | sed 's/sm_//' | sort -u | sort -t "'" -k 2n | tr '\n' ,)]"
