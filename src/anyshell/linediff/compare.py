"""Finds the changes between two lists of lines, choosing among equal answers as GNU diff does.

This is Myers' O(ND) algorithm in linear space. Lines that would only mislead it are set aside
first, and afterwards each run of changes slides to where it reads best.
"""

import re
from collections import Counter
from collections.abc import Callable, Hashable, Sequence
from itertools import compress
from math import isqrt
from typing import NamedTuple

from .distances import Distances

Lines = Sequence[Hashable]
# A point on the way, and whether each half is known to be cheap to solve exactly.
_Split = tuple[int, int, bool, bool]
_TABLE_SIDE = 16_384  # such a table takes 36 MB
_KEEP, _DROP, _MAYBE = b"\0", b"\1", b"\2"
_IS_KEPT = b"\1" + bytes(255)
_GIVE_UP = 4096  # edits from either end, past which a good answer will do for the shortest


class Change(NamedTuple):
    """`old[old_start:old_end]` became `new[new_start:new_end]`."""

    old_start: int
    old_end: int
    new_start: int
    new_end: int


def lines_of(data: bytes) -> list[bytes]:
    """The lines with their newlines, so that a last line without one differs."""
    if b"\r" not in data:
        return data.splitlines(keepends=True)
    return re.findall(rb"[^\n]*\n|[^\n]+", data)


def compare_lines(
    old: list[bytes],
    new: list[bytes],
    *,
    horizon: int = 3,
    key: Callable[[bytes], Hashable] | None = None,
    minimal: bool = False,
    poll: Callable[[], object] = lambda: None,
) -> list[Change]:
    """`horizon` is how far into the common start and end a change may slide: give the context.

    Lines are equal if their `key` is. `poll` is called often, and may raise to stop the work.
    """
    shorter = min(len(old), len(new))
    start = max(0, _run_forward(old, new, 0, 0, shorter) - horizon)
    tail = max(0, _run_backward(old, new, len(old), len(new), shorter - start) - horizon)
    sides: list[Lines] = [lines[start : len(lines) - tail] for lines in (old, new)]
    if key is not None:
        sides = [list(map(key, lines)) for lines in sides]  # type: ignore[arg-type]
    if minimal:
        marks = [bytearray(len(lines)) for lines in sides]
    else:
        marks = [_set_aside(sides[0], sides[1]), _set_aside(sides[1], sides[0])]
    kept = [mark.translate(_IS_KEPT) for mark in marks]
    search = _Search(*(list(compress(*pair)) for pair in zip(sides, kept, strict=True)), poll=poll)
    search.run(minimal)
    for mark, mask, changed in zip(marks, kept, search.changed, strict=True):
        for index in compress(compress(range(len(mask)), mask), changed):
            mark[index] = 1
        mark.append(0)  # read both as the line after the last and as the one before the first
    _slide(sides[0], marks[0], marks[1])
    _slide(sides[1], marks[1], marks[0])
    return _changes(marks[0], marks[1], start)


def _run_forward(first: Lines, second: Lines, x: int, y: int, most: int) -> int:
    """How many lines from `x` and `y` on are equal, comparing ever larger slices."""
    count, step = 0, 1
    while step := min(step, most - count):
        if first[x + count : x + count + step] == second[y + count : y + count + step]:
            count += step
            step *= 2
        else:
            most = count + step - 1
            step = (step + 1) // 2
    return count


def _run_backward(first: Lines, second: Lines, x: int, y: int, most: int) -> int:
    count, step = 0, 1
    while step := min(step, most - count):
        if first[x - count - step : x - count] == second[y - count - step : y - count]:
            count += step
            step *= 2
        else:
            most = count + step - 1
            step = (step + 1) // 2
    return count


def _rough_root(number: int) -> int:
    return 1 << max(0, number.bit_length() - 1) // 2


def _set_aside(lines: Lines, others: Lines) -> bytearray:
    """Marks the lines that the other side lacks, and very common ones in the midst of those."""
    many = 5 * _rough_root(len(lines) // 64)
    verdicts = {line: 2 * (count > many) for line, count in Counter(others).items()}
    verdict = verdicts.get
    marks = bytearray([verdict(line, 1) for line in lines])
    if _MAYBE not in marks:
        return marks
    decided = re.sub(rb"\x01[\x01\x02]*\x01", lambda run: _decide(run[0]), marks)
    return bytearray(decided.replace(_MAYBE, _KEEP))


def _decide(run: bytes) -> bytes:
    """Of the common lines in a run of unmatched ones, drops those that are few and far inside."""
    if not 0 < run.count(_MAYBE) * 4 <= len(run):
        return run
    longest = _rough_root(len(run) // 4)
    marks = bytearray(re.sub(rb"\x02{%d,}" % (longest + 1), lambda many: bytes(len(many[0])), run))
    for _ in range(2):
        in_a_row = 0
        for index, mark in enumerate(marks):
            if in_a_row == 3 or (index >= 8 and mark == 1):
                break
            in_a_row = in_a_row + 1 if mark == 1 else 0
            marks[index] = mark == 1
        marks.reverse()
    return bytes(marks.replace(_MAYBE, _DROP))


class _Search:
    """Splits the problem at the middle of a shortest edit script, again and again."""

    def __init__(self, *sides: Lines, poll: Callable[[], object]) -> None:
        self._old, self._new = sides
        self._poll = poll
        self.changed = [bytearray(len(lines)) for lines in sides]
        # By diagonal, x - y, which may be negative: the furthest x reached from each end.
        diagonals = len(self._old) + len(self._new) + 3
        self._forward, self._backward = [0] * diagonals, [0] * diagonals
        self._give_up = max(_GIVE_UP, 2 * _rough_root(diagonals))

    def run(self, minimal: bool) -> None:
        old, new = self._old, self._new
        pending = [(0, len(old), 0, len(new), minimal)]
        while pending:
            left, right, top, bottom, minimal = pending.pop()
            same = _run_forward(old, new, left, top, min(right - left, bottom - top))
            left, top = left + same, top + same
            same = _run_backward(old, new, right, bottom, min(right - left, bottom - top))
            right, bottom = right - same, bottom - same
            if left == right or top == bottom:
                self.changed[0][left:right] = _DROP * (right - left)
                self.changed[1][top:bottom] = _DROP * (bottom - top)
                continue
            x, y, exact_before, exact_after = self._middle(left, right, top, bottom, minimal)
            pending += (left, x, top, y, exact_before), (x, right, y, bottom, exact_after)

    def _middle(self, left: int, right: int, top: int, bottom: int, minimal: bool) -> _Split:
        old, new, forward, backward = self._old, self._new, self._forward, self._backward
        lowest, highest = left - bottom, right - top
        forward_low = forward_high = left - top
        backward_low = backward_high = right - bottom
        forward[forward_low], backward[backward_low] = left, right
        odd = (forward_low - backward_low) & 1
        edits, patience = 0, 16 + isqrt(8 * min(right - left + bottom - top, 2 * _TABLE_SIDE))
        while minimal or edits < self._give_up:
            edits += 1
            self._poll()
            if edits == patience and (split := self._leap(left, right, top, bottom, minimal)):
                return split
            forward_low, forward_high = _widen(
                forward, forward_low, forward_high, lowest, highest, -1
            )
            above = forward[forward_high + 1]
            for diagonal in range(forward_high, forward_low - 1, -2):
                below = forward[diagonal - 1]
                x = above if below < above else below + 1
                above = below
                y = x - diagonal
                if x < right and y < bottom and old[x] == new[y]:
                    limit = x + 8
                    while x < right and y < bottom and old[x] == new[y]:
                        step = 1
                        if x == limit:
                            step = _run_forward(old, new, x, y, min(right - x, bottom - y))
                        x, y = x + step, y + step
                forward[diagonal] = x
                if odd and backward[diagonal] <= x and backward_low <= diagonal <= backward_high:
                    return x, y, True, True
            backward_low, backward_high = _widen(
                backward, backward_low, backward_high, lowest, highest, right + 1
            )
            above = backward[backward_high + 1]
            for diagonal in range(backward_high, backward_low - 1, -2):
                below = backward[diagonal - 1]
                x = below if below < above else above - 1
                above = below
                y = x - diagonal
                if x > left and y > top and old[x - 1] == new[y - 1]:
                    limit = x - 8
                    while x > left and y > top and old[x - 1] == new[y - 1]:
                        step = 1
                        if x == limit:
                            step = _run_backward(old, new, x, y, min(x - left, y - top))
                        x, y = x - step, y - step
                backward[diagonal] = x
                if not odd and x <= forward[diagonal] and forward_low <= diagonal <= forward_high:
                    return x, y, True, True
        diagonals = range(forward_high, forward_low - 1, -2)
        ahead = {d: min(forward[d], right, bottom + d) for d in diagonals}
        diagonals = range(backward_high, backward_low - 1, -2)
        behind = {d: max(backward[d], left, top + d) for d in diagonals}
        return _best_so_far(ahead, behind, left + top + right + bottom)

    def _leap(self, left: int, right: int, top: int, bottom: int, minimal: bool) -> _Split | None:
        """What `_middle` would find, from tables of distances, if those are not too large."""
        width, height = min(right - left, _TABLE_SIDE), min(bottom - top, _TABLE_SIDE)
        whole = (width, height) == (right - left, bottom - top)
        if minimal and not whole:
            return None
        old, new, poll = self._old, self._new, self._poll
        table = Distances(old[left : left + width], new[top : top + height], poll)
        total = table.edits(width, height)
        exact = whole and (minimal or total <= 2 * self._give_up)
        total = total if exact else 2 * self._give_up
        forward = table.frontier(total - total // 2)
        del table
        table = Distances(
            old[right - width : right][::-1], new[bottom - height : bottom][::-1], poll
        )
        backward = table.frontier(total // 2)
        ahead = {d + left - top: left + x for d, x in forward.items()}
        behind = {right - bottom - d: right - x for d, x in reversed(backward.items())}
        if exact:
            met = next(d for d, x in ahead.items() if behind.get(d, x + 1) <= x)
            x = (ahead if total % 2 else behind)[met]
            return x, x - met, True, True
        if not whole:
            points = [*forward.items(), *backward.items()]
            may_meet = max(2 * x - d for d, x in ahead.items()) + 1 >= min(
                2 * x - d for d, x in behind.items()
            )
            if may_meet or any(_TABLE_SIDE in (x, x - d) for d, x in points):
                return None
        return _best_so_far(ahead, behind, left + top + right + bottom)


def _best_so_far(ahead: dict[int, int], behind: dict[int, int], corners: int) -> _Split:
    """The point that is furthest from the end that it was reached from."""
    first = max(((x, x - diagonal) for diagonal, x in ahead.items()), key=sum)
    second = min(((x, x - diagonal) for diagonal, x in behind.items()), key=sum)
    return (*first, True, False) if sum(first) + sum(second) > corners else (*second, False, True)


def _widen(
    reach: list[int], low: int, high: int, lowest: int, highest: int, never: int
) -> tuple[int, int]:
    """The diagonals that one more edit reaches. Those just outside get a value that loses."""
    if low > lowest:
        reach[low - 2] = never
    if high < highest:
        reach[high + 2] = never
    return low - 1 if low > lowest else low + 1, high + 1 if high < highest else high - 1


def _slide(lines: Lines, marks: bytearray, facing: bytearray) -> None:
    """Moves each run of changed lines along equal lines.

    It merges with its neighbours if it can, and rests opposite a change on the other side if it
    can, or else as late as possible.
    """
    count = len(lines)
    unchanged = [*compress(range(len(facing)), facing.translate(_IS_KEPT))]
    end = before = 0  # `before` counts the unchanged lines above the run

    def faces_change() -> bool:
        return bool(facing[unchanged[before] - 1])

    while (start := marks.find(1, end)) >= 0:
        before += start - end
        end = marks.find(0, start)
        length = 0
        while length != end - start:
            length = end - start
            while start and lines[start - 1] == lines[end - 1]:
                start, end, before = start - 1, end - 1, before - 1
                marks[start], marks[end] = 1, 0
                start = marks.rfind(0, 0, start) + 1
            opposite = end if faces_change() else count
            while end < count and lines[start] == lines[end]:
                marks[start], marks[end] = 0, 1
                start, end, before = start + 1, marks.find(0, end), before + 1
                if faces_change():
                    opposite = end
        while opposite < end:
            start, end, before = start - 1, end - 1, before - 1
            marks[start], marks[end] = 1, 0


def _changes(removed: bytearray, added: bytearray, offset: int) -> list[Change]:
    changes: list[Change] = []
    x = y = 0
    removed, added = removed + _DROP, added + _DROP
    next_removed, next_added = removed.find(1), added.find(1)
    while True:
        same = min(next_removed - x, next_added - y)
        x, y = x + same, y + same
        if x == len(removed) - 1:
            return changes
        old_end, new_end = removed.find(0, x), added.find(0, y)
        changes.append(Change(offset + x, offset + old_end, offset + y, offset + new_end))
        if old_end > x:
            next_removed = removed.find(1, old_end)
        if new_end > y:
            next_added = added.find(1, new_end)
        x, y = old_end, new_end
