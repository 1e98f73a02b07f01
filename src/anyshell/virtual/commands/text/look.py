"""`look`: the lines of a sorted file that start with some text."""

import re

from anyshell.virtual.kernel import Process
from anyshell.virtual.lib.options import Options, UsageError, command
from anyshell.virtual.lib.streams import Inputs, encode, line_batches, write_lines

_NOT_IN_A_DICTIONARY = re.compile(rb"[^0-9A-Za-z \t]")


@command(
    "look [OPTION]... TEXT FILE",
    "Print the lines of FILE that start with TEXT.",
    {
        "-d --alphanum": "compare only letters, digits and blanks",
        "-f --ignore-case": "take upper and lower case as the same",
        "-t --terminate=CHAR": "compare only as far as the first CHAR in TEXT",
        "-a --alternative": None,
    },
    version="from util-linux 2.38.1",
    differences="There is no default dictionary, and lines are found even if FILE is not sorted.",
)
def look(process: Process, options: Options) -> int:
    if len(options.operands) != 2:
        raise UsageError("bad usage")
    text, name = options.operands
    if last := options.get("terminate"):
        text = "".join(text.partition(last[0])[:2])

    def compared(line: bytes) -> bytes:
        if "alphanum" in options:
            line = _NOT_IN_A_DICTIONARY.sub(b"", line)
        return line.lower() if "ignore-case" in options else line

    start, status = compared(encode(text)), 1
    for _, file in Inputs(process, [name], "{plain}: {reason}"):
        for lines in line_batches(process, file):
            if found := [line for line in lines if compared(line).startswith(start)]:
                write_lines(process, found)
                status = 0
    return status
