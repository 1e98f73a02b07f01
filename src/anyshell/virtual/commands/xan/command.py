"""xan's command line: it hands over to a subcommand."""

from anyshell.virtual.kernel import Process
from anyshell.virtual.lib.options import Options, command

from . import columns, conversions, rows, summaries  # noqa: F401 (they declare the subcommands)
from .expressions import Unsupported
from .table import SUBCOMMANDS

_NAMES = sorted({each.usage.split()[1] for each in SUBCOMMANDS.values()})


@command(
    "xan SUBCOMMAND [OPTION]... [ARGUMENT]...",
    f"Work with CSV tables. Each subcommand has its own --help: {', '.join(_NAMES)}.",
    stop_at_operand=True,
    version="0.54",
    differences="only the subcommands and functions in everyday use are here. They follow xan's"
    " manual; messages and the drawing of view and flatten differ. A cell may hold 128 KiB.",
)
def xan(process: Process, options: Options) -> int:
    name, *words = options.operands or ["help"]
    if name == "help":
        process.print(
            SUBCOMMANDS[words[0]].help() if words and words[0] in SUBCOMMANDS else xan.help()
        )
        return 0
    try:
        if name not in SUBCOMMANDS:
            raise Unsupported(f'the subcommand "{name}"')
        process.argv = [process.argv[0], *("--help" if word == "-h" else word for word in words)]
        return SUBCOMMANDS[name](process)
    except Unsupported as error:
        process.report(f"{error} is not supported in this sandbox")
        return 1
