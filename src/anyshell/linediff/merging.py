"""Merges two texts that came from a third, and marks conflicts in the forms of git-merge(1)."""

from collections.abc import Callable
from typing import NamedTuple

from .compare import Change

Lines = list[bytes]
Compare = Callable[[Lines, Lines], list[Change]]
_LONGEST_BRIDGE = 3
"""Conflicts with no more lines than this between them are shown as one."""


class Conflict(NamedTuple):
    base: Lines
    ours: Lines
    theirs: Lines


class Settled(NamedTuple):
    lines: Lines
    is_shared: bool
    """Whether both sides have these lines."""


Piece = Conflict | Settled


def _pieces(base: Lines, ours: Lines, theirs: Lines, compare: Compare) -> list[Piece]:
    sides = ours, theirs
    edits = sorted((it, n) for n, side in enumerate(sides) for it in compare(base, side))
    pieces: list[Piece] = []
    shifts, done, at = [0, 0], 0, 0
    while at < len(edits):
        start, end = edits[at][0][:2]
        before, involved = shifts.copy(), set()
        while at < len(edits) and edits[at][0].old_start <= end:
            change, side = edits[at]
            end, shifts[side] = max(end, change.old_end), change.new_end - change.old_end
            involved.add(side)
            at += 1
        pieces.append(Settled(ours[done + before[0] : start + before[0]], True))
        versions = [sides[n][start + before[n] : end + shifts[n]] for n in (0, 1)]
        if len(involved) == 1:
            pieces.append(Settled(versions[involved.pop()], False))
        elif versions[0] == versions[1]:
            pieces.append(Settled(versions[0], True))
        else:
            pieces.append(Conflict(base[start:end], *versions))
        done = end
    return [*pieces, Settled(ours[done + shifts[0] :], True)]


def _narrowed(pieces: list[Piece], compare: Compare) -> list[Piece]:
    """Takes the lines that both sides agree on out of the conflicts."""
    found: list[Piece] = []
    for piece in pieces:
        if isinstance(piece, Settled):
            found.append(piece)
            continue
        at = 0
        for a, b, c, d in compare(piece.ours, piece.theirs):
            found += (
                Settled(piece.ours[at:a], True),
                Conflict([], piece.ours[a:b], piece.theirs[c:d]),
            )
            at = b
        found.append(Settled(piece.ours[at:], True))
    return found


def _joined(pieces: list[Piece], bridges: Callable[[Lines], bool]) -> list[Piece]:
    found: list[Piece] = []
    last, between = -1, Lines()
    for piece in pieces:
        if isinstance(piece, Settled):
            last, between = (last, between + piece.lines) if piece.is_shared else (-1, [])
            found.append(piece)
            continue
        if last >= 0 and bridges(between) and isinstance(earlier := found[last], Conflict):
            del found[last + 1 :]
            earlier.ours.extend(between + piece.ours)
            earlier.theirs.extend(between + piece.theirs)
        else:
            last = len(found)
            found.append(piece)
        between = []
    return found


def _trimmed(conflict: Conflict) -> list[Piece]:
    base, ours, theirs = conflict
    most, head, tail = min(len(ours), len(theirs)), 0, 0
    while head < most and ours[head] == theirs[head]:
        head += 1
    while head + tail < most and ours[-tail - 1] == theirs[-tail - 1]:
        tail += 1
    middle = Conflict(base, ours[head : len(ours) - tail], theirs[head : len(theirs) - tail])
    return [Settled(ours[:head], True), middle, Settled(ours[len(ours) - tail :], True)]


def merge_lines(
    base: Lines,
    ours: Lines,
    theirs: Lines,
    compare: Compare,
    labels: tuple[bytes, bytes, bytes],
    *,
    style: str = "merge",
    favor: str = "",
    marker_size: int = 7,
) -> tuple[bytes, int]:
    """The merged text and its number of conflicts. `labels` are in the order of the texts.

    `style` is "merge", "diff3" or "zdiff3". A `favor` of "ours", "theirs" or "union" settles all.
    """
    pieces = _pieces(base, ours, theirs, compare)
    if style == "merge":
        pieces = _joined(_narrowed(pieces, compare), lambda lines: len(lines) <= _LONGEST_BRIDGE)
    elif style == "zdiff3":
        pieces = [p for it in pieces for p in (_trimmed(it) if isinstance(it, Conflict) else [it])]
    uses_return = all(side[0].endswith(b"\r\n") for side in (ours, theirs) if side)
    newline = b"\r\n" if uses_return and base[:1] and base[0].endswith(b"\r\n") else b"\n"

    def ended(lines: Lines) -> Lines:
        return [*lines, newline] if lines and not lines[-1].endswith(b"\n") else lines

    def marker(sign: bytes, label: bytes) -> bytes:
        return sign * marker_size + (label and b" " + label) + newline

    output: Lines = []
    conflicts = 0
    for piece in pieces:
        if isinstance(piece, Settled):
            output += piece.lines
        elif favor:
            both = ended(piece.ours) + piece.theirs
            output += {"ours": piece.ours, "theirs": piece.theirs}.get(favor, both)
        else:
            conflicts += 1
            output += [marker(b"<", labels[1]), *ended(piece.ours)]
            if style != "merge":
                output += [marker(b"|", labels[0]), *ended(piece.base)]
            output += [marker(b"=", b""), *ended(piece.theirs), marker(b">", labels[2])]
    return b"".join(output), conflicts
