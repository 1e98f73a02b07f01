"""The lines that `--graph` draws beside the commits."""

from __future__ import annotations

import re
from collections import deque
from itertools import cycle
from typing import NamedTuple

from ..core.colors import painted

_HUES = ("red", "green", "yellow", "blue", "magenta", "cyan")
_STROKE = re.compile(r"[-|/\\_.]")

Lines = dict[int, int]
"""For each screen column that a line occupies, the lane that it is heading for."""
Slants = dict[int, str]
"""The lanes whose line a row leaves slanted, with the way that it leans."""


class Row(NamedTuple):
    text: str
    owners: list[str]
    """For each stroke in turn, the commit that its line leads to."""


def _step_left(lines: Lines) -> tuple[dict[int, tuple[str, int]], Lines]:
    """One row in which each line that is not yet in its lane moves left.

    Lines for one lane join as they meet. The first that has far to go runs level, with `_`.
    """
    cells: dict[int, tuple[str, int]] = {}
    moved: Lines = {}
    has_level = False
    for at, lane in sorted(lines.items()):
        if at == 2 * lane:
            cells[at], moved[at] = ("|", lane), lane
        elif moved.get(at - 1) != lane:
            to = at - 2 if at - 1 in moved else at - 1
            level = range(0) if has_level else range(2 * lane + 3, at - 2, 2)
            has_level = True
            cells.update(dict.fromkeys(level, ("_", lane)))
            cells[to] = "|" if to == 2 * lane else "/", lane
            moved[level[0] if level else to] = lane
    return cells, moved


def _fork_row(place: int, first: int, count: int, right: int, joins_at_once: bool) -> str:
    """Below a merge in lane `place`, whose first parent is awaited in lane `first`."""
    row = "".join("|_" if first < at < place - 1 else "| " for at in range(place))
    if first < place:
        row = row[:-1] + "/"
    row += "|" + " ".join("\\" * (count - 1))
    if count > 1 and not joins_at_once:
        return row + " \\" * right
    return row + (" |" * right)[joins_at_once:]


class _Layout:
    """Where the lines run just below one commit. A lane is two columns wide."""

    def __init__(self, lanes: list[str], oid: str, parents: list[str]) -> None:
        lanes = lanes if oid in lanes else [*lanes, oid]
        self.place = place = lanes.index(oid)
        self.lanes = list(dict.fromkeys([*lanes[:place], *parents, *lanes[place + 1 :]]))
        """The commit that each lane waits for afterwards."""
        lane = {each: number for number, each in enumerate(self.lanes)}
        first = lane[parents[0]] if parents[1:] else place
        own = [lane[parent] for parent in parents[first < place :]]
        right = [lane[each] for each in lanes[place + 1 :]]
        joins_at_once = len(own) > 1 and right[:1] == own[-1:]
        heading = [*range(place), *(own or [-1]), *right[joins_at_once:]]
        self.lines = {2 * at: target for at, target in enumerate(heading) if target >= 0}
        if first < place - 1:
            self.lines[2 * first + 3] = first
        self.right, self.width = len(right), 2 * len(heading)
        self.spread = max(0, len(own) - 2)
        """How many lanes an octopus needs beyond those of a plain merge."""
        self.widens = len(own) > 1 and not joins_at_once
        self._before, self._parents = lanes, parents
        fork = _fork_row(place, first, len(own), len(right), joins_at_once)
        left = [
            parents[0] if at % 2 else lanes[at // 2] for at in range(2 * place) if fork[at] != " "
        ]
        self.fork = Row(fork, [*left, *parents[first < place :], *lanes[place + 1 :]])

    def rows_above(self, slants: Slants) -> list[Row]:
        """Those that push the lanes on the right aside for an octopus."""
        start = "| " * self.place + "| "
        rows = [start + " " * step + "\\ " * self.right for step in range(2 * self.spread)]
        if rows and "\\" not in slants.values():
            rows[0] = start + "| " * self.right
        elif rows:
            lanes = range(self.place + 1, self.place + 1 + self.right)
            rows[0] = start + "".join(slants.get(at, "|") + " " for at in lanes)
        return [Row(row, self._before) for row in rows if self.right]

    def own_row(self, mark: str, slants: Slants) -> Row:
        cells = []
        for at in range(self.place + 1 + self.right):
            slant = slants.get(at)
            if at == self.place:
                cells.append(mark + ("-" * (2 * self.spread - 1) + ".") * bool(self.spread))
            elif at > self.place and self.widens:
                cells.append("\\" if self.spread or slant == "\\" else "|")
            else:
                cells.append("/" if slant == "/" and self.lines.get(2 * at, at) < at else "|")
        dashed = [oid for oid in self._parents[len(self._parents) - self.spread :] for _ in "-."]
        owners = [*self._before[: self.place], *dashed, *self._before[self.place + 1 :]]
        return Row(" ".join(cells) + " ", owners)

    def rows_below(self) -> tuple[list[Row], Slants]:
        rows, lines = [self.fork] * bool(self._parents[1:]), self.lines
        slants = dict.fromkeys(range(self.place + 1, self.width // 2) if self.widens else (), "\\")
        while any(at // 2 != target for at, target in lines.items()):
            cells, lines = _step_left(lines)
            text = "".join(cells.get(at, (" ",))[0] for at in range(max(cells) + 1))
            rows.append(Row(text, [self.lanes[cells[at][1]] for at in sorted(cells)]))
            slants = {at // 2: "/" for at in lines if at % 2}
        return rows, slants


class Graph:
    """Hands out the rows for one commit after another, to stand before its lines of text."""

    def __init__(self, color: bool) -> None:
        self._layout = _Layout([], "", [])
        self._lanes_above: list[str] = []
        self._slants_above: Slants = {}
        self._slants_below: Slants = {}
        self._above: deque[Row] = deque()
        self._below: deque[Row] = deque()
        self._mark = "*"
        self._colors: dict[str, str] | None = {} if color else None
        self._palette = cycle([*_HUES, *(f"bold {hue}" for hue in _HUES)])
        self._hue = ""
        self.width = 0

    def advance(self, oid: str, parents: list[str], mark: str, *, after_gap: bool = False) -> None:
        """`after_gap` says that the last commit was not drawn."""
        self._lanes_above, self._mark = self._layout.lanes, mark
        if self._colors is not None:
            for parent in parents:
                if parents[1:] or oid not in self._lanes_above:
                    self._hue = next(self._palette)
                self._colors.setdefault(parent, self._hue)
        self._layout = layout = _Layout(self._lanes_above, oid, parents)
        self._above = deque([Row("...", [])] * after_gap + layout.rows_above(self._slants_below))
        self._slants_above = {} if self._above else self._slants_below
        below, self._slants_below = layout.rows_below()
        self._below, self.width = deque(below), layout.width

    def _drawn(self, row: Row) -> str:
        text = row.text.ljust(self.width)
        if self._colors is None or not row.owners:
            return text
        hues = (self._colors.get(oid, self._hue) for oid in row.owners)
        return _STROKE.sub(lambda stroke: painted(stroke[0], next(hues)), text)

    def separator(self) -> str:
        """The row for a blank line before the commit."""
        self._slants_above, lanes = {}, self._lanes_above
        return self._drawn(self._above.popleft() if self._above else Row("| " * len(lanes), lanes))

    def opening(self) -> str:
        """The rows up to the commit's own, which is left open for its text."""
        rows = [*self._above, self._layout.own_row(self._mark, self._slants_above)]
        return "\n".join(map(self._drawn, rows))

    def row(self) -> str:
        """The next row or, once all are drawn, the lanes as they go on."""
        lanes = self._layout.lanes
        return self._drawn(self._below.popleft() if self._below else Row("| " * len(lanes), lanes))

    def rest(self) -> list[str]:
        return [self.row() for _ in range(len(self._below))]
