"""awk's printf formats: parsed once, then applied to values of any type."""

import re
from collections.abc import Callable, Sequence
from math import isfinite
from typing import NamedTuple, Protocol

from anyshell.virtual.kernel.caches import remembered
from anyshell.virtual.lib.conversions import Conversion

from .errors import Fatal
from .notations import Big
from .tree import Program
from .values import Value, not_finite, number, numeric, whole

_COUNT = r"(\*(?:[0-9]{1,9}\$)?|[0-9]*)"
_DIRECTIVE = re.compile(
    rf"%(?:([0-9]{{1,9}})\$)?([-+ #0']*){_COUNT}(?:\.(?:-[0-9]+|{_COUNT}))?([hlLjzt]*)(.?)",
    re.DOTALL,
)


class _Run(Protocol):
    program: Program
    encoding: str

    def bounded(self, text: str) -> str: ...


class Directive(NamedTuple):
    letter: str
    flags: str
    width: str | int  # digits, or which argument holds it
    precision: str | int | None
    argument: int
    offset: int  # of its letter in the format
    fixed: Conversion | None  # unless a `*` makes it vary


@remembered(256)
def parse_format(text: str) -> tuple[str | Directive, ...]:
    pieces: list[str | Directive] = []
    styles = set()
    copied = taken = 0

    def argument(position: str | None) -> int:
        nonlocal taken
        styles.add(bool(position))
        if len(styles) > 1:
            raise Fatal("fatal: must use `count$' on all formats or none")
        taken = int(position) if position else taken + 1
        if not taken:
            raise Fatal("fatal: argument index with `$' must be > 0")
        return taken - 1

    for found in _DIRECTIVE.finditer(text):
        position, flags, width, precision, sizes, letter = found.groups()
        if not letter or letter not in "%cdiouxXeEfFgGaAs" or len(set(sizes)) < len(sizes):
            continue  # it is printed as it stands
        pieces.append(text[copied : found.start()] + "%" * (letter == "%"))
        copied = found.end()
        if letter != "%":
            starred = "*" in found[0]
            pieces.append(
                Directive(
                    letter,
                    flags,
                    argument(width[1:-1]) if width.startswith("*") else width,
                    argument(precision[1:-1]) if precision and precision[0] == "*" else precision,
                    argument(position),
                    copied - 1,
                    None if starred else Conversion.parse(flags, width, precision, letter),
                )
            )
    return tuple(filter(None, [*pieces, text[copied:]]))


def format_number(conversion: Conversion, value: float) -> str:
    letter = conversion.letter
    if type(value) is Big and letter in "diuoxXf":
        digits = str(value) if letter in "diuf" else format(int(value), letter)
        if value > 0 and letter in "dif":
            digits = next((sign for sign in "+ " if sign in conversion.flags), "") + digits
        places = 6 if conversion.precision < 0 else conversion.precision
        return conversion.pad(f"{digits}.{'0' * places}" if letter == "f" and places else digits)
    if not isfinite(value):
        word = not_finite(value)
        return conversion.pad(word.upper() if letter.isupper() else word)
    if letter not in "diouxX":
        return conversion.real(value)
    if letter in "di" or -(2.0**63) <= value < 2.0**64:
        return conversion.integer(int(value))
    return Conversion("g", conversion.flags, conversion.width, conversion.precision).real(value)


def format_character(state: _Run, conversion: Conversion, value: Value) -> str:
    code = numeric(value)
    if code is None:
        return conversion.pad(value[:1] or "\0")
    point = whole(code)
    if state.encoding == "utf-8" and 0 <= point < 0x110000 and not 0xD800 <= point < 0xE000:
        return (
            conversion.pad(chr(point)) if point < 128 else _padded_by_bytes(conversion, chr(point))
        )
    return conversion.pad(bytes([point & 255]).decode("ascii", "surrogateescape"))


def _padded_by_bytes(conversion: Conversion, character: str) -> str:
    width = max(0, conversion.width - len(character.encode()) + 1)
    return Conversion("c", conversion.flags, width).pad(character)


def sprintf(state: _Run, string: Callable[[Value], str], text: str, values: Sequence[Value]) -> str:
    pieces = []
    read_number = state.program.notation.number if state.program.notation else number
    for piece in parse_format(text):
        if isinstance(piece, str):
            pieces.append(piece)
            continue
        try:
            value = values[piece.argument]
            conversion = piece.fixed or _starred(piece, values)
        except IndexError:
            raise Fatal(
                f"not enough arguments to satisfy format string\n\t`{text}'\n"
                f"\t{' ' * piece.offset}^ ran out for this one"
            ) from None
        if piece.letter == "s":
            pieces.append(conversion.text(string(value)))
        elif piece.letter == "c":
            pieces.append(format_character(state, conversion, value))
        else:
            pieces.append(format_number(conversion, read_number(value)))
    return state.bounded("".join(pieces))


def _starred(directive: Directive, values: Sequence[Value]) -> Conversion:
    def count(given: str | int) -> int:
        return whole(number(given if isinstance(given, str) else values[given]))

    precision = -1 if directive.precision is None else max(count(directive.precision), -1)
    return Conversion(directive.letter, directive.flags, count(directive.width), precision)
