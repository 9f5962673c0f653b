#!/bin/sh
# Stands in for ar and ranlib, each of which lies beside it as NAME.real. In cutool's sandbox it keeps
# times and owners out of static libraries, unless the caller asks for them with U.

# The unprefixed names are symlinks to this one.
program=$0
[ -x "$program.real" ] || program=$(readlink -f "$0")

[ ! -x /cutool/isolate ] || set -- -D "$@"
exec "$program.real" "$@"
