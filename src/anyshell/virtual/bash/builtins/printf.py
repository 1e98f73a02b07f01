"""`printf`."""

from __future__ import annotations

from anyshell.virtual.lib.printf import BashPrintf

from ..faults import BuiltinError
from ..prompts import format_time
from ..shell import Shell
from .usage import parse_options


def builtin_printf(sh: Shell, argv: list[str]) -> int:
    options, operands = parse_options(sh, argv, "v:")
    name = options.get("v")
    if name is not None and sh.split_reference(name) is None:
        raise BuiltinError(f"`{name}': not a valid identifier", 2)
    if not operands:
        raise BuiltinError("", usage=True)
    printer = BashPrintf(
        sh.process,
        lambda problem: sh.error(f"printf: {problem}"),
        lambda template, seconds: format_time(sh, template, seconds),
        sh.assign,
    )
    data = printer.format(operands[0], operands[1:])
    if name is None:
        sh.process.write(data)
    else:
        sh.assign_reference(name, data.partition(b"\0")[0].decode("utf-8", "surrogateescape"))
    return printer.status
