"""The output modes."""

import json
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import zip_longest
from typing import Any

from .values import exact_number, identifier, literal, one_line_literal, text_of

Rows = Iterable[Sequence[Any]]

_NEEDS_QUOTES = re.compile(r"""[^!#-&(-~]""")
_LINE_END = re.compile(r"\r\n|[\x00-\x08\x0a-\x1f]")
_HTML = str.maketrans({"<": "&lt;", ">": "&gt;", "&": "&amp;", '"': "&quot;", "'": "&#39;"})
_json_string = json.JSONEncoder(ensure_ascii=False).encode


@dataclass
class Style:
    mode: str = "list"
    headers: bool = False
    separator: str = "|"
    newline: str = "\n"
    null: str = ""
    table: str = "table"
    widths: list[int] = field(default_factory=list)
    wrap: int = 0


def _delimited(
    style: Style, names: list[str], rows: Rows, cell: Callable[[Any], str]
) -> Iterator[str]:
    join, newline = style.separator.join, style.newline
    if style.headers:
        yield join(map(cell, names)) + newline
    for row in rows:
        yield join(map(cell, row)) + newline


def _list(style: Style, names: list[str], rows: Rows) -> Iterator[str]:
    return _delimited(style, names, rows, lambda value: text_of(value, style.null))


def _csv(style: Style, names: list[str], rows: Rows) -> Iterator[str]:
    def cell(value: Any) -> str:
        if value is None:
            return style.null
        text = text_of(value)
        if text and style.separator not in text and not _NEEDS_QUOTES.search(text):
            return text
        return '"' + text.replace('"', '""') + '"'

    return _delimited(style, names, rows, cell)


def _quote(style: Style, names: list[str], rows: Rows) -> Iterator[str]:
    return _delimited(style, names, rows, literal)


def _insert(style: Style, names: list[str], rows: Rows) -> Iterator[str]:
    columns = f"({','.join(map(identifier, names))})" if style.headers else ""
    start = f"INSERT INTO {identifier(style.table)}{columns} VALUES("
    for row in rows:
        yield f"{start}{','.join(map(one_line_literal, row))});\n"


def _line(style: Style, names: list[str], rows: Rows) -> Iterator[str]:
    width = max(5, *map(len, names))
    for number, row in enumerate(rows):
        if number:
            yield style.newline
        for name, value in zip(names, row, strict=True):
            yield f"{name:>{width}} = {text_of(value, style.null)}{style.newline}"


def _json_value(value: Any) -> str:
    if isinstance(value, float):
        return exact_number(value)
    if isinstance(value, bytes):
        return json.dumps(value.decode("latin-1"))
    return _json_string(value)


def _json(style: Style, names: list[str], rows: Rows) -> Iterator[str]:
    keys = [_json_string(name) + ":" for name in names]
    for number, row in enumerate(rows):
        members = ",".join(map(str.__add__, keys, map(_json_value, row)))
        yield (",\n{" if number else "[{") + members + "}"
    yield "]\n"


def _html(style: Style, names: list[str], rows: Rows) -> Iterator[str]:
    def markup(tag: str, row: Sequence[Any]) -> str:
        cells = (text_of(value, style.null).translate(_HTML) for value in row)
        return "<TR>" + "".join(f"<{tag}>{cell}</{tag}>\n" for cell in cells) + "</TR>\n"

    if style.headers:
        yield markup("TH", names)
    for row in rows:
        yield markup("TD", row)


def _lines_of(text: str, width: int) -> list[str]:
    lines = [line.expandtabs() for line in _LINE_END.split(text)]
    if len(lines) > 1 and not lines[-1]:
        lines.pop()
    if not width:
        return lines
    return [line[at : at + width] for line in lines for at in range(0, len(line) or 1, width)]


# For the rules above the names, below them and at the bottom: left, filling, crossing and right.
_FRAMES = {
    "table": ("|", "+-++", "+-++", "+-++"),
    "box": ("│", "┌─┬┐", "├─┼┤", "└─┴┘"),
    "markdown": ("|", "", "|-||", ""),
    "column": ("", "", "", ""),
}


def _columns(style: Style, names: list[str], rows: Rows) -> Iterator[str]:
    chosen = [*style.widths, *[0] * len(names)][: len(names)]
    limits = [abs(width) or style.wrap for width in chosen]
    names = [_lines_of(name, limit)[0] for name, limit in zip(names, limits, strict=True)]
    blocks = []
    for row in rows:
        cells = map(_lines_of, (text_of(value, style.null) for value in row), limits)
        blocks.append(list(zip_longest(*cells, fillvalue="")))
    by_column = zip(names, *(line for block in blocks for line in block), strict=True)
    widths = [max(abs(w), *map(len, cells)) for w, cells in zip(chosen, by_column, strict=True)]
    bar, top, middle, bottom = _FRAMES[style.mode]

    def rule(marks: str) -> str:
        if not marks:
            return ""
        return marks[0] + marks[2].join(marks[1] * (w + 2) for w in widths) + marks[3] + "\n"

    def line(cells: Iterable[str]) -> str:
        padded = (
            cell.rjust(width) if asked < 0 else cell.ljust(width)
            for cell, width, asked in zip(cells, widths, chosen, strict=True)
        )
        return (
            f"{bar} " + f" {bar} ".join(padded) + f" {bar}" if bar else "  ".join(padded)
        ) + "\n"

    if bar:
        centred = (f"{name:^{width}}" for name, width in zip(names, widths, strict=True))
        yield rule(top) + line(centred) + rule(middle)
    elif style.headers:
        yield line(names) + line("-" * width for width in widths)
    between = ""
    if any(len(block) > 1 for block in blocks):
        between = rule(middle) if bottom else "" if bar else "\n"
    yield between.join("".join(map(line, block)) for block in blocks) + rule(bottom)


def query_plan(rows: Rows) -> Iterator[str]:
    steps = list(rows)

    def branch(parent: int, indent: str) -> Iterator[str]:
        children = [step for step in steps if step[1] == parent]
        for step in children:
            last = step is children[-1]
            yield f"{indent}{'`--' if last else '|--'}{step[3]}\n"
            yield from branch(step[0], indent + ("   " if last else "|  "))

    yield "QUERY PLAN\n"
    yield from branch(0, "")


MODES: dict[str, Callable[[Style, list[str], Rows], Iterator[str]]] = {
    "line": _line,
    "column": _columns,
    "list": _list,
    "html": _html,
    "csv": _csv,
    "tabs": _list,
    "insert": _insert,
    "quote": _quote,
    "ascii": _list,
    "markdown": _columns,
    "table": _columns,
    "box": _columns,
    "json": _json,
}
SEPARATORS = {
    "line": (None, "\n"),
    "column": (None, "\n"),
    "list": ("|", "\n"),
    "csv": (",", "\r\n"),
    "tabs": ("\t", None),
    "quote": (",", "\n"),
    "ascii": ("\x1f", "\x1e"),
}
"""What choosing a mode sets: between columns, and after rows."""
