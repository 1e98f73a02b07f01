"""A patch, whatever format it was written in."""

from itertools import groupby
from typing import NamedTuple

from anyshell.linediff.hunks import unified_range
from anyshell.linediff.ranges import line_range

KEPT, REMOVED, ADDED = b" ", b"-", b"+"
Line = tuple[bytes, bytes]  # a mark, and the text with its newline

# How sure a patch is that one side's file is not there.
PRESENT, EMPTY, ABSENT = range(3)


class Hunk(NamedTuple):
    old_start: int  # how many lines come before it
    new_start: int
    lines: list[Line]
    heading: bytes = b""

    def side(self, mark: bytes) -> list[bytes]:
        return [text for kind, text in self.lines if kind in (KEPT, mark)]

    def context(self) -> tuple[int, int]:
        """How many unchanged lines it starts and ends with."""
        marks = b"".join([mark for mark, _ in self.lines])
        return len(marks) - len(marks.lstrip()), len(marks) - len(marks.rstrip())

    def runs(self) -> list[list[Line]]:
        """Its lines in runs that are, by turns, unchanged and changed."""
        return [list(run) for _, run in groupby(self.lines, lambda line: line[0] == KEPT)]

    def reversed(self) -> "Hunk":
        swap = {KEPT: KEPT, REMOVED: ADDED, ADDED: REMOVED}
        lines = [
            line
            for run in self.runs()
            for line in sorted(((swap[mark], text) for mark, text in run), key=_is_added)
        ]
        return Hunk(self.new_start, self.old_start, lines, self.heading)

    def _spans(self, shift: int) -> list[tuple[int, int]]:
        starts = (self.old_start + shift, REMOVED), (self.new_start + shift, ADDED)
        return [(start, start + len(self.side(mark))) for start, mark in starts]

    def as_unified(self, shift: int) -> bytes:
        old, new = (unified_range(*span) for span in self._spans(shift))
        lines = [line for run in self.runs() for line in sorted(run, key=_is_added)]
        body = b"".join(mark + text for mark, text in lines)
        return b"@@ -%s +%s @@%s\n%s" % (old, new, self.heading, body)

    def as_context(self, shift: int, *, pairs: bool) -> bytes:
        """With `pairs`, lines that are replaced get `!` marks."""
        old, new = (line_range(*span) if span[1] > span[0] else b"0" for span in self._spans(shift))
        sides = []
        for wanted in (REMOVED, ADDED):
            side = b""
            for run in self.runs():
                replaced = pairs and len({mark for mark, _ in run}) > 1
                for mark, text in run:
                    if mark in (KEPT, wanted):
                        side += (b"! " if replaced else mark + b" ") + text
            sides.append(side)
        stars, dashes = (b" ****", b" ----") if pairs else (b"", b" -----")
        start = b"***************%s\n*** %s%s\n" % (self.heading, old, stars)
        return b"%s%s--- %s%s\n%s" % (start, sides[0], new, dashes, sides[1])


def _is_added(line: Line) -> bool:
    return line[0] == ADDED


class Target:
    """What a patch's header says of the old file or the new."""

    def __init__(self) -> None:
        self.name: str | None = None
        self.stamp = b""  # the rest of the header's line
        self.is_nothing = False  # it is /dev/null, or dated 1970
        self.absence = PRESENT
        self.mode = 0


class Patch:
    """The changes to one file."""

    def __init__(self) -> None:
        self.style = ""  # unified, context or normal
        self.old, self.new = Target(), Target()
        self.index_name: str | None = None
        self.is_git = self.is_binary = self.strips_cr = False
        self.action = ""  # rename or copy
        self.indent = 0
        self.preamble: list[bytes] = []
        self.first_line = 0  # of its first hunk, in the input
