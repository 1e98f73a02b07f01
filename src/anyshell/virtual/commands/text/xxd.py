"""xxd"""

from __future__ import annotations

import os
import re
from binascii import unhexlify
from collections.abc import Callable, Iterable, Iterator
from itertools import islice

from anyshell.virtual.kernel import CHUNK, Failure, OpenFile, Process
from anyshell.virtual.lib.conversions import parse_integer
from anyshell.virtual.lib.operands import limit_operands
from anyshell.virtual.lib.options import Options, command
from anyshell.virtual.lib.streams import Output, encode
from anyshell.virtual.lib.text.arguments import open_or_fail, redirect_output
from anyshell.virtual.lib.text.buffers import each_line
from anyshell.virtual.lib.text.dumps import PRINTABLE, regroup, window

_SPELLED_OUT = {"c": "ols", "g": "roupsize", "l": "en", "n": "ame", "o": "ffset", "s": "eek"}


def _one_letter_each(words: list[str]) -> list[str]:
    """xxd looks only at an option's first letter, so `-ps` is `-p` and `-cols 8` is `-c 8`."""
    short: list[str] = []
    rest = iter(words)
    for word in rest:
        if word[:1] != "-" or word in ("-", "--", "--help", "--version"):
            return [*short, word, *rest]
        letter, tail = word.lstrip("-")[:1], word.lstrip("-")[1:]
        if word.endswith("capitalize"):
            short.append("-C")
        elif letter not in _SPELLED_OUT:
            short.append({"h": "--help", "v": "--version"}.get(letter, "-" + letter))
        elif tail == "kip" or _SPELLED_OUT[letter].startswith(tail):
            short += ["-" + letter, *islice(rest, 1)]
        else:
            short.append("-" + letter + tail)
    return short


@command(
    "xxd [OPTION]... [INPUT [OUTPUT]]",
    "Make a hexadecimal dump, or turn one back into bytes.",
    {
        "-a": "put * for a run of lines of NULs",
        "-b": "show bits",
        "-C": "with -i, write the names in capitals",
        "-c=COLS": "bytes in a line: 16, or 12 with -i, 30 with -p, 6 with -b",
        "-d": "show offsets in decimal",
        "-E": None,
        "-e": "show each group as a little-endian number",
        "-g=BYTES": "bytes in a group: 2, or 4 with -e, 1 with -b",
        "-i": "write a C array",
        "-l=LENGTH": "stop after this many bytes",
        "-n=NAME": "with -i, the array's name",
        "-o=OFFSET": "add this to the offsets shown",
        "-p": "only the digits",
        "-r": "turn a dump into bytes, patching OUTPUT",
        "-s=[+-]SEEK": "start there; with -, counted from the end",
        "-u": "use capital letters",
    },
    stop_at_operand=True,
    rewrite=_one_letter_each,
    version="2022-01-14",
)
def xxd(process: Process, options: Options) -> int:
    limit_operands(options.operands, 2)
    source, sink = [*options.operands, "-", "-"][:2]
    style = options.last("b", "e", "i", "p")
    columns = _number(options, "c") or {"p": 30, "i": 12, "b": 6}.get(style or "", 16)
    if columns < 0 or (columns > 256 and style not in ("p", "i")):
        raise Failure("invalid number of columns (max. 256).")
    with open_or_fail(process, source, "{plain}: {reason}", 2) as file:
        if "r" in options:
            if style not in (None, "p"):
                raise Failure("Sorry, cannot revert this type of hexdump", 255)
            if sink != "-":
                process.set_fd(1, process.open(sink, os.O_WRONLY | os.O_CREAT))
            pieces = _read_plain(file) if style else _read_dump(each_line(process, file), columns)
            _patch(process, pieces, _number(options, "s"))
            return 0
        if sink != "-":
            redirect_output(process, sink, status=3)
        start, skip = _seek(options, file)
        length = _number(options, "l") if "l" in options else -1
        chunks = window(process, [(source, file)], skip, None if length < 0 else length)
        if style == "p":
            texts = _plain(chunks, 0 if options.get("c") == "0" else columns, "u" in options)
        elif style == "i":
            texts = _array(chunks, columns, options, options.get("n", source.strip("-") and source))
        else:
            texts = _dump(chunks, columns, start + _number(options, "o"), options, style)
        with Output(process) as output:
            for text in texts:
                output.print(text, "")
    return 0


def _number(options: Options, key: str) -> int:
    return parse_integer(options.get(key, "").removeprefix("+"))[0]


def _seek(options: Options, file: OpenFile) -> tuple[int, int]:
    """The offset where the dump starts, and how much must be read to get there."""
    amount = _number(options, "s")
    if "s" in options and file.seekable:
        relative = options["s"].startswith("+")
        try:
            return file.seek(amount, os.SEEK_CUR if relative else os.SEEK_END * (amount < 0)), 0
        except OSError:
            pass
    if amount < 0:
        raise Failure("Sorry, cannot seek.", 4)
    return amount, amount


def _plain(chunks: Iterable[bytes], columns: int, capitals: bool) -> Iterator[str]:
    for data in regroup(chunks, columns or 1):
        text = data.hex("\n", -min(columns, len(data))) + "\n" if columns else data.hex()
        yield text.upper() if capitals else text
    if not columns:
        yield "\n"


def _array(chunks: Iterable[bytes], columns: int, options: Options, name: str) -> Iterator[str]:
    name = "__" * name[:1].isdigit() + re.sub(rb"\W", b"_", encode(name)).decode()
    array, length = (name.upper(), "_LEN") if "C" in options else (name, "_len")
    if name:
        yield f"unsigned char {array}[] = {{\n"
    size = 0
    for data in regroup(chunks, columns):
        for start in range(0, len(data), columns):
            row = "0x" + data[start : start + columns].hex(",").replace(",", ", 0x")
            yield (",\n  " if size or start else "  ") + (row.upper() if "u" in options else row)
        size += len(data)
    yield "\n" * bool(size)
    if name:
        yield f"}};\nunsigned int {array}{length} = {size};\n"


def _digits(style: str | None, group: int) -> Callable[[bytes], str]:
    if style is None:
        return lambda row: row.hex(" ", -group)

    def show(part: bytes) -> str:
        if style == "b":
            return "".join([f"{byte:08b}" for byte in part])
        return part[::-1].hex().rjust(2 * group)

    return lambda row: " ".join([show(row[at : at + group]) for at in range(0, len(row), group)])


def _dump(
    chunks: Iterable[bytes], columns: int, offset: int, options: Options, style: str | None
) -> Iterator[str]:
    group = _number(options, "g") if "g" in options else {"b": 1, "e": 4}.get(style or "", 2)
    if not 0 < group <= columns:
        group = columns
    elif style == "e" and group & group - 1:
        raise Failure("number of octets per group must be a power of 2 with -e.")
    digits = _digits(style, group)
    template = f"%08{'d' if 'd' in options else 'x'}: %-{len(digits(bytes(columns)))}s  %s\n"
    capitals, zeros = "u" in options, bytes(columns) if "a" in options else None
    run: list[str] = []  # the second line of a run of NULs, and its latest
    run_length = 0
    for data in regroup(chunks, columns):
        text = data.translate(PRINTABLE).decode()
        lines = []
        for start in range(0, len(data), columns):
            row = data[start : start + columns]
            shown = digits(row).upper() if capitals else digits(row)
            line = template % (offset + start, shown, text[start : start + columns])
            if row == zeros:
                run_length += 1
                if run_length > 1:
                    run = [*run[:1], line]
                    continue
            elif run_length:
                lines += run if run_length < 3 else ["*\n"]
                run, run_length = [], 0
            lines.append(line)
        offset += len(data)
        yield "".join(lines)
    yield from run if run_length < 4 else ["*\n", run[-1]]


def _read_plain(file: OpenFile) -> Iterator[tuple[int, bytes]]:
    offset, held = 0, b""
    for chunk in file:
        digits = held + chunk.translate(None, b" \t\r\n")
        if digits.translate(None, b"0123456789abcdefABCDEF"):
            digits = b"".join(re.findall(rb"[0-9a-fA-F](?:[0-9a-fA-F]|\Z)", digits))
        held = digits[len(digits) & ~1 :]
        yield offset, unhexlify(digits[: len(digits) & ~1])
        offset += len(digits) // 2


def _read_dump(lines: Iterable[bytes], columns: int) -> Iterator[tuple[int, bytes]]:
    """Two characters in a row that are not digits end a line's data."""
    pattern = re.compile(rb"[^0-9a-fA-F]*([0-9a-fA-F]{1,16}).\s*((?:[0-9a-fA-F]{2}[ \t]?)*)")
    for found in filter(None, map(pattern.match, lines)):
        yield int(found[1], 16), bytes.fromhex(found[2].decode())[:columns]


def _patch(process: Process, pieces: Iterable[tuple[int, bytes]], shift: int) -> None:
    sink, position = process.fd(1), 0
    with Output(process) as output:
        for offset, data in pieces:
            offset += shift
            if offset != position and data:
                output.flush()
                if sink.seekable and offset >= 0:
                    sink.seek(offset - position, os.SEEK_CUR)
                elif offset < position:
                    raise Failure("Sorry, cannot seek backwards.", 5)
                else:
                    for done in range(position, offset, CHUNK):
                        process.write(bytes(min(CHUNK, offset - done)))
            if data:
                output.write(data)
                position = offset + len(data)
