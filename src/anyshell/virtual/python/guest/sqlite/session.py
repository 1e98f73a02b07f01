"""An open database, and the running of SQL on it."""

import re
import sqlite3
import sys
from collections.abc import Iterator
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any, TextIO

from .modes import MODES, Style, query_plan

_BLANK = re.compile(r"(?:\s+|--[^\n]*|/\*.*?(?:\*/|\Z))*+", re.DOTALL)
_QUERY_PLAN = re.compile(r"explain\s+query\s+plan\b", re.IGNORECASE)
_UP_TO_SEMICOLON = re.compile(
    r"""(?:[^;'"`[/-]+|'[^']*'|"[^"]*"|`[^`]*`|\[[^]]*]|--[^\n]*|/\*.*?\*/|[^;])*+;""", re.DOTALL
)


class Problem(Exception):
    """A command failed, with this message."""


class StatementFailed(Exception):
    def __init__(self, error: Exception, *, prepared: bool) -> None:
        self.prepared = prepared
        self.code = getattr(error, "sqlite_errorcode", 1) & 0xFF
        super().__init__(str(error) + (f" ({self.code})" if self.code > 1 else ""))


def is_blank(sql: str) -> bool:
    return _BLANK.fullmatch(sql) is not None


def _statements(sql: str) -> Iterator[str]:
    start = end = 0
    while found := _UP_TO_SEMICOLON.match(sql, end):
        end = found.end()
        if sqlite3.complete_statement(sql[start:end]):  # it is not, inside a trigger
            yield sql[start:end]
            start = end
    yield sql[start:]


def _regexp(pattern: str | None, text: Any) -> bool | None:
    return None if pattern is None or text is None else re.search(pattern, str(text)) is not None


def _read_file(name: str) -> bytes | None:
    return Path(name).read_bytes() if Path(name).is_file() else None


def _write_file(name: str, content: Any) -> int:
    return Path(name).write_bytes(content if isinstance(content, bytes) else str(content).encode())


class Session:
    def __init__(self) -> None:
        self.path = ":memory:"
        self.read_only = False
        self.style = Style()
        self.headers_chosen = False
        self.output: TextIO = sys.stdout
        self.output_once = False
        self.bail = self.echo = self.show_changes = self.timer = False
        self._connection: sqlite3.Connection | None = None

    @property
    def database(self) -> sqlite3.Connection:
        """Opened when it is first needed."""
        if self._connection is None:
            path = self.path
            if self.read_only and path != ":memory:":
                uri = path if path.startswith("file:") else Path(path).absolute().as_uri()
                path = f"{uri}{'&' if '?' in uri else '?'}mode=ro"
            try:
                connection = sqlite3.connect(path, timeout=0, isolation_level=None, uri=True)
            except sqlite3.Error as error:
                sys.exit(f'Error: unable to open database "{self.path}": {error}')
            connection.text_factory = partial(str, encoding="utf-8", errors="surrogateescape")
            connection.create_function("regexp", 2, _regexp, deterministic=True)
            connection.create_function("readfile", 1, _read_file)
            connection.create_function("writefile", 2, _write_file)
            self._connection = connection
        return self._connection

    def close(self) -> None:
        if self._connection is not None:
            self._connection.close()
            self._connection = None

    def redirect(self, output: TextIO, *, once: bool = False) -> None:
        if self.output not in (sys.stdout, sys.stderr):
            self.output.close()
        self.output, self.output_once = output, once

    def execute(self, sql: str) -> None:
        for text in _statements(sql):
            blank = _BLANK.match(text)
            if (statement := text[blank.end() if blank else 0 :]) in ("", ";"):
                continue
            try:
                self._show(statement, self.database.execute(statement))
            except (sqlite3.Error, ValueError) as error:
                raise StatementFailed(error, prepared=self._compiles(statement)) from None

    def _compiles(self, statement: str) -> bool:
        try:
            self.database(statement)
        except (sqlite3.Error, ValueError):
            return False
        return True

    def _show(self, statement: str, cursor: sqlite3.Cursor) -> None:
        if (first := cursor.fetchone()) is None:
            return
        rows = chain([first], cursor)
        if _QUERY_PLAN.match(statement):
            self.output.writelines(query_plan(rows))
        else:
            names = [column[0] for column in cursor.description]
            self.output.writelines(MODES[self.style.mode](self.style, names, rows))
