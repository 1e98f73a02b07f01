"""`help`, and the synopses that follow a builtin's usage error."""

from __future__ import annotations

from ..faults import BuiltinError
from ..shell import Shell
from .usage import parse_options, print_lines

_COMPLETING = (
    "[-o option] [-A action] [-G globpat] [-W wordlist] [-F function] [-C command] [-X filterpat]"
    " [-P prefix] [-S suffix]"
)
_MAPPING = "[-d delim] [-n count] [-O origin] [-s count] [-t] [-u fd] [-C callback] [-c quantum]"
_TOPICS = f"""\
. filename [arguments] = Run a file's commands in this shell.
: = Do nothing, and succeed.
[ arg... ] = As test, with a closing bracket.
[[ expression ]] = Test strings, patterns, regular expressions, numbers and files.
(( expression )) = Evaluate arithmetic, and succeed unless it is zero.
alias [-p] [name[=value] ... ] = Define or list aliases.
bg [job_spec ...] = Continue a job in the background.
bind [-lpsvPSVX] [keyseq:function] = Bind keys; there is no line editor here.
break [n] = Leave n loops.
builtin [shell-builtin [arg ...]] = Run a builtin even if a function has its name.
caller [expr] = Print the line, function and file that called this function.
case WORD in [PATTERN [| PATTERN]...) COMMANDS ;;]... esac = Choose commands by pattern.
cd [-L|[-P [-e]] [-@]] [dir] = Change the working directory.
command [-pVv] command [arg ...] = Run a command without functions, or say what it is.
compgen [-abcdefgjksuv] {_COMPLETING} [word] = List the names or words that begin with word.
complete [-abcdefgjksuv] [-pr] [-DEI] {_COMPLETING} [name ...] = Keep rules of completion.
compopt [-o|+o option] [-DEI] [name ...] = Change rules of completion.
continue [n] = Start the next round of the nth loop.
coproc [NAME] command [redirections] = Run a command in the background between two pipes.
declare [-aAfFgiIlnrtux] [name[=value] ...] or declare -p [-aAfFilnrtux] [name ...] \
= Set or list variables and their attributes.
dirs [-clpv] [+N] [-N] = List the directory stack.
disown [-h] [-ar] [jobspec ... | pid ...] = Forget jobs.
echo [-neE] [arg ...] = Print the arguments; -n without a newline, -e with escapes.
enable [-a] [-dnps] [-f filename] [name ...] = Turn builtins on or off.
eval [arg ...] = Run the arguments as commands.
exec [-cl] [-a name] [command [argument ...]] [redirection ...] \
= Become a program, or keep redirections.
exit [n] = End the shell.
export [-fn] [name[=value] ...] or export -p = Pass variables or functions to programs.
false = Do nothing, and fail.
fc [-e ename] [-lnr] [first] [last] or fc -s [pat=rep] [command] = Edit the history.
fg [job_spec] = Wait for a job in the foreground.
for NAME [in WORDS ... ] ; do COMMANDS; done = Run commands once for each word.
function name {{ COMMANDS ; }} or name () {{ COMMANDS ; }} = Define a function.
getopts optstring name [arg ...] = Put the next option in name, and its value in OPTARG.
hash [-lr] [-p pathname] [-dt] [name ...] = Remember or list where programs are.
help [-dms] [pattern ...] = Describe builtins.
history [-c] [-d offset] [n] or history -anrw [filename] or history -ps arg [arg...] \
= List or change the history.
if COMMANDS; then COMMANDS; [ elif COMMANDS; then COMMANDS; ]... [ else COMMANDS; ] fi \
= Choose commands by status.
jobs [-lnprs] [jobspec ...] or jobs -x command [args] = List jobs.
kill [-s sigspec | -n signum | -sigspec] pid | jobspec ... or kill -l [sigspec] = Send a signal.
let arg [arg ...] = Evaluate arithmetic.
local [option] name[=value] ... = Make variables that last until the function returns.
logout [n] = End a login shell.
mapfile {_MAPPING} [array] = Read lines into an array.
popd [-n] [+N | -N] = Go back to a directory on the stack.
printf [-v var] format [arguments] = Print the arguments as the format says.
pushd [-n] [+N | -N | dir] = Change directory, and keep the old one on the stack.
pwd [-LP] = Print the working directory.
read [-ers] [-a array] [-d delim] [-i text] [-n nchars] [-N nchars] [-p prompt] [-t timeout] \
[-u fd] [name ...] = Read a line, and split it among the names.
readarray {_MAPPING} [array] = Read lines into an array.
readonly [-aAf] [name[=value] ...] or readonly -p = Forbid changes to variables or functions.
return [n] = Leave a function or a sourced file.
select NAME [in WORDS ... ;] do COMMANDS; done = Run commands for each choice from a menu.
set [-abefhkmnptuvxBCEHPT] [-o option-name] [--] [-] [arg ...] \
= Set options and positional parameters.
shift [n] = Drop the first positional parameters.
shopt [-pqsu] [-o] [optname ...] = Set or list further options.
source filename [arguments] = Run a file's commands in this shell.
suspend [-f] = Stop the shell; there is no job control here.
test [expr] = Test strings, numbers and files.
time [-p] pipeline = Say how long a pipeline took.
times = Print the processor time used.
trap [-lp] [[arg] signal_spec ...] = Run commands on a signal, EXIT, ERR, DEBUG or RETURN.
true = Do nothing, and succeed.
type [-afptP] name [name ...] = Say what kind of command each name is.
typeset [-aAfFgiIlnrtux] name[=value] ... or typeset -p [-aAfFilnrtux] [name ...] = As declare.
ulimit [-SHabcdefiklmnpqrstuvxPRT] [limit] = Show or record limits; none is enforced here.
umask [-p] [-S] [mode] = Set or show the permissions that new files lack.
unalias [-a] name [name ...] = Remove aliases.
unset [-f] [-v] [-n] [name ...] = Remove variables, elements or functions.
until COMMANDS; do COMMANDS-2; done = Repeat commands until others succeed.
wait [-fn] [-p var] [id ...] = Wait for jobs, and give their status.
while COMMANDS; do COMMANDS-2; done = Repeat commands while others succeed.
"""


def _topics() -> dict[str, list[str]]:
    """By name: the synopsis and the summary."""
    return {line.partition(" ")[0]: line.split(" = ") for line in _TOPICS.splitlines()}


def explain_usage(sh: Shell, name: str) -> None:
    sh.process.write_error(f"{name}: usage: {_topics()[name][0]}\n")


def builtin_help(sh: Shell, argv: list[str]) -> int:
    from anyshell.virtual.patterns import compile_glob

    options, patterns = parse_options(sh, argv, "dms")
    topics = _topics()
    if not patterns:
        print_lines(sh, [synopsis for synopsis, _ in topics.values()])
        return 0
    names = [
        name
        for pattern in patterns
        for name in ([pattern] if pattern in topics else topics)
        if name == pattern or compile_glob(pattern + "*").match(name)
    ]
    if not names:
        last = patterns[-1]
        advice = f"Try `help help' or `man -k {last}' or `info {last}'."
        raise BuiltinError(f"no help topics match `{last}'.  {advice}")
    for name in names:
        synopsis, summary = topics[name]
        lines = [f"{name} - {summary}"] if "d" in options else [f"{name}: {synopsis}"]
        print_lines(sh, lines + [f"    {summary}"] * options.keys().isdisjoint("ds"))
    return 0
