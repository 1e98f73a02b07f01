"""The names of the options of `set` and `shopt`, and of signals."""

from anyshell.virtual.kernel.signals import NAMES

SET_LETTERS = {
    "a": "allexport",
    "b": "notify",
    "e": "errexit",
    "f": "noglob",
    "h": "hashall",
    "i": "interactive",
    "k": "keyword",
    "m": "monitor",
    "n": "noexec",
    "p": "privileged",
    "t": "onecmd",
    "u": "nounset",
    "v": "verbose",
    "x": "xtrace",
    "B": "braceexpand",
    "C": "noclobber",
    "E": "errtrace",
    "H": "histexpand",
    "P": "physical",
    "T": "functrace",
}
_WITHOUT_LETTER = "emacs history ignoreeof interactive-comments nolog pipefail posix vi"
SET_OPTIONS = sorted({*SET_LETTERS.values(), *_WITHOUT_LETTER.split()} - {"interactive"})

_SHOPT = """
autocd assoc_expand_once cdable_vars cdspell checkhash checkjobs +checkwinsize +cmdhist compat31
compat32 compat40 compat41 compat42 compat43 compat44 +complete_fullquote direxpand dirspell
dotglob execfail expand_aliases extdebug extglob +extquote failglob +force_fignore
+globasciiranges +globskipdots globstar gnu_errfmt histappend histreedit histverify +hostcomplete
huponexit inherit_errexit +interactive_comments lastpipe lithist localvar_inherit localvar_unset
login_shell mailwarn no_empty_cmd_completion nocaseglob nocasematch noexpand_translation nullglob
+patsub_replacement +progcomp progcomp_alias +promptvars restricted_shell shift_verbose +sourcepath
varredir_close xpg_echo
"""
SHOPT_OPTIONS = _SHOPT.replace("+", "").split()
DEFAULT_OPTIONS = frozenset(
    ["braceexpand", "hashall", "interactive-comments"]
    + [name[1:] for name in _SHOPT.split() if name[0] == "+"]
)

SIGNALS = {
    **dict(enumerate(NAMES[1:], 1)),
    29: "IO",
    34: "RTMIN",
    **{34 + n: f"RTMIN+{n}" for n in range(1, 16)},
    **{64 - n: f"RTMAX-{n}" for n in range(14, 0, -1)},
    64: "RTMAX",
}
SIGNAL_DEATHS = {
    1: "Hangup",
    2: "Interrupt",
    3: "Quit",
    4: "Illegal instruction",
    6: "Aborted",
    8: "Floating point exception",
    9: "Killed",
    10: "User defined signal 1",
    11: "Segmentation fault",
    12: "User defined signal 2",
    13: "Broken pipe",
    14: "Alarm clock",
    15: "Terminated",
}

_SPECIAL = (
    ". : break continue eval exec exit export readonly return set shift source times trap unset"
)
SPECIAL_BUILTINS = frozenset(_SPECIAL.split())
DEFAULT_IFS = " \t\n"
