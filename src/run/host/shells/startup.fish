# fish runs this after the user's own files. cutool puts three settings in front of it.

set -g _cutool_host_path $PATH
$_cutool_program shell-hook after-startup fish | source
test $pipestatus[1] = 0; or exec /bin/sh -c 'exit 1'

function fish_command_not_found
    PATH=$_cutool_host_path $_cutool_program shell-hook missing -- $argv[1]
end

set -g _cutool_lock $CUTOOL_PROJECT/cutool.lock
set -g _cutool_locked
test -f $_cutool_lock; and read -gz _cutool_locked <$_cutool_lock

# Says once that the lock has changed. It starts no process.
function _cutool_check_lock --on-event fish_prompt
    set -l now
    test -f $_cutool_lock; and read -z now <$_cutool_lock
    if test "$now" = "$_cutool_locked"
        set -eg _cutool_told
    else if not set -q _cutool_told
        set -g _cutool_told
        echo "warning: $_cutool_notice" >&2
    end
end

functions --copy fish_prompt _cutool_users_prompt
function fish_prompt
    # First, so that it sees the status of the last command.
    set -l prompt (_cutool_users_prompt | string collect --no-trim-newlines)
    printf %s $_cutool_mark $prompt
end
