"""Follows one input through its blocks, and picks the lines that grep or rg is to show."""

from __future__ import annotations

import os
from collections.abc import Iterable
from itertools import accumulate, chain, repeat
from typing import NamedTuple

from anyshell.virtual.kernel import CHUNK, OpenFile, Process
from anyshell.virtual.lib.streams import blocks, split_lines
from anyshell.virtual.patterns import LINES, Regex
from anyshell.virtual.patterns.columns import find_in_lines
from anyshell.virtual.patterns.lines import LineFinder, count_lines

UNLIMITED = 1 << 62
_FEW = 10
_GLANCE = 400


def file_blocks(process: Process, file: OpenFile, delimiter: bytes) -> Iterable[bytes]:
    """As `streams.blocks`, but a small file comes whole, as a tuple of one: most files are."""
    if file.seekable:
        chunk = file.read()
        if 0 < len(chunk) < CHUNK:
            process.check()
            return (chunk,)
        file.seek(-len(chunk), os.SEEK_CUR)
    return blocks(process, file, delimiter)


def text_before_zero(block: bytes, zero: int, offset: int, buffer_size: int) -> int:
    """How much of the block, which starts at `offset`, passes for text despite a zero byte.

    The real programs notice the byte only when they read the buffer that holds it.
    """
    return block.rfind(b"\n", 0, max(0, zero - (offset + zero) % buffer_size)) + 1


class Query(NamedTuple):
    finder: LineFinder
    invert: bool
    limit: int
    """The most lines to select in one input."""
    before: int
    after: int
    numbered: bool
    with_offsets: bool
    initial_context: int = 0
    """Lines to show at the start, as if a selected line came before them."""
    only_matches: bool = False
    """Whether nothing but the text of the matches is wanted, so that a row may be many lines."""

    def selects_any(self, block: bytes) -> bool:
        finder = self.finder
        return bool(finder.select(block, True, False)[0]) if self.invert else finder.any(block)


class Rows:
    """Lines to show, as columns. A column that the query does not ask for may be empty."""

    __slots__ = ("lines", "numbers", "offsets", "selected")

    def __init__(
        self, lines: list[bytes], numbers: list[int], offsets: list[int], selected: list[bool]
    ) -> None:
        self.lines = lines
        self.numbers = numbers
        self.offsets = offsets
        self.selected = selected
        """Empty if no line is mere context."""

    def matches(self, regex: Regex, delimiter: bytes) -> Rows:
        """A row for each match that is not empty. No row may be mere context."""
        if regex.flags & LINES:
            block = delimiter.join(self.lines)
            if not self.numbers:
                return Rows(regex.findall(block), [], [], [])
            texts, places = find_in_lines(regex, block)
            return Rows(texts, list(map(self.numbers.__getitem__, places)), [], [])
        found = list(map(regex.findall, self.lines))
        numbers = chain.from_iterable(map(repeat, self.numbers, map(len, found)))
        return Rows(list(chain.from_iterable(found)), list(numbers), [], [])

    def joined(self, prefix: bytes, number_mark: bytes | None, end: bytes) -> bytes:
        """Each line between `prefix` and `end`, and after its number if there is a mark."""
        if number_mark is None:
            return prefix + (end + prefix).join(self.lines) + end
        form = prefix.replace(b"%", b"%%") + b"%d" + number_mark.replace(b"%", b"%%")
        cells: list[object] = [None] * (2 * len(self.lines))
        cells[::2], cells[1::2] = self.numbers, self.lines
        return (form + b"%b" + end) * len(self.lines) % tuple(cells)


class Selection:
    __slots__ = ("_block", "_held", "_number", "_owed", "_query", "count", "end", "offset")

    def __init__(self, query: Query) -> None:
        self._query = query
        self._block = b""  # the latest; its lines are counted only if another follows
        self._number = 1
        self._owed = query.initial_context  # lines of context still to follow the last selected one
        self._held: list[bytes] = []  # the lines before this block that were not shown
        self.offset = 0
        self.count = 0
        self.end = 0
        """Where the last line that the limit allows ends, once it is reached."""

    @property
    def finished(self) -> bool:
        return self.count >= self._query.limit and not self._owed

    def tally(self, block: bytes) -> None:
        """As `feed`, for when only the count is wanted."""
        query = self._query
        if query.limit < UNLIMITED:
            self.feed(block)
        else:
            self.count += query.finder.count(block, query.invert)

    def feed(self, block: bytes) -> Rows | None:
        finder, invert, limit, before, after, numbered, with_offsets, _, only_matches = self._query
        if self._block:
            self._leave_block()
        self._block = block
        indexed = numbered or with_offsets or limit < UNLIMITED
        room = limit - self.count
        if only_matches and not (indexed or invert):
            lines, indices = finder.around_matches(block), list[int]()
        else:
            # The few lines that a limit allows are often at the very start.
            start = block.find(finder.delimiter, _GLANCE) + 1 if room < _FEW else 0
            lines, indices = finder.select(block[:start] or block, invert, indexed)
            if start and len(lines) < room:
                lines, indices = finder.select(block, invert, indexed)
        if not lines and not self._owed:
            return None
        if len(lines) >= room:
            lines, indices = lines[:room], indices[:room]
            if room:
                rest = block.split(finder.delimiter, indices[-1] + 1)[indices[-1] + 1 :]
                self.end = self.offset + len(block) - sum(map(len, rest))
        self.count += len(lines)
        selected: list[bool] = []
        every: list[bytes] = []
        held = len(self._held)
        if before or after or with_offsets:
            every = self._held + split_lines(block, finder.delimiter)
        if before or after:
            chosen = set(indices)
            indices, self._owed = with_context(
                indices, -held, len(every) - held, self._query, self._owed
            )
            selected = [index in chosen for index in indices]
            lines = [every[index + held] for index in indices]
        offsets: list[int] = []
        if with_offsets:
            first = self.offset - sum(map(len, every[:held])) - held
            starts = list(accumulate([len(line) + 1 for line in every], initial=first))
            offsets = [starts[index + held] for index in indices]
        if before and indices:
            self._held = every[held + indices[-1] + 1 :][-before:]
            self._number += len(every) - held
            self.offset += len(block)
            self._block = b""
            base = self._number - len(every) + held
        else:
            base = self._number
        return Rows(lines, list(map(base.__add__, indices)), offsets, selected)

    def _leave_block(self) -> None:
        query, block = self._query, self._block
        delimiter = query.finder.delimiter
        self.offset += len(block)
        if query.numbered:
            self._number += count_lines(block, delimiter)
        if query.before:
            tail = block[:-1].rsplit(delimiter, min(query.before, len(block)))
            self._held += tail
            del self._held[: -query.before]


def with_context(
    indices: list[int], first: int, stop: int, query: Query, owed: int
) -> tuple[list[int], int]:
    """The places of the selected lines and their neighbours, from `first` up to `stop`.

    `owed` lines are still to follow an earlier selected line. Also returns how many then are.
    """
    reach = owed
    shown = list(range(min(reach, stop)))
    if reach:
        first = min(reach, stop)
    for index in indices:
        reach = index + query.after + 1
        shown += range(max(first, index - query.before), min(reach, stop))
        first = min(reach, stop)
    return shown, max(0, reach - stop)
