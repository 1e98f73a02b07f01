"""Sort keys: reading `-k`, and cutting each line's key out of it."""

from __future__ import annotations

import re
from typing import Any, NamedTuple, NoReturn

from anyshell.virtual.kernel import Failure
from anyshell.virtual.lib.quoting import curly_quote
from anyshell.virtual.lib.text.buffers import LARGE, count, join_lines, select_fields

from .values import converters

_ALL = bytes(range(256))
_LARGEST = 1 << 30
_BLANKS = b" \t\n"


class Position(NamedTuple):
    field: int
    """Counted from 0."""
    offset: int
    """Bytes into the field. At a key's end, 0 means all of it."""
    skips_blanks: bool


class Definition(NamedTuple):
    start: Position
    end: Position | None
    letters: str

    def inherit(self, letters: str) -> Definition:
        """A key with no option of its own takes those of the command."""
        if self.letters:
            return self
        blanks = "b" in letters
        end = self.end and self.end._replace(skips_blanks=blanks)
        return Definition(self.start._replace(skips_blanks=blanks), end, letters)


WHOLE_LINE = Definition(Position(0, 0, False), None, "")


def parse_key(text: str) -> Definition:
    def refuse(problem: str) -> NoReturn:
        raise Failure(f"{problem}: invalid field specification {curly_quote(text)}", 2)

    def number(rest: str, where: str) -> tuple[int, str]:
        after = rest.lstrip().removeprefix("+").lstrip("0123456789")
        digits = rest.removesuffix(after).lstrip().removeprefix("+")
        if not digits:
            problem = f"invalid count at start of {curly_quote(rest)}"
            raise Failure(f"invalid number {where}: {problem}", 2)
        return int(min(float(digits), _LARGEST)), after

    def position(rest: str, is_start: bool) -> tuple[Position, str, str]:
        field, rest = number(rest, "at field start" if is_start else "after ','")
        if not field:
            refuse("field number is zero")
        offset = int(is_start)
        if rest[:1] == ".":
            offset, rest = number(rest[1:], "after '.'")
            if is_start and not offset:
                refuse("character offset is zero")
        after = rest.lstrip("bdfghiMnRrV")
        letters = rest.removesuffix(after)
        return Position(field - 1, offset - is_start, "b" in letters), letters, after

    start, letters, rest = position(text, True)
    end, more = None, ""
    if rest[:1] == ",":
        end, more, rest = position(rest[1:], False)
    if rest:
        refuse("stray character in field spec")
    return Definition(start, end, letters + more)


class Key:
    """One thing that lines are compared by."""

    __slots__ = (
        "_comparable",
        "_fastest",
        "_ignored",
        "_separator",
        "definition",
        "is_whole_line",
        "reverse",
    )

    def __init__(self, definition: Definition, separator: bytes = b"", salt: bytes = b"") -> None:
        letters = definition.letters
        kinds = sum(map(letters.__contains__, "nghM")) + any(map(letters.__contains__, "VRdi"))
        if kinds > 1:
            shown = "dfghMnRV" if "d" in letters else "fghiMnRV"
            named = "".join(letter for letter in shown if letter in letters)
            raise Failure(f"options '-{named}' are incompatible", 2)
        self.definition = definition
        self.reverse = "r" in letters
        self.is_whole_line = definition[:2] == WHOLE_LINE[:2] and not letters.strip("r")
        self._separator = separator
        self._fastest, self._comparable = converters(letters, salt)
        self._ignored = b""
        if "d" in letters:
            self._ignored = re.sub(rb"[0-9A-Za-z \t\n]", b"", _ALL)
        elif "i" in letters:
            self._ignored = _ALL[:32] + _ALL[127:]

    def values_in(self, block: bytes) -> list[Any] | None:
        """As `values` of a block's lines without making those, or None if it takes them."""
        start, end, letters = self.definition
        if not (self._separator and end) or start[1:] != (0, False) or end.offset:
            return None
        if end.field < start.field or self._ignored or "f" in letters:
            return None
        texts = select_fields(block, self._separator, b"\n", [(start.field, end.field + 1)])
        return self._fastest(texts) if texts and self._fastest else texts

    def values(self, lines: list[bytes], *, comparable: bool = False) -> list[Any]:
        """What to compare for each line. Only `comparable` values may meet another call's."""
        texts = self._texts(lines, comparable)
        if self._ignored:
            texts = [text.translate(None, self._ignored) for text in texts]
        if "f" in self.definition.letters:
            texts = list(map(bytes.upper, texts))
        convert = self._comparable if comparable else self._fastest
        return texts if convert is None else convert(texts)

    def _texts(self, lines: list[bytes], comparable: bool) -> list[bytes]:
        start, end, _ = self.definition
        if start.offset or (end and (end.offset or end.field < start.field)):
            return self._between_offsets(lines)
        if start.field or end:
            lines = self._fields(lines, start.field, end and end.field + 1, comparable)
        return [text.lstrip(_BLANKS) for text in lines] if start.skips_blanks else lines

    def _fields(
        self, lines: list[bytes], first: int, stop: int | None, comparable: bool
    ) -> list[bytes]:
        block = join_lines(lines)
        has_newlines = count(block, b"\n") != len(lines)  # under -z
        separator = self._separator
        sees_spaces = comparable or not {"R", "V"}.isdisjoint(self.definition.letters)
        if not (separator or sees_spaces) and _has_single_spaces(block):
            separator = b" "  # every key then loses the same leading space
        if (
            separator
            and not has_newlines
            and (found := select_fields(block, separator, b"\n", [(first, stop)]))
        ):
            return found
        if self._separator:
            join, splits = separator.join, stop or -1
            return [join(line.split(separator, splits)[first:stop]) for line in lines]
        if has_newlines:
            return self._between_offsets(lines)
        field = rb"[ \t]*+[^ \t\n]*+"
        key = _repeated(field, stop - first) if stop else rb".*+"
        return re.findall(_repeated(field, first) + b"(" + key + rb").*+\n", block)

    def _between_offsets(self, lines: list[bytes]) -> list[bytes]:
        start, end, _ = self.definition
        to_end = b".*" if end is None else self._path_to(end, whole_field=not end.offset)
        source = b"(?=(%b))%b" % (to_end, self._path_to(start, whole_field=False))
        matches: Any = map(re.compile(source, re.DOTALL).match, lines)
        return [found[1][found.end() :] for found in matches]

    def _path_to(self, position: Position, whole_field: bool) -> bytes:
        """A pattern that matches from the start of a line up to a position in it."""
        mark = re.escape(self._separator)
        field = b"[^%b]*+" % mark if mark else rb"[ \t\n]*+[^ \t\n]*+"
        path = _repeated(field + (mark and mark + b"?+"), position.field)
        if whole_field:
            return path + field
        return path + rb"[ \t\n]*+" * position.skips_blanks + b".{0,%d}+" % position.offset


def _has_single_spaces(block: bytes) -> bool:
    if len(block) < LARGE or block.startswith(b" "):
        return False
    return not any(count(block, gap) for gap in (b"\t", b"  ", b"\n "))


def _repeated(pattern: bytes, times: int) -> bytes:
    return pattern * times if times < 16 else b"(?:%b){0,%d}+" % (pattern, times)
