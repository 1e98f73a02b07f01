"""Finds the lines of a block that a pattern matches, without a Python step for the others."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from itertools import accumulate, compress, count, repeat
from operator import not_
from typing import Any

import stringzilla

from .budget import check_budget
from .dialects import C_LOCALE, CRLF, IGNORE_CASE, LINES, WHOLE, WORD
from .expression import Regex

_find: Any = stringzilla.find
find_byte: Callable[[bytes, bytes], int] = stringzilla.find
_count: Any = stringzilla.count
_LOWER = bytes(range(256)).lower()
_MAX_NEEDLES = 32
_BATCH = 256
_SAMPLE = 32


def count_lines(block: bytes, delimiter: bytes = b"\n") -> int:
    """How many delimiters the block holds."""
    return _count(block, delimiter)  # type: ignore[no-any-return]


def line_finder(regex: Regex, delimiter: bytes = b"\n") -> LineFinder:
    """The pattern's finder. For lines that end in a newline, compile the pattern with LINES."""
    if regex.finder is None or regex.finder.delimiter != delimiter:
        regex.finder = LineFinder(regex, delimiter)
    return regex.finder


class LineFinder:
    """Blocks hold whole lines; the last may lack its delimiter. Lines are given without it.

    Where matches are few, it jumps from one occurrence of a required string to the next. Where
    they are many, it splits the block and tests every line.
    """

    __slots__ = ("_exact", "_fold", "_needles", "_regex", "_whole_lines", "delimiter")

    def __init__(self, regex: Regex, delimiter: bytes) -> None:
        self._regex = regex
        self.delimiter = delimiter
        self._fold = fold = bool(regex.flags & IGNORE_CASE)
        self._whole_lines: frozenset[bytes] | None = None
        encoding = "utf-8"
        if regex.literal is not None:
            words: Iterable[str] = [regex.literal]
            self._exact = True
        else:
            from .analysis import required

            program = regex.program
            self._fold = fold = program.fold
            encoding = "latin-1" if regex.flags & C_LOCALE else "utf-8"
            words = program.words
            plain = bool(words) and (not fold or all(map(str.isascii, words)))
            if plain and regex.flags & (WHOLE | CRLF) == WHOLE and not fold:
                self._whole_lines = frozenset(_encoded(words, encoding))
            if not plain or len(words) > _MAX_NEEDLES or "" in words:
                words, plain = required(program.tree, fold), False
            self._exact = plain and not regex.flags & (WORD | WHOLE)
        self._needles = _encoded(words, encoding)
        if any(not needle or delimiter in needle for needle in self._needles):
            self._needles, self._exact = [], False

    def absent(self, block: bytes) -> bool:
        """Whether a quick look shows that nothing matches."""
        if self._fold and self._needles:
            block = _lowered(block)
        for needle in self._needles:
            if _find(block, needle) >= 0:
                return False
        return bool(self._needles)

    def any(self, block: bytes) -> bool:
        """Whether any line matches."""
        if self._needles:
            if self.absent(block):
                return False
            if self._exact:
                return True
        if self._regex.flags & LINES and self._whole_lines is None:
            if self._needles and (found := self._few(block)):
                return bool(found[0])
            return self._regex.test(block.removesuffix(b"\n"))
        return bool(self.select(block, False, False)[0])

    def select(self, block: bytes, invert: bool, indexed: bool) -> tuple[list[bytes], list[int]]:
        """The lines that match, or that do not, and if `indexed` their places in the block."""
        found = self._few(block)
        if found is None:
            lines = self._split(block)
            marks = self._marks(lines, block)
            if invert:
                marks = list(map(not_, marks))
            return list(compress(lines, marks)), list(compress(count(), marks)) if indexed else []
        lines, starts = found
        if not invert and not (indexed and lines):
            return lines, []
        gaps = map(block.count, repeat(self.delimiter), [0, *starts], starts)
        indices = list(accumulate(gaps))
        if not invert:
            return lines, indices
        lines = self._split(block)
        marks = [True] * len(lines)
        for index in indices:
            marks[index] = False
        return list(compress(lines, marks)), list(compress(count(), marks)) if indexed else []

    def starts(self, block: bytes) -> list[int]:
        """The offset of each line that matches."""
        if found := self._few(block):
            return found[1]
        lines = self._split(block)
        offsets = accumulate(map((1).__add__, map(len, lines)), initial=0)
        return list(compress(offsets, self._marks(lines, block)))

    def _split(self, block: bytes) -> list[bytes]:
        lines = block.split(self.delimiter)
        if not lines[-1]:
            lines.pop()
        return lines

    def _few(self, block: bytes) -> tuple[list[bytes], list[int]] | None:
        """The matching lines and their offsets, or None if so many match that splitting wins."""
        needles = self._needles
        if not needles:
            return self._scan(block)
        haystack = _lowered(block) if self._fold else block
        hits = 0
        for needle in needles:
            hits += _count(haystack, needle)
        if not hits:
            return [], []
        delimiter = self.delimiter
        if hits > _SAMPLE and hits * (4 if self._exact else 2) > _count(block, delimiter):
            return None
        found: dict[int, bytes] = {}
        line_start = block.rfind
        for needle in needles:
            at = _find(haystack, needle)
            while at >= 0:
                start = line_start(delimiter, 0, at) + 1
                end = _find(block, delimiter, at)
                if end < 0:
                    found[start] = block[start:]
                    break
                found[start] = block[start:end]
                at = _find(haystack, needle, end)
        if len(needles) > 1:
            found = dict(sorted(found.items()))
        lines = list(found.values())
        if self._exact:
            return lines, list(found)
        marks = self._marks(lines, delimiter.join(lines))
        return list(compress(lines, marks)), list(compress(found, marks))

    def _scan(self, block: bytes) -> tuple[list[bytes], list[int]] | None:
        """As `_few`, with the pattern itself leading from one matching line to the next."""
        if not self._regex.flags & LINES or self._whole_lines is not None or len(block) < 200:
            return None
        engine, text = self._regex.tester(block, len(block))
        newline = b"\n" if text is block else "\n"
        limit = len(text) - text.endswith(newline)
        lines: list[Any] = []
        starts: list[int] = []
        end = -1
        while end < limit and (found := engine.search(text, end + 1, limit)):
            start = text.rfind(newline, 0, found.start()) + 1
            end = text.find(newline, found.start())
            end = limit if end < 0 else end
            starts.append(start)
            lines.append(text[start:end])
            if len(lines) == _SAMPLE and text.count(newline, 0, end) < 4 * _SAMPLE:
                return None
        if text is block:
            return lines, starts
        gaps = [text[start:stop] for start, stop in zip([0, *starts], starts, strict=False)]
        return _encoded(lines, "utf-8"), list(accumulate(map(len, _encoded(gaps, "utf-8"))))

    def _marks(self, lines: list[bytes], joined: bytes) -> list[Any]:
        """Something true for each line that matches. `joined` is the lines in one piece."""
        if self._whole_lines is not None:
            return list(map(self._whole_lines.__contains__, lines))
        if not lines:
            return []
        if self._exact and len(self._needles) == 1:
            subjects = _lowered(joined).split(self.delimiter) if self._fold else lines
            return list(map(stringzilla.contains, subjects[: len(lines)], repeat(self._needles[0])))
        engine, text = self._regex.tester(joined, max(map(len, lines)))
        subjects = lines if text is joined else text.split(self.delimiter.decode())[: len(lines)]
        test = engine.match if self._regex.program.anchored else engine.search
        marks: list[Any] = []
        for start in range(0, len(lines), _BATCH):
            marks += map(bool, map(test, subjects[start : start + _BATCH]))
            if start:
                check_budget()
        return marks


def _encoded(words: Iterable[str], encoding: str) -> list[bytes]:
    try:
        return [word.encode(encoding, "surrogateescape") for word in words]
    except UnicodeEncodeError:
        return []


def _lowered(block: bytes) -> bytes:
    return stringzilla.translate(block, _LOWER)  # type: ignore[no-any-return]
