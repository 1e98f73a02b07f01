"""Follows one input through its blocks, and picks the lines that grep or rg is to show."""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator
from itertools import accumulate, compress, count, pairwise, repeat
from typing import NamedTuple

from anyshell.virtual.kernel import CHUNK, OpenFile, Process
from anyshell.virtual.kernel.locations import Locations
from anyshell.virtual.lib.columns import pick
from anyshell.virtual.lib.streams import blocks, split_lines
from anyshell.virtual.patterns.lines import (
    LineFinder,
    find_byte,
    marked,
)

from .buffers import count as count_lines
from .buffers import count_between, count_in_each, lazy_lines
from .rows import Rows, shares, with_context

UNLIMITED = 1 << 62
_FEW = 10
_NEWLINE = 10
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
    grouped: bool = False
    """Whether rows need their kinds."""
    only_matches: bool = False
    """Whether nothing but the text of the matches is wanted, so that a row may be many lines."""

    def selects_any(self, block: bytes) -> bool:
        finder = self.finder
        return bool(finder.select(block, True, False)[0]) if self.invert else finder.any(block)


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
        query = self._query
        finder, invert, limit, _, _, numbered, with_offsets, _, grouped, only_matches = query
        if self._block:
            self._leave_block()
        self._block = block
        indexed = numbered or with_offsets or limit < UNLIMITED
        room = limit - self.count
        if grouped and limit == UNLIMITED:
            lines = split_lines(block, finder.delimiter)
            return self._among(lines, finder.marks(block, lines, invert))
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
        if grouped or with_offsets:
            lines = split_lines(block, finder.delimiter)
            return self._among(lines, marked(indices, len(lines)))
        self.count += len(lines)
        return Rows(lines, list(map(self._number.__add__, indices)))

    def _among(self, lines: list[bytes], marks: bytes) -> Rows | None:
        """The rows for those of the latest block's lines that are marked with a 1."""
        query, held, owed = self._query, len(self._held), self._owed
        self.count += marks.count(1)
        if (last := marks.rfind(1)) < 0 and not owed:
            return None
        every = self._held + lines if held else lines
        kinds = bytes(held) + marks
        if query.grouped:
            owing = range(held, held + min(owed, len(lines)))
            kinds = with_context(kinds, query.before, query.after, owing)
            reach = owed if last < 0 else last + query.after + 1
            self._owed = max(0, reach - len(lines))
        offsets: list[int] = []
        if query.with_offsets:
            first = self.offset - sum(map(len, self._held)) - held
            starts = accumulate([len(line) + 1 for line in every], initial=first)
            offsets = list(compress(starts, kinds))
        numbers = list(compress(count(self._number - held), kinds))
        if query.before:
            self._held = every[len(kinds.rstrip(b"\0")) :][-query.before :]
        self._number += len(lines)
        self.offset += len(self._block)
        self._block = b""
        shown = kinds.translate(None, b"\0") if query.grouped else b""
        return Rows(list(compress(every, kinds)), numbers, offsets, shown)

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


def sifted(
    files: Locations, query: Query, marks: tuple[bytes, ...] = ()
) -> Iterator[tuple[Locations, list[bytes] | None]]:
    """As `Locations.contents`, with a file made empty if a quick look shows no selected line.

    One that may be binary, or that begins with one of the byte order `marks`, comes alone.
    """
    for run, texts in files.contents():
        if texts is None:
            yield run, None
            continue
        odd = list(compress(count(), map(bytes.startswith, texts, repeat(marks)))) if marks else []
        if not query.invert:
            texts = query.finder.sift(texts)
        start = 0
        odd += [at for at, text in enumerate(texts) if text and find_byte(text, b"\0") >= 0]
        for at in sorted({*odd}):
            if start < at:
                yield run.between(start, at), texts[start:at]
            yield run.between(at, at + 1), None
            start = at + 1
        if start < len(texts):
            yield run.between(start, len(texts)) if start else run, texts[start:]


def select_in_files(query: Query, texts: list[bytes], named: bool) -> Rows | None:
    """The rows of many small files, for a query with no limit and no offsets. None is empty.

    The files are searched as one block, so that no step is taken for each.
    """
    texts = [text if text[-1] == _NEWLINE else text + b"\n" for text in texts]
    if not (named or query.numbered):
        return Selection(query).feed(b"".join(texts))
    if not (query.grouped or query.invert) and (few := query.finder.few(block := b"".join(texts))):
        lines, starts = few
        sizes = shares(starts, list(map(len, texts)))
        numbers = _numbers_at(block, starts, sizes, texts) if query.numbered and lines else []
        return Rows(lines, numbers, sizes=sizes) if lines else None
    return _marked_rows(query, texts)


def _marked_rows(query: Query, texts: list[bytes]) -> Rows | None:
    block = b"".join([b"\n", *texts])  # so that the first file's first line is number 1 too
    every = lazy_lines(block)
    marks = query.finder.marks(block, every, query.invert)
    firsts = list(accumulate(count_in_each(texts, b"\n"), initial=1))
    by_file = [marks[start:stop] for start, stop in pairwise(firsts)]
    if query.grouped:
        by_file = [with_context(each, query.before, query.after) for each in by_file]
    marks = b"".join([b"\0", *by_file])
    sizes = [len(each) - each.count(0) for each in by_file]
    are_few = sum(sizes) < len(marks) // 2 and query.grouped
    lines = [] if are_few else list(compress(split_lines(block), marks))
    numbers: list[int] = []
    if query.numbered or are_few:
        counting = list(range(1, max(map(len, by_file)) + 1))
        for first, each in zip(firsts, by_file, strict=False):
            numbers += (own := list(compress(counting, each)))
            lines += pick(every[first - 1 : first + len(each)], own) if are_few else ()
    kinds = marks.translate(None, b"\0") if query.grouped else b""
    return Rows(lines, numbers, (), kinds, sizes) if lines else None


def _numbers_at(block: bytes, starts: list[int], sizes: list[int], texts: list[bytes]) -> list[int]:
    """The number within its file of the line at each offset. `sizes` are by file."""
    previous, firsts = [0, *starts], list(accumulate(sizes, initial=0))
    for first, offset in zip(firsts, accumulate(map(len, texts), initial=0), strict=True):
        previous[first] = offset
    gaps = count_between(block, b"\n", previous, starts)
    numbers: list[int] = []
    for first, stop in pairwise(firsts):
        if first < stop:
            gaps[first] += 1
            numbers += accumulate(gaps[first:stop])
    return numbers
