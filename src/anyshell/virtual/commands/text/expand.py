"""expand and unexpand"""

from __future__ import annotations

import re
from bisect import bisect_right
from collections.abc import Callable, Iterator
from functools import lru_cache, partial

from anyshell.virtual.kernel import Failure, Process
from anyshell.virtual.lib.options import Options, command
from anyshell.virtual.lib.quoting import curly_quote
from anyshell.virtual.lib.streams import Inputs, blocks
from anyshell.virtual.lib.text.buffers import count

_TABS = "tabs every N columns, or at a LIST of columns whose last may be /N or +N"


class _Stops:
    def __init__(self, process: Process, lists: list[str]) -> None:
        self.columns: list[int] = []
        self.interval = self.origin = 0
        for item in " ".join(lists).replace(",", " ").split():
            found = re.fullmatch(r"([/+]?)([0-9]*)(.*)", item)
            assert found is not None
            kind, digits, rest = found.groups()
            if rest[:1] in ("/", "+"):
                raise Failure(f"'{rest[0]}' specifier not at start of number: {curly_quote(rest)}")
            if rest:
                raise Failure(f"tab size contains invalid character(s): {curly_quote(rest)}")
            if len(digits) > 19:
                raise Failure(f"tab stop is too large {curly_quote(digits)}")
            if digits:
                process.reserve(int(digits))
                self._add(kind, int(digits))
        if not self.interval and len(self.columns) < 2:
            self.interval = self.columns.pop() if self.columns else 8

    def _add(self, kind: str, number: int) -> None:
        last = self.columns[-1] if self.columns else 0
        if self.interval:
            raise Failure(f"'{kind or '/'}' specifier only allowed with the last value")
        if kind:
            self.interval, self.origin = number, last if kind == "+" else 0
        elif number <= last:
            raise Failure("tab sizes must be ascending" if number else "tab size cannot be 0")
        else:
            self.columns.append(number)

    def after(self, column: int) -> int | None:
        index = bisect_right(self.columns, column)
        if index < len(self.columns):
            return self.columns[index]
        if not self.interval:
            return None
        return column + self.interval - (column - self.origin) % self.interval


_Rewrite = Callable[[int, bytes], tuple[bytes, int]]
"""Takes a column and the blanks that start there. Gives their replacement and where they end."""


def _rewrite_blanks(block: bytes, blanks: bytes, rewrite: _Rewrite, only_leading: bool) -> bytes:
    if only_leading:
        parts = re.split(rb"(\n[ \t]++)", b"\n" + block)
        indents = {indent: b"\n" + rewrite(0, indent[1:])[0] for indent in set(parts[1::2])}
        parts[1::2] = map(indents.__getitem__, parts[1::2])
        return b"".join(parts)[1:]
    parts = re.split(b"(%b)" % blanks, block)
    column = 0
    for index in range(1, len(parts), 2):
        _, newline, text = parts[index - 1].rpartition(b"\n")
        if newline:
            column = 0
        if 8 in text:
            for byte in text:
                column = max(column - 1, 0) if byte == 8 else column + 1
        else:
            column += len(text)
        parts[index], column = rewrite(column, parts[index])
    return b"".join(parts)


def _as_one_stream(process: Process, inputs: Inputs) -> Iterator[bytes]:
    """A file with no final newline shares its last line with the next."""
    held = b""
    for _, file in inputs:
        for block in blocks(process, file):
            block, held = held + block, b""
            if block.endswith(b"\n"):
                yield block
            else:
                held = block
    yield held


def _modernise(words: list[str], *also: str) -> list[str]:
    """`-4` and `-4,8` give the stops."""
    old = [word for word in words if word[:1] == "-" and word[1:2].isdigit() and "--" not in words]
    return [*also] * bool(old) + [f"-t{word[1:]}" if word in old else word for word in words]


@command(
    "expand [OPTION]... [FILE]...",
    "Turn tabs into spaces.",
    {"-i --initial": "only those that start a line", "-t --tabs=N|LIST": _TABS},
    rewrite=_modernise,
)
def expand(process: Process, options: Options) -> int:
    stops = _Stops(process, options.all("tabs"))

    @lru_cache(maxsize=4096)
    def spaces(start: int, blanks: bytes) -> tuple[bytes, int]:
        column = start
        for byte in blanks:
            column = (byte == 9 and stops.after(column)) or column + 1
        return b" " * (column - start), column

    inputs = Inputs(process, options.operands)
    regular = not stops.columns and "initial" not in options
    for block in _as_one_stream(process, inputs):
        process.reserve(count(block, b"\t") * max([stops.interval, *stops.columns]))
        # Python starts counting again at a return, and does not step back at a backspace.
        if regular and 8 not in block and count(block, b"\r") == count(block, b"\r\n"):
            process.write(block.expandtabs(stops.interval))
        else:
            process.write(_rewrite_blanks(block, rb"\t+", spaces, "initial" in options))
    return inputs.status


@command(
    "unexpand [OPTION]... [FILE]...",
    "Turn the spaces that start a line into tabs.",
    {
        "-a --all": "also the runs of blanks within a line",
        "--first-only": "only those that start a line, despite -a or -t",
        "-t --tabs=N|LIST": _TABS + "; implies -a",
    },
    rewrite=lambda words: _modernise(words, *["--first-only"] * ("-a" not in words)),
)
def unexpand(process: Process, options: Options) -> int:
    tabs = lru_cache(maxsize=4096)(partial(_tabs, _Stops(process, options.all("tabs"))))
    only_leading = "first-only" in options or options.last("all", "tabs") is None
    inputs = Inputs(process, options.operands)
    for block in _as_one_stream(process, inputs):
        blanks = rb"[ \t](?:[ \t]+|(?<=\t)|(?<![^\n].))"  # a lone space within a line stays
        process.write(_rewrite_blanks(block, blanks, tabs, only_leading))
    return inputs.status


def _tabs(stops: _Stops, column: int, blanks: bytes) -> tuple[bytes, int]:
    crossed = spaces = 0
    for index, byte in enumerate(blanks):
        stop = stops.after(column)
        if stop is None:
            if index == 1 < column:  # so far a lone space, which stays
                return blanks, column
            return b"\t" * crossed + b" " * spaces + blanks[index:], column
        column = stop if byte == 9 else column + 1
        crossed, spaces = (crossed + 1, 0) if column == stop else (crossed, spaces + 1)
    return b"\t" * crossed + b" " * spaces, column
