"""wc"""

from __future__ import annotations

import os
from codecs import getincrementaldecoder
from collections.abc import Callable, Iterable
from itertools import repeat
from stat import S_IFDIR, S_IFREG

from anyshell.virtual.kernel import OpenFile, Process
from anyshell.virtual.lib.characters import character_width, is_printable
from anyshell.virtual.lib.options import Options, command
from anyshell.virtual.lib.quoting import quote_if_needed
from anyshell.virtual.lib.streams import Output, blocks, small_files
from anyshell.virtual.lib.text.arguments import names_from_file
from anyshell.virtual.lib.text.buffers import count, count_in_each, translate

_COLUMNS = ("lines", "words", "chars", "bytes", "max-line-length")
_ASCII = bytes(range(128))
_SPACES = b" \t\n\v\f\r"
_CONTROLS = bytes([*range(9), *range(14, 32), 127])
_SHAPES = bytes(32 if byte in _SPACES else 0 if byte in _CONTROLS else 120 for byte in range(256))
_QUICK: dict[str, Callable[[list[bytes]], Iterable[int]]] = {
    "lines": lambda texts: count_in_each(texts, b"\n"),
    "bytes": lambda texts: map(len, texts),
}

_Result = tuple[tuple[int, ...], int | None, str]
"""A file's counts, its size if it is a regular one, and what went wrong."""


@command(
    "wc [OPTION]... [FILE]...",
    "Count the lines, words and bytes of each FILE, and give a total if there are several.",
    {
        "-c --bytes": "count bytes",
        "-m --chars": "count characters",
        "-l --lines": "count newlines",
        "-L --max-line-length": "give the width of the widest line",
        "-w --words": "count words",
        "--files0-from=LIST": "take the files' names from LIST, each ended by NUL",
    },
    repeats=True,
)
def wc(process: Process, options: Options) -> int:
    columns = options.plan(_columns)
    listing = options.get("files0-from")
    if listing is None:
        names = options.operands or ["-"]
    else:
        names = names_from_file(process, options, "cannot open {quoted} for reading: {reason}", 1)
    if len(names) == 1 and listing is None:
        return _report_one(process, names[0], columns, bool(options.operands))
    results: list[_Result] = []
    for run, texts in small_files(process, names):
        if texts and _QUICK.keys() >= {*columns}:
            by_file = zip(*[_QUICK[column](texts) for column in columns], strict=True)
            results += zip(by_file, map(len, texts), repeat(""))
        else:
            results += [_examine(process, name, columns) for name in run]
    streamed = listing is not None and not _is_regular(process, listing)
    width = 1 if streamed or len(names) == len(columns) == 1 else _width(results)
    row = _row(width, columns)
    with Output(process) as output:
        lines: list[str] = []
        for name, (counts, _, problem) in zip(names, results, strict=True):
            if problem:
                output.print("".join(lines), "")
                lines.clear()
                output.flush()
                process.error(problem)
            if counts:
                lines.append(f"{row % counts} {_label(name)}\n")
        output.print("".join(lines), "")
        if len(names) > 1:
            rows = [(0,) * len(columns), *[counts for counts, _, _ in results if counts]]
            totals = [
                max(values) if column == "max-line-length" else sum(values)
                for column, values in zip(columns, zip(*rows, strict=True), strict=True)
            ]
            output.print(f"{row % tuple(totals)} total")
    return int(any(problem for _, _, problem in results))


def _columns(options: Options) -> list[str]:
    return [name for name in _COLUMNS if name in options] or ["lines", "words", "bytes"]


def _report_one(process: Process, name: str, columns: list[str], named: bool) -> int:
    counts, _, problem = result = _examine(process, name, columns)
    if problem:
        process.error(problem)
    if counts:
        text = str(counts[0]) if len(counts) == 1 else _row(_width([result]), columns) % counts
        process.print(f"{text} {_label(name)}" if named else text)
    return int(bool(problem))


def _row(width: int, columns: list[str]) -> str:
    return " ".join([f"%{width}d"] * len(columns))


def _label(name: str) -> str:
    return quote_if_needed(name) if "\n" in name else name


def _examine(process: Process, name: str, columns: list[str]) -> _Result:
    process.check()
    try:
        file = process.stdin.share() if name == "-" else process.open(name)
    except OSError as error:
        problem = f"{quote_if_needed(name)}: {error.strerror}"
        return (), 0, problem if name else "invalid zero-length file name"
    try:
        kind = file.kind
        if kind == S_IFDIR:
            return (0,) * len(columns), None, f"{quote_if_needed(name)}: Is a directory"
        counts = _measure(process, file, columns)
        return counts, file.seek(0, os.SEEK_CUR) if kind == S_IFREG else None, ""
    finally:
        file.close()


def _is_regular(process: Process, name: str) -> bool:
    return (process.stdin.kind if name == "-" else process.kind(name)) == S_IFREG


def _width(results: list[_Result]) -> int:
    """Enough digits for the size of all the files, or 7 where that cannot be known."""
    sizes = [size for _, size, _ in results]
    return max(7 if None in sizes else 1, len(str(sum(filter(None, sizes)))))


def _measure(process: Process, file: OpenFile, columns: list[str]) -> tuple[int, ...]:
    if columns == ["bytes"] and file.kind == S_IFREG:
        start = file.seek(0, os.SEEK_CUR)
        return (max(0, file.seek(0, os.SEEK_END) - start),)
    if columns == ["lines"]:
        return (sum(map(count, file, repeat(b"\n"))),)
    counts = dict.fromkeys(_COLUMNS, 0)
    lines, words, widest = "lines" in columns, "words" in columns, "max-line-length" in columns
    decoder, bytewise = None, False
    if words or widest or "chars" in columns:
        from anyshell.virtual.patterns import locale_flags

        bytewise = bool(locale_flags(process.env))
        decoder = getincrementaldecoder("ascii" if bytewise else "utf-8")("ignore")
    in_word = False
    for chunk in blocks(process, file) if widest else file:
        counts["bytes"] += len(chunk)
        if lines:
            counts["lines"] += count(chunk, b"\n")
        if decoder is None:
            continue
        text = decoder.decode(chunk)
        counts["chars"] += len(chunk if bytewise else text)
        if not (words or widest):
            continue
        foreign: set[str] = set()
        if not chunk.isascii():
            chunk = text.encode()
            foreign = set(chunk.translate(None, _ASCII).decode())
        if words and (shapes := _word_shapes(chunk, foreign)):
            counts["words"] += count(shapes, b" x") + (shapes[0] != 32 and not in_word)
            in_word = shapes[-1] != 32
        if widest:
            counts["max-line-length"] = max(counts["max-line-length"], _widest(chunk, foreign))
    return tuple([counts[column] for column in columns])


def _word_shapes(chunk: bytes, foreign: set[str]) -> bytes:
    """An x for each byte of a word and a space for each gap. What does not print is neither."""
    for character in foreign:
        if not character.isprintable():
            if not is_printable(character):
                chunk = chunk.replace(character.encode(), b"")
            elif character.isspace() or character == "\u2060":
                chunk = chunk.replace(character.encode(), b" ")
    shapes = translate(chunk, _SHAPES)
    return shapes.translate(None, b"\0") if 0 in shapes else shapes


def _widest(block: bytes, foreign: set[str]) -> int:
    if foreign:
        widths = {ord(character): "x" * character_width(character) for character in foreign}
        uneven = any(len(stand_in) != 1 for stand_in in widths.values())
        block = (block.decode().translate(widths) if uneven else block.decode()).encode(
            "ascii", "replace"
        )
    block = block.translate(bytes.maketrans(b"\r\f", b"\n\n"), _CONTROLS + b"\v")
    return max(map(len, (block.expandtabs() if 9 in block else block).split(b"\n")))
