# bash reads this in place of ~/.bashrc. cutool puts three settings in front of it.
# The functions come first, so that none of the user's aliases changes them.
# shellcheck shell=bash disable=SC2154

_cutool_lock=$CUTOOL_PROJECT/cutool.lock _cutool_locked='' _cutool_told=''
[[ -f $_cutool_lock ]] && IFS= read -rd '' _cutool_locked <"$_cutool_lock"

# Before each prompt: marks it, and says once that the lock has changed. It starts no process.
_cutool_prompt() {
    local status=$? now=''
    [[ -f $_cutool_lock ]] && IFS= read -rd '' now <"$_cutool_lock"
    if [[ $now == "$_cutool_locked" ]]; then
        _cutool_told=''
    elif [[ -z $_cutool_told ]]; then
        _cutool_told=yes
        printf 'warning: %s\n' "$_cutool_notice" >&2
    fi
    [[ ${PS1-} == *"$_cutool_mark"* ]] || PS1=$_cutool_mark${PS1-}
    return "$status"
}

_cutool_finish() {
    [[ -z ${HISTFILE-} ]] || HISTFILE=${HISTFILE/#"/dev/./null"/"$_cutool_history"}
    if [[ -n $_cutool_program ]]; then
        local script
        _cutool_host_path=$PATH
        script=$("$_cutool_program" shell-hook after-startup bash) || exit
        eval "$script"
        # shellcheck disable=SC2317,SC2329
        command_not_found_handle() {
            PATH=$_cutool_host_path "$_cutool_program" shell-hook missing -- "$1"
            return 127
        }
    fi

    # The history file only grows. The user's real limits may be in a file that only a login shell reads.
    [[ ${HISTSIZE-} != 0 && ${HISTFILESIZE-} != 0 ]] || unset HISTFILE
    HISTSIZE=-1 HISTFILESIZE=-1
    export -n HISTSIZE
    shopt -s histappend

    [[ ${PS1-} != '\s-\v\$ ' ]] || PS1='\w \$ '
    if [[ -n ${PROMPT_COMMAND[1]-} ]]; then
        PROMPT_COMMAND+=(_cutool_prompt)
    else
        # shellcheck disable=SC2178,SC2128
        PROMPT_COMMAND=${PROMPT_COMMAND:+$PROMPT_COMMAND$'\n'}_cutool_prompt
    fi
}

# Setting HISTFILESIZE cuts the history file at once, so that is out of reach while the user's file runs.
_cutool_history=${HISTFILE-} HISTFILE=/dev/./null
# shellcheck disable=SC1090
[[ -z $_cutool_program || ! -r ~/.bashrc ]] || source ~/.bashrc
_cutool_finish
