"""The lines that `--graph` draws beside the commits."""

from __future__ import annotations

from collections import deque

Lines = dict[int, int]
"""For each screen column that a line occupies, the lane that it is heading for."""
Slants = dict[int, str]
"""The lanes whose line a row leaves slanted, with the way that it leans."""


def _step_left(lines: Lines) -> tuple[dict[int, str], Lines]:
    """One row in which each line that is not yet in its lane moves left.

    Lines for one lane join as they meet. The first that has far to go runs level, with `_`.
    """
    cells: dict[int, str] = {}
    moved: Lines = {}
    has_level = False
    for at, lane in sorted(lines.items()):
        if at == 2 * lane:
            cells[at], moved[at] = "|", lane
        elif moved.get(at - 1) != lane:
            to = at - 2 if at - 1 in moved else at - 1
            level = range(0) if has_level else range(2 * lane + 3, at - 2, 2)
            has_level = True
            cells.update(dict.fromkeys(level, "_"))
            cells[to] = "|" if to == 2 * lane else "/"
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
        self.fork = _fork_row(place, first, len(own), len(right), joins_at_once) * bool(parents[1:])

    def rows_above(self, slants: Slants) -> list[str]:
        """Those that push the lanes on the right aside for an octopus."""
        start = "| " * self.place + "| "
        rows = [start + " " * step + "\\ " * self.right for step in range(2 * self.spread)]
        if rows and "\\" not in slants.values():
            rows[0] = start + "| " * self.right
        elif rows:
            lanes = range(self.place + 1, self.place + 1 + self.right)
            rows[0] = start + "".join(slants.get(at, "|") + " " for at in lanes)
        return rows * bool(self.right)

    def own_row(self, mark: str, slants: Slants) -> str:
        cells = []
        for at in range(self.place + 1 + self.right):
            slant = slants.get(at)
            if at == self.place:
                cells.append(mark + ("-" * (2 * self.spread - 1) + ".") * bool(self.spread))
            elif at > self.place and self.widens:
                cells.append("\\" if self.spread or slant == "\\" else "|")
            else:
                cells.append("/" if slant == "/" and self.lines.get(2 * at, at) < at else "|")
        return " ".join(cells) + " "

    def rows_below(self) -> tuple[list[str], Slants]:
        rows, lines = [self.fork] * bool(self.fork), self.lines
        slants = dict.fromkeys(range(self.place + 1, self.width // 2) if self.widens else (), "\\")
        while any(at // 2 != target for at, target in lines.items()):
            cells, lines = _step_left(lines)
            rows.append("".join(cells.get(at, " ") for at in range(max(cells) + 1)))
            slants = {at // 2: "/" for at in lines if at % 2}
        return rows, slants


class Graph:
    """Hands out the rows for one commit after another, to stand before its lines of text."""

    def __init__(self) -> None:
        self._layout = _Layout([], "", [])
        self._slants_above: Slants = {}
        self._slants_below: Slants = {}
        self._above: deque[str] = deque()
        self._below: deque[str] = deque()
        self._mark = "*"
        self._lanes_above = self.width = 0

    def advance(self, oid: str, parents: list[str], mark: str, *, after_gap: bool = False) -> None:
        """`after_gap` says that the last commit was not drawn."""
        self._lanes_above, self._mark = len(self._layout.lanes), mark
        self._layout = layout = _Layout(self._layout.lanes, oid, parents)
        self._above = deque(["..."] * after_gap + layout.rows_above(self._slants_below))
        self._slants_above = {} if self._above else self._slants_below
        below, self._slants_below = layout.rows_below()
        self._below, self.width = deque(below), layout.width

    def separator(self) -> str:
        """The row for a blank line before the commit."""
        self._slants_above = {}
        return (self._above.popleft() if self._above else "| " * self._lanes_above).ljust(
            self.width
        )

    def opening(self) -> str:
        """The rows up to the commit's own, which is left open for its text."""
        rows = [*self._above, self._layout.own_row(self._mark, self._slants_above)]
        return "\n".join(row.ljust(self.width) for row in rows)

    def row(self) -> str:
        """The next row or, once all are drawn, the lanes as they go on."""
        row = self._below.popleft() if self._below else "| " * len(self._layout.lanes)
        return row.ljust(self.width)

    def rest(self) -> list[str]:
        return [self.row() for _ in range(len(self._below))]
