"""The subcommands that count and aggregate."""

from collections.abc import Callable, Iterator
from typing import Any

from . import aggregates
from .aggregates import Aggregate, commonest
from .cells import as_number, likeliest, text
from .expressions import parse_clauses
from .rows import SELECT, grouped
from .table import Row, Run, Table, picker, subcommand

_GROUPS = {"-g --groupby=COLUMNS": "for each group of rows"}


def _write_aggregates(run: Run, table: Table, columns: list[int], source: str) -> None:
    parts = [Aggregate(clause, table.header) for clause in parse_clauses(source)]
    key_of = picker(columns)
    groups: dict[Any, list[list[Any]]] = {} if columns else {(): [[] for _ in parts]}
    for row in table.rows:
        if (seen := groups.get(key := key_of(row))) is None:
            seen = groups[key] = [[] for _ in parts]
        for part, values in zip(parts, seen, strict=True):
            values.append(part.observe(row))
    run.write(
        [*key_of(table.header), *(p.title for p in parts)], aggregates.aggregate(parts, groups)
    )


@subcommand(
    "agg EXPRESSIONS [FILE]", "Aggregate all the rows: 'sum(a) as total, mean(b), count()'."
)
def _agg(run: Run) -> None:
    source = run.take("the expressions")
    _write_aggregates(run, run.table(), [], source)


@subcommand("groupby COLUMNS EXPRESSIONS [FILE]", "As agg, for each group of rows.")
def _groupby(run: Run) -> None:
    selection, source, table = run.take("the columns"), run.take("the expressions"), run.table()
    _write_aggregates(run, table, table.columns(selection), source)


def _each_column(run: Run, table: Table) -> tuple[Row, Iterator[tuple[str, Row, list[str]]]]:
    """The names of the grouping columns, and each (column's name, group, cells)."""
    grouping = table.columns(run.options.get("groupby", ""))
    columns = table.columns(run.options.get("select"))
    if "select" not in run.options:
        columns = [at for at in columns if at not in grouping]
    groups = grouped(table.rows, picker(grouping)) if grouping else {(): list(table.rows)}
    return list(picker(grouping)(table.header)), (
        (table.header[at], list(key), [row[at] for row in rows])
        for at in columns
        for key, rows in groups.items()
    )


@subcommand(
    "frequency [FILE]",
    "Count the commonest values of each column.",
    {
        **SELECT,
        **_GROUPS,
        "-l --limit=N": "how many values, or 0 for all (10)",
        "-A --all": "all the values",
        "-N --no-extra": "leave out <empty> and <rest>",
        "--sep=TEXT": "cells hold several values, separated by TEXT",
    },
    alias="freq",
)
def _frequency(run: Run) -> None:
    options, (grouping, columns) = run.options, _each_column(run, run.table())
    limit = None if "all" in options else run.number("limit", 10) or None
    rows = []
    for name, group, cells in columns:
        if separator := options.get("sep"):
            cells = [value for cell in cells for value in cell.split(separator)]
        cells = [cell or "<empty>" for cell in cells if cell or "no-extra" not in options]
        counts = commonest(cells)[:limit]
        if "no-extra" not in options and (rest := len(cells) - sum(n for _, n in counts)):
            counts.append(("<rest>", rest))
        rows += [[name, *group, value, str(count)] for value, count in counts]
    run.write(["field", *grouping, "value", "count"], rows)


def _statistics(cells: list[str], wants: Callable[[str], bool]) -> dict[str, Any]:
    present = list(filter(None, cells))
    numbers = [value for value in map(as_number, present) if value is not None]
    population = numbers + [0] * (len(cells) - len(present)) * wants("nulls")
    lengths = [len(cell.encode(errors="surrogateescape")) for cell in present]
    types = aggregates.kinds(cells)
    found = {
        "count": len(present),
        "count_empty": len(cells) - len(present),
        "type": likeliest(set(filter(None, types.split("|")))),
        "types": types,
        "sum": aggregates.total(numbers),
        "mean": aggregates.mean(population),
    }
    if wants("quartiles") or wants("all"):
        shares = {"q1": 0.25, "median": 0.5, "q3": 0.75}
        found |= {name: aggregates.quantile(numbers, share) for name, share in shares.items()}
    found["variance"] = aggregates.variance(population)
    found["stddev"] = aggregates.deviation(population)
    found |= {"min": min(numbers, default=None), "max": max(numbers, default=None)}
    if wants("cardinality") or wants("all"):
        counts = commonest(present)
        found["cardinality"] = len(counts)
        found["mode"] = counts[0][0] if counts else None
        found["tied_for_mode"] = sum(count == counts[0][1] for _, count in counts)
    found |= {"lex_first": min(present, default=None), "lex_last": max(present, default=None)}
    return found | {
        "min_length": min(lengths, default=None),
        "max_length": max(lengths, default=None),
    }


@subcommand(
    "stats [FILE]",
    "Describe each column.",
    {
        **SELECT,
        **_GROUPS,
        "-q --quartiles": "add the quartiles",
        "-c --cardinality": "add the number of distinct values, and the mode",
        "-A --all": "add both",
        "--nulls": "count empty cells as 0 in the mean and the spread",
    },
)
def _stats(run: Run) -> None:
    wants, (grouping, columns) = run.options.__contains__, _each_column(run, run.table())
    rows = (
        [*group, name, *map(text, _statistics(cells, wants).values())]
        for name, group, cells in columns
    )
    run.write([*grouping, "field", *_statistics([], wants)], rows)
