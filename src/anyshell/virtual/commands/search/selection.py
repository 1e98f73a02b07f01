"""Follows one input through its blocks, and picks the lines that grep or rg is to show."""

from __future__ import annotations

from itertools import accumulate
from typing import NamedTuple

from ...patterns.lines import LineFinder, count_lines
from ...streams import split_lines

UNLIMITED = 1 << 62


class Query(NamedTuple):
    finder: LineFinder
    invert: bool
    limit: int
    """The most lines to select in one input."""
    before: int
    after: int
    numbered: bool
    with_offsets: bool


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


class Selection:
    __slots__ = ("_block", "_held", "_number", "_owed", "_query", "count", "end", "offset")

    def __init__(self, query: Query) -> None:
        self._query = query
        self._block = b""  # the latest; its lines are counted only if another follows
        self._number = 1
        self._owed = 0  # lines of context still to follow the last selected one
        self._held: list[bytes] = []  # the lines before this block that were not shown
        self.offset = 0
        self.count = 0
        self.end = 0
        """Where the last line that the limit allows ends, once it is reached."""

    @property
    def finished(self) -> bool:
        return self.count >= self._query.limit and not self._owed

    def feed(self, block: bytes) -> Rows | None:
        finder, invert, limit, before, after, numbered, with_offsets = self._query
        if self._block:
            self._leave_block()
        self._block = block
        indexed = numbered or with_offsets or limit < UNLIMITED
        lines, indices = finder.select(block, invert, indexed)
        if not lines and not self._owed:
            return None
        room = limit - self.count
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
            indices = self._with_context(indices, -held, len(every) - held)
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
            self._held = (self._held + tail)[-query.before :]

    def _with_context(self, indices: list[int], first: int, stop: int) -> list[int]:
        """The places of the selected lines and their neighbours, between `first` and `stop`."""
        before, after = self._query.before, self._query.after
        reach = self._owed
        shown = list(range(min(reach, stop)))
        if reach:
            first = min(reach, stop)
        for index in indices:
            reach = index + after + 1
            shown += range(max(first, index - before), min(reach, stop))
            first = min(reach, stop)
        self._owed = max(0, reach - stop)
        return shown
