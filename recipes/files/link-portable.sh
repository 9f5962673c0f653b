# shellcheck shell=sh disable=SC2154,SC2034
# Links so that the output runs on machines that have no store. The arguments are the linker's. `gcc` is the compiler's
# folder, and `link_with` runs the linker with the environment's library folders.
#
# C++ code takes its symbols from the libstdc++ of manylinux_2_28, and the few newer ones from the compiler's static
# library. The output gets a run path only if it needs a shared library from the store.
set -f
store_folders=${CUTOOL_RUN_PATH-$own}
newline='
'

# Reads the linker's options.
search='' names='' shared_inputs='' static='' uses_cxx='' needs_new='' prints='' output='' depfile='' previous=''
read_option() {
    case $previous in
        --dependency-file) set -- "$previous=$1" ;;
        -L | -l) set -- "$previous$1" ;;
        -o) output=$1 && set -- '' ;;
        -plugin | -dynamic-linker | -soname | -h | -rpath | -rpath-link) set -- '' ;;
    esac
    previous=$1
    case $1 in
        -L?*) search=$search${1#-L}$newline ;;
        --dependency-file=*) depfile=${1#*=} ;;
        -Bstatic) static=yes ;;
        -Bdynamic) static='' ;;
        -lstdc++) [ -n "$static" ] || uses_cxx=yes ;;
        -lgcc_s | -lgcc | -lc | -lm | -ldl | -lrt | -lpthread | */crtend*.o | */crtn.o) ;;
        -l:*) names=$names${1#-l:}$newline ;;
        -l?*) [ -n "$static" ] || names=${names}lib${1#-l}.so$newline ;;
        -t | -y* | -M | -v | -V | --trace* | --print-* | --cref | --verbose* | --version | --help | -Map=-) prints=yes ;;
        -*) ;;
        # A response file in a syntax other than gcc's, whose content is thus unknown.
        \"* | \'* | *' -'*) needs_new=yes ;;
        *.so | *.so.[0-9]*) shared_inputs=$shared_inputs$1$newline ;;
        # A static library serves only what comes before it.
        *.o | *.a) [ -z "$uses_cxx" ] || uses_cxx=early ;;
    esac
}
for option; do
    case $option in
        -r | -static) run_path='' link_with "$@"; exit ;;
        @*)
            # shellcheck disable=SC2162 # gcc writes one option on each line, and escapes with backslashes.
            while read line || [ -n "$line" ]; do read_option "$line"; done <"${option#@}"
            ;;
        *) read_option "$option" ;;
    esac
done

# Finds the shared libraries among the inputs, and what they need in turn.
IFS=:
for folder in $store_folders; do search=$search$folder$newline; done
IFS=$newline
for name in $names; do
    for folder in $search; do
        if [ -e "$folder/$name" ]; then
            shared_inputs=$shared_inputs$folder/$name$newline
            break
        fi
        [ ! -e "$folder/${name%.so}.a" ] || break
    done
done
run_path='' python_folders=''
# shellcheck source=/dev/null
case $output in */lib.linux-*/*.so | *.build-lib/*.so) . "$gcc/portable/link-python.sh" ;; esac
# shellcheck disable=SC2086 # One file on each line.
for line in ${shared_inputs:+$(LC_ALL=C "$gcc/bin/objdump" -p $shared_inputs 2>/dev/null)}; do
    case $line in
        *' GLIBCXX_3.4.2'[5-9] | *' GLIBCXX_3.4.'[3-9][0-9] | *' CXXABI_1.3.1'[2-9]) needs_new=yes ;;
        *' NEEDED '*' libstdc++.so.6' | *' libgcc_s.so.1') ;;
        *' NEEDED '* | *' SONAME '*)
            IFS=$newline
            for folder in $python_folders; do [ ! -e "$folder/${line##* }" ] || continue 2; done
            IFS=:
            for folder in $store_folders; do
                [ ! -e "$folder/${line##* }" ] && [ ! -e "$folder/link-stubs/${line##* }" ] || run_path=yes
            done
            ;;
        # It may load a library that needs the store's libstdc++, which a program has to load first.
        *' RPATH '*/gcc/lib | *' RPATH '*/gcc/lib:*) run_path=yes ;;
    esac
done
unset IFS

link_to_new_libstdcxx() {
    run_path=yes link_with "$@"
    exit
}
if [ -n "$needs_new" ] || [ "$uses_cxx" = early ]; then link_to_new_libstdcxx "$@"; fi
if [ -z "$uses_cxx" ]; then
    link_with "-L$gcc/portable" "$@"
    exit
fi

work=$(mktemp -d) || exit
trap 'rm -rf "$work"' EXIT
trap 'exit 1' HUP INT TERM
# Its functions only pass calls on, and optimising them would double the time that this takes.
"$gcc/bin/gcc" -c -O0 -fPIC -fexceptions -w "$gcc/portable/libstdc++-compat.c" -o "$work/libstdc++-compat.o" || exit
link_to_old_libstdcxx() {
    link_with "-L$gcc/portable" "-L$work" --exclude-libs=libstdc++.a "$@" -T "$gcc/portable/no-debug.ld"
}

# Most members of the static library hold state that a process must have only once, such as its locales or its
# terminate handler. These hold none. Code that needs any other gets the compiler's libstdc++, as does a link that fails.
link_to_old_libstdcxx -t -t "$@" >"$work/inputs" 2>"$work/messages" || link_to_new_libstdcxx "$@"
while read -r line; do
    case $line in *libstdc++.a[\(\)]*) member=${line##*libstdc++.a[\(\)]} ;; *) continue ;; esac
    member=${member#lt[0-9]-}
    case ${member%%.o*} in
        assert_fail | basic_file | cow-stdexcept | eh_call | eh_ptr | functexcept | snprintf_lite | sso_string) ;;
        fs_dir | fs_ops | fs_path | cow-fs_dir | cow-fs_ops | cow-fs_path | floating_from_chars | floating_to_chars) ;;
        string-inst | wstring-inst | sstream-inst | istream-inst | istream | ostream-inst | ext11-inst | limits) ;;
        format | fundamental_type_info | futex | memory_resource | random | tzdb) ;;
        *) link_to_new_libstdcxx "$@" ;;
    esac
done <"$work/inputs"
if [ -n "$prints" ]; then link_to_old_libstdcxx "$@" || exit; else cat "$work/messages" >&2; fi
# A build tool would link again each time if it were told of an input that is gone.
[ -z "$depfile" ] || sed -i '/libstdc++-compat\.o/d' "$depfile"
