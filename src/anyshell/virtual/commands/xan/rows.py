"""The subcommands that choose, order and combine rows."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import chain, groupby, islice, pairwise, zip_longest
from typing import Any

from anyshell.virtual import patterns
from anyshell.virtual.kernel import Failure
from anyshell.virtual.lib.options import UsageError
from anyshell.virtual.lib.streams import decode

from .cells import as_number
from .expressions import Compiler, parse_expression
from .functions import regex
from .table import Row, Run, Table, picker, subcommand

SELECT = {"-s --select=COLUMNS": "look only at these columns"}
_LIMIT = {"-l --limit=N": "how many rows (10)"}
_INVERT = {"-v --invert-match": "keep the other rows", "-l --limit=N": "stop after N rows"}
_ALL = 10**17


def grouped(rows: Iterable[Row], key: Callable[[Row], Any]) -> dict[Any, list[Row]]:
    groups: dict[Any, list[Row]] = {}
    for row in rows:
        groups.setdefault(key(row), []).append(row)
    return groups


@subcommand("count [FILE]", "Count the rows.")
def _count(run: Run) -> None:
    run.print(f"{sum(1 for _ in run.table().rows)}\n")


@subcommand("head [FILE]", "Keep the first rows.", _LIMIT)
def _head(run: Run) -> None:
    table = run.table()
    run.write_like(table, islice(table.rows, run.number("limit", 10)))


@subcommand("tail [FILE]", "Keep the last rows.", _LIMIT)
def _tail(run: Run) -> None:
    table = run.table()
    run.write_like(table, deque(table.rows, run.number("limit", 10)))


@subcommand("behead [FILE]", "Drop the header.")
def _behead(run: Run) -> None:
    run.write(None, run.table().rows)


@subcommand(
    "slice [FILE]",
    "Keep a range of rows, counted from 0.",
    {
        "-s --start --skip=N": "the first row",
        "-e --end=N": "the row after the last",
        "-l --len=N": "how many rows",
        "-i -I --index --indices=N,...": "just these rows",
        "-L --last=N": "the last N rows",
    },
)
def _slice(run: Run) -> None:
    table, options, start = run.table(), run.options, run.number("start", 0)
    if "end" in options and "len" in options:
        raise Failure("--end and --len cannot be used at the same time.")
    if "index" in options:
        wanted = set(map(as_number, options["index"].split(",")))
        if None in wanted:
            raise Failure(f"could not parse the indices '{options['index']}'")
        run.write_like(table, (row for at, row in enumerate(table.rows) if at in wanted))
    elif "last" in options:
        run.write_like(table, deque(table.rows, run.number("last", 0)))
    else:
        end = run.number("end", start + run.number("len", _ALL))
        run.write_like(table, islice(table.rows, start, end))


@subcommand("reverse [FILE]", "Reverse the order of the rows.")
def _reverse(run: Run) -> None:
    table = run.table()
    run.write_like(table, list(table.rows)[::-1])


def _write_random(run: Run, size: int) -> None:
    from random import Random

    table = run.table()
    rows, random = list(table.rows), Random(run.options.get("seed"))
    run.write_like(table, random.sample(rows, min(size, len(rows))))


@subcommand("shuffle [FILE]", "Put the rows in random order.", {"--seed=N": "repeat a choice"})
def _shuffle(run: Run) -> None:
    _write_random(run, _ALL)


@subcommand("sample SIZE [FILE]", "Choose rows at random.", {"--seed=N": "repeat a choice"})
def _sample(run: Run) -> None:
    run.options["size"] = run.take("the size")
    _write_random(run, run.number("size", 0))


def _keep(run: Run, table: Table, test: Callable[[Row], Any]) -> None:
    wanted = "invert-match" not in run.options
    rows = (row for row in table.rows if bool(test(row)) is wanted)
    run.write_like(table, islice(rows, run.number("limit", _ALL)))


def _cell_test(run: Run) -> Callable[[str], Any]:
    options = run.options
    if "empty" in options or "non-empty" in options:
        return lambda cell: bool(cell) == ("non-empty" in options)
    if "patterns" in options:
        sources = decode(b"".join(run.blocks(options["patterns"]))).splitlines()
    else:
        sources = [run.take("the pattern"), *options.all("add-pattern")]
    fold = str.lower if "ignore-case" in options else str
    if "exact" in options:
        wanted = set(map(fold, sources))
        return lambda cell: fold(cell) in wanted
    dialect = patterns.RUST if "regex" in options else patterns.FIXED
    tests = [regex(source, "ignore-case" in options, dialect).test for source in sources]
    return tests[0] if len(tests) == 1 else lambda cell: any(test(cell) for test in tests)


@subcommand(
    "search PATTERN [FILE]",
    "Keep the rows in which some cell contains PATTERN.",
    {
        **SELECT,
        **_INVERT,
        "-e --exact": "the cell must equal PATTERN",
        "-r --regex": "PATTERN is a regular expression",
        "-i --ignore-case": "ignore case",
        "-N --non-empty": "look for cells that are not empty; there is no PATTERN",
        "-E --empty": "look for empty cells; there is no PATTERN",
        "-A --all": "every cell must match",
        "-P --add-pattern=PATTERN": "one more pattern",
        "--patterns=FILE": "take the patterns from the lines of FILE",
    },
)
def _search(run: Run) -> None:
    test, table = _cell_test(run), run.table()
    cells, enough = (
        picker(table.columns(run.options.get("select"))),
        all if "all" in run.options else any,
    )
    _keep(run, table, lambda row: enough(map(test, cells(row))))


@subcommand("filter EXPRESSION [FILE]", "Keep the rows for which EXPRESSION holds.", _INVERT)
def _filter(run: Run) -> None:
    node, table = parse_expression(run.take("the expression")), run.table()
    _keep(run, table, Compiler(table.header).for_rows(node))


def _rank(cell: str) -> tuple[int, Any]:
    value = as_number(cell)
    return (0, 0) if value is None or value != value else (1, value)


@subcommand(
    "sort [FILE]",
    "Sort the rows.",
    {
        **SELECT,
        "-N --numeric": "compare as numbers",
        "-R --reverse": "put the greatest first",
        "-u --uniq": "keep one row of those that compare equal",
        "-c --count=NAME": "with -u, add a column of how many there were",
        "--check": "only tell whether the rows are sorted",
    },
)
def _sort(run: Run) -> None:
    table, options = run.table(), run.options
    cells, descending = picker(table.columns(options.get("select"))), "reverse" in options
    key: Callable[[Row], Any] = (
        (lambda row: [*map(_rank, cells(row))]) if "numeric" in options else cells
    )
    if "check" in options:
        if any(a < b if descending else a > b for a, b in pairwise(map(key, table.rows))):
            raise Failure("file is not sorted!")
        run.print("file is correctly sorted!\n")
        return
    rows, header = sorted(table.rows, key=key, reverse=descending), table.header
    if "count" in options:
        if "uniq" not in options:
            raise Failure("--count can only be used with --uniq")
        header = [*header, options["count"]]
        rows = [[*next(same), str(1 + len(list(same)))] for _, same in groupby(rows, key)]
    elif "uniq" in options:
        rows = [next(same) for _, same in groupby(rows, key)]
    run.write_like(table, rows, header)


@subcommand(
    "dedup [FILE]",
    "Keep the first of the rows that are alike.",
    {
        **SELECT,
        "-l --keep-last": "keep the last instead",
        "-S --sorted": "compare only neighbours",
        "--keep-duplicates": "keep just the rows that have a twin",
        "--check": "only tell whether all the rows differ",
    },
)
def _dedup(run: Run) -> None:
    table, options = run.table(), run.options
    key = picker(table.columns(options.get("select")))
    groups: Iterable[list[Row]]
    if "sorted" in options:
        groups = (list(same) for _, same in groupby(table.rows, key))
    else:
        groups = grouped(table.rows, key).values()
    if "check" in options:
        if any(len(same) > 1 for same in groups):
            raise Failure("selection is NOT unique!")
        run.print("selection is unique!\n")
    elif "keep-duplicates" in options:
        run.write_like(table, (row for same in groups if len(same) > 1 for row in same))
    else:
        run.write_like(table, (same[-("keep-last" in options)] for same in groups))


@subcommand(
    "top COLUMN [FILE]",
    "Keep the rows with the greatest numbers in COLUMN.",
    {
        **_LIMIT,
        "-R --reverse": "the least instead",
        "-L --lexicographic": "compare as text",
        "-g --groupby=COLUMNS": "so many for each group",
        "-r --rank=NAME": "put a column of ranks first",
        "-T --ties": "also keep those tied with the last",
    },
)
def _top(run: Run) -> None:
    name, table, options = run.take("the column"), run.table(), run.options
    column, limit = table.column(name), run.number("limit", 10)

    def key(row: Row) -> Any:
        return row[column] or None if "lexicographic" in options else as_number(row[column])

    def best(rows: list[Row]) -> Iterator[Row]:
        rows.sort(key=key, reverse="reverse" not in options)
        for rank, row in enumerate(rows, 1):
            if rank > limit and not (
                limit and "ties" in options and key(row) == key(rows[limit - 1])
            ):
                return
            yield [str(rank), *row] if "rank" in options else row

    rows = (row for row in table.rows if key(row) is not None)
    groups = grouped(rows, picker(table.columns(options.get("groupby", ""))))
    header = [options["rank"], *table.header] if "rank" in options else table.header
    run.write_like(table, chain.from_iterable(map(best, groups.values())), header)


def _joined(
    kind: str, left: Table, right: Table, keys: Sequence[Callable[[Row], Any]]
) -> Iterator[Row]:
    """One side is indexed, and the other is streamed and so gives the order."""
    streams_left = kind in ("left", "semi", "anti")
    streamed, indexed = (left, right) if streams_left else (right, left)
    rows = list(indexed.rows)
    index, met = grouped(rows, keys[streams_left]), set()
    index.pop(None, None)
    for row in streamed.rows:
        key = keys[not streams_left](row)
        partners = index.get(key, [])
        if kind in ("semi", "anti"):
            yield from [row] * (bool(partners) == (kind == "semi"))
            continue
        met.add(key)
        for other in partners or (
            [] if kind in ("inner", "cross") else [[""] * len(indexed.header)]
        ):
            yield row + other if streams_left else other + row
    if kind == "full":
        met.discard(None)
        yield from (row + [""] * len(right.header) for row in rows if keys[0](row) not in met)


@subcommand(
    "join COLUMNS FILE [COLUMNS] FILE",
    "Pair the rows of two tables that agree in these columns.",
    {
        "--inner": "only the rows that have a partner, as by default",
        "--left": "every row of the first table",
        "--right": "every row of the second table",
        "--full": "every row of both",
        "--semi": "the first table's rows that have a partner",
        "--anti": "the first table's rows that have none",
        "--cross": "every pair; give only the two files",
        "-i --ignore-case": "ignore case",
        "--nulls": "let empty keys match",
        "-L --prefix-left=TEXT": "put TEXT before the first table's names",
        "-R --prefix-right=TEXT": "put TEXT before the second table's names",
    },
)
def _join(run: Run) -> None:
    options, words = run.options, run.operands
    kind = options.last("inner", "left", "right", "full", "semi", "anti", "cross") or "inner"
    if kind == "cross":
        words = ["", *words]
    if len(words) not in (3, 4):
        raise UsageError("expected the columns and the file of each table")
    left, right = run.table(words[1]), run.table(words[-1])
    columns = left.columns(words[0]), right.columns(words[2 if len(words) == 4 else 0])
    if len(columns[0]) != len(columns[1]):
        raise Failure("Column selections must have the same number of columns.")
    fold = str.lower if "ignore-case" in options else str

    def key_of(chosen: list[int]) -> Callable[[Row], Any]:
        def key(row: Row) -> Any:
            cells = tuple([fold(row[at]) for at in chosen])
            return cells if any(cells) or kind == "cross" or "nulls" in options else None

        return key

    header = [options.get("prefix-left", "") + name for name in left.header]
    if kind not in ("semi", "anti"):
        header += [options.get("prefix-right", "") + name for name in right.header]
    run.write_like(left, _joined(kind, left, right, list(map(key_of, columns))), header)


@subcommand(
    "cat rows|columns [FILE]...",
    "Put tables below or beside each other.",
    {
        "-p --pad": "with columns, go on to the end of the longest table",
        "-S --source-column=NAME": "with rows, put first a column of the files' names",
    },
)
def _cat(run: Run) -> None:
    direction, names = run.take("rows or columns"), run.operands or ["-"]
    tables = list(map(run.table, names))
    if direction in ("columns", "cols"):
        streams = [table.rows for table in tables]
        together = zip_longest(*streams) if "pad" in run.options else zip(*streams, strict=False)
        rows = (
            [
                cell
                for table, row in zip(tables, parts, strict=True)
                for cell in row or [""] * len(table.header)
            ]
            for parts in together
        )
        run.write_like(tables[0], rows, [name for table in tables for name in table.header])
        return
    if direction != "rows":
        raise UsageError("expected rows or columns")
    if len({len(table.header) for table in tables if table.header}) > 1:
        raise Failure("the files do not have the same number of columns")
    header = next((table.header for table in tables if table.header), [])
    if source := run.options.get("source-column"):
        labelled = ([n, *row] for n, table in zip(names, tables, strict=True) for row in table.rows)
        run.write_like(tables[0], labelled, [source, *header])
    else:
        run.write_like(tables[0], chain.from_iterable(table.rows for table in tables), header)
