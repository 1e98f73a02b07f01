"""`echo` and `printf`."""

from __future__ import annotations

from typing import TYPE_CHECKING

from ...formatting.escapes import BASH_ARGUMENT, echo
from ..faults import BuiltinError
from .arguments import parse_options

if TYPE_CHECKING:
    from ...formatting.printf import BashPrintf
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


def _printer(sh: Shell) -> BashPrintf:
    from ...formatting.printf import BashPrintf

    def format_time(template: str, seconds: int) -> str:
        from ..prompts import format_time

        return format_time(sh, template, seconds)

    return BashPrintf(sh.process, lambda text: sh.error(f"printf: {text}"), format_time, sh.assign)


def builtin_printf(sh: Shell, argv: list[str]) -> int:
    options, operands = parse_options(sh, argv, "v:")
    name = options.get("v")
    if name is not None and sh.split_reference(name) is None:
        raise BuiltinError(f"`{name}': not a valid identifier", 2)
    if not operands:
        raise BuiltinError("", usage=True)
    printer = _printer(sh)
    data = printer.format(operands[0], operands[1:])
    if name is None:
        sh.process.write(data)
    else:
        sh.assign_reference(name, data.partition(b"\0")[0].decode("utf-8", "surrogateescape"))
    return printer.status
