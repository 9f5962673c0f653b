#!/bin/sh
# Stands in front of cmake, ninja and make. In a build folder of CMake's, it sees to it that the build uses the tools
# that the lock names now, also from an editor or from a shell that is older than the lock.

tool=${0##*/}
folder=${0%/wrappers/*}
build=.
case $tool:${1-} in
    *:--version | *:--help | cmake:-E | cmake:-P) exec "$folder/bin/$tool" "$@" ;;
    cmake:--build) build=${2-} ;;
    cmake:*) build='' ;;
    *)
        previous=''
        for argument; do
            case $tool:$previous:$argument in
                ninja:*:-t) exec "$folder/bin/$tool" "$@" ;;
                *:-C:* | *:--directory:*) build=$argument ;;
                *:*:-C?*) build=${argument#-C} ;;
                *:*:--directory=*) build=${argument#*=} ;;
            esac
            previous=$argument
        done
        ;;
esac
# Make may be started in a subfolder.
while [ -d "$build/CMakeFiles" ] && [ ! -e "$build/CMakeCache.txt" ] && [ -d "$build/../CMakeFiles" ]; do
    build=$build/..
done
if [ "${CUTOOL_CHECKED-no}" = "${CUTOOL_STABLE_ENV-}" ] || { [ "$tool" != cmake ] && [ ! -e "$build/CMakeCache.txt" ]; }; then
    exec "$folder/bin/$tool" "$@"
fi

refuse() {
    echo "error: $build was configured $1" >&2
    echo "hint: use another build folder, or configure this one again with 'cmake --fresh'" >&2
    exit 1
}

# toolchain.cmake records in the folder what it was last configured with.
was_for='' was_with='' was_by='' stable=${CUTOOL_STABLE_ENV-}
if [ -n "$build" ] && [ -r "$build/CMakeFiles/cutool.sh" ]; then
    # shellcheck source=/dev/null
    . "$build/CMakeFiles/cutool.sh"
    is_for="${CUTOOL_TARGET-}, profile ${CUTOOL_PROFILE-default}"
    [ -z "${CUTOOL_TARGET-}" ] || [ "$was_for" = "$is_for" ] || refuse "for $was_for, and this is $is_for"
fi

if [ -x "${stable%/*}/print-env" ]; then
    current=$("${stable%/*}/print-env" bash) || exit
    case $current in
        *"CUTOOL_ENV_ID='${CUTOOL_ENV_ID-}'"*) ;;
        *)
            for name in ${CUTOOL_VARIABLES-}; do
                [ "$name" = PATH ] || unset "$name"
            done
            eval "$current"
            [ ! -x "$CUTOOL_ENV/${folder##*/}/bin/$tool" ] || folder=$CUTOOL_ENV/${folder##*/}
            ;;
    esac
fi
export CUTOOL_CHECKED="${CUTOOL_STABLE_ENV-}"

if [ -n "$was_with" ]; then
    [ "$was_with" = "${CUTOOL_ENV_ID-$was_with}" ] || "$was_by" "$build" || exit
elif [ -n "$build" ] && [ -r "$build/CMakeCache.txt" ] && [ -r "${CUTOOL_ENV-}/environment.json" ]; then
    # With a toolchain file that does not include cutool's, the folder cannot follow a change.
    names=$(grep -o "${CUTOOL_ENV%/*}/[0-9a-f]\{32\}/" "$build/CMakeCache.txt" | sort -u)
    for name in $names; do
        name=${name%/}
        grep -q "${name##*/}" "$CUTOOL_ENV/environment.json" || refuse 'with other tools'
    done
fi
exec "$folder/bin/$tool" "$@"
