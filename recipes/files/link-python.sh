# shellcheck shell=sh disable=SC2154,SC2016
# The part of link-portable.sh for an extension module that setuptools builds, with whichever Python.
#
# A module that links a library of another Python package, such as PyTorch, gets run paths to that library and to the
# folders that it loads from. So the module can be imported first, and shares that package's CUDA libraries.
# Those folders are listed in `python_folders`.

# A distribution's Python names the folder that holds the host's C library.
for folder in $search; do
    case $folder in */sysroot/*) set -- "-L$folder" "$@" ;; esac
done

# The build folder has the layout that site-packages will have. A module that stays among its sources cannot rely on
# that. The compiler's parent is setuptools.
IFS=' ' read -r _ _ _ setuptools _ <"/proc/$PPID/stat"
to_site_packages=''
if [ "$output" = "${output#*.build-lib/}" ] && ! grep -sqzxE -e '--inplace|-i|develop' "/proc/$setuptools/cmdline"; then
    to_site_packages='$ORIGIN'$(printf %s "${output##*/lib.linux-}" | sed 's|^[^/]*/||; s|[^/]*$||; s|[^/]*/|/..|g')
fi

for library in $shared_inputs; do
    case $library in */site-packages/*/* | */dist-packages/*/*) ;; *) continue ;; esac
    site_packages=${library%-packages/*}-packages
    its_run_path=$(LC_ALL=C "$gcc/bin/objdump" -p "$library" 2>/dev/null | sed -n 's/^ *R\(UN\)\?PATH *//p' | tr : '\n')
    for entry in '$ORIGIN' $its_run_path; do
        [ "$entry" != "${entry#'$ORIGIN'}" ] || continue
        folder=$(realpath -sm "${library%/*}${entry#'$ORIGIN'}")
        case $newline$python_folders in *"$newline$folder$newline"*) continue ;; esac
        python_folders=$python_folders$folder$newline
        inside=$(realpath -sm --relative-to="$site_packages" "$folder")
        set -- "$@" -rpath "${to_site_packages:-$site_packages}/$inside"
    done
done
