# shellcheck shell=sh
# Links against the stubs in each library folder's `link-stubs`, even where the real libraries are there too. The order of
# the output's symbols depends on all that the linker reads, so only this makes it the same with --link-only and without.
# `link_program` does the link itself. One that the stubs cannot serve is tried without them.
stubs=''
set -f
IFS=:
for folder in ${CUTOOL_RUN_PATH-}; do
    [ ! -d "$folder/link-stubs" ] || stubs=$folder/link-stubs
done
unset IFS

is_folder_with_stubs() { case $1 in -L?*) [ -d "${1#-L}/link-stubs" ] ;; *) false ;; esac }
is_library_with_stub() { case $1 in */*.so | */*.so.[0-9]*) [ -e "${1%/*}/link-stubs/${1##*/}" ] ;; *) false ;; esac }

# gcc writes one option on each line of a response file, and escapes with backslashes.
rewrite_response_file() {
    while IFS='' read -r line || [ -n "$line" ]; do
        plain=$line
        case $line in -L*\\* | *\\*.so*) plain=$(printf '%s\n' "$line" | sed 's/\\\(.\)/\1/g') ;; esac
        if is_folder_with_stubs "$plain"; then
            printf '%s\n' "$line/link-stubs"
        elif is_library_with_stub "$plain"; then
            line=${line%/*}/link-stubs/${line##*/}
        fi
        printf '%s\n' "$line"
    done
}

if [ -z "$stubs" ]; then
    link_program "$@"
else
    work=$(mktemp -d) || exit
    trap 'rm -rf "$work"' EXIT
    trap 'exit 1' HUP INT TERM
    # The new options refer to the old ones by number, so that none of their text is evaluated.
    words='' index=0
    for option; do
        index=$((index + 1))
        word="\"\${$index}\""
        if is_folder_with_stubs "$option"; then
            word="$word/link-stubs $word"
        elif is_library_with_stub "$option"; then
            word="\"\${$index%/*}/link-stubs/\${$index##*/}\""
        elif [ "${option#@}" != "$option" ] && [ -f "${option#@}" ]; then
            rewrite_response_file <"${option#@}" >"$work/$index"
            word="\"@\$work/$index\""
        fi
        words="$words $word"
    done
    # shellcheck disable=SC2016 # eval expands these.
    eval '(link_program -rpath-link "$stubs"' "$words" '"-L$stubs")' 2>"$work/messages"
    status=$?
    if [ $status != 0 ] && (link_program "$@") 2>"$work/again"; then
        cat "$work/again" >&2
        exit 0
    fi
    cat "$work/messages" >&2
    exit $status
fi
