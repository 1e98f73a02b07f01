"""The fewest deletions and insertions that turn one list of lines into another."""

from collections.abc import Callable, Container, Hashable
from io import BytesIO
from itertools import compress
from typing import NamedTuple

from .subsequence import Items, Poll, common_runs, run_length

Gaps = dict[int, int]
"""A side's changed lines: how many stand after each number of unchanged ones, in order."""


class Change(NamedTuple):
    """`old[old_start:old_end]` gives way to `new[new_start:new_end]`. Either may be empty."""

    old_start: int
    old_end: int
    new_start: int
    new_end: int


def lines_of(data: bytes) -> list[bytes]:
    """Each with its newline, which only the last may lack."""
    return BytesIO(data).readlines()


def compare_lines(
    old: list[bytes],
    new: list[bytes],
    *,
    horizon: int = 0,
    key: Callable[[bytes], Hashable] | None = None,
    poll: Poll = lambda: None,
) -> list[Change]:
    """Lines count as equal when their `key` is.

    A change may be placed up to `horizon` lines into the start and end that the lists share.
    `poll` is called often, and may raise to stop the work.
    """
    shorter = min(len(old), len(new))
    start = max(0, run_length(old, new, 0, 0, shorter) - horizon)
    tail = max(0, run_length(old[::-1], new[::-1], 0, 0, shorter - start) - horizon)
    before: Items = old[start : len(old) - tail]
    after: Items = new[start : len(new) - tail]
    if key:
        before, after = list(map(key, before)), list(map(key, after))
    deleted, inserted = find_gaps(before, after, poll)
    deleted = placed_gaps(before, deleted, inserted, poll)
    inserted = placed_gaps(after, inserted, deleted, poll)
    return changes_of(deleted, inserted, start)


def changes_of(deleted: Gaps, inserted: Gaps, start: int = 0) -> list[Change]:
    changes = []
    x = y = start
    for kept in sorted(deleted.keys() | inserted.keys()):
        old_start, new_start = x + kept, y + kept
        x, y = x + deleted.get(kept, 0), y + inserted.get(kept, 0)
        changes.append(Change(old_start, x + kept, new_start, y + kept))
    return changes


def find_gaps(old: Items, new: Items, poll: Poll) -> tuple[Gaps, Gaps]:
    # A line that the other side lacks is in no common subsequence, so the search can do without.
    shared = set(old).intersection(new).__contains__
    indexes = [list(compress(range(len(side)), map(shared, side))) for side in (old, new)]
    runs = list(common_runs(list(filter(shared, old)), list(filter(shared, new)), poll))
    sides: tuple[Gaps, Gaps] = {}, {}
    for which, size in enumerate((len(old), len(new))):
        unchanged = bytearray(size + 1)
        for run in runs:
            for index in indexes[which][run[which] : run[which] + run[2]]:
                unchanged[index] = 1
        unchanged[size] = 1
        end = changed = 0
        while (first := unchanged.find(0, end)) >= 0:
            end = unchanged.find(1, first)
            sides[which][first - changed] = end - first
            changed += end - first
    return sides


def placed_gaps(
    lines: Items,
    gaps: Gaps,
    opposite: Container[int],
    poll: Poll,
    choose: Callable[[range, int], int] | None = None,
) -> Gaps:
    """Chooses among the equally short diffs that repeated lines allow.

    Gaps that can meet become one. A gap then stands opposite one of the other side, where the two
    read as one replacement, or else as late as it can, unless `choose` picks its first line from
    those that are possible for its size.
    """
    waiting = list(reversed(gaps.items()))
    placed: Gaps = {}
    skipped = 0  # the lines in the gaps that are placed
    while waiting:
        poll()
        kept, size = waiting.pop()
        previous = next(reversed(placed), 0)
        earliest = kept
        while earliest > previous and (
            lines[skipped + earliest - 1] == lines[skipped + earliest + size - 1]
        ):
            earliest -= 1
        if earliest in placed:
            joined = placed.pop(earliest)
            skipped -= joined
            waiting.append((earliest, joined + size))
            continue
        start = skipped + kept
        room = waiting[-1][0] - kept if waiting else len(lines) - start - size
        latest = kept + run_length(lines, lines, start, start + size, room)
        if waiting and waiting[-1][0] == latest:
            waiting[-1] = latest, size + waiting[-1][1]
            continue
        choices = range(latest, earliest - 1, -1)
        place = next(filter(opposite.__contains__, choices), None)
        if place is None and choose and earliest < latest:
            place = choose(range(skipped + earliest, skipped + latest + 1), size) - skipped
        placed[latest if place is None else place] = size
        skipped += size
    return placed
