"""The variables that the shell itself sets."""

from __future__ import annotations

import os
from collections.abc import Callable, Sequence
from time import time

from anyshell.virtual.kernel import HOSTNAME, USER_ID

from .arithmetic import plain_integer
from .arrays import Array, Associative, Indexed
from .settings import SET_OPTIONS, SHOPT_OPTIONS
from .shell import Shell
from .variables import ASSOCIATIVE, DYNAMIC, EXPORT, INDEXED, INTEGER, READONLY, FunctionFrame

VERSION = "5.2.15(1)-release"
MACHINE = "x86_64-pc-linux-gnu"


def _next_random(sh: Shell) -> str:
    """Park and Miller's generator folded to 15 bits, so that a seed gives what it gives in bash."""
    seed, last = sh.random or (int.from_bytes(os.urandom(4)), 0)
    number = last
    while number == last:
        seed = 16807 * (seed or 123459876) % 2147483647
        number = (seed >> 16 ^ seed & 0xFFFF) & 0x7FFF
    sh.random = seed, number
    return str(number)


def _call_stack(sh: Shell, field: str) -> Array:
    return Indexed(str(getattr(frame, field)) for frame in sh.frames() if frame.name)


def _debugged_calls(sh: Shell) -> list[Sequence[str]]:
    """The arguments of each call, of which functions count only under `extdebug`."""
    debugging = "extdebug" in sh.options
    frames = [f for f in sh.frames() if f.name and (debugging or type(f) is not FunctionFrame)]
    return [frame.argv[1:] for frame in frames] + [()] * (sh.mode != "")


def _command(sh: Shell) -> str:
    from anyshell.syntax.printer import heading

    return heading(sh.trapped_node or sh.node)


def _table(items: dict[str, str]) -> Array:
    table = Associative()
    table.items = items.copy()
    return table


_DYNAMIC: dict[str, tuple[int, Callable[[Shell], Array | str | None]]] = {
    "_": (0, lambda sh: sh.last_argument),
    "BASHOPTS": (READONLY, lambda sh: ":".join(sorted(sh.options.intersection(SHOPT_OPTIONS)))),
    "BASHPID": (INTEGER, lambda sh: str(sh.process.pid)),
    "BASH_ALIASES": (ASSOCIATIVE, lambda sh: _table(sh.aliases)),
    "BASH_ARGC": (INDEXED, lambda sh: Indexed(str(len(argv)) for argv in _debugged_calls(sh))),
    "BASH_ARGV": (
        INDEXED,
        lambda sh: Indexed(word for argv in _debugged_calls(sh) for word in reversed(argv)),
    ),
    "BASH_ARGV0": (0, lambda sh: sh.name),
    "BASH_CMDS": (ASSOCIATIVE, lambda sh: _table(sh.remembered())),
    "BASH_COMMAND": (0, _command),
    "BASH_LINENO": (INDEXED, lambda sh: _call_stack(sh, "line")),
    "BASH_SOURCE": (INDEXED, lambda sh: _call_stack(sh, "source")),
    "BASH_SUBSHELL": (0, lambda sh: str(sh.subshells)),
    "BASH_VERSINFO": (
        INDEXED | READONLY,
        lambda sh: Indexed(["5", "2", "15", "1", "release", MACHINE]),
    ),
    "DIRSTACK": (INDEXED, lambda sh: Indexed([sh.directory, *sh.directories])),
    "EPOCHREALTIME": (0, lambda sh: f"{time():.6f}"),
    "EPOCHSECONDS": (0, lambda sh: str(int(time()))),
    "FUNCNAME": (INDEXED, lambda sh: _call_stack(sh, "name") if sh.function_frame() else None),
    "GROUPS": (INDEXED, lambda sh: Indexed([str(USER_ID)])),
    "HISTCMD": (INTEGER, lambda sh: str(len(sh.history))),
    "LINENO": (0, lambda sh: str(sh.node.line)),
    "PIPESTATUS": (
        INDEXED,
        lambda sh: Indexed(map(str, sh.piped if isinstance(sh.piped, list) else [sh.piped])),
    ),
    "RANDOM": (INTEGER, _next_random),
    "SECONDS": (INTEGER, lambda sh: str(int(time()) - sh.started)),
    "SHELLOPTS": (READONLY, lambda sh: ":".join(sorted(sh.options.intersection(SET_OPTIONS)))),
    "SRANDOM": (INTEGER, lambda sh: str(int.from_bytes(os.urandom(4)))),
}

DEFAULTS: dict[str, str | int | None] = {
    "COMP_WORDBREAKS": " \t\n\"'@><=;|&(:",
    "HOSTNAME": HOSTNAME,
    "HOSTTYPE": "x86_64",
    "MACHTYPE": MACHINE,
    "OLDPWD": None,
    "OSTYPE": "linux-gnu",
    "PS4": "+ ",
    "SHELL": "/bin/bash",
    "TERM": "dumb",
}
"""What the environment may replace."""

FIXED: dict[str, str | int | None] = {
    "BASH": "/usr/bin/bash",
    "BASH_VERSION": VERSION,
    "EUID": USER_ID,
    "IFS": " \t\n",
    "OPTERR": 1,
    "OPTIND": 1,
    "UID": USER_ID,
}
"""What it may not."""

INITIAL_FLAGS = {name: flags | DYNAMIC for name, (flags, _) in _DYNAMIC.items()} | {
    "EUID": INTEGER | READONLY,
    "OLDPWD": EXPORT,
    "OPTIND": INTEGER,
    "PPID": INTEGER | READONLY,
    "PWD": EXPORT,
    "SHLVL": EXPORT,
    "UID": INTEGER | READONLY,
}


def read_dynamic(sh: Shell, name: str) -> Array | str | None:
    return _DYNAMIC[name][1](sh)


def write_dynamic(sh: Shell, name: str, value: str, key: int | str | None) -> None:
    """Bash ignores an assignment to any of the others."""
    number = plain_integer(value) or 0
    if name == "RANDOM":
        sh.random = number & 0xFFFFFFFF, 0
    elif name == "SECONDS":
        sh.started = int(time()) - number
    elif name == "_":
        sh.last_argument = value
    elif name == "BASH_ARGV0":
        sh.name = value
    elif name == "BASH_SUBSHELL":
        sh.subshells = number
    elif name == "BASH_ALIASES":
        sh.aliases = {**sh.aliases, str(key): value}
    elif name == "BASH_CMDS":
        sh.remember(str(key), value, 0)
    elif name == "DIRSTACK" and isinstance(key, int) and 0 < key <= len(sh.directories):
        sh.directories = (*sh.directories[: key - 1], value, *sh.directories[key:])
