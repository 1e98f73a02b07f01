"""The subcommands that show a table, or turn it into or from another format."""

import math
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice
from typing import Any

from anyshell.virtual.kernel import Failure
from anyshell.virtual.lib.characters import display_width
from anyshell.virtual.lib.jq.context import clean
from anyshell.virtual.lib.jq.errors import InputError
from anyshell.virtual.lib.jq.numbers import normal
from anyshell.virtual.lib.jq.printer import Style, dump_all, to_json, to_text
from anyshell.virtual.lib.jq.reader import json_batches
from anyshell.virtual.lib.streams import decode

from .cells import as_number, kind_of
from .expressions import Unsupported
from .rows import SELECT
from .table import Row, Run, Table, batches, picker, subcommand


@subcommand(
    "fmt [FILE]",
    "Write the table with another delimiter or quoting.",
    {
        "-t --out-delimiter=CHARACTER": "what is to separate the cells",
        "--tabs": "separate them with tabs",
        "--crlf": "end lines with CR LF",
        "--quote-always": "quote every cell",
        "--quote-never": "quote none",
    },
)
def _fmt(run: Run) -> None:
    options = run.options
    run.write(
        None,
        run.records(run.last_operand()),
        delimiter="\t" if "tabs" in options else options.get("out-delimiter"),
        end="\r\n" if "crlf" in options else "\n",
        quoting=(options.last("quote-always", "quote-never") or "needed").removeprefix("quote-"),
    )


def _one_line(cell: str) -> str:
    return cell.replace("\n", "\\n").replace("\r", "\\r").replace("\t", "\\t")


def _aligned(rows: Sequence[Sequence[str]], right: Sequence[bool], least: int = 0) -> list[Row]:
    widths = [max(least, *map(display_width, column)) for column in zip(*rows, strict=True)]

    def padded(cell: str, width: int, to_right: bool) -> str:
        room = " " * (width - display_width(cell))
        return room + cell if to_right else cell + room

    return [list(map(padded, row, widths, right)) for row in rows]


def _print_lines(run: Run, lines: Iterable[str]) -> None:
    for batch in batches(lines):
        run.print("\n".join(batch) + "\n")


@subcommand(
    "view [FILE]",
    "Draw the table.",
    {
        **SELECT,
        "-l --limit=N": "how many rows, or 0 for all (100)",
        "-A --all": "all the rows",
        "-I --hide-index": "leave out the rows' numbers",
        "-M --hide-info": "leave out the line that gives the size",
        "-e --expand": "never shorten a cell, as is always the case here",
    },
    alias="v",
)
def _view(run: Run) -> None:
    table, options = run.table(), run.options
    cells = picker(table.columns(options.get("select")))
    limit = None if "all" in options else run.number("limit", 100) or None
    rows = [
        [_one_line(cell) or "<empty>" for cell in cells(row)] for row in islice(table.rows, limit)
    ]
    header = list(map(_one_line, cells(table.header)))
    if "hide-info" not in options:
        size = f"{len(rows)} first" if next(table.rows, None) else len(rows)
        source = "<stdin>" if run.last_operand() == "-" else run.last_operand()
        run.print(f"Displaying {len(header)} cols from {size} rows of {source}\n")
    right = [all(as_number(row[at]) is not None for row in rows) for at in range(len(header))]
    if "hide-index" not in options:
        header, right = ["-", *header], [False, *right]
        rows = [[str(at), *row] for at, row in enumerate(rows)]
    grid = _aligned([header, *rows], right)

    def border(left: str, middle: str, end: str) -> str:
        return left + middle.join("─" * (display_width(cell) + 2) for cell in grid[0]) + end

    first, *lines = ["│ " + " │ ".join(row) + " │" for row in grid]
    _print_lines(run, [border(*"┌┬┐"), first, border(*"├┼┤"), *lines, border(*"└┴┘")])


@subcommand(
    "flatten [FILE]",
    "Show each row as a list of names and values.",
    {**SELECT, "-l --limit=N": "stop after N rows"},
    alias="f",
)
def _flatten(run: Run) -> None:
    table = run.table()
    cells = picker(table.columns(run.options.get("select")))
    names = [name for (name,) in _aligned([[name] for name in cells(table.header)], [False])]
    for at, row in enumerate(islice(table.rows, run.number("limit", 0) or None)):
        lines = [
            f"{name} {cell or '<empty>'}" for name, cell in zip(names, cells(row), strict=True)
        ]
        _print_lines(run, [*[""] * bool(at), f"Row n°{at}", "─" * 80, *lines])


def _objects(run: Run, table: Table) -> Iterator[dict[str, Any]]:
    """A column holds numbers only if all its cells are numbers."""
    rows, options = list(table.rows), run.options
    numeric = [
        {kind_of(cell) for cell in set(column)} <= {"int", "float", "empty"}
        for column in zip(*rows, strict=True)
    ]

    def value(cell: str, is_numeric: bool) -> Any:
        if not cell:
            return None if "nulls" in options else ""
        found = as_number(cell) if is_numeric else None
        if type(found) is float:
            return (
                normal(found)
                if math.isfinite(found) and found % 1
                else found
                if abs(found) < 1e15
                else cell
            )
        return clean(cell) if found is None else found

    names = list(map(clean, table.header))
    for row in rows:
        fields = zip(names, row, numeric, strict=True)
        yield {
            name: value(cell, kind) for name, cell, kind in fields if cell or "omit" not in options
        }


def _markdown(table: Table) -> Iterator[str]:
    rows = [[_one_line(c).replace("|", "\\|") for c in row] for row in (table.header, *table.rows)]
    first, *rest = _aligned(rows, [False] * len(table.header), 3)
    for row in (first, ["-" * display_width(cell) for cell in first], *rest):
        yield "| " + " | ".join(row) + " |"


@subcommand(
    "to json|jsonl|ndjson|md|txt [FILE]",
    "Turn the table into another format.",
    {
        "--nulls": "write an empty cell as null",
        "--omit": "leave empty cells out",
        "-s --select=COLUMN": "the column to write as txt",
    },
)
def _to(run: Run) -> None:
    name, table = run.take("the format"), run.table()
    if name == "json":
        run.print(to_json(list(_objects(run, table)), Style("  ")) + "\n")
    elif name in ("jsonl", "ndjson"):
        for batch in batches(_objects(run, table)):
            run.print(dump_all(batch).decode())
    elif name == "md":
        _print_lines(run, _markdown(table))
    elif name in ("txt", "text"):
        column = table.column(run.options.get("select", "*"))
        _print_lines(run, (row[column] for row in table.rows))
    else:
        raise Unsupported(f'the format "{name}"')


def _flattened(record: Any, prefix: str = "") -> Iterator[tuple[str, str]]:
    for key, value in record.items():
        if type(value) is dict and value:
            yield from _flattened(value, f"{prefix}{key}.")
        else:
            yield prefix + key, "" if value is None else to_text(value)


@subcommand(
    "from [FILE]",
    "Make a table of JSON objects, or of lines of text.",
    {
        "-f --format=FORMAT": "json, jsonl, ndjson or txt; by default as FILE ends",
        "-c --column=NAME": "the column's name for txt (line)",
    },
)
def _from(run: Run) -> None:
    source = run.last_operand()
    name = run.options.get("format") or source.removesuffix(".gz").rpartition(".")[2]
    if name == "-":
        raise Failure("cannot infer format from stdin. Please use the -f/--format flag.")
    if name in ("txt", "text", "lines"):
        lines = chain.from_iterable(block.splitlines() for block in run.blocks(source))
        run.write([run.options.get("column", "line")], ([decode(line)] for line in lines))
        return
    if name not in ("json", "jsonl", "ndjson"):
        raise Unsupported(f'the format "{name}"')
    try:
        values = [value for batch, _ in json_batches(run.blocks(source)) for value in batch]
    except InputError as error:
        raise Failure(str(error)) from None
    if name == "json" and len(values) == 1 and type(values[0]) is list:
        values = values[0]
    records = [dict(_flattened(v if type(v) is dict else {"value": v})) for v in values]
    header = list(dict.fromkeys(chain.from_iterable(records)))
    run.write(header, ([record.get(key, "") for key in header] for record in records))
