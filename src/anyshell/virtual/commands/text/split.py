"""split"""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from itertools import count, groupby, islice, product
from operator import itemgetter
from stat import S_IFREG

from anyshell.virtual.kernel import CHUNK, WRITE, Failure, OpenFile, Process
from anyshell.virtual.lib.operands import count_argument, limit_operands
from anyshell.virtual.lib.options import Options, UsageError, command
from anyshell.virtual.lib.quoting import curly_quote, quote, quote_if_needed
from anyshell.virtual.lib.streams import blocks, encode, split_lines
from anyshell.virtual.lib.text.arguments import SIZE_SUFFIXES, open_or_fail
from anyshell.virtual.lib.text.buffers import all_lines, join_lines

_Pieces = Iterator[tuple[int, bytes]]
"""Stretches of the input, each with the number of the part that it belongs to."""
_WAYS = ("bytes", "line-bytes", "lines", "number")


@command(
    "split [OPTION]... [FILE [PREFIX]]",
    "Cut FILE into PREFIXaa, PREFIXab and so on, of 1000 lines each. PREFIX is x unless given.",
    {
        "-a --suffix-length=N": "the length of the suffixes; 2 by default",
        "--additional-suffix=SUFFIX": "end each name with SUFFIX",
        "-b --bytes=SIZE": "SIZE bytes in each part",
        "-C --line-bytes=SIZE": "as many whole lines as fit in SIZE bytes",
        "-d --numeric-suffixes[=FROM]": "number the parts",
        "-x --hex-suffixes[=FROM]": "number the parts in hexadecimal",
        "-e --elide-empty-files": "with -n, make no empty parts",
        "--filter=COMMAND": "pipe each part to COMMAND, with its name in $FILE",
        "-l --lines=N": "N lines in each part",
        "-n --number=CHUNKS": "N parts; l/N keeps lines whole, r/N deals them out, K/N prints one",
        "-t --separator=CHAR": "what ends a line",
        "-u --unbuffered": "with -n r/N, write at once, which split always does",
        "--verbose": "name each part as it is made",
    },
    numeric="lines",
)
def split(process: Process, options: Options) -> int:
    ways = [key for key, _ in options.ordered if key in _WAYS]
    if len(ways) > 1:
        raise UsageError("cannot split in more than one way")
    way = ways[0] if ways else "lines"
    end, only, total, style = _separator(options), 0, 0, ""
    if way == "number":
        style, only, total = _chunks(options[way])
    elif way == "lines":
        size = count_argument(options.get(way, "1000"), "invalid number of lines", 1)
    else:
        size = count_argument(options[way], "invalid number of bytes", 1, SIZE_SUFFIXES)
    limit_operands(options.operands, 2)
    name, prefix = [*options.operands, *["-", "x"][len(options.operands) :]]
    names = _names(options, prefix, total)
    if only and "filter" in options:
        raise UsageError("--filter does not process a chunk extracted to stdout")
    with open_or_fail(process, name, "cannot open {quoted} for reading: {reason}") as file:
        if way == "lines":
            pieces = _by_lines(blocks(process, file, end), size, end)
        elif way == "bytes":
            pieces = _by_bytes(file, size)
        elif way == "line-bytes":
            pieces = _by_line_bytes(blocks(process, file, end), size, end)
        elif style == "r":
            pieces = _in_rotation(*all_lines(process, file, end), total, end)
        elif file.kind == S_IFREG:
            pieces = _in_equal_parts(file.read_all(), total, end if style else b"")
        else:
            raise Failure(f"{quote_if_needed(name)}: cannot determine file size")
        if only:
            for part, data in pieces:
                process.write(data if part == only - 1 else b"")
        else:
            _write_parts(process, options, file, pieces, names)
    return 0


def _separator(options: Options) -> bytes:
    text = options.get("separator", "\n")
    if not text:
        raise Failure("empty record separator")
    if text != "\\0" and len(encode(text)) > 1:
        raise Failure(f"multi-character separator {curly_quote(text)}")
    return b"\0" if text == "\\0" else encode(text)


def _chunks(text: str) -> tuple[str, int, int]:
    """The style, the one part to print or 0, and the number of parts."""
    style = text[0] if text[:2] in ("l/", "r/") else ""
    only, slash, total = text[2 * bool(style) :].rpartition("/")
    parts = count_argument(total, "invalid number of chunks", 1)
    wanted = count_argument(only, "invalid chunk number", 1) if slash else 0
    if wanted > parts:
        raise Failure(f"invalid chunk number: {curly_quote(only)}: Numerical result out of range")
    return style, wanted, parts


def _names(options: Options, prefix: str, total: int) -> Iterator[str]:
    numbering = options.last("numeric-suffixes", "hex-suffixes")
    alphabet, first = "abcdefghijklmnopqrstuvwxyz", ""
    if numbering:
        alphabet, first = "0123456789abcdef"[: 16 if "hex" in numbering else 10], options[numbering]
        if first.strip(alphabet) or len(first) > 99:
            kind = "hexadecimal" if "hex" in numbering else "numerical"
            raise UsageError(f"{curly_quote(first)}: invalid start value for {kind} suffix")
    ending = options.get("additional-suffix", "")
    if "/" in ending:
        raise UsageError(f"invalid suffix {curly_quote(ending)}, contains directory separator")
    start = int(first or "0", 16 if len(alphabet) == 16 else 10)
    given = count_argument(options.get("suffix-length", "0"), "invalid suffix length")
    last = total + (start if start < total else 0)
    needed = next(length for length in count() if len(alphabet) ** length >= last)
    if given and given < needed:
        raise Failure(f"the suffix length needs to be at least {needed}")
    length = min(given, 4096) or max(2, needed)
    if start >= len(alphabet) ** length:
        raise UsageError("numerical suffix start value is too large for the suffix length")

    def suffixes() -> Iterator[str]:
        if numbering and (given or total or first):
            letter = "x" if len(alphabet) == 16 else "d"
            yield from (f"{n:0{length}{letter}}" for n in range(start, len(alphabet) ** length))
        elif given or total:
            yield from map("".join, product(alphabet, repeat=length))
        else:  # the last letter is kept back to mark the longer suffixes that follow
            for extra in count():
                for letters in product(alphabet[:-1], *[alphabet] * (extra + 1)):
                    yield alphabet[-1] * extra + "".join(letters)

    return (prefix + suffix + ending for suffix in suffixes())


def _by_bytes(file: OpenFile, size: int) -> _Pieces:
    done = 0
    while chunk := file.read(min(CHUNK, size - done % size)):
        yield done // size, chunk
        done += len(chunk)


def _by_lines(whole_lines: Iterable[bytes], size: int, end: bytes) -> _Pieces:
    done = 0
    for block in whole_lines:
        lines = iter(split_lines(block, end))
        while batch := list(islice(lines, min(size - done % size, len(block)))):
            yield done // size, join_lines(batch, end) if block.endswith(end) else block
            done += len(batch)


def _by_line_bytes(whole_lines: Iterable[bytes], size: int, end: bytes) -> _Pieces:
    part, room = 0, size
    for block in whole_lines:
        start = 0
        while start < len(block):
            stop = block.rfind(end, start, start + room) + 1
            if not stop and (room == size or len(block) - start < room):
                stop = min(start + room, len(block))
            if stop:
                yield part, block[start:stop]
                start, room = stop, room - (stop - start)
            else:
                part, room = part + 1, size


def _in_equal_parts(data: bytes, total: int, end: bytes) -> _Pieces:
    share, start = max(1, len(data) // total), 0
    for part in range(total):
        stop = len(data) if part == total - 1 else (part + 1) * share
        if end:
            stop = max(start, data.find(end, stop - 1) + 1 or len(data)) if stop > start else start
        yield part, data[start:stop]
        start = stop


def _in_rotation(lines: list[bytes], terminated: bool, total: int, end: bytes) -> _Pieces:
    unended = -1 if terminated else (len(lines) - 1) % total
    for part in range(total):
        dealt = join_lines(lines[part::total], end)
        yield part, dealt[:-1] if part == unended else dealt


def _not_empty(process: Process, pieces: _Pieces) -> _Pieces:
    for piece in pieces:
        if piece[1]:
            yield piece
        process.check()


def _write_parts(
    process: Process, options: Options, source: OpenFile, pieces: _Pieces, names: Iterator[str]
) -> None:
    if "elide-empty-files" in options:
        pieces = _not_empty(process, pieces)
    for _, group in groupby(pieces, itemgetter(0)):
        process.check()
        name = next(names, None)
        if name is None:
            raise Failure("output file suffixes exhausted")
        chunks = map(itemgetter(1), group)
        if "filter" in options:
            if "verbose" in options:
                process.print(f"executing with FILE={quote_if_needed(name)}")
            _filter(process, options["filter"], name, chunks)
            continue
        if "verbose" in options:
            process.print(f"creating file {quote(name)}")
        existing = process.try_stat(name)
        if existing and existing.kind == S_IFREG and existing.st_ino == source.stat().st_ino:
            raise Failure(f"{quote(name)} would overwrite input; aborting")
        with process.open(name, WRITE) as part:
            for chunk in chunks:
                part.write(chunk)


def _filter(process: Process, script: str, name: str, chunks: Iterable[bytes]) -> None:
    data = bytearray()
    for chunk in chunks:
        data += chunk
        process.reserve(len(data))
    with process.input_from(bytes(data)) as part:
        env = {**process.env, "FILE": name}
        status = process.execute(["/bin/bash", "-c", script], env=env, fds={0: part})
    if status:
        where = f"with FILE={quote_if_needed(name)}"
        raise Failure(f"{where}, exit {status} from command: {script}", status)
