"""od"""

from __future__ import annotations

import re
import struct
from collections.abc import Callable, Iterable, Sequence
from contextlib import closing
from math import lcm
from typing import Any, NamedTuple

from anyshell.virtual.kernel import Exit, Failure, Process
from anyshell.virtual.lib.conversions import Conversion
from anyshell.virtual.lib.options import Options, command
from anyshell.virtual.lib.quoting import curly_quote
from anyshell.virtual.lib.sizes import InvalidSize, parse_size_in_any_base
from anyshell.virtual.lib.streams import Inputs, Output
from anyshell.virtual.lib.text.dumps import (
    C_ESCAPES,
    CONTROL_NAMES,
    PRINTABLE,
    rows,
    unbroken,
    window,
)

_SHORTHANDS = {
    "a": "a", "b": "o1", "c": "c", "d": "u2", "f": "fF", "i": "dI", "l": "dL", "o": "o2",
    "s": "d2", "x": "x2", "B": "o2", "D": "u4", "e": "fD", "F": "fD", "h": "x2", "H": "x4",
    "I": "dL", "L": "dL", "O": "o4", "X": "x4",
}  # fmt: skip
_ADDRESSES = {"o": "%07o", "d": "%07d", "x": "%06x", "n": ""}


class _Type(NamedTuple):
    size: int
    width: int
    conversion: str
    """Follows `%` and a width. A digit count, such as `.3o`, or `s` for ready-made text."""
    values: Callable[[bytes], Sequence[Any]]
    with_text: bool


@command(
    "od [OPTION]... [FILE]...",
    "Dump the FILEs as numbers or characters. A TYPE is a (names), c (characters), or d, f, o, u\n"
    "or x and a size in bytes. A z after it adds the text.",
    {
        "-A --address-radix=RADIX": "show offsets in d, o or x, or n for none",
        "--endian=ORDER": "big or little",
        "-j --skip-bytes=BYTES": "skip this much first",
        "-N --read-bytes=BYTES": "dump at most this much",
        "-S=BYTES": "print the NUL-ended strings of at least this length",
        "--strings[=BYTES]": "the same, with 3 by default",
        "-t --format=TYPE": "how to show the bytes; may be repeated",
        "-v --output-duplicates": "do not put * for repeated lines",
        "-w[=BYTES]": "bytes in a line: 16, or 32 for a bare -w",
        "--width[=BYTES]": "the same as -w",
        "--traditional": None,
        **{f"-{letter}": f"the same as -t {meaning}" for letter, meaning in _SHORTHANDS.items()},
    },
    differences="there is no type fL.",
)
def od(process: Process, options: Options) -> int:
    order = options.choice("endian", {"little": "<", "big": ">"}, "<")
    types = [
        kind
        for key, value in options.ordered
        if key == "format" or key in _SHORTHANDS
        for kind in _parse_types(process, _SHORTHANDS.get(key, value), order)
    ]
    radix = options.get("address-radix", "o")[:1]
    if radix not in _ADDRESSES:
        raise Failure(
            f"invalid output address radix '{radix}'; it must be one character from [doxn]"
        )
    skip, names = _amount(options, "skip-bytes", "-j") or 0, options.operands
    if 0 < len(names) < 3 and (old := _old_offset(names)) is not None:
        skip, names = old, names[:-1]
    inputs = Inputs(process, names)
    chunks = window(process, inputs, skip, _amount(options, "read-bytes", "-N"), must_reach=True)
    with closing(chunks), Output(process) as output:
        if key := options.last("S", "strings"):
            if types:
                raise Failure("no type may be specified when dumping strings")
            least = _amount(options, key, "-S") if options[key] else 3
            _strings(process, output, chunks, skip, least or 0, _ADDRESSES[radix])
            return inputs.status
        types = types or _parse_types(process, "o2", order)
        width = _line_width(process, options, lcm(*(kind.size for kind in types)))
        show = _line_printer(types, width, _ADDRESSES[radix])
        offset = skip
        for offset, row in rows(chunks, width, skip, "output-duplicates" not in options):
            if row != b"":
                output.print("*" if row is None else show(offset, row))
        if radix != "n" and (offset or not inputs.status or any(map(process.exists, names))):
            output.print(_ADDRESSES[radix] % offset)
    return inputs.status


def _amount(options: Options, key: str, flag: str) -> int | None:
    if key not in options:
        return None
    text = options[key]
    try:
        return parse_size_in_any_base(text)
    except InvalidSize as error:
        raise Failure(error.about(flag, text)) from None


def _old_offset(operands: list[str]) -> int | None:
    """A last operand such as `+20`, which is octal."""
    sign = r"\+" if len(operands) == 1 else r"\+?"
    found = re.fullmatch(sign + r"(?:0[xX]([0-9a-fA-F]+)|([0-7]+)(b?))", operands[-1])
    if found is None:
        return None
    return int(found[1], 16) if found[1] else int(found[2], 8) * (512 if found[3] else 1)


def _line_width(process: Process, options: Options, unit: int) -> int:
    key = options.last("w", "width")
    if key is None:
        return max(unit, 16 // unit * unit)
    width = (_amount(options, key, "-w") or 0) if options[key] else 32
    process.reserve(width * 32)
    if not width or width % unit:
        process.error(f"warning: invalid width {width}; using {unit} instead")
        return unit
    return width


def _parse_types(process: Process, text: str, order: str) -> list[_Type]:
    types = []
    for letter, size, trailer, stray in re.findall(
        r"([acdfoux])((?<=[doux])[CSIL]|(?<=f)[FDL]|(?<![ac])[0-9]{1,9}|)(z?)|(.)", text, re.DOTALL
    ):
        if stray:
            raise Failure(f"invalid character '{stray}' in type string {curly_quote(text)}")
        sizes = {"F": 4, "D": 8, "L": 16, "": 8} if letter == "f" else {"C": 1, "S": 2, "L": 8}
        count = int(size) if size.isdigit() else sizes.get(size, 4)
        if letter in "ac":
            types.append(_character_type(letter, bool(trailer)))
        elif letter == "f" and count == 16:
            process.report("the type fL is not supported in this sandbox")
            raise Exit(1)
        elif letter == "f" and count in (4, 8):
            types.append(_float_type(count, order, bool(trailer)))
        elif letter != "f" and count in (1, 2, 4, 8):
            types.append(_integer_type(letter, count, order, bool(trailer)))
        else:
            kind = "floating point" if letter == "f" else "integral"
            raise Failure(
                f"invalid type string {curly_quote(text)};\n"
                f"this system doesn't provide a {count}-byte {kind} type"
            )
    return types


def _character_type(letter: str, with_text: bool) -> _Type:
    if letter == "a":
        table = [*CONTROL_NAMES.split(), *map(chr, range(33, 127)), "del"] * 2
    else:
        table = [chr(byte) if 32 <= byte < 127 else f"{byte:03o}" for byte in range(256)]
        for byte, escape in C_ESCAPES.items():
            table[byte] = "\\" + escape
    return _Type(1, 3, "s", lambda row: [table[byte] for byte in row], with_text)


def _integer_type(letter: str, size: int, order: str, with_text: bool) -> _Type:
    code = {1: "B", 2: "H", 4: "I", 8: "Q"}[size]
    if letter == "d":
        code, width = code.lower(), len(str(-1 << size * 8 - 1))
    else:
        width = len(format((1 << size * 8) - 1, letter.replace("u", "d")))

    def values(row: bytes) -> Sequence[int]:
        return struct.unpack(f"{order}{len(row) // size}{code}", row)

    return _Type(size, width, "d" if letter in "du" else f".{width}{letter}", values, with_text)


def _float_type(size: int, order: str, with_text: bool) -> _Type:
    layout = struct.Struct(order + ("f" if size == 4 else "d"))
    fewest, most, smallest = (6, 9, 2.0**-126) if size == 4 else (15, 17, 2.0**-1022)

    def shortest(value: float) -> str:
        for digits in range(1 if abs(value) < smallest else fewest, most):
            text = Conversion("g", precision=digits).real(value)
            if abs(float(text)) < 3.4028235e38 or size == 8:
                (again,) = layout.unpack(layout.pack(float(text)))
                if again == value:
                    return text
        return Conversion("g", precision=most).real(value)

    def values(row: bytes) -> Sequence[str]:
        return [shortest(value) for (value,) in layout.iter_unpack(row)]

    return _Type(size, 15 if size == 4 else 24, "s", values, with_text)


def _line_printer(types: list[_Type], width: int, address: str) -> Callable[[int, bytes], str]:
    """Types of different sizes are padded so that their columns line up."""
    span = max((kind.width + 1) * (width // kind.size) for kind in types)
    layouts = []
    for kind in types:
        fields = width // kind.size
        pad = span - kind.width * fields
        widths = [
            kind.width + pad * n // fields - pad * (n - 1) // fields for n in range(fields, 0, -1)
        ]
        cells = [f"%{cell}{kind.conversion}" for cell in widths]
        layouts.append((kind, cells, "".join(cells)))
    indent = "\n" + " " * len(address and address % 0)

    def show(offset: int, row: bytes) -> str:
        lines = []
        for kind, cells, whole in layouts:
            if len(row) == width:
                line = whole % tuple(kind.values(row))
            else:
                values = kind.values(row + bytes(-len(row) % kind.size))
                line = "".join(cells[: len(values)]) % tuple(values)
            if kind.with_text:
                blank = len(cells) - -(-len(row) // kind.size)
                gap = blank * kind.width + (span - kind.width * len(cells)) * blank // len(cells)
                line += f"{' ' * gap}  >{row.translate(PRINTABLE).decode()}<"
            lines.append(line)
        return (address and address % offset) + indent.join(lines)

    return show


def _strings(
    process: Process, output: Output, chunks: Iterable[bytes], start: int, least: int, address: str
) -> None:
    for offset, data in unbroken(process, chunks, bytes(range(32, 127)), start):
        for found in re.finditer(rb"(?<![ -~])([ -~]{%d,}+)\0" % min(least, 1 << 30), data):
            prefix = address and address % (offset + found.start()) + " "
            output.print(prefix + found[1].decode())
