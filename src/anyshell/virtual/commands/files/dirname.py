from __future__ import annotations

from anyshell.virtual.kernel import Process
from anyshell.virtual.lib.operands import required_operands
from anyshell.virtual.lib.options import Options, command
from anyshell.virtual.lib.paths import directory_name


@command(
    "dirname [OPTION] NAME...",
    "Print each NAME without its last part, or '.' if it has only one.",
    {"-z --zero": "end each name with NUL"},
)
def dirname(process: Process, options: Options) -> int:
    end = "\0" if "zero" in options else "\n"
    process.print(end.join(map(directory_name, required_operands(options))), end)
    return 0
