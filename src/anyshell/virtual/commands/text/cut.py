"""cut"""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from operator import itemgetter

from anyshell.virtual.kernel import CHUNK, Process
from anyshell.virtual.lib.options import Options, UsageError, command
from anyshell.virtual.lib.streams import Inputs, encode, split_lines
from anyshell.virtual.lib.text.arguments import ZERO_TERMINATED, terminator
from anyshell.virtual.lib.text.buffers import (
    LARGE,
    Span,
    join_lines,
    select_fields,
    terminated_blocks,
)
from anyshell.virtual.lib.text.ranges import complement, parse_ranges, without_seams


@command(
    "cut OPTION... [FILE]...",
    "Print chosen parts of each line. A LIST is made of N, N-, N-M and -M, with commas between.",
    {
        "-b --bytes=LIST": "these bytes",
        "-c --characters=LIST": "these characters, which GNU's cut takes to be bytes",
        "-d --delimiter=CHAR": "what separates fields, instead of a tab",
        "-f --fields=LIST": "these fields, and the whole of a line with no delimiter",
        "-n": "without effect, as in GNU's cut",
        "--complement": "everything but what LIST names",
        "-s --only-delimited": "leave out the lines with no delimiter",
        "--output-delimiter=STRING": "what to put between the parts",
        **ZERO_TERMINATED,
    },
    repeats=True,
)
def cut(process: Process, options: Options) -> int:
    select, delimiter, joiner, end = options.plan(_plan)
    inputs = Inputs(process, options.operands)
    for _, file in inputs:
        if delimiter == end:  # the whole input is one line, whose fields are lines
            if data := file.read_all():
                process.write(join_lines(select(data), end))
            continue
        for block in terminated_blocks(process, file, end):
            process.reserve(len(joiner) * len(block) // 8)
            if delimiter and len(block) > 4 * CHUNK:  # one long line, and an object a field
                process.reserve(block.count(delimiter) * 48)
            process.write(join_lines(select(block), end))
    return inputs.status


def _plan(options: Options) -> tuple[Callable[[bytes], list[bytes]], bytes, bytes, bytes]:
    """What cuts a block, the delimiter if it cuts fields, what joins parts, and what ends lines."""
    lists = [value for key, value in options.ordered if key in ("bytes", "characters", "fields")]
    delimiter = encode(options.get("delimiter", "\t")) or b"\0"
    if len(lists) > 1:
        raise UsageError("only one list may be specified")
    if len(delimiter) > 1:
        raise UsageError("the delimiter must be a single character")
    if not lists:
        raise UsageError("you must specify a list of bytes, characters, or fields")
    by_fields = "fields" in options
    if "delimiter" in options and not by_fields:
        raise UsageError("an input delimiter may be specified only when operating on fields")
    if "only-delimited" in options and not by_fields:
        raise UsageError(
            "suppressing non-delimited lines makes sense\n\tonly when operating on fields"
        )
    spans = _spans(lists[0], by_fields, "complement" in options)
    joiner = delimiter if by_fields else b""
    if "output-delimiter" in options:
        joiner = encode(options["output-delimiter"]) or b"\0"
    end = terminator(options)
    if not by_fields:
        return partial(_positions, spans, joiner, end), b"", joiner, end
    select = partial(_fields, spans, delimiter, joiner, end, "only-delimited" in options)
    return select, delimiter, joiner, end


def _spans(text: str, by_fields: bool, inverted: bool) -> list[Span]:
    spans = parse_ranges(text, fields=by_fields)
    if inverted:
        spans = complement(spans)
    return without_seams(spans) if by_fields else spans


def _positions(spans: list[Span], joiner: bytes, end: bytes, block: bytes) -> list[bytes]:
    lines = split_lines(block, end)
    parts = map(itemgetter(*[slice(*span) for span in spans] or [slice(0)]), lines)
    if len(spans) < 2:
        return list(parts)
    return [joiner.join(filter(None, pieces)) for pieces in parts]


def _fields(
    spans: list[Span],
    delimiter: bytes,
    joiner: bytes,
    end: bytes,
    only_delimited: bool,
    block: bytes,
) -> list[bytes]:
    # Where only the first field is asked for, the scan cannot tell if a line has a delimiter.
    if len(block) >= LARGE and spans and not (only_delimited and spans[-1][0] == 0):
        chosen = select_fields(block, delimiter, end, spans)
        if chosen is not None and joiner == delimiter:
            return chosen
        if chosen is not None:
            return [part.replace(delimiter, joiner) for part in chosen]
    lines = [block.removesuffix(end)] if delimiter == end else split_lines(block, end)
    mark = delimiter[0]
    if only_delimited:
        lines = [line for line in lines if mark in line]
    splits = min((spans[-1][1] or -1) if spans else 0, 1 << 40)
    join = joiner.join
    if len(spans) == 1:
        part = slice(*spans[0])
        return [
            join(line.split(delimiter, splits)[part]) if mark in line else line for line in lines
        ]
    slices = [slice(*span) for span in spans]

    def pick_from_short(line: bytes, fields: list[bytes]) -> bytes:
        return join([field for part in slices for field in fields[part]]) if mark in line else line

    if not 0 < splits < 1000:
        return [pick_from_short(line, line.split(delimiter)) for line in lines]
    pick = itemgetter(*[index for part in slices for index in range(splits)[part]])
    return [
        join(pick(fields))
        if len(fields := line.split(delimiter, splits)) >= splits
        else pick_from_short(line, fields)
        for line in lines
    ]
