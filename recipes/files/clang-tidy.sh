# shellcheck shell=sh disable=SC2154 # The recipe puts the first line and the variables before this.
# clang-tidy knows neither nvcc's options nor where gcc keeps its headers. This gives it a copy of the build's
# compile_commands.json in clang's words.
own=${0%/*}/..
build='' previous='' flags_follow=''
for argument; do
    shift
    case $flags_follow:$previous:$argument in
        :-p:*) build=$argument ;;
        :*:-p) ;;
        :*:-p=* | :*:--p=*) build=${argument#*=} ;;
        *:--) flags_follow=yes && set -- "$@" "$argument" ;;
        *) set -- "$@" "$argument" ;;
    esac
    previous=$argument
done

for flag in "--target=$triple" "--sysroot=$CUTOOL_ENV/gcc/$triple/sysroot" "--cuda-path=$CUTOOL_ENV/cuda" \
    "--gcc-install-dir=$CUTOOL_ENV/gcc/lib/gcc/$triple/$gcc" "-idirafter$CUTOOL_ENV/gcc/lib/gcc/$triple/$gcc/include" \
    "-idirafter$own/include" --cuda-host-only --no-cuda-version-check -Wno-unknown-cuda-version \
    -D_NV_RSQRT_SPECIFIER= -Wno-unknown-warning-option -Qunused-arguments; do
    set -- "--extra-arg=$flag" "$@"
done

for folder in . build; do
    [ -n "$build" ] || [ ! -f $folder/compile_commands.json ] || build=$folder
done
commands=${build%/compile_commands.json}/compile_commands.json
if [ -n "$flags_follow" ] || [ -z "$build" ] || [ ! -f "$commands" ]; then
    exec "$own/libexec/clang-tidy" ${build:+"-p=$build"} "$@"
fi

copy=$(mktemp -d) || exit
trap 'rm -rf "$copy"' EXIT
awk -f "$own/libexec/as-clang.awk" "$commands" >"$copy/compile_commands.json" || exit
"$own/libexec/clang-tidy" "-p=$copy" "$@"
