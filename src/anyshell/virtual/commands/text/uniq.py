"""uniq"""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Iterator
from itertools import chain, compress, count
from operator import floordiv, itemgetter, ne, sub

from anyshell.virtual.kernel import Failure, Process
from anyshell.virtual.lib.columns import pick
from anyshell.virtual.lib.operands import limit_operands
from anyshell.virtual.lib.options import Options, UsageError, command
from anyshell.virtual.lib.quoting import quote
from anyshell.virtual.lib.sizes import InvalidSize, parse_size
from anyshell.virtual.lib.streams import split_lines
from anyshell.virtual.lib.text.arguments import (
    ZERO_TERMINATED,
    open_or_fail,
    redirect_output,
    terminator,
)
from anyshell.virtual.lib.text.buffers import LARGE, join_lines, terminated_blocks

_Keys = Callable[[list[bytes]], list[bytes]]
_Runs = tuple[list[bytes], list[int]]
"""The first line of each run of equal lines, and the length of each run."""


def _modernise(words: list[str]) -> list[str]:
    """`+N` skips characters."""
    return [
        f"-s{word}" if word[:1] == "+" and word[1:].isdigit() and "--" not in words else word
        for word in words
    ]


@command(
    "uniq [OPTION]... [INPUT [OUTPUT]]",
    "Print one line for each run of equal lines.",
    {
        "-c --count": "put the length of its run before each line",
        "-d --repeated": "only the runs of two or more",
        "-D --all-repeated[=HOW]": "every line of those runs; HOW is none, prepend or separate",
        "-f --skip-fields=N": "do not compare the first N fields",
        "--group[=HOW]": "every line, an empty one around runs: separate, prepend, append or both",
        "-i --ignore-case": "take upper and lower case as equal",
        "-s --skip-chars=N": "do not compare the first N characters",
        "-u --unique": "only the runs of one",
        "-w --check-chars=N": "compare at most N characters",
        **ZERO_TERMINATED,
    },
    numeric="skip-fields",
    repeats=True,
    rewrite=_modernise,
)
def uniq(process: Process, options: Options) -> int:
    limit_operands(options.operands, 2)
    source, sink = [*options.operands, "-", "-"][:2]
    keys, end, gaps = options.plan(lambda it: (_keys(it), terminator(it), _gaps(it)))
    if source != "-" and process.is_dir(source):
        raise Failure(f"error reading {quote(source)}")
    with open_or_fail(process, source) as file:
        if sink != "-":
            redirect_output(process, sink)
        blocks = terminated_blocks(process, file, end)
        if gaps is None:
            _print_firsts(process, options, blocks, keys, end)
        else:
            _print_whole_runs(process, options, blocks, keys, end, gaps)
    return 0


def _gaps(options: Options) -> str | None:
    """Where empty lines go when whole runs are printed."""
    if "group" in options:
        ways = {way: way for way in ("prepend", "append", "separate", "both")}
        gaps = options.choice("group", {"": "separate", **ways})
        if not options.keys().isdisjoint(("count", "repeated", "all-repeated", "unique")):
            raise UsageError("--group is mutually exclusive with -c/-d/-D/-u")
        return gaps
    ways = {way: way for way in ("none", "prepend", "separate")}
    gaps = options.choice("all-repeated", {"": "none", **ways})
    if gaps and "count" in options:
        raise UsageError("printing all duplicated lines and repeat counts is meaningless")
    return gaps


def _amount(options: Options, key: str, what: str) -> int | None:
    try:
        return min(parse_size(options[key], ""), 1 << 31) if key in options else None
    except InvalidSize as error:
        if error.problem == "large":
            return 1 << 31
        raise Failure(f"{options[key]}: invalid number of {what}") from None


def _keys(options: Options) -> _Keys | None:
    fields = _amount(options, "skip-fields", "fields to skip")
    start = _amount(options, "skip-chars", "bytes to skip") or 0
    length = _amount(options, "check-chars", "bytes to compare")
    fold = "ignore-case" in options
    if not (fields or start or fold or length is not None):
        return None

    def keys(lines: list[bytes]) -> list[bytes]:
        if fields:
            skip = re.compile(rb"(?:[ \t\n]*+[^ \t\n]*+){0,%d}+(.*)" % fields, re.DOTALL).match
            lines = list(map(itemgetter(1), map(skip, lines)))  # type: ignore[arg-type]
        if start or length is not None:
            part = slice(start, None if length is None else start + length)
            lines = list(map(itemgetter(part), lines))
        return list(map(bytes.upper, lines)) if fold else lines

    return keys


def _starts(lines: list[bytes], keys: _Keys | None) -> list[int]:
    compared = lines if keys is None else keys(lines)
    return [0, *compress(count(1), map(ne, compared, compared[1:]))]


def _runs(block: bytes, keys: _Keys | None, end: bytes) -> _Runs:
    if keys is None and len(block) > LARGE and end == b"\n":
        sample = block[len(block) // 2 :][:2048].split(end)
        if len(set(sample)) * 8 < len(sample):  # long runs are cheaper to match than to split
            runs, firsts = zip(*re.findall(rb"((.*+\n)\2*+)", block), strict=True)
            lengths = list(map(floordiv, map(len, runs), map(len, firsts)))
            return split_lines(b"".join(firsts)), lengths
    lines = split_lines(block, end)
    starts = _starts(lines, keys)
    if len(starts) == len(lines):
        return lines, [1] * len(lines)
    return list(pick(lines, starts)), list(map(sub, [*starts[1:], len(lines)], starts))


def _whole_runs(blocks: Iterable[bytes], keys: _Keys | None, end: bytes) -> Iterator[_Runs]:
    """Each block's runs, with the last held back in case the next block continues it."""
    held: list[bytes] = []
    held_length = 0
    for block in blocks:
        firsts, lengths = _runs(block, keys, end)
        if held and len(_starts([*held, firsts[0]], keys)) == 1:
            firsts[0] = held[0]
            lengths[0] += held_length
        elif held:
            firsts[:0], lengths[:0] = held, [held_length]
        held, held_length = [firsts.pop()], lengths.pop()
        yield firsts, lengths
    if held:
        yield held, [held_length]


def _print_firsts(
    process: Process, options: Options, blocks: Iterable[bytes], keys: _Keys | None, end: bytes
) -> None:
    singles, repeats = "repeated" not in options, "unique" not in options
    counted = "count" in options
    if singles and repeats and not counted:  # nothing depends on how a run ends, so print at once
        previous: list[bytes] = []
        for block in blocks:
            firsts = _runs(block, keys, end)[0]
            continues = bool(previous) and len(_starts([*previous, firsts[0]], keys)) == 1
            process.write(join_lines(firsts[continues:], end))
            previous = firsts[-1:]
        return
    for firsts, lengths in _whole_runs(blocks, keys, end):
        if not singles and sum(lengths) == len(lengths):
            continue
        if not (singles and repeats):
            wanted = [singles if length == 1 else repeats for length in lengths]
            firsts, lengths = list(compress(firsts, wanted)), list(compress(lengths, wanted))
        if counted:
            values: list[object] = [None] * (2 * len(firsts))
            values[::2], values[1::2] = lengths, firsts
            process.write((b"%7d %b" + end) * len(firsts) % tuple(values))
        else:
            process.write(join_lines(firsts, end))


def _print_whole_runs(
    process: Process,
    options: Options,
    blocks: Iterable[bytes],
    keys: _Keys | None,
    end: bytes,
    gaps: str,
) -> None:
    """A line is printed once the next has been seen, since that tells whether it ends its run."""
    every_run, with_last = "group" in options, "unique" not in options
    held: list[bytes] = []
    in_run = printed = False
    for block in chain(blocks, [b""]):
        lines = held + split_lines(block, end)
        starts = set(_starts(lines, keys)) | {len(lines)}
        held = [lines.pop()] if block else []
        output = []
        for following, line in enumerate(lines, 1):
            ends_run = following in starts
            if not in_run and (every_run or not ends_run):
                if gaps in ("prepend", "both") or (printed and gaps != "none"):
                    output.append(b"")
                in_run = printed = True
            if in_run and (with_last or not ends_run):
                output.append(line)
            in_run = in_run and not ends_run
        process.write(join_lines(output, end))
    if printed and gaps in ("append", "both"):
        process.write(end)
