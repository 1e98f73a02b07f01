"""The lines that `--graph` draws beside the commits."""

from __future__ import annotations

from collections import deque

Lines = dict[int, int]
"""For each screen column that a line occupies, the lane that it is heading for."""


def _drawn(cells: dict[int, str], width: int) -> str:
    return "".join(cells.get(at, " ") for at in range(max(width, max(cells, default=0) + 1)))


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


class Graph:
    """A lane is two columns wide, and waits for one commit."""

    def __init__(self) -> None:
        self._lanes: list[str] = []
        self._rows: deque[str] = deque()
        self._lead = 0
        self._above_lanes = 0
        self._leaning: dict[int, str] = {}
        """The lanes whose line the last row left slanted."""
        self._last_row = ""
        self._final_row = ""
        self.width = 0

    def advance(self, oid: str, parents: list[str], mark: str, *, after_gap: bool = False) -> None:
        """Lays out the rows of the next commit. `after_gap` says that the last was not drawn."""
        old = self._lanes
        self._above_lanes = len(old)
        old = old if oid in old else [*old, oid]
        place = old.index(oid)
        self._lanes = list(dict.fromkeys([*old[:place], *parents, *old[place + 1 :]]))
        lane = {each: number for number, each in enumerate(self._lanes)}
        is_merge = len(parents) > 1
        leans_left = is_merge and lane[parents[0]] < place
        own = [lane[parent] for parent in parents[leans_left:]]
        right = [lane[each] for each in old[place + 1 :]]
        joins_at_once = len(own) > 1 and right[:1] == own[-1:]
        heading = [*range(place), *(own or [-1]), *right[joins_at_once:]]
        lines = {2 * at: target for at, target in enumerate(heading) if target >= 0}
        self.width = width = 2 * len(heading)
        spread = max(0, len(own) - 2)
        rows = [
            "| " * place + "|" + " " * (step + 1) + ("\\ " if step else "| ") * len(right)
            for step in range(2 * spread if right else 0)
        ]
        slants = self._leaning if self._last_row == self._final_row else {}
        if rows and "\\" in slants.values():
            rows[0] = "".join(
                slants.get(at, "|") + " " if at > place else "| " for at in range(len(old))
            )
        if after_gap:
            rows.insert(0, "...")
        self._lead = len(rows)
        self._first_slants = slants
        self._place, self._mark, self._spread, self._old = place, mark, spread, old
        self._stays = [lines.get(2 * at, 1 << 30) < at for at in range(len(old))]
        self._is_widening = len(own) > 1 and not joins_at_once
        rows.append("")
        self._leaning = {}
        if is_merge:
            rows.append(
                self._fork_row(place, lane[parents[0]], len(own), len(right), joins_at_once)
            )
            if leans_left and place - lane[parents[0]] > 1:
                lines[2 * lane[parents[0]] + 3] = lane[parents[0]]
            if self._is_widening:
                self._leaning = dict.fromkeys(range(place + 1, len(heading)), "\\")
        while any(at // 2 != target for at, target in lines.items()):
            cells, lines = _step_left(lines)
            rows.append(_drawn(cells, width))
            self._leaning = {at // 2: "/" for at in lines if at % 2}
        self._rows = deque(row and row.ljust(width) for row in rows)
        self._final_row = self._rows[-1]

    @staticmethod
    def _fork_row(place: int, first: int, count: int, right: int, joins_at_once: bool) -> str:
        row = "".join("|_" if first < at < place - 1 else "| " for at in range(place))
        if first < place:
            row = row[:-1] + "/"
        row += "|" + " ".join("\\" * (count - 1))
        if count > 1 and not joins_at_once:
            return row + " \\" * right
        return row + (" |" * right)[joins_at_once:]

    def _commit_row(self) -> str:
        cells, slants = [], {} if self._lead else self._first_slants
        for at in range(len(self._old)):
            if at == self._place:
                cells.append(self._mark + ("-" * (2 * self._spread - 1) + ".") * bool(self._spread))
            elif at > self._place and self._spread:
                cells.append("\\")
            elif slants.get(at) == "\\":
                cells.append("\\" if at > self._place and self._is_widening else "|")
            else:
                cells.append("/" if at in slants and self._stays[at] else "|")
        return (" ".join(cells) + " ").ljust(self.width)

    def separator(self) -> str:
        """The row for a blank line before the commit."""
        if self._lead > 0 and self._rows[0]:
            return self.row()
        self._first_slants = {}
        return ("| " * self._above_lanes).ljust(self.width)

    def opening(self) -> str:
        """The rows up to the commit's own, which is left open for its text."""
        rows = []
        while row := self._rows.popleft():
            rows.append(row + "\n")
        self._last_row = ""
        return "".join(rows) + self._commit_row()

    def row(self) -> str:
        """The next row or, once all are drawn, the lanes as they go on."""
        self._last_row = (
            self._rows.popleft() if self._rows else ("| " * len(self._lanes)).ljust(self.width)
        )
        return self._last_row

    def rest(self) -> list[str]:
        return [self.row() for _ in range(len(self._rows))]
