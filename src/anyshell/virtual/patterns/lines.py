"""Finds the lines of a block that a pattern matches, without a Python step for the others."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from itertools import accumulate, compress, count, repeat
from operator import add, not_
from typing import TYPE_CHECKING, Any

import stringzilla

from anyshell.virtual.lib.columns import pick
from anyshell.virtual.lib.limits import check_budget
from anyshell.virtual.lib.text.buffers import count as count_lines
from anyshell.virtual.lib.text.buffers import count_between

from .dialects import (
    C_LOCALE,
    IGNORE_CASE,
    LINE_REST,
    LINES,
    MATCHING_LINE,
    OTHER_LINE,
    TESTING,
    WHOLE,
    WORD,
)
from .expression import Regex

if TYPE_CHECKING:
    import re

_find: Any = stringzilla.find
find_byte: Callable[[bytes, bytes], int] = stringzilla.find
_find_back: Any = stringzilla.rfind
_count: Any = stringzilla.count
_LOWER = bytes(range(256)).lower()
_WORDS = bytes(
    min(it, 128) if it > 127 or chr(it).isalnum() or it == 95 else 32 for it in range(256)
)
_WORDS_LOWERED = _WORDS.lower()
_LONGEST_TAIL = 100
_MAX_NEEDLES = 32
_BATCH = 256
_SAMPLE = 12
_CLOSE = 160  # bytes from one match to the next, below which jumping may not pay
_SHORT_BLOCK = 200
_GLANCE = 1024
_FAIR_SAMPLE = 1 << 14
_OPPOSITE = b"\1\0".ljust(256)
_NEWLINE_AS_ZERO = bytes.maketrans(b"\n", b"\0")
_NO_MARKS = bytes(set(range(256)) - {1, 10})


def marked(indices: Iterable[int], size: int) -> bytes:
    """A 1 at each of these places, among `size` bytes."""
    marks = bytearray(size)
    for index in indices:
        marks[index] = 1
    return bytes(marks)


def line_finder(regex: Regex, delimiter: bytes = b"\n") -> LineFinder:
    """The pattern's finder. For lines that end in a newline, compile the pattern with LINES."""
    if regex.finder is None or regex.finder.delimiter != delimiter:
        regex.finder = LineFinder(regex, delimiter)
    return regex.finder


class LineFinder:
    """Blocks hold whole lines; the last may lack its delimiter. Lines are given without it.

    Where matches are few, it jumps from one occurrence of a required string to the next. Where
    they are many, the pattern scans the whole block, or failing that is tried on every line.
    """

    __slots__ = (
        "_anchored",
        "_exact",
        "_fold",
        "_listed",
        "_needles",
        "_quick",
        "_regex",
        "_rivals",
        "_spaced",
        "_sure",
        "_sweeps",
        "_tail",
        "delimiter",
    )

    def __init__(self, regex: Regex, delimiter: bytes) -> None:
        self._regex = regex
        self.delimiter = delimiter
        self._fold = bool(regex.flags & IGNORE_CASE)
        self._needles: list[bytes] = []  # every matching line holds one of these
        self._spaced: list[bytes] = []  # the needles between spaces, if they are whole words
        self._rivals: list[list[bytes]] = []  # each could serve as the needles
        self._exact = False  # whether every line that holds a needle matches
        self._listed: Callable[[list[bytes]], list[Any]] | None = None
        self._quick: Callable[[bytes], object] | None = None  # for short lines read as bytes
        self._anchored = False
        self._sure = False  # whether what matches byte by byte also matches as characters
        self._sweeps = False  # whether one scan by the pattern itself can pick out the lines
        self._tail = 0  # only so many bytes at the end of a line matter
        words = regex.words
        if self._fold:
            words = [word.lower() for word in words] if all(map(str.isascii, words)) else []
        if len(words) > _MAX_NEEDLES:
            from .wordlists import word_list_test

            self._listed = word_list_test(_encoded(words), regex.flags, self._matching)
        elif words:
            self._needles = _encoded(words)
            self._exact = not regex.flags & (WORD | WHOLE)
            self._sweeps = bool(regex.flags & LINES) and not regex.flags & WHOLE
            self._sweeps &= len(words) > 1 or not self._exact
            is_word = regex.flags & (WORD | WHOLE | LINES) == WORD | LINES
            if is_word and all(it.replace(b"_", b"a").isalnum() for it in self._needles):
                self._spaced = [b" %b " % needle for needle in self._needles]
        else:
            self._study()
        if any(not needle or delimiter in needle for needle in self._needles):
            self._needles, self._exact = [], False

    def _study(self) -> None:
        from .analysis import only_asks_for, requirements, tail_length

        program = self._regex.program
        self._fold, self._anchored = program.fold, program.anchored
        encoding = "latin-1" if program.flags & C_LOCALE else "utf-8"
        options = [_encoded(words, encoding) for words in requirements(program.tree, program.fold)]
        self._needles = options[0] if options else []
        self._rivals = [each for each in options if each and self.delimiter not in b"".join(each)]
        if program.safe_length > 0 and (tail := tail_length(program.tree)) < _LONGEST_TAIL:
            self._tail = tail
        self._sweeps = bool(program.flags & LINES) and not program.self_referring
        self._sweeps &= self._anchored or not self._tail
        self._sure = self._sweeps and not program.reads_bytes and only_asks_for(program.tree)

    def _view(self, block: bytes) -> tuple[bytes, list[bytes], bool]:
        """What to search, for what, and whether every line in which that is found matches.

        For whole words, each byte that cannot be in a word becomes a space, and one more goes at
        each end. A word's space is then found at the offset that the word has in the block.
        """
        if self._spaced and len(block) > _GLANCE:
            table = _WORDS_LOWERED if self._fold else _WORDS
            haystack = stringzilla.translate(b"".join([b" ", block, b" "]), table)
            doubtful = (it for word in self._needles for it in (b"\x80" + word, word + b"\x80"))
            if block.isascii() or all(_find(haystack, each) < 0 for each in doubtful):
                return haystack, self._spaced, True
        return _lowered(block) if self._fold else block, self._needles, self._exact

    def absent(self, block: bytes) -> bool:
        """Whether a quick look shows that nothing matches."""
        if self._fold and self._needles:
            block = _lowered(block)
        for needle in self._needles:
            if _find(block, needle) >= 0:
                return False
        return bool(self._needles)

    def sift(self, blocks: list[bytes]) -> list[bytes]:
        """Each block, or nothing in its place if it is `absent`."""
        if not self._needles:
            return blocks
        if self._fold or len(self._needles) > 1:
            return [b"" if self.absent(block) else block for block in blocks]
        needle = self._needles[0]
        return [block if _find(block, needle) >= 0 else b"" for block in blocks]

    def any(self, block: bytes) -> bool:
        """Whether any line matches."""
        if self._needles:
            haystack = _lowered(block) if self._fold else block
            at = max([_find(haystack, needle) for needle in self._needles])
            if at < 0 or self._exact:
                return bool(at >= 0)
            start = block.rfind(self.delimiter, 0, at) + 1
            if self._regex.test(
                block[start : (block.find(self.delimiter, at) + 1 or len(block) + 1) - 1]
            ):
                return True
        if self._regex.flags & LINES and not self._listed:
            if found := self.few(block):
                return bool(found[0])
            glance = (
                block[: max(0, block.rfind(b"\n", 0, _GLANCE))] if len(block) > _GLANCE else b""
            )
            test = self._regex.test
            return bool(glance and test(glance)) or test(block.removesuffix(b"\n"))
        return bool(self.select(block, False, False)[0])

    def select(self, block: bytes, invert: bool, indexed: bool) -> tuple[list[bytes], list[int]]:
        """The lines that match, or that do not, and if `indexed` their places in the block."""
        if found := self.few(block):
            lines, starts = found
            if not invert and not (indexed and lines):
                return lines, []
            indices = list(accumulate(count_between(block, self.delimiter, [0, *starts], starts)))
            if not invert:
                return lines, indices
            lines = self._split(block)
            marks = marked(indices, len(lines)).translate(_OPPOSITE)
        elif self._sweeps and self._anchored and not indexed:
            return self._picked(block, invert), []
        else:
            lines = self._split(block)
            marks = self._marks(block, lines)
            marks = marks.translate(_OPPOSITE) if invert else marks
        return list(compress(lines, marks)), list(compress(count(), marks)) if indexed else []

    def marks(self, block: bytes, lines: Sequence[bytes], invert: bool) -> bytes:
        """A 1 for each of the block's `lines` that `select` would give, and a 0 for any other."""
        if not self._needles or self._crowded(block, 0):
            marks = self._marks(block, lines if isinstance(lines, list) else None)
        else:
            found: list[int] = []
            haystack, needles, exact = self._view(block)
            for needle in needles:
                offsets, at = [0], -1
                while (at := _find(haystack, needle, at + 1)) >= 0:
                    offsets.append(at)
                found += accumulate(count_between(block, self.delimiter, offsets, offsets[1:]))
            if not exact:
                found = list(dict.fromkeys(found))
                found = list(compress(found, self._confirmed(pick(lines, found))))
            marks = marked(found, len(lines))
        return marks.translate(_OPPOSITE) if invert else marks

    def around_matches(self, block: bytes) -> list[bytes]:
        """Runs of lines that hold every match: the matching lines, or if many the whole block."""
        if found := self.few(block):
            return found[0]
        return [block.removesuffix(self.delimiter)] if self.any(block) else []

    def count(self, block: bytes, invert: bool) -> int:
        """How many lines `select` would give."""
        if self._exact and len(self._needles) == 1:
            haystack = _lowered(block) if self._fold else block
            find, needle, delimiter = _find, self._needles[0], self.delimiter
            total = end = 0
            while end >= 0 and (at := find(haystack, needle, end)) >= 0:
                total += 1
                end = find(haystack, delimiter, at)
        elif found := self.few(block):
            total = len(found[0])
        else:
            total = self._marks(block).count(1)
        if not invert:
            return total
        return count_lines(block, self.delimiter) + (not block.endswith(self.delimiter)) - total

    def starts(self, block: bytes) -> list[int]:
        """The offset of each line that matches."""
        if found := self.few(block):
            return found[1]
        lines = self._split(block)
        offsets = list(map(add, accumulate(map(len, lines), initial=0), count()))
        return list(map(offsets.__getitem__, self.select(block, False, True)[1]))

    def _picked(self, block: bytes, invert: bool) -> list[bytes]:
        """One scan from newline to newline, for a pattern that is tied to the start of a line."""
        subject = b"\n" + block.removesuffix(b"\n")
        engine, text = self._regex.tester(subject, OTHER_LINE if invert else MATCHING_LINE)
        return _as_bytes(engine.findall(text))

    def _swept(self, block: bytes, *, bytewise: bool = False) -> bytes:
        """As `_marks` by one scan, or nothing if that cannot be done.

        A match and the rest of its line become a 1, so each newline that is left stands for a 0.
        """
        if not self._sweeps or len(block) <= _SHORT_BLOCK or _find(block, b"\1") >= 0:
            return b""
        if self._anchored:
            subject, shape = b"\n" + block.removesuffix(b"\n"), MATCHING_LINE
        else:
            subject, shape = block if block[-1] == 10 else block + b"\n", LINE_REST
        engine, text = self._regex.tester(subject, shape, bytewise=bytewise)
        if isinstance(text, str):
            left: bytes = engine.sub("\1", text).encode("ascii", "ignore")
        else:
            left = engine.sub(b"\1", text)
        return left.translate(_NEWLINE_AS_ZERO, _NO_MARKS)

    def _split(self, block: bytes) -> list[bytes]:
        lines = block.split(self.delimiter)
        if not lines[-1]:
            lines.pop()
        return lines

    def few(self, block: bytes) -> tuple[list[bytes], list[int]] | None:
        """The matching lines and their offsets, or None if there are too many to jump between."""
        if not self._needles:
            return None
        haystack, needles, exact = self._view(block)
        starts: list[int] = []
        lines: list[bytes] = []
        find, find_back, delimiter = _find, _find_back, self.delimiter
        patience = _SAMPLE
        for needle in needles:
            at = find(haystack, needle)
            while at >= 0:
                start = find_back(block, delimiter, 0, at) + 1
                starts.append(start)
                end = find(block, delimiter, at)
                if end < 0:
                    lines.append(block[start:])
                    break
                lines.append(block[start:end])
                at = find(haystack, needle, end)
                patience -= 1
                if not patience:
                    if len(starts) == _SAMPLE and self._takes_rarer(haystack, needles):
                        return self.few(block)
                    if end - starts[-_SAMPLE] < _SAMPLE * _CLOSE and self._crowded(block, end):
                        return None
                    patience = len(starts) * 3
        if not lines:
            return [], []
        if len(needles) > 1 and len(lines) > 1:
            by_start = dict(zip(starts, lines))  # noqa: B905 - a keyword would double the cost
            starts = sorted(by_start)
            lines = list(map(by_start.__getitem__, starts))
        if exact:
            return lines, starts
        marks = self._confirmed(lines)
        if all(marks):
            return lines, starts
        return list(compress(lines, marks)), list(compress(starts, marks))

    def _takes_rarer(self, haystack: bytes, needles: list[bytes]) -> bool:
        """Changes to the needles that this text has fewest of, if those are far fewer."""
        if len(self._rivals) < 2 or len(haystack) < _FAIR_SAMPLE:
            return False

        def hits(needles: list[bytes]) -> int:
            return sum([_count(haystack, needle, 0, _FAIR_SAMPLE) for needle in needles])

        rarest = min(self._rivals, key=hits)
        if hits(rarest) * 2 >= hits(needles):
            return False
        self._needles = rarest
        return True

    def _crowded(self, block: bytes, near: int) -> bool:
        sample = block[max(0, near - _FAIR_SAMPLE) : near + _FAIR_SAMPLE]
        haystack = _lowered(sample) if self._fold else sample
        hits: int = sum([_count(haystack, needle) for needle in self._needles])
        return hits * (3 if self._exact else 2) > count_lines(haystack, self.delimiter)

    def _marks(self, block: bytes, lines: list[bytes] | None = None) -> bytes:
        """A 1 for each of the block's lines that matches, and a 0 for any other."""
        if self._listed is None and not (self._exact and len(self._needles) == 1):
            return self._swept(block) or bytes(
                map(bool, self._matching(lines or self._split(block)))
            )
        lines = self._split(_lowered(block)) if self._fold else lines or self._split(block)
        if self._listed:
            return bytes(map(bool, self._listed(lines)))
        return bytes(map(stringzilla.contains, lines, repeat(self._needles[0])))

    def _confirmed(self, lines: Sequence[bytes]) -> Sequence[object]:
        """Something true for each of these lines that matches."""
        joined = b"\n".join([*lines, b""]) if len(lines) > _SAMPLE else b""
        if not (marks := self._swept(joined, bytewise=self._sure)):
            return self._matching(list(map(bytes, lines)))
        if not self._sure or 0 not in marks or joined.isascii():
            return marks
        failed = list(compress(count(), marks.translate(_OPPOSITE)))
        wide = [(at, line) for at in failed if not (line := bytes(lines[at])).isascii()]
        checked = bytearray(marks)
        for (at, _), mark in zip(wide, self._matching([line for _, line in wide]), strict=True):
            checked[at] = bool(mark)
        return checked

    def _matching(self, lines: list[bytes]) -> list[Any]:
        """As `_confirmed`, by running the pattern on each line."""
        if not lines:
            return []
        program, joined = self._regex.program, b"".join(lines)
        if len(joined) <= program.safe_length and len(lines) <= _BATCH and not self._tail:
            if self._quick is not None and (program.reads_bytes or joined.isascii()):
                return list(map(self._quick, lines))
            self._quick = program.engine(True, True, 0, TESTING).search
        longest = 0 if program.safe_length >= len(joined) else max(map(len, lines))
        marks = self._tested(program.engine(True, True, longest, TESTING), lines)
        if not (program.reads_bytes or joined.isascii()):
            wide = list(compress(count(), map(not_, map(bytes.isascii, lines))))
            texts = [lines[index].decode("utf-8", "surrogateescape") for index in wide]
            engine = program.engine(False, False, longest, TESTING)
            for index, mark in zip(wide, self._tested(engine, texts), strict=True):
                marks[index] = mark
        return marks

    def _tested(self, engine: re.Pattern[Any], subjects: list[Any]) -> list[Any]:
        test = engine.match if self._anchored else engine.search
        if self._tail:
            return list(map(test, subjects, map((-self._tail).__add__, map(len, subjects))))
        if len(subjects) <= _BATCH:
            return list(map(test, subjects))
        marks: list[Any] = []
        for start in range(0, len(subjects), _BATCH):
            marks += map(bool, map(test, subjects[start : start + _BATCH]))
            check_budget()
        return marks


def _as_bytes(lines: list[Any]) -> list[bytes]:
    if lines and isinstance(lines[0], str):
        return "\n".join(lines).encode("utf-8", "surrogateescape").split(b"\n")
    return lines


def _encoded(words: Iterable[str], encoding: str = "utf-8") -> list[bytes]:
    try:
        return [word.encode(encoding, "surrogateescape") for word in words]
    except UnicodeEncodeError:
        return []


def _lowered(block: bytes) -> bytes:
    return stringzilla.translate(block, _LOWER)  # type: ignore[no-any-return]
