"""`sort | head` and `sort | tail`: picking the few lines that will be shown needs no full sort."""

from __future__ import annotations

from collections.abc import Iterator
from heapq import nlargest, nsmallest
from itertools import chain, compress, repeat
from operator import ge, le, not_
from typing import Any

from anyshell.virtual.kernel import Process
from anyshell.virtual.kernel.pipes import CAPACITY
from anyshell.virtual.lib.columns import pick
from anyshell.virtual.lib.streams import split_lines
from anyshell.virtual.lib.text.buffers import join_lines, lazy_lines

from .keys import Key

_WORTHWHILE = 4096
"""Bytes of input."""
_MOST_LINES = 1000
_MOST_KEPT = 1 << 22


class Extremes:
    """Leaves out of the input the lines that the reader of standard output would not use."""

    def __init__(self, process: Process, keys: list[Key]) -> None:
        self._process = process
        self._keys = keys
        self.cuts_short = False
        """Whether the reader leaves while more than a pipe holds is still to come."""

    def of(self, blocks: Iterator[bytes]) -> Iterator[bytes]:
        start, size = [], 0
        while size < _WORTHWHILE and (block := next(blocks, None)):
            start.append(block)
            size += len(block)
        output = self._process.fds.get(1)
        wanted = output.wanted_lines() if output and size >= _WORTHWHILE else 0
        blocks = chain(start, blocks)
        return self._picked(blocks, wanted) if 0 < abs(wanted) <= _MOST_LINES else blocks

    def _picked(self, blocks: Iterator[bytes], wanted: int) -> Iterator[bytes]:
        # One more for tail, whose first line could continue what another program wrote.
        count, size = wanted if wanted > 0 else 1 - wanted, 0
        kept: list[bytes] = []
        for block in blocks:
            size += len(block)
            lines = _contenders(block, self._keys[0], count, wanted < 0)
            kept = _best(kept + lines, self._keys, count, wanted < 0)
            if sum(map(len, kept)) > _MOST_KEPT:
                yield join_lines(kept)
                yield from blocks
                return
        self.cuts_short = wanted == len(kept) and size > CAPACITY
        yield join_lines(kept)


def _leading(values: list[Any], count: int, largest: bool) -> tuple[Any, list[bool]]:
    """The value in place `count`, and whether each is at least as good."""
    bound = (nlargest if largest else nsmallest)(count, values)[-1]
    return bound, list(map(ge if largest else le, values, repeat(bound)))


def _contenders(block: bytes, key: Key, count: int, from_end: bool) -> list[bytes]:
    """The block's lines, less any that the first key alone rules out."""
    if not (values := key.values_in(block)):
        return split_lines(block)
    within = _leading(values, count, key.reverse != from_end)[1]
    places = list(compress(range(len(within)), within))
    return list(map(bytes, pick(lazy_lines(block), places)))


def _best(lines: list[bytes], keys: list[Key], count: int, from_end: bool) -> list[bytes]:
    """Those that would come first, or last. Lines with equal keys stay in their order."""
    if len(lines) <= count:
        return lines
    if not keys:
        return lines[-count:] if from_end else lines[:count]
    values = keys[0].values(lines)
    bound, within = _leading(values, count, keys[0].reverse != from_end)
    lines, tied = list(compress(lines, within)), [it == bound for it in compress(values, within)]
    sure = list(compress(lines, map(not_, tied)))
    return sure + _best(list(compress(lines, tied)), keys[1:], count - len(sure), from_end)
