from __future__ import annotations

from anyshell.virtual.kernel import Process
from anyshell.virtual.lib.operands import limit_operands, required_operands
from anyshell.virtual.lib.options import Options, command
from anyshell.virtual.lib.paths import base_name


@command(
    "basename NAME [SUFFIX]",
    "Print NAME without its directories, and without SUFFIX.",
    {
        "-a --multiple": "take every operand as a NAME",
        "-s --suffix=SUFFIX": "remove SUFFIX; implies -a",
        "-z --zero": "end each name with NUL",
    },
    stop_at_operand=True,
)
def basename(process: Process, options: Options) -> int:
    names, suffix = required_operands(options), options.get("suffix")
    if suffix is None and "multiple" not in options:
        limit_operands(options.operands, 2)
        names, suffix = names[:1], "".join(names[1:])
    end = "\0" if "zero" in options else "\n"
    bases = [base.removesuffix(suffix or "") or base for base in map(base_name, names)]
    process.print(end.join(bases), end)
    return 0
