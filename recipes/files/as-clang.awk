# Rewrites the commands of a compile_commands.json, which CMake and Meson write one to a line, for clang.

# How many quotes of the shell's are in some JSON text. An escaped one does not count.
function quotes(text) {
    gsub(/\\\\\\"/, "", text)
    return gsub(/\\"/, "", text)
}

!/^[ \t]*"command": "/ { print; next }

# gcc's options for C++ modules.
{ gsub(/ -f(modules-ts|module-mapper=|deps-)[^ "]*/, "") }

!/nvcc(\\")? / { print; next }

# Of nvcc's options, only those that change what the source means are kept.
{
    end = /,$/ ? "\"," : "\""
    sub(/^.*nvcc(\\")? /, "")
    sub(/",?$/, "")
    command = "clang++ -xcuda"
    previous = ""
    for (i = 1; i <= NF; i++) {
        word = $i
        # A quoted word may hold spaces.
        while (quotes(word) % 2 && i < NF) word = word " " $(++i)
        bare = word
        sub(/^\\"/, "", bare)
        sub(/^-isystem=/, "-isystem", word)
        if (previous ~ /^(--options-file|-optf)$/) command = command " @" word
        else if (previous ~ /^-([DUIo]|isystem|include)$/) command = command " " word
        else if (bare ~ /^(-[DUI]|-isystem|-include$|--?std=|-[co]$)/) command = command " " word
        else if (previous !~ /^-(X[a-z]+|M[FT])$/ && bare ~ /^[^-].*\.(cu|cpp|cc|cxx)(\\")?$/) command = command " " word
        previous = bare
    }
    print "  \"command\": \"" command end
}
