"""echo, as the program that xargs and find run"""

from anyshell.virtual.kernel import Process
from anyshell.virtual.lib import escapes
from anyshell.virtual.lib.options import Options, command


@command(
    "echo [-neE] [STRING]...",
    "Print the STRINGs with spaces between them.",
    {
        "-n": "leave out the final newline",
        "-e": "replace backslash escapes",
        "-E": "leave backslashes alone, which is the default",
    },
    raw=True,
)
def echo(process: Process, options: Options) -> int:
    process.write(escapes.echo(options.operands, escapes.GNU_ECHO))
    return 0
