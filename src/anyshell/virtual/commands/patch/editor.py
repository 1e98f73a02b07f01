"""Finds where hunks fit in a file, and builds the patched text."""

import re
from collections.abc import Callable, Iterator

from anyshell.virtual.lib.text.lines import lines_of

from .model import ADDED, KEPT, REMOVED, Hunk


def _loosely(line: bytes) -> bytes:
    return re.sub(rb"[ \t]+", b" ", line.removesuffix(b"\n")).rstrip(b" ")


class Editor:
    def __init__(self, data: bytes, loose: bool, poll: Callable[[], object]) -> None:
        self.lines = lines_of(data)
        self._loose = loose
        self._compared = list(map(_loosely, self.lines)) if loose else self.lines
        self._poll = poll
        self._output: list[bytes] = []
        self._copied = 0
        self.offset = 0
        """How far the last hunk was from where it said."""
        self.growth = 0
        """How many lines the hunks so far have added."""

    def locate(self, hunk: Hunk, fuzz: int) -> int | None:
        """The index of the line where the hunk starts, if `fuzz` lines at each end may differ."""
        pattern = hunk.side(REMOVED)
        guess = hunk.old_start + self.offset
        if not pattern:
            return guess
        before, after = hunk.context()
        # Less context at one end than at the other means that end of the file.
        skip_first, skip_last = (fuzz + count - max(before, after) for count in (before, after))
        last = len(self.lines) - len(pattern)
        if skip_first < 0 and hunk.old_start == 0:
            fits = self._copied <= before and (skip_last >= 0 or last == 0)
            places: Iterator[int] = iter([0] * fits)
        elif skip_last < 0:
            places = iter([last] * (last >= self._copied))
        else:
            places = self._outwards(guess, last + skip_last)
        skip_first, end = max(skip_first, 0), len(pattern) - max(skip_last, 0)
        wanted = list(map(_loosely, pattern)) if self._loose else pattern
        wanted, lines = wanted[skip_first:end], self._compared
        for place in places:
            start = place + skip_first
            if lines[start : start + 1] != wanted[:1] and wanted:
                continue
            self._poll()
            if lines[start : place + end] == wanted:
                self.offset += place - guess
                return place
        return None

    def _outwards(self, guess: int, last: int) -> Iterator[int]:
        self._poll()
        first = self._copied
        guess = min(max(guess, 0), last)
        for distance in range(max(last - guess, guess - first) + 1):
            if 0 <= guess + distance <= last:
                yield guess + distance
            if distance and guess - distance >= first:
                yield guess - distance

    def apply(self, hunk: Hunk, place: int) -> bool:
        """False if the hunk changes lines that an earlier one has passed."""
        if place + hunk.context()[0] < self._copied:
            return False
        for mark, text in hunk.lines:
            if mark != KEPT:
                self._copy_to(place)
            if mark == ADDED:
                self._write([text])
                self.growth += 1
            else:
                place += 1
            if mark == REMOVED:
                self._copied += 1
                self.growth -= 1
        return True

    def _copy_to(self, place: int) -> None:
        if place > self._copied:
            self._write(self.lines[self._copied : place])
            self._copied = place

    def _write(self, lines: list[bytes]) -> None:
        if lines and self._output and not self._output[-1].endswith(b"\n"):
            self._output.append(b"\n")
        self._output += lines

    def result(self) -> bytes:
        self._copy_to(len(self.lines))
        return b"".join(self._output)

    def line_endings_differ(self, hunk: Hunk, place: int) -> bool:
        pattern = hunk.side(REMOVED) or hunk.side(ADDED)
        if not pattern or not self.lines:
            return False
        line = self.lines[max(0, min(place, len(self.lines) - 1))]
        return line.endswith(b"\r\n") != pattern[0].endswith(b"\r\n")
