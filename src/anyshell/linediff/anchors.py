"""Diffs that begin from rare lines: Bram Cohen's patience diff, and the histogram diff."""

from collections import Counter
from collections.abc import Iterator

from .compare import Gaps
from .rewrites import without_chance_matches
from .subsequence import Items, Match, Poll, common_runs, increasing_pairs, positions_of, run_length

_MOST_OCCURRENCES = 64
"""A histogram diff leaves lines that are commoner than this to the ordinary search."""


def _patience(old: Items, new: Items, poll: Poll) -> list[Match]:
    """The longest ordered choice among the lines that each side has once, with their neighbours."""
    counts = Counter(old), Counter(new)
    unique = [line if counts[0][line] == 1 == counts[1][line] else object() for line in old]
    found: list[Match] = []
    x = y = 0
    for a, b in [*increasing_pairs(unique, new, poll), (len(old), len(new))]:
        is_anchor = a < len(old)
        if not (found or is_anchor):
            break
        back = 0
        while is_anchor and back < min(a - x, b - y) and old[a - back - 1] == new[b - back - 1]:
            back += 1
        found.append((x, y, run_length(old, new, x, y, min(a - x, b - y) - back)))
        found.append((a - back, b - back, back + is_anchor))
        x, y = a + 1, b + 1
    return [match for match in found if match[2]]


def _histogram(old: Items, new: Items, poll: Poll) -> list[Match]:
    """One common run: rarer lines are preferred, and so are longer runs."""
    positions = positions_of(old)
    best, rarest, y = (0, 0, 1), _MOST_OCCURRENCES + 1, 0
    while y < len(new):
        places, after, reached = positions.get(new[y], ()), y + 1, 0
        for x in places if len(places) <= rarest else ():
            if x < reached:
                continue
            poll()
            back = 0
            while back < min(x, y) and old[x - back - 1] == new[y - back - 1]:
                back += 1
            size = back + run_length(old, new, x, y, min(len(old) - x, len(new) - y))
            reached, after = x - back + size, max(after, y - back + size)
            count = min(map(len, map(positions.__getitem__, old[x - back : reached])))
            if size > best[2] or count < rarest:
                best, rarest = (x - back, y - back, size), count
        y = after
    return [best] if rarest <= _MOST_OCCURRENCES else []


def _ordinary(old: Items, new: Items, poll: Poll) -> Iterator[Match]:
    left = without_chance_matches(old, len(old), new, poll)
    return common_runs(left, without_chance_matches(new, len(new), old, poll), poll)


def _matches(old: Items, new: Items, by_patience: bool, poll: Poll) -> Iterator[Match]:
    pending = [(0, len(old), 0, len(new))]
    while pending:
        x, x_end, y, y_end = pending.pop()
        left, right = old[x:x_end], new[y:y_end]
        if not (left and right) or set(left).isdisjoint(right):
            continue
        anchors = (_patience if by_patience else _histogram)(left, right, poll)
        a, b = x, y
        for i, j, size in anchors or _ordinary(left, right, poll):
            yield x + i, y + j, size
            pending += [(a, x + i, b, y + j)] * bool(anchors)
            a, b = x + i + size, y + j + size
        pending += [(a, x_end, b, y_end)] * bool(anchors)


def anchored_gaps(old: Items, new: Items, by_patience: bool, poll: Poll) -> tuple[Gaps, Gaps]:
    sides: tuple[Gaps, Gaps] = {}, {}
    kept, ends = 0, (0, 0)
    for *starts, size in [*sorted(_matches(old, new, by_patience, poll)), (len(old), len(new), 0)]:
        for side, start, end in zip(sides, starts, ends, strict=True):
            if start > end:
                side[kept] = start - end
        kept, ends = kept + size, (starts[0] + size, starts[1] + size)
    return sides
