"""A longest common subsequence of two lists, by whichever published method suits them.

- Few differences: Myers, "An O(ND) Difference Algorithm and Its Variations" (1986).
- Few equal pairs: Hunt and Szymanski, "A Fast Algorithm for Computing Longest Common
  Subsequences" (1977).
- Neither: Hirschberg's halving (1975), over the bit rows of Crochemore and others (2001).
"""

from bisect import bisect_left
from collections import Counter
from collections.abc import Callable, Hashable, Iterator
from itertools import accumulate
from math import isqrt
from operator import add
from typing import Any

Items = list[Any]
Poll = Callable[[], object]
Match = tuple[int, int, int]
"""Where a run of equal items starts in each list, and its length."""

_PAIRS_PER_ITEM = 8
_BITS_PER_STEP = 1500
"""About how wide a bit row is that takes as long as one step of Myers' search."""
_MOST_CACHED_BITS = 1 << 28


def run_length(old: Items, new: Items, x: int, y: int, most: int) -> int:
    """How many items from `x` and `y` on are equal, comparing slices of growing size."""
    done, step = 0, 4
    while step and done < most:
        step = min(step, most - done)
        if old[x + done : x + done + step] == new[y + done : y + done + step]:
            done += step
            step = min(step * 2, 4096)
        elif step > 8:
            most, step = done + step, step // 4
        else:
            while old[x + done] == new[y + done]:
                done += 1
            break
    return done


def common_runs(old: Items, new: Items, poll: Poll) -> Iterator[Match]:
    """In order. Runs may touch."""
    pending = [(old, new, 0, 0)]
    while pending:
        poll()
        old, new, x, y = pending.pop()
        if head := run_length(old, new, 0, 0, min(len(old), len(new))):
            yield x, y, head
            old, new, x, y = old[head:], new[head:], x + head, y + head
        if not (old and new):
            continue
        if old[-1] == new[-1]:
            tail = run_length(old[::-1], new[::-1], 0, 0, min(len(old), len(new)))
            pending.append((old[-tail:], new[-tail:], x + len(old) - tail, y + len(new) - tail))
            pending.append((old[:-tail], new[:-tail], x, y))
            continue
        size = len(old) + len(new)
        cut = _meeting_point(old, new, 4 * size + 20_000, poll)
        if cut is None:
            counts = Counter(old)
            if sum(map(counts.__getitem__, new)) <= _PAIRS_PER_ITEM * size:
                yield from ((x + i, y + j, 1) for i, j in increasing_pairs(old, new, poll))
                continue
            steps = len(old) * len(new) // _BITS_PER_STEP
            cut = _meeting_point(old, new, steps, poll) or _halfway_point(old, new, poll)
        i, j = cut
        pending += (old[i:], new[j:], x + i, y + j), (old[:i], new[:j], x, y)


def _meeting_point(old: Items, new: Items, steps: int, poll: Poll) -> tuple[int, int] | None:
    """Where the searches from both ends first overlap, or None after about so many steps."""
    width, height = len(old), len(new)
    sides = (old, new), (old[::-1], new[::-1])
    # For each direction, by diagonal (x - y): the furthest x that the edits so far reach.
    reaches: list[dict[int, int]] = [{0: 0}, {0: 0}]
    for edits in range(1, isqrt(steps) + 2):
        poll()
        for backward, (one, other) in enumerate(sides):
            before, facing = reaches[backward].get, reaches[1 - backward].get
            reach = reaches[backward] = {}
            low, high = max(-edits, edits - 2 * height), min(edits, 2 * width - edits)
            diagonals = range(low, high + 1, 2)
            for diagonal in diagonals if backward else reversed(diagonals):
                x = max(before(diagonal - 1, -2) + 1, before(diagonal + 1, -1))
                y = x - diagonal
                if x < width and y < height and one[x] == other[y]:
                    x += run_length(one, other, x, y, min(width - x, height - y))
                reach[diagonal] = x
                if x + facing(width - height - diagonal, -width - edits) >= width:
                    y = x - diagonal
                    return (width - x, height - y) if backward else (x, y)
    return None


def positions_of(items: Items) -> dict[Hashable, list[int]]:
    found: dict[Hashable, list[int]] = {}
    for index, item in enumerate(items):
        found.setdefault(item, []).append(index)
    return found


def increasing_pairs(old: Items, new: Items, poll: Poll) -> list[tuple[int, int]]:
    positions = positions_of(new)
    ends: list[int] = []  # for each length, the least y at which a subsequence that long ends
    chains: list[Any] = [None]
    for x, item in enumerate(old):
        for y in reversed(positions.get(item, ())):
            length = bisect_left(ends, y)
            if length == len(ends):
                ends.append(y)
                chains.append((x, y, chains[length]))
            elif y < ends[length]:
                ends[length] = y
                chains[length + 1] = x, y, chains[length]
        if not x & 1023:
            poll()
    pairs, chain = [], chains[-1]
    while chain:
        x, y, chain = chain
        pairs.append((x, y))
    return pairs[::-1]


def _lengths(old: Items, new: Items, poll: Poll) -> list[int]:
    """For each prefix of `new`, the length of its longest common subsequence with `old`."""
    positions = positions_of(new)
    masks: dict[Hashable, int] = {}
    row = everything = (1 << len(new)) - 1
    for item in old:
        if (mask := masks.get(item)) is None:
            bits = bytearray(len(new) // 8 + 1)
            for y in positions.get(item, ()):
                bits[y >> 3] |= 1 << (y & 7)
            mask = int.from_bytes(bits, "little")
            if len(masks) * len(new) < _MOST_CACHED_BITS or len(positions.get(item, ())) > 256:
                masks[item] = mask
        if equal := row & mask:
            row = (row + equal | row ^ equal) & everything
        poll()
    grows = f"{row ^ everything:0{len(new)}b}"[::-1]
    return list(accumulate(map(int, grows), initial=0))


def _halfway_point(old: Items, new: Items, poll: Poll) -> tuple[int, int]:
    if len(old) < len(new):
        return _halfway_point(new, old, poll)[::-1]
    half = len(old) // 2
    after = _lengths(old[half:][::-1], new[::-1], poll)
    totals = list(map(add, _lengths(old[:half], new, poll), reversed(after)))
    return half, totals.index(max(totals))
