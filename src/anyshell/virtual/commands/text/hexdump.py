"""hexdump and hd. The built-in displays are written in its own language of formats."""

from __future__ import annotations

import re
import struct
from collections.abc import Callable
from contextlib import closing
from stat import S_IFREG
from typing import NamedTuple

from anyshell.virtual.kernel import Failure, Process
from anyshell.virtual.lib.conversions import Conversion, parse_integer
from anyshell.virtual.lib.options import Options, command
from anyshell.virtual.lib.sizes import InvalidSize, parse_size
from anyshell.virtual.lib.streams import Inputs, Output, decode
from anyshell.virtual.lib.text.arguments import UTIL_LINUX, open_or_fail
from anyshell.virtual.lib.text.dumps import C_ESCAPES, CONTROL_NAMES, PRINTABLE, rows, window


def _display(unit: str) -> list[str]:
    return [r'"%07.7_Ax\n"', rf'"%07.7_ax " {unit} "\n"']


_DEFAULT = _display('8/2 "%04x "')
_DISPLAYS = {
    "one-byte-octal": _display('16/1 "%03o "'),
    "one-byte-char": _display('16/1 "%3_c "'),
    "canonical": [
        r'"%08.8_Ax\n"',
        '"%08.8_ax  " 8/1 "%02x " "  " 8/1 "%02x "',
        r'"  |" 16/1 "%_p" "|\n"',
    ],
    "two-bytes-decimal": _display('8/2 "  %05u "'),
    "two-bytes-octal": _display('8/2 " %06o "'),
    "two-bytes-hex": _display('8/2 "   %04x "'),
}
_OPTIONS = {
    "-b --one-byte-octal": "each byte in octal",
    "-c --one-byte-char": "each byte as a character",
    "-C --canonical": "bytes in hexadecimal, and the text beside them",
    "-d --two-bytes-decimal": "pairs of bytes in decimal",
    "-o --two-bytes-octal": "pairs of bytes in octal",
    "-x --two-bytes-hex": "pairs of bytes in hexadecimal",
    "-e --format=FORMAT": """units of the form COUNT/BYTES "PRINTF-FORMAT\"""",
    "-f --format-file=FILE": "take formats from FILE, one in each line",
    "-n --length=LENGTH": "dump only this many bytes",
    "-s --skip=OFFSET": "skip this many bytes first",
    "-v --no-squeezing": "do not put * for repeated lines",
    "-L --color[=WHEN]": None,
}
_UNIT = r'\s*(?:([0-9]{1,9})\s*)?(?:/\s*([0-9]{1,9})\s*)?"((?:[^"\\]|\\.)*)"\s*'
_DIRECTIVE = r"%([-+ #0]*)([0-9]*)(?:\.([0-9]*))?(_[aA].|_.|.?)"
_MEANINGS = {letter: chr(byte) for byte, letter in C_ESCAPES.items() if byte}


class _Cell(dict[bytes, str]):
    """Renders one conversion and the text around it, remembering the results for short values."""

    def __init__(self, before: str, conversion: Conversion, size: int, after: str) -> None:
        self.before, self.conversion, self.size, self.after = before, conversion, size, after

    def __missing__(self, data: bytes) -> str:
        shown = self._render(data.ljust(self.size, b"\0")) if data else self.conversion.pad("")
        text = self.before + shown + self.after
        if self.size <= 2:
            self[data] = text
        return text

    def _render(self, data: bytes) -> str:
        conversion, letter, byte = self.conversion, self.conversion.letter, data[0]
        if letter in "diouxX":
            return conversion.integer(int.from_bytes(data, "little", signed=letter in "di"))
        if letter in "eEfgG":
            return conversion.real(struct.unpack("<f" if len(data) == 4 else "<d", data)[0])
        if letter in "cs":
            return conversion.text_by_bytes(decode(data if letter == "c" else data.split(b"\0")[0]))
        if letter == "_p" or 32 <= byte < 127:
            return conversion.pad(chr(PRINTABLE[byte]))
        if letter == "_c":
            return conversion.pad("\\" + C_ESCAPES[byte] if byte in C_ESCAPES else f"{byte:03o}")
        names = CONTROL_NAMES.replace(" nl ", " lf ").split()
        return conversion.pad(names[byte] if byte < 32 else "del" if byte == 127 else f"{byte:x}")


class _Unit(NamedTuple):
    repeats: int | None
    cells: list[_Cell]

    @property
    def size(self) -> int:
        return sum(cell.size for cell in self.cells)


def _cell_size(letter: str, given: int, precision: int) -> int:
    if re.fullmatch("_[aA][dox]", letter):
        return 0
    if letter == "s":
        if not given and precision < 1:
            raise Failure("%s requires a precision or a byte count")
        return given or precision
    kinds = {"[diouxX]": (4, 1, 2, 8), "[eEfgG]": (8, 4), "c|_[cpu]": (1,)}
    for letters, sizes in kinds.items():
        if re.fullmatch(letters, letter):
            if given and given not in sizes:
                raise Failure(f"bad byte count for conversion character {letter}")
            return given or sizes[0]
    raise Failure(f"bad conversion character %{letter}")


def _parse(text: str) -> list[_Unit]:
    if re.sub(_UNIT, "", text).strip():
        raise Failure(f"bad format {{{text}}}")
    units = []
    for repeats, size, body in re.findall(_UNIT, text):
        body = re.sub(r"\\(.)", lambda escape: _MEANINGS.get(escape[1], escape[1]), body)
        parts = re.split(_DIRECTIVE, body)
        cells = []
        for at in range(0, len(parts) - 1, 5):
            conversion = Conversion.parse(*parts[at + 1 : at + 5])
            taken = _cell_size(conversion.letter, int(size or 0), conversion.precision)
            cells.append(_Cell(parts[at], conversion, taken, ""))
        if size and sum(bool(cell.size) for cell in cells) > 1:
            raise Failure("byte count with multiple conversion characters")
        cells = cells or [_Cell("", Conversion("s"), 0, "")]
        cells[-1].after = parts[-1]
        units.append(_Unit(int(repeats) if repeats else None, cells))
    return units


def _is_address(cell: _Cell, kind: str = "_a") -> bool:
    return cell.conversion.letter.startswith(kind)


def _address_printer(cell: _Cell) -> Callable[[int], str]:
    given = cell.conversion
    number = Conversion(given.letter[-1], given.flags, given.width, given.precision).integer
    return lambda address: cell.before + number(address) + cell.after


class _Layout:
    """The formats, unrolled into the cells of one block."""

    def __init__(self, process: Process, formats: list[list[_Unit]]) -> None:
        sizes = [sum(unit.size * (unit.repeats or 1) for unit in units) for units in formats]
        self.size = max([1, *sizes])
        self.cells: list[tuple[_Cell, slice]] = []
        self.ending: list[_Cell] = []
        for units, size in zip(formats, sizes, strict=True):
            offset = 0
            for unit in units:
                if any(_is_address(cell, "_A") for cell in unit.cells):
                    self.ending = unit.cells
                    break
                repeats = unit.repeats or 1
                if unit is units[-1] and unit.repeats is None and unit.size:
                    repeats += (self.size - size) // unit.size
                process.reserve(200 * (len(self.cells) + repeats * len(unit.cells)))
                cells = unit.cells * repeats
                last = cells[-1]
                if repeats > 1 and last.after[-1:].isspace():
                    cells[-1] = _Cell(last.before, last.conversion, last.size, last.after[:-1])
                for cell in cells:
                    self.cells.append((cell, slice(offset, offset + cell.size)))
                    offset += cell.size
        self.addresses = [
            (index, part.start, _address_printer(cell))
            for index, (cell, part) in enumerate(self.cells)
            if _is_address(cell)
        ]

    def show(self, address: int, row: bytes) -> str:
        texts = [cell[row[part]] for cell, part in self.cells]
        for index, offset, printer in self.addresses:
            if offset < len(row):
                texts[index] = printer(address + offset)
        return "".join(texts)

    def finish(self, address: int) -> str:
        return "".join(
            _address_printer(cell)(address) if _is_address(cell, "_A") else cell[b""]
            for cell in self.ending
        )


def _amount(text: str, what: str) -> int:
    value, end = parse_integer(text)
    try:
        return parse_size(f"{value}{text[end:]}" if end else "", "kKmMgGTPEZY")
    except InvalidSize:
        raise Failure(f"failed to parse {what}: '{text}': Invalid argument") from None


def _run(process: Process, options: Options, formats: list[str]) -> int:
    for key, value in options.ordered:
        if key == "format-file":
            with open_or_fail(process, value, "can't read {plain}: {reason}") as file:
                lines = decode(file.read_all()).split("\n")
            formats += [line for line in lines if not line.lstrip().startswith("#")]
        else:
            formats += [value] if key == "format" else _DISPLAYS.get(key, [])
    layout = _Layout(process, [_parse(text) for text in formats or _DEFAULT])
    skip = _amount(options.get("skip", "0"), "offset")
    length = _amount(options["length"], "length") if "length" in options else None
    inputs = Inputs(process, options.operands, "{plain}: {reason}")
    found = [stat for stat in map(process.try_stat, options.operands) if stat]
    start = (
        min(skip, sum(stat.st_size if stat.kind == S_IFREG else skip for stat in found))
        if found
        else skip
    )
    chunks = window(process, inputs, skip, length)
    with closing(chunks), Output(process) as output:
        for address, row in rows(chunks, layout.size, start, "no-squeezing" not in options):
            if row is None:
                output.print("*")
            elif row or address:
                output.print(layout.show(address, row) if row else layout.finish(address), "")
    if options.operands and not found:
        raise Failure("all input file arguments failed")
    return inputs.status


_SUMMARY = "Dump the FILEs in hexadecimal, decimal, octal or a format of your own."


@command("hexdump [OPTION]... [FILE]...", _SUMMARY, _OPTIONS, version=UTIL_LINUX)
def hexdump(process: Process, options: Options) -> int:
    return _run(process, options, [])


@command("hd [OPTION]... [FILE]...", "The same as hexdump -C.", _OPTIONS, version=UTIL_LINUX)
def hd(process: Process, options: Options) -> int:
    return _run(process, options, [*_DISPLAYS["canonical"]])
