"""The subcommands that choose, name, compute and reshape columns."""

import csv
from collections.abc import Callable
from itertools import zip_longest

from anyshell.virtual.kernel import Failure

from .cells import text
from .expressions import Compiler, parse_clauses, parse_expression
from .rows import SELECT
from .table import Row, Run, Table, picker, subcommand


@subcommand(
    "headers [FILE]...",
    "List the columns.",
    {"-j --just-names": "leave out their numbers", "-s --start=N": "count from N"},
    alias="h",
)
def _headers(run: Run) -> None:
    for number, name in enumerate(run.operands or ["-"]):
        header, start = run.table(name).header, run.number("start", 0)
        width = len(str(start + len(header) - 1)) + 1
        if len(run.operands) > 1:
            run.print("\n" * bool(number) + name + "\n")
        for at, column in enumerate(header, start):
            run.print(("" if "just-names" in run.options else f"{at:<{width}}") + column + "\n")


def _write_columns(run: Run, table: Table, columns: list[int]) -> None:
    cells = picker(columns)
    run.write_like(table, map(cells, table.rows), cells(table.header))


def _computed(source: str, table: Table) -> tuple[list[str], Callable[[Row], Row]]:
    """The names of the clauses, and a function from a row to their cells."""
    clauses = parse_clauses(source)
    parts = [(Compiler(table.header).for_rows(node), len(names)) for node, names in clauses]

    def cells(row: Row) -> Row:
        found: Row = []
        for evaluate, width in parts:
            value = evaluate(row)
            if width > 1 and (type(value) is not list or len(value) != width):
                raise Failure(f'expected a list of {width} values, found "{text(value)}"')
            found += map(text, value if width > 1 else [value])
        return found

    return [name for clause in clauses for name in clause.names], cells


@subcommand(
    "select COLUMNS [FILE]",
    "Keep these columns: names, numbers from 0, ranges a:c, prefix*, or !COLUMNS for the others.",
    {"-e --evaluate": "COLUMNS are expressions, such as 'name, a + b as total'"},
)
def _select(run: Run) -> None:
    selection, table = run.take("the columns"), run.table()
    if "evaluate" in run.options:
        names, cells = _computed(selection, table)
        run.write_like(table, map(cells, table.rows), names)
    else:
        _write_columns(run, table, table.columns(selection))


@subcommand("drop COLUMNS [FILE]", "Keep all but these columns.")
def _drop(run: Run) -> None:
    selection, table = run.take("the columns"), run.table()
    unwanted = table.columns(selection)
    _write_columns(run, table, [at for at in range(len(table.header)) if at not in unwanted])


@subcommand(
    "map EXPRESSIONS [FILE]",
    "Add computed columns, such as 'a + b as total, upper(name) as loud'.",
    {"-O --overwrite": "replace the columns that have those names already"},
)
def _map(run: Run) -> None:
    source, table = run.take("the expressions"), run.table()
    names, cells = _computed(source, table)
    order, width = list(range(len(table.header))), len(table.header)
    for at, name in enumerate(names, width):
        if "overwrite" in run.options and name in table.header:
            order[table.header.index(name)] = at
        else:
            order.append(at)
    arrange = picker(order)
    run.write_like(
        table, (arrange(r + cells(r)) for r in table.rows), arrange(table.header + names)
    )


@subcommand(
    "transform COLUMNS EXPRESSION [FILE]",
    "Replace each cell of these columns by EXPRESSION, in which _ is the cell.",
    {"-r --rename=NAMES": "rename them too"},
)
def _transform(run: Run) -> None:
    selection, source, table = run.take("the columns"), run.take("the expression"), run.table()
    changes = {
        at: Compiler(table.header).for_rows(parse_expression(source, ("column", at)))
        for at in table.columns(selection)
    }
    rows = (
        [text(changes[at](row)) if at in changes else cell for at, cell in enumerate(row)]
        for row in table.rows
    )
    names = run.options.get("rename")
    run.write_like(table, rows, _renamed(table, list(changes), _names(names)) if names else None)


def _names(source: str) -> list[str]:
    return next(csv.reader([source]), [])


def _renamed(table: Table, columns: list[int], names: list[str]) -> list[str]:
    if len(names) != len(columns):
        raise Failure(
            f"Renamed columns alignement error. Expected {len(columns)} names and got {len(names)}."
        )
    new = dict(zip(columns, names, strict=True))
    return [new.get(at, name) for at, name in enumerate(table.header)]


@subcommand(
    "rename NAMES [FILE]",
    "Rename the columns. With -n, add a header.",
    {
        "-s --select=COLUMNS": "only these columns",
        "-p --prefix=TEXT": "put TEXT before their names; there are no NAMES",
        "-x --suffix=TEXT": "put TEXT after their names; there are no NAMES",
    },
)
def _rename(run: Run) -> None:
    options = run.options
    given = None if options.last("prefix", "suffix") else _names(run.take("the names"))
    table = run.table()
    columns = table.columns(options.get("select"))
    affixed = [
        options.get("prefix", "") + table.header[at] + options.get("suffix", "") for at in columns
    ]
    run.write(_renamed(table, columns, affixed if given is None else given), table.rows)


@subcommand(
    "enum [FILE]",
    "Put a column of row numbers first.",
    {"-c --column-name=NAME": "its name (index)", "-S --start=N": "count from N (0)"},
)
def _enum(run: Run) -> None:
    table = run.table()
    rows = ([str(at), *row] for at, row in enumerate(table.rows, run.number("start", 0)))
    run.write_like(table, rows, [run.options.get("column-name", "index"), *table.header])


@subcommand(
    "explode COLUMNS [FILE]",
    "Make a row for each of the values in these cells.",
    {"--sep=TEXT": "what separates the values (|)", "-r --rename=NAMES": "rename the columns"},
)
def _explode(run: Run) -> None:
    selection, table = run.take("the columns"), run.table()
    columns, separator = table.columns(selection), run.options.get("sep") or "|"
    rows = (
        [dict(zip(columns, parts, strict=True)).get(at, cell) for at, cell in enumerate(row)]
        for row in table.rows
        for parts in zip_longest(*(row[at].split(separator) for at in columns), fillvalue="")
    )
    names = run.options.get("rename")
    run.write_like(table, rows, _renamed(table, columns, _names(names)) if names else None)


@subcommand(
    "fill [FILE]",
    "Fill each empty cell from the row above.",
    {**SELECT, "-v --value=TEXT": "with TEXT instead"},
)
def _fill(run: Run) -> None:
    table, fixed = run.table(), run.options.get("value")
    above = dict.fromkeys(table.columns(run.options.get("select")), "")

    def filled(row: Row) -> Row:
        for at in above:
            row[at] = above[at] = row[at] or (above[at] if fixed is None else fixed)
        return row

    run.write_like(table, map(filled, table.rows))


@subcommand("transpose [FILE]", "Turn the rows into columns.")
def _transpose(run: Run) -> None:
    table = run.table()
    run.write(None, zip(*[table.header] * table.named, *table.rows, strict=True))
