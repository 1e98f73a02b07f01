"""For `blame --ignore-rev`: the old line that a reformatted one most likely was."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Callable
from itertools import pairwise

from anyshell.linediff import Change

_REACH = 10
"""How far from its proportional place in the old block a line is looked for."""
_SURE_ANYWHERE = 10
"""So many shared pairs of letters make a match outside the block."""
Pairs = Counter[tuple[int, int]]


def _pairs(line: bytes) -> Pairs:
    text = b" " + re.sub(rb"\s+", b" ", line[:1000].lower()).strip() + b" "
    return Counter(pairwise(text)) if line.strip() else Counter()


def _within(old: list[Pairs], new: list[Pairs], poll: Callable[[], None]) -> dict[int, int]:
    """The surest match is settled first, and the others keep their order around it."""
    found = {}
    pending = [(0, len(old), 0, len(new))] if old else []
    while pending:
        low, high, start, end = pending.pop()
        best = None
        for y in range(start, end):
            poll()
            middle = (2 * y + 1) * len(old) // (2 * len(new))
            near = range(max(low, middle - _REACH), min(high, middle + _REACH + 1))
            ranked = sorted(
                ((old[x] & new[y]).total() * (1000 - abs(x - middle)), -x) for x in near
            )
            if ranked and ranked[-1][0]:
                sureness = 2 * ranked[-1][0] - (ranked[-2][0] if ranked[1:] else 0)
                best = max(best or (0, 0, 0), (sureness, -y, -ranked[-1][1]))
        if best:
            y, x = -best[1], best[2]
            found[y], old[x] = x, old[x] - new[y]
            pending += (low, x + 1, start, y), (x, high, y + 1, end)
    return found


def likely_origins(
    old: list[bytes], new: list[bytes], changes: list[Change], poll: Callable[[], None]
) -> dict[int, int]:
    """For the changed lines that resemble an old one, its number."""
    before, found = list(map(_pairs, old)), {}
    for x, x_end, y, y_end in changes:
        after = list(map(_pairs, new[y:y_end]))
        block = before[x:x_end]
        near = _within(block, after, poll)
        before[x:x_end] = block
        for step, pairs in enumerate(after):
            poll()
            if step in near:
                found[y + step] = x + near[step]
                continue
            ranked = (
                ((it & pairs).total(), -abs(at - y - step), at) for at, it in enumerate(before)
            )
            if (best := max(ranked, default=(0, 0, 0)))[0] >= _SURE_ANYWHERE:
                found[y + step] = best[2]
    return found
