"""The scripts by which a session's shell leaves its state to the next, in files of its folder."""

from __future__ import annotations

from anyshell.sandbox.session import quote

from .driver import Facts

STOP_SIGNAL = 26
"""SIGVTALRM, on Linux and macOS alike. It ends bash by way of its EXIT trap, and sh at once.

It must not be trapped: a trap waits its turn, so `rm -r "$(slow)"/x` would go on to run `rm`.
"""
OUTCOME = '"${__anyshell_saved:-nothing}"'
"""After `start`: words that tell which state was taken up, and what it lacks."""

# Each of these prints a script. Options come back last, since `set -e` would cut it short.
_OPTIONS = "\\command echo '__anyshell_options() {'; \\set +o; \\command echo '}'\n"
_BASH = r"""
builtin shopt -p
builtin printf 'builtin cd -- %q || __anyshell_lost=directory\n' "$PWD"
builtin echo 'builtin unset -v $(builtin compgen -e)'
@VARIABLES@
builtin declare -f; builtin alias -p; builtin umask -p
"""
# The shell may be ending inside functions, or under `IFS= read`. Each round lists the binding on
# top and peels it off, so that the global one comes last and wins.
_BASH_GLOBALS = r"""
__anyshell_globals() {
  local IFS=$' \t\n' __name __round
  for ((__round = ${#DIRSTACK[@]} - 1; __round > 0; __round--)); do
    builtin printf 'builtin pushd -n -- %q\n' "${DIRSTACK[__round]}"
  done
  for __name in $(builtin compgen -v); do
    case $__name in
      __name|__round|_|BASH*|COMP_*|DIRSTACK|EPOCH*|FUNCNAME|GROUPS|HISTCMD) ;;
      IFS|LINENO|PIPESTATUS|RANDOM|SECONDS|SHELLOPTS|SRANDOM) ;;
      *) __anyshell_peel "$__name" ;;
    esac
  done
  __anyshell_peel IFS
}
__anyshell_peel() {
  builtin declare -g "$1"
  for __round in "${FUNCNAME[@]}" .; do
    builtin declare -p "$1" >/dev/null || break
    builtin echo "builtin unset -n $1; builtin unset -v $1"; builtin declare -p "$1"
    if [[ -R $1 ]]; then builtin unset -n "$1"; else builtin unset -v "$1"; fi || break
  done
}
(__anyshell_globals)
builtin unset -f __anyshell_globals __anyshell_peel
"""
_SH = r"""
echo 'for __anyshell_name in $(export -p | sed -n "s/^export \([A-Za-z0-9_]*\).*/\1/p"); do'
echo 'unset "$__anyshell_name"; done; unset __anyshell_name'
set; export -p
echo 'cd -- "$PWD" || __anyshell_lost=directory'
printf 'umask '; umask
"""
_LEAVING = r"""
set +aeuvx; trap; trap - DEBUG ERR RETURN
jobs -p >|@FOLDER@/jobs
command -p sleep 0  # while it waits for this, the shell reaps the jobs that were killed
while IFS= read -r __anyshell_it; do
  kill -0 "$__anyshell_it" && echo __anyshell_jobs=jobs
done <@FOLDER@/jobs
for __anyshell_it in @FDS@; do true >&$__anyshell_it && echo __anyshell_fds=descriptors; done
unset __anyshell_it
"""
_LOSSES = {
    "call": "Whatever the last command changed in it is gone, with its traps and its list of jobs.",
    "directory": "Its directory no longer exists.",
    "jobs": "Earlier background jobs run on, but outside `jobs` and `wait`, and unheard.",
    "descriptors": "Descriptors opened with `exec` are closed.",
    "functions": "Functions and aliases are gone.",
}


def _saver(folder: str, facts: Facts, *, leaving: bool) -> str:
    listing = _BASH_GLOBALS if leaving else "builtin declare -p"
    script = _BASH.replace("@VARIABLES@", listing) if facts.has_bash else _SH
    if leaving:
        descriptors = "3 4 5 6 7 8 9" if facts.has_bash else "3 4 5 6 7"
        script = _LEAVING.replace("@FDS@", descriptors).replace("@FOLDER@", folder) + script
    script += f"\\command echo __anyshell_saved={'exit' if leaving else 'call'}\n"
    jobs = "" if facts.marks else f"; jobs -p >|{folder}/jobs"
    return f"{{ {_OPTIONS}{script}}} >|{folder}/state 2>/dev/null{jobs}"


def after_call(path: str) -> str:
    return f"\\command . {quote(path)}/after-call || :"


def start(path: str, facts: Facts) -> str:
    """Takes up any state in the folder at `path`, and arranges for saving it."""
    folder = quote(path)
    leave = quote(f"\\command . {folder}/on-exit")
    lacks = "${__anyshell_lost-} ${__anyshell_jobs-} ${__anyshell_fds-}"
    return f"""
command -p mkdir -p -m 700 {folder}
printf %s {quote(_saver(folder, facts, leaving=False))} >{folder}/after-call
printf %s {quote(_saver(folder, facts, leaving=True))} >{folder}/on-exit
{"BASH_ARGV0=bash" * facts.has_bash}
[ -s {folder}/state ] && command . {folder}/state
trap {leave} EXIT
__anyshell_saved=${{__anyshell_saved:+$__anyshell_saved {lacks}}}
unset __anyshell_lost __anyshell_jobs __anyshell_fds
__anyshell_options || :
unset -f __anyshell_options"""


def loss(outcome: str, facts: Facts) -> str:
    """What to tell the model of a restart. Nothing, if it cannot tell the difference."""
    words = outcome.split() + ["functions"] * (not facts.has_bash)
    if "nothing" in words:
        return "The shell was lost and restarted: its directory, variables and functions are gone."
    losses = " ".join(text for word, text in _LOSSES.items() if word in words)
    return losses and f"The shell ended, and was restarted in the state that it had. {losses}"
