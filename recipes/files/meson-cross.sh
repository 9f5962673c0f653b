#!/bin/sh
# Stands in front of meson in a cross shell, and gives `meson setup` the cross file. Those of the caller come later,
# and so override it.
here=${0%/*}
meson=''
set -f
IFS=:
for folder in $PATH; do
    case $folder in */meson-cross/bin) continue ;; esac
    if [ -f "$folder/meson" ] && [ -x "$folder/meson" ]; then
        meson=$folder/meson
        break
    fi
done
if [ -z "$meson" ]; then
    printf '%s\n' 'meson: command not found' "hint: run 'cutool add conda:meson'" >&2
    exit 127
fi
case ${1-} in
    setup) shift ;;
    -h | --help | -v | --version | --internal | compile | configure | convert | devenv | dist | env2mfile | fmt | format | help | init | \
        install | introspect | reprotest | rewrite | runpython | subprojects | test | unstable-* | wrap) exec "$meson" "$@" ;;
esac
exec "$meson" setup --cross-file "${here%/bin}/cross.ini" "$@"
