"""The ranges of lines that `-L` names, and how ranges pass through a diff."""

from __future__ import annotations

import re
from bisect import bisect_right
from collections.abc import Iterable, Iterator

from anyshell.linediff import Change
from anyshell.virtual.patterns import BRE, compile_regex

from ..core.errors import Fatal
from ..core.session import Git
from ..diffs.functions import heading_finder

Range = tuple[int, int]
_END = r"(?:\^?/(?:\\.|[^/\\])*/|[-+]?[0-9]{1,9})?"
RANGE = re.compile(rf"\^?:(?:\\.|[^:\\])+|({_END})(?:(,)({_END}))?")


def _find(lines: list[bytes], word: str, start: int) -> int:
    regex = compile_regex(word.removeprefix("^")[1:-1].replace("\\/", "/"), BRE)
    for at in range(0 if word[0] == "^" else start, len(lines)):
        if regex.search(lines[at].rstrip(b"\n")):
            return at
    raise Fatal(f"-L parameter '{word.strip('^/')}' starting at line {start + 1}: No match")


def _function(git: Git, path: str, lines: list[bytes], word: str, start: int) -> Range:
    heading, pattern = heading_finder(git, path), word.partition(":")[2]
    regex = compile_regex(pattern, BRE)
    headings = [
        at for at in range(0 if word[0] == "^" else start, len(lines)) if heading(lines[at])
    ]
    for at, end in zip(headings, [*headings[1:], len(lines)], strict=False):
        if regex.search(lines[at].rstrip(b"\n")):
            return at, end
    raise Fatal(f"-L parameter '{pattern}' starting at line {start + 1}: no match")


def joined(ranges: Iterable[Range]) -> list[Range]:
    found: list[Range] = []
    for start, end in sorted(ranges):
        if found and start <= found[-1][1]:
            found[-1] = found[-1][0], max(end, found[-1][1])
        elif start < end:
            found.append((start, end))
    return found


def line_ranges(git: Git, words: list[str], path: str, lines: list[bytes]) -> list[Range]:
    """Counted from zero, without their ends. A search starts where the last range ended."""
    ranges, end = [], 0
    for word in words:
        if not word or not (found := RANGE.fullmatch(word)):
            raise Fatal(f"invalid -L argument '{word}'", 129)
        first, _, last = found.groups("")
        if word.lstrip("^")[0] == ":":
            start, end = _function(git, path, lines, word, end)
        else:
            start = _find(lines, first, end) if "/" in first else int(first or 1) - 1
            if start < 0 or (last.lstrip("+-").isdigit() and not int(last)):
                raise Fatal(f"-L invalid line number: {first if start < 0 else last}")
            if "/" in last:
                end = _find(lines, last, start + 1) + 1
            elif last[:1] == "-":
                start, end = max(0, start + 1 + int(last)), start + 1
            else:
                end = int(last or len(lines)) + start * (last[:1] == "+")
                start, end = (start, end) if start < end or not last else (end - 1, start + 1)
        if start >= len(lines):
            raise Fatal(f"file {path} has only {len(lines)} line{'s' * (len(lines) != 1)}")
        ranges.append((start, end := min(end, len(lines))))
    return joined(ranges)


class Mapping:
    """Where the lines of a new text were in the old one."""

    def __init__(self, changes: list[Change]) -> None:
        self._changes = changes
        self._ends = [change.new_end for change in changes]
        self._starts = [*(change.new_start for change in changes), 1 << 62]
        self._shifts = [0, *(change.old_end - change.new_end for change in changes)]

    def shift_of(self, start: int, end: int) -> int | None:
        """How far away a range was, unless a change touches it."""
        at = bisect_right(self._ends, start)
        return self._shifts[at] if end <= self._starts[at] else None

    def pieces(self, start: int, end: int) -> Iterator[tuple[int, int, int | None]]:
        """A range in parts, each with its start in the old text, or `None` if it is new."""
        changes = self._changes
        at = bisect_right(self._ends, start)
        while start < end:
            shift = self._shifts[at]
            first, last = changes[at][2:] if at < len(changes) else (end, end)
            if start < first:
                yield start, min(end, first), start + shift
            if max(start, first) < min(end, last):
                yield max(start, first), min(end, last), None
            start, at = last, at + 1
