"""shuf"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack
from itertools import count, islice
from random import Random
from stat import S_IFREG
from typing import Any

from anyshell.virtual.kernel import Failure, OpenFile, Process
from anyshell.virtual.lib.operands import count_argument, limit_operands
from anyshell.virtual.lib.options import Options, UsageError, command
from anyshell.virtual.lib.quoting import curly_quote
from anyshell.virtual.lib.streams import encode, write_lines
from anyshell.virtual.lib.text.arguments import (
    ZERO_TERMINATED,
    only_input,
    open_or_fail,
    redirect_output,
    terminator,
)
from anyshell.virtual.lib.text.buffers import all_lines, each_line

_Choose = Callable[[int], int]
"""A random number below its argument."""
_SAMPLE_ABOVE = 8 << 20


@command(
    "shuf [OPTION]... [FILE]",
    "Print the lines in a random order.",
    {
        "-e --echo": "take the arguments as the lines",
        "-i --input-range=LO-HI": "take these numbers as the lines",
        "-n --head-count=COUNT": "print at most COUNT lines",
        "-o --output=FILE": "write to FILE, which may be the input",
        "--random-source=FILE": "take the randomness from FILE",
        "-r --repeat": "choose each line afresh, without end unless -n is given",
        **ZERO_TERMINATED,
    },
)
def shuf(process: Process, options: Options) -> int:
    if "echo" in options and "input-range" in options:
        raise UsageError("cannot combine -e and -i options")
    counts = [count_argument(text, "invalid line count") for text in options.all("head-count")]
    wanted = min(*counts, 1 << 62) if counts else None
    end = terminator(options)
    with ExitStack() as stack:
        choose = _fresh_randomness()
        if (name := options.get("random-source")) is not None:
            choose = _randomness_from(stack.enter_context(open_or_fail(process, name)), name)
        items = _items(process, options, wanted, choose)
        if "output" in options:
            redirect_output(process, options["output"])
        if "repeat" not in options:
            chosen = _permutation(len(items), choose, isinstance(items, list))
        elif items or wanted == 0:
            chosen = (choose(len(items)) for _ in count())
        else:
            raise Failure("no lines to repeat")
        lines = map(items.__getitem__, islice(chosen, wanted))
        while batch := list(islice(lines, 4096)):
            if isinstance(items, range):
                batch = [b"%d" % number for number in batch]
            write_lines(process, batch, end)
    return 0


def _items(
    process: Process, options: Options, wanted: int | None, choose: _Choose
) -> Sequence[Any]:
    if "echo" in options:
        return list(map(encode, options.operands))
    if (text := options.get("input-range")) is not None:
        limit_operands(options.operands, 0)
        low, dash, high = text.partition("-")
        bounds = [
            count_argument(part, "invalid input range") for part in (low, high)[: 1 + bool(dash)]
        ]
        if not dash or not 0 <= bounds[1] - bounds[0] + 1 < 1 << 63:
            raise Failure(f"invalid input range: {curly_quote(text)}")
        return range(bounds[0], bounds[1] + 1)
    with only_input(process, options) as file:
        small = file.kind == S_IFREG and file.stat().st_size <= _SAMPLE_ABOVE
        if wanted is None or small or "repeat" in options:
            return all_lines(process, file, terminator(options))[0]
        return _sample(each_line(process, file, terminator(options)), wanted, choose)


def _sample(lines: Iterator[bytes], wanted: int, choose: _Choose) -> list[bytes]:
    """A fair sample that never holds more than it needs."""
    kept = list(islice(lines, wanted))
    if len(kept) == wanted > 0:
        for place, line in zip(map(choose, count(wanted + 1)), lines, strict=False):
            if place < wanted:
                kept[place] = line
    return kept


class _Unmoved(dict[int, int]):
    def __missing__(self, index: int) -> int:
        return index


def _permutation(size: int, choose: _Choose, dense: bool) -> Iterator[int]:
    """Fisher and Yates's shuffle. Unless `dense`, it holds only the indices that it has moved."""
    indices = list(range(size)) if dense else _Unmoved()
    for place, other in enumerate(map(choose, range(size, 0, -1))):
        other += place
        yield indices[other]
        indices[other] = indices[place]


def _fresh_randomness() -> _Choose:
    bits = Random().getrandbits
    return lambda choices: bits(64) % choices if choices < 1 << 32 else bits(128) % choices


def _randomness_from(file: OpenFile, name: str) -> _Choose:
    """Spends the file's bytes as GNU does, so that one source gives one order."""
    supply = (byte for chunk in file for byte in chunk)
    number, span = 0, 1

    def choose(choices: int) -> int:
        nonlocal number, span
        while True:
            while span < choices:
                if (byte := next(supply, None)) is None:
                    raise Failure(f"{curly_quote(name)}: end of file")
                number, span = number << 8 | byte, span << 8
            fair = span - span % choices
            if number < fair:
                (number, choice), span = divmod(number, choices), span // choices
                return choice
            number, span = number - fair, span - fair

    return choose
