"""Edit distances between all the prefixes of two lists, a whole row of them in one big integer.

Myers' search takes time by the square of the number of edits, which is slow for lines that were
shuffled or sorted. This table costs the same however different the lists are, and tells where
that search would have got to after any number of edits.
"""

from bisect import bisect_right
from collections.abc import Callable, Hashable, Sequence


class Distances:
    def __init__(
        self, old: Sequence[Hashable], new: Sequence[Hashable], poll: Callable[[], object]
    ) -> None:
        self._width, self._height, self._poll = len(old), len(new), poll
        places: dict[Hashable, int] = {}
        for x, line in enumerate(old):
            places[line] = places.get(line, 0) | 1 << x
        # A row has a 0 bit at each x where the longest common subsequence grows.
        row = everything = (1 << len(old)) - 1
        self._rows = [(row, len(old))]
        for line in new:
            if matches := row & places.get(line, 0):
                row = (row + matches | row - matches) & everything
            self._rows.append((row, row.bit_count()))
        poll()

    def edits(self, x: int, y: int) -> int:
        """How many turn `old[:x]` into `new[:y]`."""
        row, ones = self._rows[y]
        return y - x + 2 * (ones - (row >> x).bit_count())

    def frontier(self, edits: int) -> dict[int, int]:
        """By diagonal, x - y, from the highest: the furthest x that so many edits reach."""
        reach = {}
        x = edits
        for diagonal in range(edits, -edits - 1, -2):
            if -self._height <= diagonal <= self._width:
                x = reach[diagonal] = self._furthest(edits, diagonal, x - 1)
        self._poll()
        return reach

    def _furthest(self, edits: int, diagonal: int, guess: int) -> int:
        def cost(x: int) -> int:
            return self.edits(x, x - diagonal)

        first, last = max(0, diagonal), min(self._width, self._height + diagonal)
        low, step = max(first, min(guess, last)), 1
        high = low + 1
        while cost(low) > edits:
            low, high, step = max(first, low - step), low, step * 2
        while high <= last and cost(high) <= edits:
            low, high, step = high, min(last + 1, high + step), step * 2
        return bisect_right(range(high), edits, low + 1, key=cost) - 1
