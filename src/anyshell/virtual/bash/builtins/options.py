"""`set` and `shopt`."""

from __future__ import annotations

from ..faults import BuiltinError
from ..settings import SET_LETTERS, SET_OPTIONS, SHOPT_OPTIONS
from ..shell import Shell
from .usage import offer_help, parse_options, print_lines

_BRINGS = {
    "posix": {"expand_aliases", "inherit_errexit", "shift_verbose"},
    "extdebug": {"errtrace", "functrace"},
}
_RIVALS = {"vi": "emacs", "emacs": "vi"}


def switch(sh: Shell, name: str, on: bool) -> None:
    if name == "posix" and on != ("POSIXLY_CORRECT" in sh.values):
        sh.rebind("POSIXLY_CORRECT", ("y", 0, None) if on else None)
    if on:
        sh.set_options(sh.options - {_RIVALS.get(name)} | {name, *_BRINGS.get(name, ())})
    elif name in sh.options:
        sh.set_options(sh.options - {name, *_BRINGS.get(name, set()) - {"inherit_errexit"}})


def _line(sh: Shell, name: str, as_command: bool) -> str:
    on = name in sh.options
    if not as_command:
        return f"{name:<15}\t{'on' if on else 'off'}"
    if name in SET_OPTIONS:
        return f"set {'-' if on else '+'}o {name}"
    return f"shopt {'-s' if on else '-u'} {name}"


def _list_variables(sh: Shell) -> None:
    from ..quoting import array_text, as_needed, own_value

    values = ((name, own_value(sh, name)) for name in sh.names())
    lines = [
        f"{name}={as_needed(value) if isinstance(value, str) else array_text(value)}"
        for name, value in values
        if value is not None
    ]
    if "posix" not in sh.options:
        lines += [function.text() for _, function in sorted(sh.functions.items())]
    print_lines(sh, lines)


def builtin_set(sh: Shell, argv: list[str]) -> int:
    if len(argv) == 1:
        _list_variables(sh)
        return 0
    offer_help(sh, argv)
    changes: list[tuple[str, bool]] = []
    place, replaces = 1, False
    while place < len(argv) and argv[place][:1] in ("-", "+"):
        word = argv[place]
        place += 1
        if word in ("-", "--"):
            replaces = word == "--"
            changes += [] if replaces else [("xtrace", False), ("verbose", False)]
            break
        for letter in word[1:]:
            if letter == "o" and argv[place : place + 1] and argv[place][:1] not in ("", "-", "+"):
                changes.append((argv[place], word[0] == "-"))
                place += 1
            elif letter == "o":
                changes.append(("", word[0] == "-"))
            elif letter in SET_LETTERS and letter != "i":
                changes.append((SET_LETTERS[letter], word[0] == "-"))
            else:
                raise BuiltinError(f"{word[0]}{letter}: invalid option", usage=True)
    for name, on in changes:
        if not name:
            print_lines(sh, [_line(sh, each, not on) for each in SET_OPTIONS])
        elif name in SET_OPTIONS:
            switch(sh, name, on)
        else:
            raise BuiltinError(f"{name}: invalid option name", 2)
    if replaces or place < len(argv):
        sh.arguments = ["set", *argv[place:]]
    return 0


def builtin_shopt(sh: Shell, argv: list[str]) -> int:
    options, names = parse_options(sh, argv, "opqsu")
    if "s" in options and "u" in options:
        raise BuiltinError("cannot set and unset shell options simultaneously")
    known, kind = (SET_OPTIONS, "option") if "o" in options else (SHOPT_OPTIONS, "shell option")
    changes = "s" in options or "u" in options
    listed = [n for n in known if not changes or (n in sh.options) == ("s" in options)]
    status = 0
    for name in names or listed:
        if name not in known:
            sh.error(f"shopt: {name}: invalid {kind} name")
            status = 0 if changes and "o" in options else 1
        elif changes and names:
            if name.startswith("compat") and "s" in options:
                sh.process.report(f"shopt: {name} changes nothing in this sandbox")
            if name not in ("login_shell", "restricted_shell"):
                switch(sh, name, "s" in options)
        else:
            if "q" not in options:
                sh.process.print(_line(sh, name, "p" in options))
            if names and name not in sh.options:
                status = 1
    return status
