"""join"""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator
from itertools import chain

from anyshell.virtual.kernel import Failure, OpenFile, Process
from anyshell.virtual.lib.operands import limit_operands
from anyshell.virtual.lib.options import OPERAND, Options, UsageError, command
from anyshell.virtual.lib.quoting import curly_quote, quote
from anyshell.virtual.lib.streams import INTO_WORDS, Output, blocks, decode, encode, split_lines
from anyshell.virtual.lib.text.arguments import ZERO_TERMINATED, open_or_fail, terminator
from anyshell.virtual.lib.text.sortedness import ORDER_OPTIONS, OrderCheck

_Fields = list[bytes]
_Record = tuple[bytes, _Fields]
"""A line's key and all of its fields."""


@command(
    "join [OPTION]... FILE1 FILE2",
    "Print a line for each pair of lines with the same key. Both files must be sorted by it.",
    {
        "-a=FILENUM": "also print the lines of file 1 or 2 that have no partner",
        "-e=STRING": "what stands for a missing field",
        "-i --ignore-case": "take upper and lower case as equal",
        "-j=FIELD": "the same as -1 FIELD -2 FIELD",
        "-o=FORMAT": "the fields to print, such as 0,1.2,2.2 where 0 is the key, or auto",
        "-t=CHAR": "what separates fields, instead of blanks",
        "-v=FILENUM": "only the lines of file 1 or 2 that have no partner",
        "-1=FIELD": "the key's field in file 1",
        "-2=FIELD": "the key's field in file 2",
        **ORDER_OPTIONS,
        "--header": "join the first lines, whatever their keys",
        **ZERO_TERMINATED,
    },
)
def join(process: Process, options: Options) -> int:
    names, formats = _files_and_formats(options)
    key_fields = _key_field(options, "1"), _key_field(options, "2")
    separator, end = _separator(options), terminator(options)
    unpaired = {_file_number(text) for text in options.all("a") + options.all("v")}
    layout = _Layout(key_fields, formats, encode(options.get("e", "")), separator, end)
    if len(names) > 2:
        raise UsageError(f"extra operand {quote(names[2])}")
    limit_operands(names, 2, 2)
    if names == ["-", "-"]:
        raise Failure("both files cannot be standard input")
    with (
        open_or_fail(process, names[0]) as first,
        open_or_fail(process, names[1]) as second,
        Output(process) as output,
    ):
        check = OrderCheck(process, options, output)
        left, right = (
            _records(process, file, names[side], side, key_fields[side], options, check)
            for side, file in enumerate((first, second))
        )
        heads = next(left, None), next(right, None)
        if "auto" in formats and not layout.columns:
            layout.fit(*(head[1] if head else [] for head in heads))
        if "header" in options and any(heads):
            output.write(layout.line(*(head and head[1] for head in heads)))
            heads = next(left, None), next(right, None)
        _pair(left, right, heads, unpaired, "v" not in options, layout.line, check, output)
    return check.finish()


def _files_and_formats(options: Options) -> tuple[list[str], list[str]]:
    """Words after -o are more of its format, as long as two files remain."""
    spare = len(options.operands) - 2
    names, formats = [], []
    follows_format = False
    for key, value in options.ordered:
        follows_format = key == "o" or (follows_format and key == OPERAND and spare > 0)
        if follows_format:
            formats.append(value)
            spare -= key == OPERAND
        elif key == OPERAND:
            names.append(value)
    return names, formats


def _field_number(text: str) -> int:
    if not re.fullmatch(r"\+?0*[1-9][0-9]*", text):
        raise Failure(f"invalid field number: {curly_quote(text)}")
    return int(min(float(text), 1 << 40)) - 1


def _key_field(options: Options, key: str) -> int:
    given = [_field_number(value) for name, value in options.ordered if name in (key, "j")]
    for number in given:
        if number != given[0]:
            raise Failure(f"incompatible join fields {given[0] + 1}, {number + 1}")
    return given[0] if given else 0


def _file_number(text: str) -> int:
    if text not in ("1", "2"):
        raise Failure(f"invalid field number: {curly_quote(text)}")
    return int(text) - 1


def _separator(options: Options) -> bytes | None:
    if "t" not in options:
        return None
    if len(set(options.all("t"))) > 1:
        raise Failure("incompatible tabs")
    separator = b"\0" if options["t"] == "\\0" else encode(options["t"]) or b"\n"
    if len(separator) > 1:
        raise Failure(f"multi-character tab {curly_quote(options['t'])}")
    return separator


def _split_on_blanks(line: bytes) -> _Fields:
    """Blanks at the end of a line leave one more, empty field."""
    line = line.lstrip(b" \t\n")
    return re.split(rb"[ \t\n]+", line) if line else []


def _records(
    process: Process,
    file: OpenFile,
    name: str,
    side: int,
    key_field: int,
    options: Options,
    check: OrderCheck,
) -> Iterator[_Record]:
    separator, end = _separator(options), terminator(options)
    fold, first_checked = "ignore-case" in options, 2 + ("header" in options)
    previous, number = b"", 0
    for block in blocks(process, file, end, INTO_WORDS):
        plain = not any(mark in block for mark in (b"\r", b"\v", b"\f", b" " + end, b"\t" + end))
        split = bytes.split if plain and block.endswith(end) else _split_on_blanks
        for line in split_lines(block, end):
            fields = split(line) if separator is None else line.split(separator) if line else []
            key = fields[key_field] if key_field < len(fields) else b""
            if fold:
                key = key.upper()
            number += 1
            if key < previous and number >= first_checked:
                check.found_disorder(side, f"{name}:{number}: is not sorted: {decode(line)}")
            previous = key
            yield key, fields


class _Layout:
    """Which fields make up a line of output."""

    def __init__(
        self,
        key_fields: tuple[int, int],
        formats: list[str],
        filler: bytes,
        separator: bytes | None,
        end: bytes,
    ) -> None:
        self.key_fields = key_fields
        self.filler = filler
        self.separator = separator or b" "
        self.end = end
        words = chain.from_iterable(re.split("[, \t]", text) for text in formats if text != "auto")
        self.columns = [self._column(word) for word in words]
        """Each a side and a field, where side 2 is the key."""

    @staticmethod
    def _column(word: str) -> tuple[int, int]:
        if word == "0":
            return 2, 0
        if word[:1] not in ("0", "1", "2"):
            raise Failure(f"invalid file number in field spec: {curly_quote(word)}")
        if word[:2] not in ("1.", "2."):
            raise Failure(f"invalid field specifier: {curly_quote(word)}")
        return int(word[0]) - 1, _field_number(word[2:])

    def fit(self, *first_lines: _Fields) -> None:
        self.columns = [(2, 0)] + [
            (side, field)
            for side, fields in enumerate(first_lines)
            for field in range(len(fields))
            if field != self.key_fields[side]
        ]

    def line(self, left: _Fields | None, right: _Fields | None) -> bytes:
        one, two = self.key_fields
        if left is None:
            left, right = [], right or []
            key = right[two : two + 1]
        else:
            key, right = left[one : one + 1], right or []
        if self.columns:
            sides = left, right, key
            fields = [sides[at][n] if n < len(sides[at]) else b"" for at, n in self.columns]
        else:
            fields = (key or [b""]) + left[:one] + left[one + 1 :] + right[:two] + right[two + 1 :]
        if self.filler:
            fields = [field or self.filler for field in fields]
        return self.separator.join(fields) + self.end


def _pair(
    lefts: Iterator[_Record],
    rights: Iterator[_Record],
    heads: tuple[_Record | None, _Record | None],
    unpaired: set[int],
    paired: bool,
    line: Callable[[_Fields | None, _Fields | None], bytes],
    check: OrderCheck,
    output: Output,
) -> None:
    left, right = heads
    while left and right:
        key = left[0]
        if key == right[0]:
            ones, twos = [left[1]], [right[1]]
            while (left := next(lefts, None)) and left[0] == key:
                ones.append(left[1])
            while (right := next(rights, None)) and right[0] == key:
                twos.append(right[1])
            for one in ones if paired else ():
                for two in twos:
                    output.write(line(one, two))
            continue
        if key < right[0]:
            if 0 in unpaired:
                output.write(line(left[1], None))
            left = next(lefts, None)
        else:
            if 1 in unpaired:
                output.write(line(None, right[1]))
            right = next(rights, None)
        check.saw_unpaired = True
    for _, fields in chain([left], lefts) if left else ():
        if 0 in unpaired:
            output.write(line(fields, None))
    for _, fields in chain([right], rights) if right else ():
        if 1 in unpaired:
            output.write(line(None, fields))
