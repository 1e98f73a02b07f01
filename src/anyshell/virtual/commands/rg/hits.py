"""What rg has to show of a file, piece by piece, whether matches keep to one line or not."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import accumulate, compress, count
from typing import NamedTuple

from anyshell.virtual.kernel import Process
from anyshell.virtual.lib.streams import split_lines
from anyshell.virtual.lib.text.rows import Rows, with_context
from anyshell.virtual.lib.text.selection import Query
from anyshell.virtual.patterns import Match, Regex
from anyshell.virtual.patterns.lines import marked


class Hit(NamedTuple):
    text: bytes
    """One line, or all that a run of matches touches, with the delimiter if there was one."""
    number: int
    offset: int
    selected: bool
    matches: list[Match[bytes]]
    base: int
    """Where `text` starts in the subject that the matches refer to."""

    @property
    def spans(self) -> list[tuple[int, int]]:
        return [(found.start() - self.base, found.end() - self.base) for found in self.matches]


def line_hits(rows: Rows, regex: Regex, query: Query, end: int) -> Iterator[Hit]:
    """`end` is the offset at which the rows' block ends."""
    delimiter = query.finder.delimiter
    for line, number, offset, selected in zip(
        rows.lines, rows.numbers, rows.offsets, rows.selected, strict=False
    ):
        matches = list(regex.finditer(line))
        text = line + delimiter if offset + len(line) < end else line
        # Past the limit of -m, a line of context that matches is still shown as a match.
        yield Hit(text, number, offset, selected or bool(matches) != query.invert, matches, 0)


def spanning_hits(process: Process, data: bytes, regex: Regex, query: Query) -> Iterator[Hit]:
    """For -U. Matches on the same or on adjoining lines make one hit."""
    delimiter = query.finder.delimiter
    if not query.invert and not query.after and not regex.test(data):
        return
    lines = split_lines(data, delimiter)
    starts = list(accumulate([len(line) + 1 for line in lines], initial=0))
    runs: list[tuple[int, int, list[Match[bytes]]]] = []  # first line, line after the last, matches
    index = 0
    for found in regex.finditer(data):
        start, end = found.span()
        if start >= starts[-1]:
            break
        while starts[index + 1] <= start:
            index += 1
        stop = index + 1
        while starts[stop] < end:
            stop += 1
        if runs and index <= runs[-1][1]:
            runs[-1][2].append(found)
            runs[-1] = (runs[-1][0], stop, runs[-1][2])
        else:
            runs.append((index, stop, [found]))
        process.check()
    if query.invert:
        covered = {index for first, stop, _ in runs for index in range(first, stop)}
        runs = [(index, index + 1, []) for index in range(len(lines)) if index not in covered]
    runs = runs[: query.limit]
    by_first = {first: (stop, matches) for first, stop, matches in runs}
    chosen = [index for first, stop, _ in runs for index in range(first, stop)]
    done = 0
    owed = range(min(query.initial_context, len(lines)))
    kinds = with_context(marked(chosen, len(lines)), query.before, query.after, owed)
    for index in compress(count(), kinds):
        if index >= done:
            done, matches = by_first.get(index, (index + 1, []))
            start = starts[index]
            yield Hit(
                data[start : starts[done]], index + 1, start, index in by_first, matches, start
            )
