"""printf, as the program that xargs and find run"""

from anyshell.virtual.kernel import Process
from anyshell.virtual.lib.options import Options, UsageError, command
from anyshell.virtual.lib.printf import GnuPrintf


@command(
    "printf FORMAT [ARGUMENT]...",
    "Print the ARGUMENTs as C's printf would, with %b for escapes and %q for shell quoting.",
    raw=True,
)
def printf(process: Process, options: Options) -> int:
    words = options.operands[1:] if options.operands[:1] == ["--"] else options.operands
    if not words:
        raise UsageError("missing operand")
    printer = GnuPrintf(process, process.error)
    process.write(printer.format(words[0], words[1:]))
    return printer.status
