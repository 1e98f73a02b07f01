"""column"""

from __future__ import annotations

import re
from functools import cached_property
from itertools import repeat

from anyshell.virtual.kernel import Failure, Process
from anyshell.virtual.lib.characters import display_width
from anyshell.virtual.lib.columns import once_each
from anyshell.virtual.lib.options import Options, command
from anyshell.virtual.lib.streams import Inputs, Output, blocks
from anyshell.virtual.lib.text.arguments import UTIL_LINUX

_COST_OF_BYTE, _COST_OF_LINE = 8, 200
_TABLE_OPTIONS = {
    "-n --table-name=NAME": "the table's name in JSON",
    "-O --table-order=COLUMNS": "put these first",
    "-N --table-columns=NAMES": "name the columns, and print the names as a heading",
    "-H --table-hide=COLUMNS": "leave these out; - means those with no name",
    "-R --table-right=COLUMNS": "align these to the right",
    "-T --table-truncate=COLUMNS": "cut these short if the table is too wide",
    "-W --table-wrap=COLUMNS": "wrap these if the table is too wide",
}


@command(
    "column [OPTION]... [FILE]...",
    "Arrange lines in columns, or their fields in a table. COLUMNS are names or numbers.",
    {
        "-t --table": "make a table of the lines' fields",
        **_TABLE_OPTIONS,
        "-l --table-columns-limit=N": "split a line into at most N fields",
        "-d --table-noheadings": "do not print the heading",
        "-L --keep-empty-lines --table-empty-lines": "do not drop empty lines",
        "-J --json": "print the table as JSON",
        "-c --output-width --columns=WIDTH": "the width to fill; 80 by default",
        "-o --output-separator=STRING": "what separates the columns, instead of two spaces",
        "-s --separator=CHARS": "each of these separates fields, instead of blanks",
        "-x --fillrows": "fill rows before columns",
        "-e --table-header-repeat": "repeat the heading on each screen, which needs a terminal",
        "-E --table-noextreme=COLUMNS": None,
        "-r --tree=COLUMN": None,
        "-i --tree-id=COLUMN": None,
        "-p --tree-parent=COLUMN": None,
    },
    version=UTIL_LINUX,
    differences="-T and -W may share out the width differently between several columns.",
)
def column(process: Process, options: Options) -> int:
    is_table = "table" in options or "json" in options
    if "table" in options and "fillrows" in options:
        raise Failure("mutually exclusive arguments: --table --fillrows")
    if not is_table and any(name[5:].partition("=")[0] in options for name in _TABLE_OPTIONS):
        raise Failure("option --table required for all --table-*")
    if "json" in options and "table-columns" not in options:
        raise Failure("option --table-columns required for --json")
    inherited = process.env.get("COLUMNS", "")
    default = inherited if re.fullmatch("[1-9][0-9]{0,8}", inherited) else "80"
    width = _count(options.get("output-width", default), "columns")
    inputs = Inputs(process, options.operands, "{plain}: {reason}", "read failed: {reason}")
    lines: list[str] = []
    size = 0
    for _, file in inputs:
        for block in blocks(process, file):
            size += len(block)
            process.reserve(size * _COST_OF_BYTE + len(lines) * _COST_OF_LINE)
            lines += _lines(block)
    if "keep-empty-lines" not in options:
        lines = list(filter(None, lines))
    with Output(process) as output:
        if lines and is_table:
            _Table(process, options, lines).print(output, width)
        elif lines:
            _fill(output, lines, width, "fillrows" in options)
    return 0 if lines and is_table else inputs.status


def _count(text: str, what: str) -> int:
    if not re.fullmatch("[0-9]{1,9}", text):
        raise Failure(f"invalid {what} argument: '{text}'")
    return int(text)


def _lines(data: bytes) -> list[str]:
    """A blank line comes as an empty one, and a byte that is not UTF-8 as its escape."""
    lines = data.decode("utf-8", "backslashreplace").split("\n")
    if not lines[-1]:
        lines.pop()
    return [line if line.strip(" \t\v\f\r") else "" for line in lines]


def _fill(output: Output, entries: list[str], width: int, across: bool) -> None:
    pitch = (max(map(display_width, entries)) + 8) & ~7
    columns = max(1, width // pitch)
    rows = -(-len(entries) // columns)
    for row in range(rows):
        *others, last = (
            entries[row * columns : (row + 1) * columns] if across else entries[row::rows]
        )
        padded = [entry + "\t" * (pitch // 8 - display_width(entry) // 8) for entry in others]
        output.print("".join(padded) + last)


class _Table:
    def __init__(self, process: Process, options: Options, lines: list[str]) -> None:
        self.process = process
        self.options = options
        self.names = list(filter(None, options.get("table-columns", "").split(",")))
        self._lines = lines
        self._cells = self._even_cells()
        widest = len(self._cells) // len(lines) if self._cells else max(map(len, self.rows))
        self.count = max(len(self.names), widest)
        process.reserve(self.count * len(lines) * 16)
        first, hidden = self._chosen("table-order"), self._chosen("table-hide")
        self.shown = [at for at in dict.fromkeys([*first, *range(self.count)]) if at not in hidden]

    def _even_cells(self) -> list[str]:
        """All cells, row after row, if each row has as many. That takes no list for each."""
        separator, lines = self.options.get("separator", ""), self._lines
        if len(separator) != 1 or self.names or "table-columns-limit" in self.options:
            return []
        is_even = len(set(map(str.count, lines, repeat(separator)))) == 1
        return separator.join(lines).split(separator) if is_even else []

    @cached_property
    def rows(self) -> list[list[str]]:
        options, lines = self.options, self._lines
        limit = _count(options.get("table-columns-limit", "0"), "columns limit")
        if "table-columns-limit" in options and not limit:
            raise Failure("columns limit must be greater than zero")
        separators = options.get("separator")
        if separators is None:
            lines, pattern = [line.strip(" \t") for line in lines], r"[ \t]+"
        else:
            pattern = f"[{re.escape(separators)}]" if separators else "\n"
        if limit == 1:
            return [[line] for line in lines]
        if separators is not None and len(separators) == 1:
            return [line.split(separators, limit - 1) for line in lines]
        split = re.compile(pattern).split
        return [split(line, max(0, limit - 1)) for line in lines]

    def _chosen(self, key: str) -> list[int]:
        chosen: list[int] = []
        for word in filter(None, self.options.get(key, "").split(",")):
            if word == "0":
                chosen += range(self.count)
            elif word == "-":
                chosen += range(len(self.names), self.count)
            elif re.fullmatch("[0-9]{1,9}", word):
                chosen += [int(word) - 1] if int(word) <= self.count else []
            elif word.lower() in (names := [name.lower() for name in self.names]):
                chosen.append(names.index(word.lower()))
            else:
                raise Failure(f"undefined column name '{word}'")
        return chosen

    def print(self, output: Output, width: int) -> None:
        if "json" in self.options:
            self._print_json(output)
            return
        headed = self.names and "table-noheadings" not in self.options
        height, every = len(self._lines) + bool(headed), self._cells
        for row in () if every else [self.names, *self.rows] if headed else self.rows:
            every += row
            every += [""] * (self.count - len(row))
        columns = {at: every[at :: self.count] for at in self.shown}
        widths = {at: max(_widths(cells)) for at, cells in columns.items()}
        gap = self.options.get("output-separator", "  ")
        cut, wrapped = self._chosen("table-truncate"), self._chosen("table-wrap")
        self._shrink(widths, [at for at in self.shown if at in cut + wrapped], width, len(gap))
        if cut or wrapped:
            columns = _fitted(columns, widths, cut, wrapped)
        right = self._chosen("table-right")
        self.process.reserve(sum(widths.values()) * height)
        for at, cells in columns.items():
            if at != self.shown[-1]:
                columns[at] = _padded(cells, widths[at], at in right)
            elif at in right:
                padded = _padded(cells, widths[at], True)
                columns[at] = [cell and text for cell, text in zip(cells, padded, strict=True)]
            self.process.check()
        lines = map(gap.join, zip(*columns.values(), strict=True)) if columns else [""] * height
        output.print("\n".join(lines))

    def _shrink(self, widths: dict[int, int], flexible: list[int], room: int, gap: int) -> None:
        least = {at: max(1, len("".join(self.names[at : at + 1]))) for at in flexible}
        excess = sum(widths.values()) + gap * (len(widths) - 1) - room
        while excess > 0 and (flexible := [at for at in flexible if widths[at] > least[at]]):
            for at in flexible[:excess]:
                widths[at] -= 1
            excess -= len(flexible)
            self.process.check()

    def _print_json(self, output: Output) -> None:
        from json import dumps

        if any(at >= len(self.names) for at in self.shown):
            line = next(n for n, row in enumerate(self.rows, 2) if len(row) > len(self.names))
            missing = len(self.names) + 1
            raise Failure(f"line {line}: for JSON the name of the column {missing} is required")

        def member(row: list[str], at: int) -> str:
            value = dumps("".join(row[at : at + 1]) or None, ensure_ascii=False)
            return f"         {dumps(self.names[at].lower(), ensure_ascii=False)}: {value}"

        records = [",\n".join([member(row, at) for at in self.shown]) for row in self.rows]
        name = dumps(self.options.get("table-name", "table").lower(), ensure_ascii=False)
        body = "\n      },{\n".join(records)
        output.print(f"{{\n   {name}: [\n      {{\n{body}\n      }}\n   ]\n}}")


def _widths(cells: list[str]) -> list[int]:
    return list(map(len, cells)) if _are_narrow(cells) else once_each(display_width, cells)


def _are_narrow(cells: list[str]) -> bool:
    """Whether each character takes one column."""
    joined = "".join(cells)
    return joined.isascii() and joined.isprintable()


def _padded(cells: list[str], width: int, on_the_left: bool) -> list[str]:
    align = str.rjust if on_the_left else str.ljust
    if _are_narrow(cells):
        return list(map(align, cells, repeat(width)))
    return once_each(lambda cell: align(cell, width + len(cell) - display_width(cell)), cells)


def _fitted(
    columns: dict[int, list[str]], widths: dict[int, int], cut: list[int], wrapped: list[int]
) -> dict[int, list[str]]:
    """Cells cut to their widths, with more rows for what is wrapped."""
    fitted: dict[int, list[str]] = {at: [] for at in columns}
    for row in zip(*columns.values(), strict=True):
        pieces = []
        for at, cell in zip(columns, row, strict=True):
            if at in wrapped and cell:
                pieces.append([cell[n : n + widths[at]] for n in range(0, len(cell), widths[at])])
            else:
                pieces.append([cell[: widths[at]] if at in cut else cell])
        height = max(map(len, pieces))
        for at, lines in zip(columns, pieces, strict=True):
            fitted[at] += lines + [""] * (height - len(lines))
    return fitted
