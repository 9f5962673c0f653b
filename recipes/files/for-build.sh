#!/bin/sh
# Runs the build machine's compiler or archiver of the same name, which cutool fetches the first time.
root=${0%/for-build/bin/*}
gcc=$root/gcc-for-build
if [ ! -d "$gcc/libexec" ]; then
    cutool ${CUTOOL_OFFLINE:+--offline} fetch --environment "${CUTOOL_ENV_ID-}" </dev/null >&2 || {
        echo "hint: run 'cutool fetch --target ${CUTOOL_TARGET-TARGET}' outside the shell to get the build machine's compiler" >&2
        exit 1
    }
fi
case $0 in *-ar) exec "$gcc/bin/${0##*/}" "$@" ;; esac

# The shell's own folders hold the target's headers and libraries.
unset CPATH C_INCLUDE_PATH CPLUS_INCLUDE_PATH LIBRARY_PATH
conda=${CUTOOL_ENV-}/conda-for-build
export LD_RUN_PATH="$gcc/lib"
if [ -d "$conda/lib" ]; then
    export C_INCLUDE_PATH="$conda/include" CPLUS_INCLUDE_PATH="$conda/include" LIBRARY_PATH="$conda/lib"
    LD_RUN_PATH=$LD_RUN_PATH:$conda/lib
fi
exec "$gcc/bin/${0##*/}" "$@"
