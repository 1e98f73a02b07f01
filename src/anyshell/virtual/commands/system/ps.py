from __future__ import annotations

import re
from collections.abc import Callable
from time import time_ns
from typing import NamedTuple

from anyshell.virtual.kernel import USER_ID, USER_NAME, Exit, Process
from anyshell.virtual.lib.attributes import owner_number
from anyshell.virtual.lib.dates import strftime, zone_of
from anyshell.virtual.lib.options import Options, UsageError, command
from anyshell.virtual.lib.processes import command_line, everyone, parent_id, short_name


class _Column(NamedTuple):
    heading: str
    width: int
    """Negative for text, which stands to the left."""
    value: Callable[[Process], object]


def _state(process: Process) -> str:
    return (
        "R"
        if process.task.process is process and process.kernel.turn.current is process.task
        else "S"
    )


def _now(process: Process) -> str:
    return strftime("%H:%M", zone_of(process.env).local_ns(time_ns()))


def _fixed(heading: str, width: int, value: object) -> _Column:
    return _Column(heading, width, lambda process: value)


_COLUMNS = {
    name: column
    for names, column in {
        "pid tgid": _Column("PID", 5, lambda process: process.pid),
        "ppid": _Column("PPID", 5, parent_id),
        "comm ucomm": _Column("COMMAND", -15, short_name),
        "ucmd": _Column("CMD", -15, short_name),
        "args command": _Column("COMMAND", -27, command_line),
        "cmd": _Column("CMD", -27, command_line),
        "stat": _Column("STAT", -4, _state),
        "state s": _Column("S", -1, _state),
        "stime": _Column("STIME", -5, _now),
        "start_time": _Column("START", -5, _now),
        "user euser ruser uname": _fixed("USER", -8, USER_NAME),
        "group": _fixed("GROUP", -8, USER_NAME),
        "uid euid": _fixed("UID", 5, USER_ID),
        "gid": _fixed("GID", 5, USER_ID),
        "tty tt": _fixed("TT", -8, "?"),
        "tname": _fixed("TTY", -8, "?"),
        "time cputime": _fixed("TIME", 8, "00:00:00"),
        "bsdtime": _fixed("TIME", 6, "0:00"),
        "%cpu pcpu": _fixed("%CPU", 4, "0.0"),
        "%mem pmem": _fixed("%MEM", 4, "0.0"),
        "vsz vsize": _fixed("VSZ", 6, 0),
        "rss": _fixed("RSS", 5, 0),
        "c": _fixed("C", 2, 0),
        "ni nice": _fixed("NI", 3, 0),
        "nlwp": _fixed("NLWP", 4, 1),
    }.items()
    for name in names.split()
}
_FORMATS = {
    "user-format": "user,pid,%cpu,%mem,vsz,rss,tname,stat,start_time,bsdtime,args",
    "f": "user=UID pid,ppid,c,stime,tname,time,cmd",
    "bsd": "pid,tname,stat,bsdtime,args",
}
_BSD_LETTERS = {"u": ["--user-format"], "f": ["--forest"], "h": ["--no-headers"]}


def _from_bsd_style(words: list[str]) -> list[str]:
    """`ps aux` and `ps 123` as options with dashes."""
    rewritten: list[str] = []
    for word in words:
        previous = rewritten[-1] if rewritten else ""
        is_value = re.fullmatch(r"-\w*[opqCuU]|--(format|p?pid|sort|user)", previous)
        if is_value or (word.startswith("-") and not re.fullmatch(r"-auxw*", word)):
            rewritten.append(word)
        elif word[:1].isdigit():
            rewritten.append(f"--pid={word}")
        else:
            rewritten.append("--bsd")
            for letter in word.lstrip("-"):
                rewritten += _BSD_LETTERS.get(letter, [f"-{letter}"])
    return rewritten


@command(
    "ps [OPTION]...",
    "List the processes of this sandbox. BSD's spellings, such as 'ps aux', work too.",
    {
        "-e -A -a -x": "list all processes (the default)",
        "-p -q --pid=PIDS": "list these",
        "--ppid=PIDS": "list the children of these",
        "-C=NAMES": "list those that run these programs",
        "-u -U --user=USERS": "list those of these users",
        "-f": "show owners, parents and arguments",
        "-o --format=COLUMNS": "show COLUMNS, such as pid,ppid,stat,comm,args",
        "--bsd": "use BSD's columns",
        "--user-format": "use the columns of 'ps u'",
        "--sort=COLUMNS": "order by COLUMNS, each downwards if it starts with -",
        "-H --forest": "put each process after its parent",
        "--no-headers --no-heading": "leave out the headings",
        "-w": "cut no line, as it never does",
    },
    rewrite=_from_bsd_style,
    version="from procps-ng 4.0.2",
    differences="time and memory show as 0, the start as now, and --forest draws no lines.",
)
def ps(process: Process, options: Options) -> int:
    usual = next((text for key, text in _FORMATS.items() if key in options), "pid,tname,time,ucmd")
    columns = [
        _column(process, word) for text in options.all("format") or [usual] for word in _words(text)
    ]
    listed = _selected(process, options)
    if "forest" in options:
        listed.sort(key=_lineage)
    for key in reversed(_words(options.get("sort", ""))):
        value = _column(process, key.lstrip("+-")).value
        listed.sort(
            key=lambda each: f"{value(each):>20}" if key.endswith("id") else str(value(each)),
            reverse=key[0] == "-",
        )
    rows = [[str(column.value(each)) for column in columns] for each in listed]
    if "no-headers" not in options and any(column.heading for column in columns):
        rows.insert(0, [column.heading for column in columns])
    for row in rows:
        cells = ["%*s" % (column.width, cell) for column, cell in zip(columns, row, strict=True)]  # noqa: UP031
        process.print(" ".join(cells).rstrip())
    return 0 if listed else 1


def _words(text: str) -> list[str]:
    return text.replace(",", " ").split()


def _column(process: Process, word: str) -> _Column:
    name, renamed, heading = word.partition("=")
    name, _, width = name.partition(":")
    if name not in _COLUMNS:
        process.report(f'the column "{name}" is unknown or not supported in this sandbox')
        raise Exit(1)
    column = _COLUMNS[name]
    size = int(width[:3]) if width.isdecimal() else max(abs(column.width), len(heading))
    return _Column(
        heading if renamed else column.heading, size if column.width > 0 else -size, column.value
    )


def _selected(process: Process, options: Options) -> list[Process]:
    running = everyone(process)
    pids, parents, names, users = (
        _words(",".join(options.all(key))) for key in ("pid", "ppid", "C", "user")
    )
    if not all(map(str.isdecimal, pids + parents)):
        raise UsageError("process ID list syntax error")
    narrowed = options.keys() & {"pid", "ppid", "C", "user"} and "e" not in options
    if not narrowed or USER_ID in map(owner_number, users):
        return running
    return [
        each
        for each in running
        if str(each.pid) in pids or str(parent_id(each)) in parents or short_name(each) in names
    ]


def _lineage(process: Process) -> list[int]:
    lineage = [process.pid]
    while process.parent is not None:
        process = process.parent
        lineage.append(process.pid)
    return lineage[::-1]
