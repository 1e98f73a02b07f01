"""Operations on a whole block of lines at once, which keep the loop over lines out of Python."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from functools import cache
from itertools import chain, repeat

import stringzilla

from anyshell.virtual.kernel import OpenFile, Process
from anyshell.virtual.lib.streams import blocks, line_batches, split_lines

LARGE = 1 << 13
"""Below this many bytes, setting up a faster way costs more than it saves."""

_WORTH_ADDING = 400
_LINE_OVERHEAD = 48

Span = tuple[int, int | None]
"""The start and stop of a slice."""


def count(block: bytes, needle: bytes = b"\n") -> int:
    if len(block) < _WORTH_ADDING or len(needle) > 1:
        return stringzilla.count(block, needle)  # type: ignore[no-any-return]
    return stringzilla.bytesum(stringzilla.translate(block, _ones(needle)))  # type: ignore[no-any-return]


def count_between(block: bytes, byte: bytes, starts: list[int], stops: list[int]) -> list[int]:
    """How often the byte is in each of these stretches of the block."""
    ones = stringzilla.Str(stringzilla.translate(block, _ones(byte)))
    return list(map(stringzilla.bytesum, map(ones.__getitem__, map(slice, starts, stops))))


def count_in_each(blocks: list[bytes], byte: bytes) -> Iterator[int]:
    return map(stringzilla.bytesum, map(stringzilla.translate, blocks, repeat(_ones(byte))))


@cache
def _ones(byte: bytes) -> bytes:
    """A table that makes the byte 1 and all others 0. To add those is quicker than to search."""
    return bytes(each == byte[0] for each in range(256))


def lazy_lines(block: bytes, end: bytes = b"\n") -> Sequence[bytes]:
    """As `split_lines`, but a line is made only when it is asked for, as a view of the block."""
    lines = stringzilla.split(block, end)
    return lines[:-1] if block.endswith(end) else lines  # type: ignore[no-any-return]


def translate(block: bytes, table: bytes) -> bytes:
    if len(block) < LARGE:
        return block.translate(table)
    return bytes(stringzilla.translate(block, table))


def terminated_blocks(process: Process, file: OpenFile, end: bytes = b"\n") -> Iterator[bytes]:
    """Blocks of whole lines, where even the last line has its terminator."""
    return blocks(process, file, end, last=end)


def each_line(process: Process, file: OpenFile, end: bytes = b"\n") -> Iterator[bytes]:
    return chain.from_iterable(line_batches(process, file, end))


def all_lines(process: Process, file: OpenFile, end: bytes = b"\n") -> tuple[list[bytes], bool]:
    """Every line, refused if there are too many to hold, and whether the last is terminated."""
    lines: list[bytes] = []
    block = end
    for block in blocks(process, file, end):
        lines += split_lines(block, end)
        process.reserve(len(lines) * _LINE_OVERHEAD)
    return lines, block.endswith(end)


def join_lines(lines: Sequence[bytes], end: bytes = b"\n") -> bytes:
    return end.join(lines) + end if lines else b""


def after_lines(block: bytes, lines: int, end: bytes) -> int:
    """The offset just past that many of the block's lines."""
    return len(block) - len(block.split(end, lines)[-1])


def number_lines(
    block: bytes, label: bytes, first: int, step: int = 1, for_empty: bytes | None = None
) -> tuple[bytes, int]:
    """Puts `label % number` before each line, or `for_empty` before an empty one if it is given.

    Also returns how many numbers that took.
    """
    numbered = b"\n" + label
    escaped = block.replace(b"%", b"%%")
    template = (b"\n" + escaped).replace(b"\n", numbered).removesuffix(numbered)
    template += b"\n" * block.endswith(b"\n")
    used = (len(template) - len(escaped) - 1) // len(label) if block else 0
    if for_empty is not None and (block[:1] == b"\n" or count(block, b"\n\n")):
        for _ in range(2):  # neighbours share a newline, so one pass finds every other
            template = template.replace(numbered + b"\n", b"\n" + for_empty + b"\n")
        used = count(template, numbered)
    numbers = range(first, first + used * step, step) if step else [first] * used
    return template[1:] % tuple(numbers), used


def select_fields(
    block: bytes, delimiter: bytes, end: bytes, spans: Sequence[Span]
) -> list[bytes] | None:
    """The chosen fields of each line in one scan, or `None` if they must be cut line by line.

    With several spans, the lines come already joined, as one item.

    Runs of "not this byte" are the fastest thing that `re` matches, so the pattern takes it that
    no line is short of fields. A short line runs into the next, which the count then shows.
    """
    if len(block) < LARGE or end != b"\n" or delimiter == end:
        return None
    needed = max(spans[-1][1] or 0, spans[-1][0] + 1)
    present = block.count(delimiter, 0, block.find(end)) + 1
    if needed > min(present, 100):
        return None
    mark = re.escape(delimiter)
    fields = [b"[^%b]*+" % mark] * needed
    if spans[-1][1] is None:
        fields[-1] = b".*+"
    elif needed == present:
        fields[-1] = b"[^%b\n]*+" % mark
    for start, stop in spans:
        fields[start] = b"(" + fields[start]
        fields[(stop or needed) - 1] += b")"
    pattern = mark.join(fields) + b".*+\n"
    # One more line, with every field, lets each attempt succeed and so keeps the scan linear.
    padded, lines = block + delimiter * needed + end, count(block, end)
    if len(spans) == 1:
        found = re.findall(pattern, padded)
        return found[:-1] if len(found) == lines + 1 else None
    # Each part but the last takes its delimiter along, so that one join makes all the lines.
    stride = len(spans) + 1
    parts = re.split(pattern.replace(b"*+)" + mark, b"*+" + mark + b")", stride - 2), padded)
    if len(parts) != (lines + 1) * stride + 1:
        return None
    parts[::stride] = [end] * (lines + 2)
    return [b"".join(parts[1 : lines * stride])]
