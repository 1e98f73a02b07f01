"""`.import`, `.dump` and `.schema`."""

import csv
import io
import re
import sqlite3
import subprocess
import sys
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from .session import Problem, Session
from .values import identifier, one_line_literal, quoted

_INSERT_FAILURES = (sqlite3.IntegrityError, sqlite3.DataError, UnicodeError)


def _records(text: str, separator: str, newline: str) -> Iterator[tuple[int, list[str]]]:
    """Each with the number of its first line."""
    if newline == "\x1e":
        records = text.removesuffix(newline).split(newline) if text else ()
        yield from enumerate((record.split(separator) for record in records), 1)
        return
    if newline not in ("\n", "\r\n"):
        raise Problem("Error: .import takes only a line end or \\036 between rows in this sandbox")
    csv.field_size_limit(sys.maxsize)
    reader = csv.reader(io.StringIO(text, newline=""), delimiter=separator)
    line = 1
    for record in reader:
        yield line, record or [""]
        line = reader.line_num + 1


def _column_names(header: list[str], source: str) -> list[str]:
    names = [name or "?" for name in header]
    uses = Counter(name.lower() for name in names)
    unique = [f"{n}_{at}" if uses[n.lower()] > 1 else n for at, n in enumerate(names, 1)]
    if renamed := [f'"{a}" to "{b}"' for a, b in zip(names, unique, strict=True) if a != b]:
        print(f"Columns renamed during .import {source} due to duplicates:", file=sys.stderr)
        print(",\n".join(renamed), file=sys.stderr)
    return unique


def _read(source: str) -> str:
    try:
        if source.startswith("|"):
            content = subprocess.run(source[1:], shell=True, stdout=subprocess.PIPE).stdout
        else:
            content = Path(source).read_bytes()
    except OSError:
        raise Problem(f'Error: cannot open "{source}"') from None
    return content.decode("utf-8-sig", "surrogateescape")


def import_file(session: Session, words: list[str]) -> None:
    separator, newline = session.style.separator, session.style.newline
    skip, schema, operands = 0, "", []
    rest = iter(words)
    for word in rest:
        option = word.lstrip("-") if word.startswith("-") else None
        if option == "csv":
            separator, newline = ",", "\n"
        elif option == "ascii":
            separator, newline = "\x1f", "\x1e"
        elif option == "skip":
            skip = int(next(rest, ""))
        elif option == "schema":
            schema = quoted(next(rest, "")) + "."
        elif option is None:
            operands.append(word)
        else:
            raise Problem(f'ERROR: unknown option: "{word}"')
    if len(operands) != 2:
        raise Problem("Usage: .import [--csv] [--skip N] [--schema NAME] FILE TABLE")
    if len(separator) != 1:
        raise Problem("Error: multi-character column separators not allowed for import")
    source, table = operands[0], schema + quoted(operands[1])
    records = _records(_read(source), separator, newline)
    for _ in zip(range(skip), records, strict=False):
        pass
    database = session.database
    width = len(database.execute(f"PRAGMA {schema}table_info({quoted(operands[1])})").fetchall())
    if not width:
        if (header := next(records, None)) is None:
            raise Problem(f"{source}: empty file")
        columns = [f"{quoted(name)} TEXT" for name in _column_names(header[1], source)]
        groups = (", ".join(columns[at : at + 4]) for at in range(0, len(columns), 4))
        database.execute(f"CREATE TABLE {table}(\n" + ",\n ".join(groups) + ")")
        width = len(columns)
    own_transaction = not database.in_transaction
    if own_transaction:
        database.execute("BEGIN")
    _insert(database, table, width, source, records)
    if own_transaction:
        database.execute("COMMIT")


def _insert(
    database: sqlite3.Connection,
    table: str,
    width: int,
    source: str,
    records: Iterator[tuple[int, list[str]]],
) -> None:
    line = 0
    row: list[str | None] = []

    def rows() -> Iterator[list[str | None]]:
        nonlocal line, row
        for line, record in records:
            row = [*record]
            if len(row) != width:
                remedy = "filling the rest with NULL" if len(row) < width else "extras ignored"
                problem = f"expected {width} columns but found {len(row)} - {remedy}"
                print(f"{source}:{line}: {problem}", file=sys.stderr)
                row = [*row, *[None] * width][:width]
            yield row

    def statement(value: str) -> str:
        return f"INSERT INTO {table} VALUES({','.join([value] * width)})"

    remaining = rows()
    while True:
        try:
            try:
                database.executemany(statement("?"), remaining)
                return
            except UnicodeError:  # text that is not UTF-8 goes in as it is
                raw = [text and text.encode("utf-8", "surrogateescape") for text in row]
                database.execute(statement("CAST(? AS TEXT)"), raw)
        except _INSERT_FAILURES as error:
            print(f"{source}:{line}: INSERT failed: {error}", file=sys.stderr)


def _definition(sql: str) -> str:
    sql = re.sub(r"""\ACREATE TABLE (?=['"])""", "CREATE TABLE IF NOT EXISTS ", sql)
    ends_in_comment = "--" in sql and not sqlite3.complete_statement(sql + ";")
    return sql + ("\n;\n" if ends_in_comment else ";\n")


def _objects(
    session: Session, source: str, column: str, patterns: list[str]
) -> list[tuple[str, str, str]]:
    tests = [
        f"{column} GLOB ?" if re.search(r"[*?[]", pattern) else f"{column} LIKE ? ESCAPE '\\'"
        for pattern in patterns
    ]
    chosen = " OR ".join(tests) or "1"
    query = f"SELECT type, name, sql FROM {source} WHERE sql NOT NULL AND ({chosen})"
    return session.database.execute(query, patterns).fetchall()


def _split_options(words: list[str], *known: str) -> tuple[set[str], list[str]]:
    options = {word.lstrip("-") for word in words if word.startswith("-")}
    if unknown := options - set(known):
        raise Problem(f'Unknown option "{unknown.pop()}"')
    return options, [word for word in words if not word.startswith("-")]


def schema(session: Session, words: list[str]) -> None:
    options, patterns = _split_options(words, "nosys")
    both = "(SELECT * FROM sqlite_schema UNION ALL SELECT * FROM sqlite_temp_schema)"
    for kind, name, sql in _objects(session, both, "tbl_name", patterns):
        if "nosys" in options and name.startswith("sqlite_"):
            continue
        if kind == "view":
            columns = session.database.execute("SELECT name FROM pragma_table_info(?)", [name])
            sql += f"\n/* {identifier(name)}({','.join(identifier(c) for (c,) in columns)}) */"
        session.output.write(_definition(sql))


def _rows_as_inserts(session: Session, table: str) -> None:
    stored = session.database.execute("SELECT name FROM pragma_table_info(?)", [table])
    columns = ",".join(quoted(name) for (name,) in stored)
    start = f"INSERT INTO {identifier(table)} VALUES("
    for row in session.database.execute(f"SELECT {columns} FROM {quoted(table)}"):
        session.output.write(f"{start}{','.join(map(one_line_literal, row))});\n")


def dump(session: Session, words: list[str]) -> None:
    options, patterns = _split_options(words, "data-only", "nosys")
    write = (lambda _: 0) if "data-only" in options else session.output.write
    objects = _objects(session, "sqlite_schema", "name", patterns)
    write("PRAGMA foreign_keys=OFF;\nBEGIN TRANSACTION;\n")
    for kind, name, sql in sorted(objects, key=lambda item: item[1] == "sqlite_sequence"):
        if kind != "table" or (name.startswith("sqlite_") and "nosys" in options):
            continue
        if name == "sqlite_sequence":
            write("DELETE FROM sqlite_sequence;\n")
        else:
            write("ANALYZE sqlite_schema;\n" if name.startswith("sqlite_") else _definition(sql))
        _rows_as_inserts(session, name)
    for kind, _, sql in objects:
        if kind != "table":
            write(_definition(sql))
    write("COMMIT;\n")
