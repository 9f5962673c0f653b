# zsh reads this as .zshenv, and then the user's own files. cutool puts three settings in front of it.

_cutool_lock=$CUTOOL_PROJECT/cutool.lock _cutool_locked='' _cutool_told=''
[[ -f $_cutool_lock ]] && _cutool_locked=$(<$_cutool_lock)

# Before each prompt: marks it, and says once that the lock has changed. It starts no process.
_cutool_prompt() {
    emulate -L zsh
    local now=''
    [[ -f $_cutool_lock ]] && now=$(<$_cutool_lock)
    if [[ $now == "$_cutool_locked" ]]; then
        _cutool_told=''
    elif [[ -z $_cutool_told ]]; then
        _cutool_told=yes
        print -ru2 -- "warning: $_cutool_notice"
    fi
    [[ $PS1 == *"$_cutool_mark"* ]] || PS1=$_cutool_mark$PS1
}

_cutool_finish() {
    _cutool_host_path=$PATH
    _cutool_script=$("$_cutool_program" shell-hook after-startup zsh) || exit
    eval "$_cutool_script"
    unset _cutool_script
    command_not_found_handler() {
        PATH=$_cutool_host_path "$_cutool_program" shell-hook missing -- "$1"
        return 127
    }

    # The history file only grows. The user's real limits may be in a file that only a login shell reads.
    if (( ${SAVEHIST:-0} > 0 )); then
        HISTSIZE=1000000000 SAVEHIST=1000000000
        _cutool_append=yes
    fi

    [[ $PS1 != '%m%# ' ]] || PS1='%~ %# '
    precmd_functions+=(_cutool_prompt)
    _cutool_prompt
}

if [[ -n ${CUTOOL_ZDOTDIR+set} ]]; then ZDOTDIR=$CUTOOL_ZDOTDIR; else unset ZDOTDIR; fi
unset CUTOOL_ZDOTDIR
# This runs just before the first prompt. Unlike a precmd hook, no start-up file drops it by accident.
sched +0 '_cutool_finish; [[ -z ${_cutool_append-} ]] || setopt append_history'
[[ ! -r ${ZDOTDIR:-$HOME}/.zshenv ]] || source "${ZDOTDIR:-$HOME}/.zshenv"
