"""Arguments, input and dot-commands."""

import os
import re
import signal
import sqlite3
import sys
import time
from collections.abc import Callable, Iterable
from contextlib import closing
from typing import TextIO, cast

from ..host import ask
from . import transfer
from .modes import MODES, SEPARATORS
from .session import Problem, Session, StatementFailed, is_blank
from .values import quoted

Words = list[str]

_WORD = re.compile(r"""'([^']*)'?|"((?:\\.|[^"\\])*)"?|(\S+)""", re.DOTALL)
_ESCAPE = re.compile(r"\\([0-7]{1,3}|.)", re.DOTALL)
_ESCAPES = dict(zip("abtnvfr", "\a\b\t\n\v\f\r", strict=True))
_MISSING_FEATURE = re.compile(r"no such (module|table): (fts\d|rtree|generate_series)\b")
_SCREEN = 80


def _unescape(text: str) -> str:
    def character(found: re.Match[str]) -> str:
        return (
            chr(int(found[1], 8)) if found[1][0] in "01234567" else _ESCAPES.get(found[1], found[1])
        )

    return _ESCAPE.sub(character, text)


def _switch(words: Words) -> bool:
    if len(words) != 1 or words[0].lower() not in ("on", "off", "yes", "no", "1", "0"):
        raise Problem("Error: say on or off")
    return words[0].lower() in ("on", "yes", "1")


def _headers(session: Session, words: Words) -> None:
    session.style.headers, session.headers_chosen = _switch(words), True


def _mode(session: Session, words: Words) -> None:
    style = session.style
    if not words:
        print(f"current output mode: {style.mode}", file=session.output)
        return
    mode = next((name for name in MODES if name.startswith(words[0].rstrip("s"))), None)
    if words[0] == "table":
        mode = "table"
    if mode is None:
        raise Problem(f"Error: mode should be one of: {' '.join(sorted(MODES))}")
    style.mode, style.table, style.wrap = mode, "table", 60
    if words[1:2] in (["--wrap"], ["-wrap"]) and len(words) == 3:
        style.wrap = int(words[2])
    elif len(words) == 2 and not words[1].startswith("-"):
        style.table = words[1]
    elif len(words) > 1:
        ask("report", f".mode {' '.join(words[1:])} is not supported in this sandbox")
    separator, newline = SEPARATORS.get(mode, (None, None))
    style.separator, style.newline = separator or style.separator, newline or style.newline
    if mode == "column" and not session.headers_chosen:
        style.headers = True


def _separator(session: Session, words: Words) -> None:
    session.style.separator = words[0]
    if len(words) > 1:
        session.style.newline = words[1]


def _in_columns(session: Session, names: Words) -> None:
    width = max(map(len, names), default=0)
    height = -(-len(names) // max(1, _SCREEN // (width + 2)))
    for row in range(height):
        print("  ".join(name.ljust(width) for name in names[row::height]), file=session.output)


def _list_objects(session: Session, condition: str, words: Words) -> None:
    names = []
    for _, schema, _ in session.database.execute("PRAGMA database_list").fetchall():
        prefix = "" if schema == "main" else f"{schema}."
        query = f"SELECT name FROM {quoted(schema)}.sqlite_schema WHERE {condition}"
        names += [prefix + name for (name,) in session.database.execute(query, words[:1] or ["%"])]
    _in_columns(session, sorted(names))


def _tables(session: Session, words: Words) -> None:
    condition = "type IN ('table', 'view') AND name NOT LIKE 'sqlite\\_%' ESCAPE '\\'"
    _list_objects(session, f"{condition} AND name LIKE ?", words)


def _databases(session: Session, words: Words) -> None:
    for _, name, path in session.database.execute("PRAGMA database_list"):
        access = "r/o" if session.read_only else "r/w"
        print(f"{name}:", path or '""', access, file=session.output)


def _open_output(words: Words) -> TextIO:
    name = " ".join(words) if words and words[0].startswith("|") else (words or ["stdout"])[-1]
    if name in ("stdout", "stderr"):
        return sys.stdout if name == "stdout" else sys.stderr
    if name.startswith("|"):
        sys.stdout.flush()
        return cast(TextIO, os.popen(name[1:], "w"))
    try:
        return open(name, "w", errors="surrogateescape", newline="")
    except OSError:
        raise Problem(f'Error: cannot open "{name}"') from None


def _open(session: Session, words: Words) -> None:
    options = {word.lstrip("-") for word in words if word.startswith("-")}
    if unknown := options - {"new", "readonly"}:
        raise Problem(f"unknown option: {unknown.pop()}")
    session.close()
    session.path = next((word for word in words if not word.startswith("-")), ":memory:")
    session.read_only = "readonly" in options
    if "new" in options and os.path.isfile(session.path):
        os.remove(session.path)
    session.database.cursor()


def _read(session: Session, words: Words) -> None:
    try:
        with open(words[0], encoding="utf-8-sig", errors="surrogateescape", newline="\n") as file:
            lines = file.readlines()
    except OSError:
        raise Problem(f'Error: cannot open "{words[0]}"') from None
    if run_lines(session, lines):
        raise Problem


def _backup(session: Session, words: Words) -> None:
    with closing(sqlite3.connect(words[-1])) as copy:
        session.database.backup(copy, name=words[0] if len(words) > 1 else "main")


def _restore(session: Session, words: Words) -> None:
    with closing(sqlite3.connect(words[-1])) as copy:
        copy.backup(session.database)


def _system(session: Session, words: Words) -> None:
    session.output.flush()
    if status := os.system(" ".join(f'"{word}"' if " " in word else word for word in words)):
        print(f"System command returns {status}", file=sys.stderr)


def _help(session: Session, words: Words) -> None:
    _in_columns(session, [f".{name}" for name in sorted(_COMMANDS)])


def _setting(name: str) -> Callable[[Session, Words], None]:
    return lambda session, words: setattr(session, name, _switch(words))


# A prefix means the first command that has it.
_COMMANDS: dict[str, Callable[[Session, Words], object]] = {
    "backup": _backup,
    "bail": _setting("bail"),
    "cd": lambda session, words: os.chdir(words[0]),
    "changes": _setting("show_changes"),
    "dump": transfer.dump,
    "databases": _databases,
    "exit": lambda session, words: sys.exit(int(words[0]) if words else 0),
    "echo": _setting("echo"),
    "headers": _headers,
    "help": _help,
    "import": transfer.import_file,
    "indexes": lambda s, words: _list_objects(s, "type = 'index' AND tbl_name LIKE ?", words),
    "indices": lambda session, words: _COMMANDS["indexes"](session, words),
    "mode": _mode,
    "nullvalue": lambda session, words: setattr(session.style, "null", words[0]),
    "output": lambda session, words: session.redirect(_open_output(words)),
    "once": lambda session, words: session.redirect(_open_output(words), once=True),
    "open": _open,
    "print": lambda session, words: print(*words, file=session.output),
    "quit": lambda session, words: sys.exit(0),
    "read": _read,
    "restore": _restore,
    "schema": transfer.schema,
    "save": _backup,
    "separator": _separator,
    "shell": _system,
    "system": _system,
    "tables": _tables,
    "timeout": lambda s, words: s.database.execute(f"PRAGMA busy_timeout={int(words[0])}"),
    "timer": _setting("timer"),
    "version": lambda s, words: print("SQLite", sqlite3.sqlite_version, file=s.output),
    "width": lambda session, words: setattr(session.style, "widths", [*map(int, words)]),
}


def _dot_command(session: Session, line: str) -> int:
    words = [
        single or _unescape(double or bare) for single, double, bare in _WORD.findall(line[1:])
    ]
    if not words:
        return 0
    name = next((name for name in _COMMANDS if name.startswith(words[0])), None)
    wrong = f'Error: unknown command or invalid arguments:  "{words[0]}". Enter ".help" for help'
    try:
        if name is None:
            raise Problem(wrong)
        _COMMANDS[name](session, words[1:])
    except (IndexError, ValueError):
        _complain(wrong)
    except Problem as problem:
        _complain(str(problem))
    except (sqlite3.Error, OSError) as error:
        _complain(f"Error: {error}")
    else:
        return 0
    finally:
        if session.output_once and name != "once":
            session.redirect(sys.stdout)
    return 1


def _complain(message: str) -> None:
    sys.stdout.flush()
    if message:
        print(message, file=sys.stderr)
    if missing := _MISSING_FEATURE.search(message):
        ask("report", f"{missing[2]} is not in this sandbox's SQLite")


def _sql(session: Session, sql: str, line: int | None = None) -> int:
    began, processor = time.monotonic(), time.process_time()
    try:
        session.execute(sql)
    except StatementFailed as failure:
        if line is None:
            _complain(f"Error: {'stepping' if failure.prepared else 'in prepare'}, {failure}")
        else:
            _complain(
                f"{'Runtime' if failure.prepared else 'Parse'} error near line {line}: {failure}"
            )
        return failure.code
    finally:
        if session.output_once:
            session.redirect(sys.stdout)
    if session.timer and line is not None:
        real, user = time.monotonic() - began, time.process_time() - processor
        print(f"Run Time: real {real:.3f} user {user:.6f} sys 0.000000")
    if session.show_changes and line is not None:
        counts = session.database.execute("SELECT changes(), total_changes()").fetchone()
        print("changes: {}   total_changes: {}".format(*counts), file=session.output)
    return 0


def run_lines(session: Session, lines: Iterable[str]) -> int:
    failed = False
    pending: Words = []
    first = 0
    for number, text in enumerate(lines, 1):
        line = text.removesuffix("\n").removesuffix("\r")
        if not pending and (line.startswith("#") or (is_blank(line) and "/*" not in line)):
            continue
        if session.echo:
            print(line, file=session.output)
        if not pending and line.startswith("."):
            failed |= bool(_dot_command(session, line))
        else:
            first = first if pending else number
            pending.append(line)
            if ";" in line or "*/" in line:
                sql = "\n".join(pending)
                if sqlite3.complete_statement(sql) or (is_blank(sql) and line.endswith("*/")):
                    failed |= bool(_sql(session, sql, first))
                    pending = []
        if failed and session.bail:
            return 1
    if pending:
        failed |= bool(_sql(session, "\n".join(pending), first))
    return int(failed)


def _run(session: Session, text: str) -> int:
    return _dot_command(session, text) if text.startswith(".") else _sql(session, text)


def _apply_option(session: Session, name: str, take: Callable[[], str], first: Words) -> None:
    style = session.style
    if name in MODES and name != "insert":
        style.mode = name
        separator, newline = SEPARATORS.get(name, (None, None))
        if name != "list":
            style.separator = separator or style.separator
            style.newline = newline if name == "ascii" and newline else style.newline
    elif name in ("header", "headers", "noheader"):
        _headers(session, ["off" if name == "noheader" else "on"])
    elif name in ("separator", "newline", "nullvalue"):
        setattr(style, name.removesuffix("value"), take())
    elif name in ("bail", "echo", "readonly"):
        setattr(session, name.replace("readonly", "read_only"), True)
    elif name == "cmd":
        first.append(take())
    elif name == "init":
        first.insert(0, f".read '{take()}'")
    elif name == "version":
        print(sqlite3.sqlite_version)
        sys.exit(0)
    elif name != "batch":  # there is no terminal, so it always is
        ask("report", f"Error: unknown option: -{name}")
        sys.exit("Use --help for a list of options.")


def _main(session: Session) -> int:
    operands: Words = []
    first: Words = []
    words = iter(sys.argv[1:])

    def take() -> str:
        if (value := next(words, None)) is None:
            sys.exit(f"sqlite3: Error: missing argument to {sys.argv[-1]}")
        return value

    for word in words:
        if word == "--":
            operands += words
        elif word.startswith("-") and not word.startswith("-- "):
            _apply_option(session, word.lstrip("-"), take, first)
        else:
            operands.append(word)
    if operands:
        session.path = operands[0]
    for text in first:
        if (status := _run(session, text)) and session.bail:
            return status
    for text in operands[1:]:
        if status := _run(session, text):
            return status
    return 0 if operands[1:] else run_lines(session, sys.stdin)


def main() -> int:
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    session = Session()
    try:
        return _main(session)
    finally:
        session.redirect(sys.stdout)
        session.close()
