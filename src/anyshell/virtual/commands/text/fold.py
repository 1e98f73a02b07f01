"""fold, which like GNU's counts a column for each byte"""

from __future__ import annotations

from collections.abc import Iterator
from itertools import islice

from anyshell.virtual.kernel import Process
from anyshell.virtual.lib.operands import count_argument
from anyshell.virtual.lib.options import Options, command
from anyshell.virtual.lib.streams import Inputs, blocks
from anyshell.virtual.lib.text.buffers import join_lines

_BATCH = 4096


@command(
    "fold [OPTION]... [FILE]...",
    "Break the lines that are too long.",
    {
        "-b --bytes": "count tabs, backspaces and returns as one column",
        "-s --spaces": "break after a blank where there is one",
        "-w --width=WIDTH": "the columns in a line; 80 by default",
    },
    numeric="width",
)
def fold(process: Process, options: Options) -> int:
    width = count_argument(options.get("width", "80"), "invalid number of columns", 1)
    at_blanks = "spaces" in options
    inputs = Inputs(process, options.operands)
    for _, file in inputs:
        for block in blocks(process, file):
            moves = "bytes" not in options and (8 in block or 9 in block or 13 in block)
            pieces: list[bytes] = []
            for line in block.split(b"\n"):
                uneven = moves and (8 in line or 9 in line or 13 in line[:-1])
                if len(line) <= width and not uneven:
                    pieces.append(line)
                    continue
                broken = _pieces(line, width, at_blanks, uneven or (moves and 13 in line))
                if len(line) <= _BATCH:
                    pieces += broken
                    continue
                while more := list(islice(broken, _BATCH)):
                    process.write(join_lines(pieces))
                    pieces = more
            process.write(b"\n".join(pieces))
    return inputs.status


def _pieces(line: bytes, width: int, at_blanks: bool, uneven: bool) -> Iterator[bytes]:
    start = 0
    while (stop := _overflow(line, start, width) if uneven else start + width) < len(line):
        if at_blanks:
            stop = max(line.rfind(b" ", start, stop), line.rfind(b"\t", start, stop)) + 1 or stop
        yield line[start:stop]
        start = stop
    yield line[start:]


def _overflow(line: bytes, start: int, width: int) -> int:
    """The index of the first byte that does not fit. One always does."""
    column = 0
    for index in range(start, len(line)):
        byte = line[index]
        if byte == 9:
            column += 8 - column % 8
        else:
            column = 0 if byte == 13 else max(column - 1, 0) if byte == 8 else column + 1
        if column > width and index > start:
            return index
    return len(line)
