"""The lines that grep or rg shows, as columns, and how they become output all at once."""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Iterable, Sequence
from functools import lru_cache
from itertools import accumulate, chain, repeat
from operator import getitem, sub
from typing import NamedTuple

from anyshell.virtual.lib.columns import each_repeated, pick
from anyshell.virtual.patterns import LINES, Regex
from anyshell.virtual.patterns.columns import find_in_lines

CONTEXT, SELECTED, AFTER_GAP = 1, 2, 2
"""A row's kind is one of the first two, plus the third if the line before it is not shown."""
_TABLED = 1 << 14
_SHORT_MARK = 4


class Style(NamedTuple):
    """How rows are printed. Each pair has what a line of context gets, then a selected line."""

    numbered: bool
    after_name: tuple[bytes, bytes]
    after_number: tuple[bytes, bytes]
    separator: bytes
    """Goes between groups of lines."""
    end: bytes


class Rows:
    """A column that the query does not ask for may be empty."""

    __slots__ = ("kinds", "lines", "numbers", "offsets", "sizes")

    def __init__(
        self,
        lines: list[bytes],
        numbers: Sequence[int] = (),
        offsets: Sequence[int] = (),
        kinds: bytes = b"",
        sizes: Sequence[int] = (),
    ) -> None:
        self.lines = lines
        self.numbers = numbers
        self.offsets = offsets
        self.kinds = kinds
        """Empty unless lines are shown in groups."""
        self.sizes = sizes
        """How many rows each file has, if they come from several that are named."""

    @property
    def selected(self) -> Iterable[bool]:
        """For each row, whether it is more than context. It may go on past the last row."""
        return [not kind & CONTEXT for kind in self.kinds] or repeat(True)

    def matches(
        self, regex: Regex, delimiter: bytes, template: Sequence[bytes | int] | None = None
    ) -> Rows:
        """A row for each match that is not empty. No row may be mere context.

        A template, for a pattern with the LINES flag, makes the row from the match.
        """
        if regex.flags & LINES:
            block = delimiter.join(self.lines)
            if not (self.numbers or self.sizes) and template is None:
                return Rows(regex.findall(block))
            texts, places = find_in_lines(regex, block, template)
        else:
            found = list(map(regex.findall, self.lines))
            texts = list(chain.from_iterable(found))
            places = list(each_repeated(range(len(found)), map(len, found)))
        numbers = pick(self.numbers, places) if self.numbers else ()
        return Rows(texts, numbers, sizes=shares(places, self.sizes))

    def text(self, names: Sequence[bytes], style: Style) -> bytes:
        """The output, less any separator before the first row. There must be a row.

        `names` has one for each file, or none.
        """
        lines, kinds, end = self.lines, self.kinds, style.end
        marks = style.after_name if names else (b"", b"")
        if kinds:
            ends = [end, end, end, end + style.separator, end + style.separator]
            heads = [pick(ends, kinds)]
            if names:
                heads.append(self._by_file(names))
            if style.numbered:
                heads.append(self._labels(marks, style.after_number))
            elif names:
                heads.append(pick((b"", *marks, *marks), kinds))
            first = b""
        else:
            leads = [end + name + marks[1] for name in names] or [end]
            if not style.numbered and len(leads) == 1:
                return b"".join([leads[0][len(end) :], leads[0].join(lines), end])
            heads = [self._by_file(leads)]
            if style.numbered:
                heads.append(_labels_of(self.numbers, b"", style.after_number[1]))
            first = heads[0][0][len(end) :]
        width = len(heads) + 1
        woven = [end] * (width * len(lines) + 1)
        for at, column in enumerate([*heads, lines]):
            woven[at:-1:width] = column
        woven[0] = first
        return b"".join(woven)

    def _by_file(self, texts: Sequence[bytes]) -> list[bytes]:
        if len(texts) == 1:
            return [texts[0]] * len(self.lines)
        return list(each_repeated(texts, self.sizes))

    def _labels(self, before: tuple[bytes, bytes], after: tuple[bytes, bytes]) -> list[bytes]:
        """Each row's number between the marks for its kind."""
        context, selected = zip(before, after, strict=True)
        highest = max(self.numbers)
        tables = [_table(highest, *selected), _table(highest, *context)]
        if all(tables):
            return list(map(getitem, pick(tables * 3, self.kinds), self.numbers))
        forms = [_form(*selected), _form(*context)] * 3
        return list(map(bytes.__mod__, pick(forms, self.kinds), self.numbers))


def shares(places: list[int], sizes: Sequence[int]) -> list[int]:
    """How many of the rising `places` fall in each of successive stretches of these sizes."""
    cuts = list(map(bisect_left, repeat(places), accumulate(sizes)))
    return list(map(sub, cuts, [0, *cuts]))


def _labels_of(numbers: Sequence[int], before: bytes, after: bytes) -> Sequence[bytes]:
    if table := _table(max(numbers), before, after):
        return pick(table, numbers)
    return list(map(_form(before, after).__mod__, numbers))


def _form(before: bytes, after: bytes) -> bytes:
    return before.replace(b"%", b"%%") + b"%d" + after.replace(b"%", b"%%")


def _table(highest: int, before: bytes, after: bytes) -> list[bytes]:
    """The numbers from 0 between two marks, if they are few: a look-up is quicker than `%d`."""
    if highest >= _TABLED or len(before + after) > _SHORT_MARK:
        return []
    table = _kept_table(before, after)
    if (size := len(table)) <= highest:  # as a slice, so that two threads do no harm
        table[size : highest + 1] = map(_form(before, after).__mod__, range(size, highest + 1))
    return table


@lru_cache(8)
def _kept_table(before: bytes, after: bytes) -> list[bytes]:
    return []


def with_context(marks: bytes, before: int, after: int, owed: range = range(0)) -> bytes:
    """The kind of each line, or 0 if it is not shown, given a 1 for each that is selected.

    The lines in `owed` are shown too. Bytes are added side by side as the digits of one number.
    """
    size = len(marks)
    before, after = min(before, size), min(after, size)
    shown = selected = int.from_bytes(marks, "little")
    width = 1
    while width <= before + after:
        step = min(width, before + after + 1 - width)
        shown |= shown << 8 * step
        width += step
    shown >>= 8 * before
    if owed:
        shown |= int.from_bytes(b"\1" * len(owed), "little") << 8 * owed.start
    kinds = shown + selected + AFTER_GAP * (shown & ~(shown << 8))
    return kinds.to_bytes(size + after, "little")[:size]
