"""strings"""

from __future__ import annotations

import re

from anyshell.virtual.kernel import Failure, Process
from anyshell.virtual.lib.options import Options, UsageError, command
from anyshell.virtual.lib.streams import Inputs, Output, encode
from anyshell.virtual.lib.text.dumps import unbroken

_PADDING = {"s": (0, 0), "S": (0, 0), "b": (1, 0), "l": (0, 1), "B": (3, 0), "L": (0, 3)}
"""The NULs before and after each character."""


@command(
    "strings [OPTION]... [FILE]...",
    "Print the runs of printable characters in each FILE.",
    {
        "-a --all": "scan the whole file, which is the default",
        "-f --print-file-name": "put the file's name before each string",
        "-n --bytes=N": "the shortest run to print; 4 by default",
        "-t --radix=RADIX": "put the offset before each string, in o, d or x",
        "-o": "the same as -t o",
        "-w --include-all-whitespace": "let newlines and returns be part of a string",
        "-e --encoding=KIND": "s (7 bits), S (8 bits), b or l (16 bits), B or L (32 bits)",
        "-s --output-separator=STRING": "what follows each string, instead of a newline",
        "-d --data": None,
        "-T --target=FORMAT": None,
        "-U --unicode=HOW": None,
    },
    numeric="bytes",
    banner="GNU strings (GNU Binutils) 2.40",
)
def strings(process: Process, options: Options) -> int:
    least, encoding = options.get("bytes", "4"), options.get("encoding", "s")
    radix = options.get("radix", "o" if "o" in options else "")
    if not re.fullmatch("[0-9]{1,9}", least):
        raise Failure(f"invalid integer argument {least}")
    if not int(least):
        raise Failure("invalid minimum string length 0")
    if encoding not in _PADDING or radix not in ("", "o", "d", "x"):
        raise UsageError(f"invalid {'radix' if encoding in _PADDING else 'encoding'}")
    printable = b"\t" + bytes(range(32, 256 if encoding == "S" else 127)).replace(b"\x7f", b"")
    if "include-all-whitespace" in options:
        printable += b"\n\v\f\r"
    character = b"[%b]" % re.escape(printable)
    before, after = _PADDING[encoding]
    if before or after:
        printable += b"\0"
        character = b"(?:%b%b%b)" % (rb"\0" * before, character, rb"\0" * after)
    pattern = re.compile(b"%b{%d,}+" % (character, int(least)))
    separator = encode(options.get("output-separator", "\n"))
    messages = "'{plain}': No such file", "Warning: '{plain}' is a directory"
    inputs = Inputs(process, options.operands, *messages)
    for name, file in inputs:
        label = encode("{standard input}: " if name == "-" else f"{name}: ")
        label *= "print-file-name" in options
        with Output(process) as output:
            for start, data in unbroken(process, file, printable):
                for found in pattern.finditer(data):
                    offset = f"{start + found.start():7{radix}} ".encode() if radix else b""
                    text = found[0][before :: before + after + 1]
                    output.write(label + offset + text + separator)
    return inputs.status
