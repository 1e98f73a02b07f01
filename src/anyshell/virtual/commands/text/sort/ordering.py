"""Putting lines in the order of a list of keys.

Python's sort is stable, so several keys take one pass each and no tuple is ever built. Output
is made a batch at a time, so `sort | head` never settles ties that nobody reads.
"""

from __future__ import annotations

import heapq
from bisect import bisect_left, bisect_right
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, compress, count, islice, pairwise, repeat
from operator import eq, gt, itemgetter, lt, mul, ne, not_, or_
from os import urandom
from typing import Any, TypeVar

import stringzilla

from anyshell.virtual.kernel import CHUNK, Process
from anyshell.virtual.lib.columns import pick
from anyshell.virtual.lib.spooling import Spool
from anyshell.virtual.lib.streams import split_lines
from anyshell.virtual.lib.text.buffers import count as count_in
from anyshell.virtual.lib.text.buffers import join_lines, lazy_lines

from .keys import Key

T = TypeVar("T")
Batches = Iterator[list[bytes]]

_BATCH = 4096
_RUN_MEMORY = 96 << 20
"""Past this estimate, lines are sorted and packed back into blocks, to be merged at the end."""
_LINE_OVERHEAD = 160
_LONGEST_FOR_QUICKSORT = 2048
"""StringZilla's sort recurses, in C, for every few bytes that two lines share."""


def _take(items: Sequence[T], indices: Sequence[int]) -> list[T]:
    return list(pick(items, indices))


def _in_byte_order(lines: list[bytes], reverse: bool, end: bytes) -> Iterator[bytes]:
    if len(lines) > 1000 and max(map(len, lines)) <= _LONGEST_FOR_QUICKSORT:
        return _joined(_quicksorted(stringzilla.Strs(lines, view=True), reverse), end)
    return _joined(sorted(lines, reverse=reverse), end)


def _quicksorted(lines: Any, reverse: bool) -> Any:
    # Unshuffled, lines that rise and then fall take StringZilla's quicksort quadratic time.
    return lines.shuffled(seed=int.from_bytes(urandom(4))).sorted(reverse=reverse)


def _joined(lines: Sequence[bytes], end: bytes) -> Iterator[bytes]:
    for start in range(0, len(lines), _BATCH):
        yield end.join(lines[start : start + _BATCH]) + end


def _are_mostly_distinct(block: bytes, end: bytes) -> bool:
    sample = block.split(end, _BATCH)
    return len(sample) > 1000 and len(set(sample)) > 0.8 * len(sample)


def _are_short(block: bytes, end: bytes) -> bool:
    step = _LONGEST_FOR_QUICKSORT // 2
    starts = range(0, len(block), step)
    return -1 not in map(block.find, repeat(end), starts, count(step, step))


class _Reversed:
    __slots__ = ("value",)

    def __init__(self, value: Any) -> None:
        self.value = value

    def __eq__(self, other: Any) -> bool:
        return bool(self.value == other.value)

    def __lt__(self, other: _Reversed) -> bool:
        return bool(other.value < self.value)


class Order:
    """Unless the sort is stable or unique, the last of the keys is the whole line."""

    def __init__(
        self, process: Process, keys: list[Key], end: bytes, *, unique: bool, stable: bool
    ) -> None:
        self.process = process
        self.keys = keys
        self.end = end
        self.unique = unique
        self.stable = stable
        self.by_bytes_alone = keys[0].is_whole_line

    def sort(self, blocks: Iterable[bytes], spool: Spool) -> Iterator[bytes]:
        """Reads all the blocks before it returns."""
        run_memory = min(_RUN_MEMORY, self.process.kernel.budget.memory // 8)
        rest = iter(blocks)
        held = list(islice(rest, 1))
        if self.by_bytes_alone and held and _are_mostly_distinct(held[0], self.end):
            # Then there is nothing to gain by counting lines, and no need of an object for each.
            weight = 0
            while weight < run_memory and _are_short(held[-1], self.end):
                weight += 3 * len(held[-1]) + _LINE_OVERHEAD * count_in(held[-1], self.end)
                if (block := next(rest, None)) is None:
                    lines = lazy_lines(b"".join(held), self.end)
                    ordered = _joined(_quicksorted(lines, self.keys[0].reverse), self.end)
                    batches = map(split_lines, ordered, repeat(self.end))
                    return self._pack(batches) if self.unique else ordered
                held.append(block)
        held.reverse()
        return self._sort_in_runs(
            chain((held.pop() for _ in range(len(held))), rest), spool, run_memory
        )

    def _sort_in_runs(
        self, blocks: Iterable[bytes], spool: Spool, run_memory: int
    ) -> Iterator[bytes]:
        runs: list[Iterator[bytes]] = []
        lines: list[bytes] = []
        # Equal lines come out together unless the sort is stable, so they need only be counted.
        tally: Counter[bytes] | None = None if self.stable else Counter()
        seen = weight = 0
        for block in blocks:
            batch = split_lines(block, self.end)
            seen += len(batch)
            if tally is None or (seen < 256 and not self.unique):
                lines += batch
                new = len(batch)
            else:
                known = len(tally)
                if self.unique and self.by_bytes_alone:  # how often does not matter
                    dict.update(tally, dict.fromkeys(set(batch), 1))
                else:
                    tally.update(lines + batch if lines else batch)
                lines, new = [], len(tally) - known
                if len(tally) > 2000 + seen // 2 and not (self.unique and self.by_bytes_alone):
                    lines, tally = list(tally.elements()), None
            weight += new * (len(block) // len(batch) + _LINE_OVERHEAD)
            if weight > run_memory:
                runs.append(spool.keep(self._small(self._blocks(lines, tally))))
                lines, seen, weight = [], 0, 0
                tally = None if tally is None else Counter()
        if not runs:
            return self._blocks(lines, tally)
        runs.append(spool.keep(self._small(self._blocks(lines, tally))))
        return self._pack(self._merge_runs(runs))

    def _small(self, blocks: Iterator[bytes]) -> Iterator[bytes]:
        """A merge holds a block of every run at once."""
        for block in blocks:
            start = 0
            while start < len(block):
                stop = block.find(self.end, start + CHUNK) + 1 or len(block)
                yield block[start:stop]
                start = stop

    def merge(self, inputs: list[Iterator[bytes]]) -> Iterator[bytes]:
        """Takes the least of the first lines again and again, whether or not they are in order."""

        def keyed(blocks: Iterator[bytes]) -> Iterator[tuple[Any, bytes]]:
            for block in blocks:
                lines = split_lines(block, self.end)
                yield from zip(self._comparables(lines), lines, strict=True)

        merged = map(itemgetter(1), heapq.merge(*map(keyed, inputs), key=itemgetter(0)))
        return self._pack(iter(lambda: list(islice(merged, _BATCH)), []))

    def first_disorder(self, blocks: Iterable[bytes]) -> tuple[int, bytes] | None:
        """The number and text of the first line that is out of order."""
        lines: list[bytes] = []
        first_number = 1
        for block in blocks:
            first_number += max(0, len(lines) - 1)
            lines = lines[-1:] + split_lines(block, self.end)
            is_plain = self.by_bytes_alone and not self.unique
            if is_plain and sorted(lines, reverse=self.keys[0].reverse) == lines:
                continue
            wrong = [self.unique] * (len(lines) - 1)
            for key in reversed(self.keys):
                values = key.values(lines)
                later = values[1:]
                tied_and_wrong = map(bool.__and__, map(eq, values, later), wrong)
                wrong = list(
                    map(or_, map(lt if key.reverse else gt, values, later), tied_and_wrong)
                )
            for index in compress(count(1), wrong):
                return first_number + index, lines[index]
        return None

    def _blocks(self, lines: list[bytes], tally: Counter[bytes] | None) -> Iterator[bytes]:
        if tally:
            lines = list(tally)
            if not self.unique and tally.total() > len(lines):
                return self._repeat(self._sorted(lines, self.keys), tally)
        if self.by_bytes_alone:
            return _in_byte_order(lines, self.keys[0].reverse, self.end)
        return self._pack(self._sorted(lines, self.keys))

    def _repeat(self, batches: Batches, tally: Counter[bytes]) -> Iterator[bytes]:
        for batch in batches:
            lines = [line + self.end for line in batch]
            copies = list(map(tally.__getitem__, batch))
            if sum(map(mul, map(len, lines), copies)) <= 16 * CHUNK:
                yield b"".join(map(mul, lines, copies))
                continue
            for line, times in zip(lines, copies, strict=True):
                step = CHUNK // len(line) + 1
                for done in range(0, times, step):
                    yield line * min(step, times - done)

    def _pack(self, batches: Batches) -> Iterator[bytes]:
        """Blocks of the lines, which under -u are only the first of those with equal keys."""
        previous: list[bytes] = []
        for batch in batches:
            for start in range(0, len(batch), _BATCH):
                lines = batch[start : start + _BATCH]
                if self.unique:
                    lines[:0] = previous
                    differs = [False] * (len(lines) - 1)
                    for key in self.keys:
                        values = key.values(lines)
                        differs = list(map(or_, differs, map(ne, values, values[1:])))
                    lines, previous = list(compress(lines, [not previous, *differs])), lines[-1:]
                if lines:
                    yield join_lines(lines, self.end)
                self.process.check()

    def _values(self, key: Key, lines: list[bytes]) -> list[Any]:
        values = key.values(lines)
        self.process.check()
        return values

    def _sorted(self, lines: list[bytes], keys: list[Key]) -> Batches:
        if len(lines) < 2:
            yield lines
            return
        first, rest = keys[0], keys[1:]
        values = self._values(first, lines)
        if first.is_whole_line:
            yield sorted(lines, reverse=first.reverse)
            return
        ranking = sorted(range(len(lines)), key=values.__getitem__, reverse=first.reverse)
        start = 0
        while start < len(lines):
            stop = start + _BATCH
            if rest and stop < len(lines):  # a batch ends only where the key changes
                last = values[ranking[stop - 1]]
                stop = bisect_left(ranking, True, stop, key=lambda at: values[at] != last)
            part = ranking[start:stop]
            batch, start = _take(lines, part), stop
            if not rest:
                yield batch
            elif values[part[0]] == values[part[-1]]:
                yield from self._sorted(batch, rest)
            else:
                yield self._settle_ties(batch, _take(values, part), keys)

    def _settle_ties(self, lines: list[bytes], values: list[Any], keys: list[Key]) -> list[bytes]:
        """Orders by the later keys the lines that are already in the order of the first."""
        same = list(map(eq, values, values[1:]))
        if all(map(eq, compress(lines, same), compress(lines[1:], same))):
            return lines
        tied = list(compress(count(), map(or_, [False, *same], [*same, False])))
        if keys[1].is_whole_line and sum(same) > len(lines) // 2:
            starts = [0, *compress(count(1), map(not_, same)), len(lines)]
            for start, stop in pairwise(starts):
                lines[start:stop] = sorted(lines[start:stop], reverse=keys[1].reverse)
            return lines
        contenders = _take(lines, tied)
        columns = [_take(values, tied), *(self._values(key, contenders) for key in keys[1:])]
        ranking = list(range(len(tied)))
        for key, column in zip(reversed(keys), reversed(columns), strict=True):
            ranking.sort(key=column.__getitem__, reverse=key.reverse)
        for place, winner in zip(tied, ranking, strict=True):
            lines[place] = contenders[winner]
        return lines

    def _comparables(self, lines: list[bytes]) -> list[Any]:
        columns = []
        for key in self.keys:
            values = key.values(lines, comparable=True)
            columns.append(list(map(_Reversed, values)) if key.reverse else values)
        return columns[0] if len(columns) == 1 else list(zip(*columns, strict=True))

    def _merge_runs(self, runs: list[Iterator[bytes]]) -> Batches:
        """Sorts together whatever cannot be preceded by a line that is still packed."""

        def comparable(line: bytes) -> Any:
            return self._comparables([line])[0]

        fronts: list[list[bytes]] = [[] for _ in runs]
        while True:
            for front, run in zip(fronts, runs, strict=True):
                while len(front) < _BATCH and sum(map(len, front)) < CHUNK:
                    if (block := next(run, None)) is None:
                        break
                    front += split_lines(block, self.end)
            lasts = [(comparable(front[-1]), at) for at, front in enumerate(fronts) if front]
            if not lasts:
                return
            bound, limiting = min(lasts)
            lines: list[bytes] = []
            for at, front in enumerate(fronts):
                stop = (bisect_right if at <= limiting else bisect_left)(
                    front, bound, key=comparable
                )
                lines += front[:stop]
                del front[:stop]
            yield from self._sorted(lines, self.keys)
