"""paste"""

from __future__ import annotations

import re
from collections.abc import Iterator
from contextlib import ExitStack
from itertools import chain, cycle, islice, zip_longest

from anyshell.virtual.kernel import Failure, Process
from anyshell.virtual.lib.options import Options, command
from anyshell.virtual.lib.streams import Inputs, encode, line_batches, write_lines
from anyshell.virtual.lib.text.arguments import ZERO_TERMINATED, open_or_fail, terminator
from anyshell.virtual.lib.text.buffers import each_line

_ESCAPES = {b"0": b"", b"b": b"\b", b"f": b"\f", b"n": b"\n", b"r": b"\r", b"t": b"\t", b"v": b"\v"}


@command(
    "paste [OPTION]... [FILE]...",
    "Put the lines of the FILEs side by side, with tabs between them.",
    {
        "-d --delimiters=LIST": "use these characters in turn instead of tabs",
        "-s --serial": "make one line of each FILE",
        **ZERO_TERMINATED,
    },
)
def paste(process: Process, options: Options) -> int:
    text = options.get("delimiters", "\t") or "\\0"
    spelled = re.findall(rb"\\?.", encode(text), re.DOTALL)
    if spelled[-1] == b"\\":
        raise Failure(f"delimiter list ends with an unescaped backslash: {text}")
    delimiters = [_ESCAPES.get(one[1:], one[-1:]) for one in spelled]
    if "serial" in options:
        return _serial(process, options.operands, delimiters, terminator(options))
    _side_by_side(process, options.operands or ["-"], delimiters, terminator(options))
    return 0


def _serial(process: Process, names: list[str], delimiters: list[bytes], end: bytes) -> int:
    inputs = Inputs(process, names)
    for _, file in inputs:
        gaps = chain([b""], cycle(delimiters))
        for lines in line_batches(process, file, end):
            parts = [b""] * (2 * len(lines))
            parts[::2], parts[1::2] = islice(gaps, len(lines)), lines
            process.write(b"".join(parts))
        process.write(end)
    return inputs.status


def _side_by_side(process: Process, names: list[str], delimiters: list[bytes], end: bytes) -> None:
    gaps = islice(cycle(delimiters), len(names) - 1)
    template = b"%b" + b"".join([gap.replace(b"%", b"%%") + b"%b" for gap in gaps])
    with ExitStack() as stack:
        readers: list[Iterator[bytes]] = []
        shared = None  # each "-" takes the next line of the same input
        for name in names:
            lines = each_line(process, stack.enter_context(open_or_fail(process, name)), end)
            if name == "-":
                lines = shared = shared or lines
            readers.append(lines)
        rows = map(template.__mod__, zip_longest(*readers, fillvalue=b""))
        while batch := list(islice(rows, 1024)):
            write_lines(process, batch, end)
