# Adds the library folders of the environment's tools to a linker's options. Those in CUTOOL_LINK_PATH hold stubs,
# which must never be loaded. `own` is the compiler's own folder, for use outside a shell.
case " $* " in
    *" -r "* | *" -static "*) run_path='' ;;
esac
set -f
IFS=:
for folder in ${CUTOOL_RUN_PATH-$own}; do
    set -- "$@" "-L$folder" -rpath-link "$folder" ${run_path:+-rpath} ${run_path:+"$folder"}
done
for folder in ${CUTOOL_LINK_PATH-}; do
    set -- "$@" "-L$folder"
done
# A site's library may need a newer glibc than the sysroot's.
set -- "$@" ${run_path:+--disable-new-dtags} ${CUTOOL_PREFIXES:+--allow-shlib-undefined}
