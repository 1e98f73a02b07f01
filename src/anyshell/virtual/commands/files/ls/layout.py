"""Arranging names in columns, or with commas between them."""

from __future__ import annotations

from collections.abc import Sequence

_GAP = 2
_NARROWEST = 3


def in_columns(
    cells: Sequence[str], widths: Sequence[int], line_width: int, tab: int, across: bool
) -> list[str]:
    count = len(cells)
    for columns in range(min(count, -(-line_width // _NARROWEST)), 0, -1):
        rows = -(-count // columns)
        sizes = [
            max(widths[n::columns] if across else widths[n * rows : (n + 1) * rows], default=0)
            for n in range(columns)
        ]
        sizes = [max(size + _GAP * (n < columns - 1), _NARROWEST) for n, size in enumerate(sizes)]
        if sum(sizes) < line_width or max(sizes) == _NARROWEST:
            break
    lines = []
    for row in range(rows):
        indexes = (
            range(count)[row * columns : (row + 1) * columns] if across else range(row, count, rows)
        )
        line, position, start = "", 0, 0
        for index, size in zip(indexes, sizes, strict=False):
            line += _indent(position, start, tab) + cells[index]
            position = start + widths[index]
            start += size
        lines.append(line)
    return lines


def _indent(position: int, goal: int, tab: int) -> str:
    text = ""
    while position < goal:
        if tab and goal // tab > (position + 1) // tab:
            text += "\t"
            position += tab - position % tab
        else:
            text += " "
            position += 1
    return text


def in_running_text(
    cells: Sequence[str], widths: Sequence[int], line_width: int, separator: str
) -> list[str]:
    lines, line, position = [], [cells[0]], widths[0]
    for cell, width in zip(cells[1:], widths[1:], strict=True):
        if line_width and position + width + _GAP >= line_width:
            lines.append(f"{separator} ".join(line) + separator)
            line, position = [], -_GAP
        line.append(cell)
        position += width + _GAP
    return [*lines, f"{separator} ".join(line)]
