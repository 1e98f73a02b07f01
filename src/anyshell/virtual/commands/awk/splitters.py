"""The ways to cut text into fields: FS, FIELDWIDTHS, FPAT, split() and patsplit()."""

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise, repeat

from anyshell.virtual.patterns import Regex

from .errors import Fatal

# Fields, and the separators by their subscripts in split()'s fourth argument.
Parts = tuple[list[str], Iterable[tuple[int, str]]]

# Numbers for `$NF` and `NF` among those of fields, which they sort after.
LAST_FIELD = 1 << 32
FIELD_COUNT = LAST_FIELD + 1
_WORTH_A_LOOK = 8
FIELD_GROWTH = 16
"""Bytes to allow for each character of a long text that is split into fields."""

# What `str.split` takes for white space and awk does not.
_ODD_ASCII_SPACES = "\r\v\f\x1c\x1d\x1e\x1f"
_ODD_SPACES = "\x85\xa0\u1680\u2028\u2029\u202f\u205f\u3000" + "".join(map(chr, range(8192, 8203)))


class Splitter:
    __slots__ = ()

    def split(self, text: str) -> list[str]:
        raise NotImplementedError

    def parts(self, text: str) -> Parts:
        return self.split(text), ()

    def rows(self, records: list[str], most: int) -> Iterator[list[str]]:
        """The fields of each record. Unless `most` is -1, only that many need be right.

        They are made as they are taken, since thousands of lists at once keep the collector busy.
        """
        return map(self.split, records)

    def line_patterns(self, text: str, wanted: Sequence[int]) -> list[str]:
        """Regexes, the quickest first, for a line of `text` that capture the wanted fields.

        Where one does not suit a line, it fails or runs into the next line.
        """
        return []


def _capturing(wanted: Sequence[int], mark: str, times: str, separator: str) -> str:
    """Fields are runs without `mark`. Excluding one character only is several times faster."""
    field, last = f"[^{mark}]{times}", rf"([^{mark}\n]{times})"
    numbered = [number for number in wanted if number != LAST_FIELD]
    pieces = [f"({field})" if n in numbered else field for n in range(1, max(numbered, default=0))]
    start = separator.join([*pieces, last]) if numbered else ""
    return start + (rf"[^\n]*[{mark}]{last}\n" if LAST_FIELD in wanted else r"[^\n]*+\n")


def _single_marks(text: str, wanted: Sequence[int], separator: str, times: str) -> list[str]:
    """If the first line has fields to spare, the last one wanted need not look out for its end."""
    mark = re.escape(separator)
    careful = _capturing(wanted, mark, times, mark)
    if text.count(separator, 0, text.find("\n")) < max(wanted):
        return [careful]
    return [careful.replace(rf"([^{mark}\n]", f"([^{mark}]"), careful]


class Blanks(Splitter):
    __slots__ = ()

    def split(self, text: str) -> list[str]:
        if text.isprintable():
            return text.split()
        return list(filter(None, text.replace("\t", " ").replace("\n", " ").split(" ")))

    def parts(self, text: str) -> Parts:
        gaps = enumerate(re.split(r"[^ \t\n]+", text))
        return self.split(text), [(number, gap) for number, gap in gaps if gap]

    def rows(self, records: list[str], most: int) -> Iterator[list[str]]:
        text = "".join(records)
        odd = _ODD_ASCII_SPACES if text.isascii() else _ODD_ASCII_SPACES + _ODD_SPACES
        if any(map(text.__contains__, odd)):
            return super().rows(records, most)
        return map(str.split, records, repeat(None), repeat(most))

    def line_patterns(self, text: str, wanted: Sequence[int]) -> list[str]:
        if "\t" in text:
            return []
        general = " *+" + _capturing(wanted, " ", "++", " ++")
        return [*_single_marks(text, wanted, " ", "++"), general]


class Characters(Splitter):
    __slots__ = ()

    def split(self, text: str) -> list[str]:
        return list(text)

    def parts(self, text: str) -> Parts:
        return list(text), [(number, "") for number in range(1, len(text))]


class Literal(Splitter):
    __slots__ = ("separator",)

    def __init__(self, separator: str) -> None:
        self.separator = separator

    def split(self, text: str) -> list[str]:
        return text.split(self.separator) if text else []

    def parts(self, text: str) -> Parts:
        fields = self.split(text)
        return fields, [(number, self.separator) for number in range(1, len(fields))]

    def rows(self, records: list[str], most: int) -> Iterator[list[str]]:
        if not all(records):
            return super().rows(records, most)
        return map(str.split, records, repeat(self.separator), repeat(most))

    def line_patterns(self, text: str, wanted: Sequence[int]) -> list[str]:
        if len(self.separator) > 1 or self.separator == "\n":
            return []
        return _single_marks(text, wanted, self.separator, "*+")


class Separators(Splitter):
    __slots__ = ("regex",)

    def __init__(self, regex: Regex) -> None:
        self.regex = regex

    def split(self, text: str) -> list[str]:
        return self.regex.split(text) if text else []

    def parts(self, text: str) -> Parts:
        return self.split(text), enumerate(self.regex.findall(text), 1)

    def rows(self, records: list[str], most: int) -> Iterator[list[str]]:
        regex = self.regex
        if len(records) > _WORTH_A_LOOK and not (regex.nullable or regex.groups) and all(records):
            engine, longest, ascii_only = regex.direct(positions=True)
            if max(map(len, records)) <= longest and not (
                ascii_only and not "".join(records).isascii()
            ):
                return map(engine.split, records, repeat(max(most, 0)))
        return super().rows(records, most)

    def line_patterns(self, text: str, wanted: Sequence[int]) -> list[str]:
        members, repeats = self.regex.program.character_run
        if not members or "\n" in members:
            return []
        mark = re.escape(members)
        return [_capturing(wanted, mark, "*+", f"[{mark}]" + "++" * repeats)]


class Contents(Splitter):
    """The regex describes the fields, not what is between them."""

    __slots__ = ("regex",)

    def __init__(self, regex: Regex) -> None:
        self.regex = regex

    def split(self, text: str) -> list[str]:
        return [found[0] for found in self.regex.finditer(text)] if text else []

    def parts(self, text: str) -> Parts:
        if not text:
            return [], ()
        spans = [found.span() for found in self.regex.finditer(text)]
        edges = pairwise([(0, 0), *spans, (len(text), 0)])
        gaps = [text[before[1] : after[0]] for before, after in edges]
        return [text[start:end] for start, end in spans], enumerate(gaps)


class Widths(Splitter):
    __slots__ = ("spans",)

    def __init__(self, widths: str) -> None:
        self.spans: list[tuple[int, int, int | None]] = []
        words = widths.split()
        position = 0
        for number, word in enumerate(words, 1):
            found = re.fullmatch(r"(?:\+?0*([1-9][0-9]{0,9}):)?(?:\+?0*([1-9][0-9]{0,9})|\*)", word)
            if not found:
                near = " ".join(words[number - 1 :])
                raise Fatal(f"invalid FIELDWIDTHS value, for field {number}, near `{near}'")
            if not found[2] and number < len(words):
                raise Fatal("`*' must be the last designator in FIELDWIDTHS")
            start = position + int(found[1] or 0)
            end = start + int(found[2] or 0)
            self.spans.append((position, start, end if found[2] else None))
            position = end

    def split(self, text: str) -> list[str]:
        return [text[start:end] for reached, start, end in self.spans if reached < len(text)]
