"""JSON input, by the fastest parser that is exact for the text at hand.

orjson forgets how a number was spelled, the standard library keeps that at a third of the
speed, and only `Scanner` knows jq's leniencies and error messages.
"""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cache
from itertools import chain, compress
from typing import TYPE_CHECKING, Any

import orjson
from stringzilla import contains

from anyshell.virtual.lib.limits import check_budget
from anyshell.virtual.lib.text.buffers import translate

from .errors import InputError, JqError
from .limits import reserve
from .numbers import literal
from .scanner import Malformed, Scanner

if TYPE_CHECKING:
    import json

# Values, and for each the number of lines read when it was complete.
Batch = tuple[list[Any], Sequence[int]]

BOM = b"\xef\xbb\xbf"
_BYTES_PER_CHARACTER = 4  # of parsed values; the least that real documents take
_BATCH = 256
_SMALL_BLOCK = 1 << 15
_SHAPES = bytes.maketrans(b"123456789+-.E", b"000000000000e")
_NOT_DIGITS = bytes(sorted(set(range(256)).difference(b"0123456789.")))
_END = rb"(?![^\s,\]}])"
_ODD_FRACTION = re.compile(rb"\.(?:\d+0|0000\d+)" + _END)
_NEGATIVE_ZERO = re.compile(rb"-0" + _END)
_EXPONENT_SHAPE = re.compile(rb"0e0(?<!u00e0)0*+" + _END)
_LONG_SHAPE = b"0" * 17
_SURROGATE = re.compile(rb"\\u[dD][89a-fA-F]")
_SPACE = re.compile(r"[ \t\r\n]*")


def _parse_natively(data: bytes, texts: list[bytes]) -> list[Any] | None:
    """The values of `texts`, which make up `data`, unless orjson would respell a number."""
    if (b"." in data and _ODD_FRACTION.search(data)) or (
        b"-" in data and _NEGATIVE_ZERO.search(data)
    ):
        return None
    shapes = translate(data, _SHAPES)
    if contains(shapes, b"0e0") and _EXPONENT_SHAPE.search(shapes):
        return None
    try:
        values = list(map(orjson.loads, texts))
        if contains(shapes, _LONG_SHAPE):
            digits = orjson.dumps(values).translate(None, _NOT_DIGITS)
            return values if digits == data.translate(None, _NOT_DIGITS) else None
    except (orjson.JSONDecodeError, orjson.JSONEncodeError):
        return None
    return values


@cache
def _decoder(negative_zero: bool) -> "json.JSONDecoder":
    import json

    integers = literal if negative_zero else int
    return json.JSONDecoder(parse_float=literal, parse_constant=literal, parse_int=integers)


def _careful_decoder(data: bytes) -> "json.JSONDecoder":
    odd_integers = _NEGATIVE_ZERO.search(data) or b"0" * 300 in data.translate(_SHAPES)
    return _decoder(bool(odd_integers))


def _has_lone_surrogates(data: bytes) -> bool:
    if b"\\" not in data or not _SURROGATE.search(data):
        return False
    pair = rb"\\\\|\\u[dD][89abAB]\w\w\\u[dD][c-fC-F]\w\w"
    return _SURROGATE.search(re.sub(pair, b"", data)) is not None


def _parse_lines(block: bytes, before: int) -> Batch | None:
    """The values of a block that holds one on each line."""
    if block[:2] in (b"{\n", b"[\n"):
        return None
    lines = block.split(b"\n")
    numbers: Sequence[int] = range(before + 1, before + len(lines))
    if lines[-1]:
        numbers = [*numbers, before + len(lines) - 1]
    else:
        lines.pop()
    if not all(lines):
        numbers, lines = list(compress(numbers, lines)), list(filter(None, lines))
    if (values := _parse_natively(block, lines)) is not None:
        return values, numbers
    if _has_lone_surrogates(block):
        return None
    try:
        texts = [line.decode(errors="replace") for line in lines]
        return list(map(_careful_decoder(block).decode, texts)), numbers
    except (ValueError, RecursionError):
        return None


def _lines_read(data: bytes, pairs: Iterable[tuple[Any, int]], before: int) -> Iterator[Batch]:
    """Turns end offsets into line counts. jq reads to the end of a line before parsing it."""
    counted = 0
    values: list[Any] = []
    lines: list[int] = []
    try:
        for value, end in pairs:
            if end > counted:
                line_end = data.find(b"\n", end - 1) + 1 or len(data)
                before += data.count(b"\n", counted, line_end)
                counted = line_end
            values.append(value)
            lines.append(before)
            if len(values) == _BATCH:
                yield values, lines
                values, lines = [], []
    except InputError:
        yield values, lines
        raise
    yield values, lines


def _parse_documents(data: bytes, before: int) -> Iterator[Batch]:
    """The values of a text, however they are laid out."""
    if values := _parse_natively(data, [data]):
        yield values, (before + data.count(b"\n"),)
        return
    done = 0
    if not _has_lone_surrogates(data):
        text = data.decode(errors="replace")
        decode, lines, counted = _careful_decoder(data).raw_decode, before, 0
        last_newline = text.rfind("\n")
        while True:
            check_budget()
            start = _SPACE.match(text, done).end()  # type: ignore[union-attr]
            if start == len(text):
                return
            try:
                value, end = decode(text, start)
            except (ValueError, RecursionError):
                break
            if text[start] not in '[{"' and text[end : end + 1] not in " \t\r\n":
                break
            lines += text.count("\n", counted, end)
            done = counted = end
            yield [value], (lines + (end <= last_newline),)
        if "\ufffd" in text:
            data = text.encode()
        done = len(text[:done].encode())
    yield from _lines_read(data, Scanner(data, lines_before=before).scan(done), before)


def _whole(blocks: Iterable[bytes]) -> bytes:
    parts, size = [], 0
    for block in blocks:
        size += len(block)
        reserve(size * _BYTES_PER_CHARACTER)
        parts.append(block)
    return b"".join(parts)


def _small_blocks(block: bytes) -> Iterator[bytes]:
    """Values are made and freed much sooner while those of one batch fit the processor's cache."""
    start = 0
    while start < len(block):
        stop = block.find(b"\n", start + _SMALL_BLOCK) + 1 or len(block)
        yield block[start:stop]
        start = stop


def json_batches(blocks: Iterable[bytes]) -> Iterator[Batch]:
    """Parses blocks of whole lines; in constant memory as long as each line is a value."""
    remaining, before = chain.from_iterable(map(_small_blocks, blocks)), 0
    for block in remaining:
        if not before:
            block = block.removeprefix(BOM)
        reserve(len(block) * _BYTES_PER_CHARACTER)
        batch = _parse_lines(block, before)
        if batch is None:
            yield from _parse_documents(_whole(chain([block], remaining)), before)
            return
        yield batch
        numbers = batch[1]
        before = numbers.stop - 1 if type(numbers) is range else before + block.count(b"\n")


def line_batches(blocks: Iterable[bytes]) -> Iterator[Batch]:
    before = 0
    for block in blocks:
        *lines, last = block.decode(errors="replace").split("\n")
        yield lines, range(before + 1, before + 1 + len(lines))
        before += len(lines)
        if last:
            yield [last], (before,)


def text_batches(blocks: Iterable[bytes]) -> Iterator[Batch]:
    lines = 0
    for block in blocks:
        lines += block.count(b"\n")
        yield [block.decode(errors="replace")], (lines,)


def event_batches(blocks: Iterable[bytes], errors_too: bool) -> Iterator[Batch]:
    data = _whole(blocks).removeprefix(BOM)
    try:
        yield from _lines_read(data, Scanner(data, events=True).scan(), 0)
    except Malformed as error:
        if not errors_too:
            raise
        yield [[str(error), error.path]], (data.count(b"\n"),)


def record_batches(
    blocks: Iterable[bytes], events: bool, warn: Callable[[str], None]
) -> Iterator[Batch]:
    """An RFC 7464 sequence, in which a broken record is skipped."""
    data = _whole(blocks)
    if b"\x1e" not in data and data:
        warn(f"Unfinished abandoned text at EOF {Scanner(data).position(len(data))}")

    def values() -> Iterator[tuple[Any, int]]:
        for record in re.finditer(b"\x1e[^\x1e]*", data):
            start, stop = record.span()
            scanner = Scanner(data, events=events)
            try:
                for value, end in scanner.scan(start + 1, stop):
                    if end == stop and data[stop - 1 : stop].isdigit():
                        at_end = "at EOF " if stop == len(data) else ""
                        where = at_end + scanner.position(stop + (not at_end))
                        warn(f"Potentially truncated top-level numeric value {where}")
                    else:
                        yield value, end
            except Malformed as error:
                cut = error.offset == stop < len(data)
                warn(f"Truncated value {scanner.position(stop + 1)}" if cut else str(error))

    return _lines_read(data, values(), 0)


def parse_all(data: bytes) -> list[Any]:
    return [value for values, _ in json_batches([data]) for value in values]


def from_json(text: str) -> Any:
    """The one value that `text` holds."""
    try:
        values = [x for batch, _ in _parse_documents(text.encode(), 0) for x in batch]
        if len(values) != 1:
            raise InputError("Unexpected extra JSON values" if values else "Expected JSON value")
    except InputError as error:
        raise JqError(f"{error} (while parsing '{text}')") from None
    return values[0]
