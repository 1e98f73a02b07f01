"""Cuts a file into records by RS, a batch at a time, and a batch into columns of fields."""

import re
from codecs import utf_8_decode
from collections.abc import Callable, Sequence
from itertools import chain
from operator import itemgetter
from typing import Any

from anyshell.virtual.kernel import OpenFile, Process
from anyshell.virtual.patterns import Regex

from .splitters import FIELD_COUNT, LAST_FIELD, Splitter

# One character, a regex, or "" for paragraphs.
Separator = str | Regex
_MOST_SCANNED = 99
_WORTH_A_REGEX = 16_384
_LONG_RECORD = 1 << 20


class Batch:
    """Some records. Where one character ends them all, they stay one string until needed."""

    __slots__ = ("_ends", "_records", "complete", "count", "end", "text")

    def __init__(self, text: str = "", end: str = "\n", complete: bool = True) -> None:
        self.text = text
        self.end = end
        self.complete = complete  # otherwise the last `end` was not in the file
        self.count = _count(text, end)
        self._records: list[str] | None = None
        self._ends: list[str] | None = None

    @classmethod
    def of(cls, records: list[str], ends: list[str]) -> "Batch":
        batch = cls()
        batch._records, batch._ends, batch.count = records, ends, len(records)
        return batch

    def records(self) -> list[str]:
        if self._records is None:
            self._records = self.text.split(self.end)
            self._records.pop()
        return self._records

    def ends(self) -> list[str]:
        if self._ends is None:
            self._ends = [self.end] * self.count
            if not self.complete:
                self._ends[-1] = ""
        return self._ends

    def last(self) -> str:
        if self._records is None:
            return self.text[self.text.rfind(self.end, 0, -1) + 1 : -1]
        return self._records[-1]

    def fields(self, splitter: Splitter, wanted: Sequence[int]) -> list[list[Any]]:
        """A column for each of the wanted fields, whose numbers are in rising order."""
        if columns := self._scan(splitter, wanted):
            return columns
        most = wanted[-1] if wanted[-1] < LAST_FIELD else -1
        rows = list(splitter.rows(self.records(), most))
        return [self._column(rows, number) for number in wanted]

    def _column(self, rows: list[list[str]], number: int) -> list[Any]:
        if number == FIELD_COUNT:
            return list(map(len, rows))
        index = -1 if number == LAST_FIELD else number - 1
        try:
            return list(map(itemgetter(index), rows))
        except IndexError:
            if number == LAST_FIELD:  # with no fields, $NF is $0
                return [(row or [text])[-1] for row, text in zip(rows, self.records(), strict=True)]
            return [row[index] if len(row) >= number else "" for row in rows]

    def _scan(self, splitter: Splitter, wanted: Sequence[int]) -> list[list[str]] | None:
        """Lifts the columns out in one pass, making no string for any other field."""
        if len(self.text) < _WORTH_A_REGEX or self.end != "\n":
            return None
        if any(_MOST_SCANNED < number != LAST_FIELD for number in wanted):
            return None
        stride = len(wanted) + 1
        for pattern in splitter.line_patterns(self.text, wanted):
            # The alternative swallows all that follows a failure, which keeps the scan linear.
            parts = re.split(pattern + "|(?s:.+)", self.text)
            if len(parts) == self.count * stride + 1 and parts[-2] is not None:
                return [parts[start::stride] for start in range(1, stride)]
        return None


def _count(text: str, character: str) -> int:
    if len(text) < _WORTH_A_REGEX or not (text.isascii() and character.isascii()):
        return text.count(character)
    import stringzilla

    return int(stringzilla.count(text, character))


_NO_RECORDS = Batch()


class Reader:
    __slots__ = (
        *("_batch", "_encoding", "_ended", "_process", "_rest", "_separator", "_taken"),
        *("_undecoded", "_wanted", "file"),
    )

    def __init__(
        self, process: Process, file: OpenFile, encoding: str, separator: Callable[[], Separator]
    ) -> None:
        self.file = file
        self._process = process
        self._encoding = encoding
        self._undecoded = b""  # the start of a character that the last read cut short
        self._wanted = separator
        self._separator = separator()
        self._batch = _NO_RECORDS
        self._taken = 0
        self._rest = ""
        self._ended = False

    def record(self) -> tuple[str, str] | None:
        """The next record, and the text that ended it."""
        batch, index = self._batch, self._taken
        if index == batch.count or self._separator is not self._wanted():
            batch, index = self.batch(), 0
            if not batch.count:
                return None
        self._taken = index + 1
        return batch.records()[index], batch.ends()[index]

    def batch(self) -> Batch:
        """The next records. There are none only at the end of the file."""
        old, index = self._batch, self._taken
        if index < old.count:
            pairs = zip(old.records()[index:], old.ends()[index:], strict=True)
            self._rest = "".join(chain.from_iterable(pairs)) + self._rest
        self._separator = self._wanted()
        while not (batch := self._cut()).count and not self._ended:
            self._read()
        self._batch, self._taken = batch, batch.count
        return batch

    def _read(self) -> None:
        """Reads on. A long record is doubled each time, so that it is not searched too often."""
        pieces = [self._rest]
        size = held = len(self._rest)
        while True:
            data = self.file.read()
            self._ended = not data
            pieces.append(self._decode(data))
            size += len(data)
            self._process.reserve(size)
            self._process.check()
            if self._ended or held < _LONG_RECORD or size > 2 * held:
                break
        self._rest = "".join(pieces)

    def _decode(self, data: bytes) -> str:
        if self._encoding != "utf-8":
            return data.decode(self._encoding, "surrogateescape")
        data = self._undecoded + data
        text, used = utf_8_decode(data, "surrogateescape", self._ended)
        self._undecoded = data[used:]
        return text

    def _cut(self) -> Batch:
        text, separator = self._rest, self._separator
        if not text:
            return _NO_RECORDS
        if isinstance(separator, str) and separator:
            if self._ended and text[-1] != separator:
                self._rest = ""
                return Batch(text + separator, separator, complete=False)
            end = text.rfind(separator) + 1
            self._rest = text[end:]
            return Batch(text[:end], separator)
        if isinstance(separator, str):
            text = text.lstrip("\n")
        matches = separator.finditer(text) if separator else re.finditer(r"\n\n+|\n\Z", text)
        records, ends, start = [], [], 0
        for found in matches:
            # More input could make a match at the very end longer.
            if found[0] and (self._ended or found.end() < len(text)):
                records.append(text[start : found.start()])
                ends.append(found[0])
                start = found.end()
        self._rest = text[start:]
        if self._ended and self._rest:
            records.append(self._rest)
            ends.append("")
            self._rest = ""
        return Batch.of(records, ends)
