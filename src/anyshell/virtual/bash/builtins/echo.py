"""`echo`."""

from __future__ import annotations

from anyshell.virtual.lib.escapes import BASH_ARGUMENT, echo

from ..shell import Shell


def builtin_echo(sh: Shell, argv: list[str]) -> int:
    if "xpg_echo" not in sh.options:
        sh.process.write(echo(argv[1:]))
    elif "posix" in sh.options:
        bare = sh.plain_sh and argv[1:2] == ["-n"]
        data = echo(["-n"] * bare + ["", *argv[1 + bare :]], BASH_ARGUMENT, escapes=True)
        sh.process.write(data.removeprefix(b" "))
    else:
        sh.process.write(echo(argv[1:], escapes=True))
    return 0
