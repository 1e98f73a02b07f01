"""Finds and signals all the processes that a command started.

On Linux each carries the command's *mark* as its soft limit on file locks. The kernel no longer
uses that limit, but passes it on through fork, exec, `setsid` and `env -i`, and shows it in /proc.
Elsewhere there are only parents and process groups to go by.
"""

from __future__ import annotations

import os
import resource
import signal
import subprocess
import time
from contextlib import suppress
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from collections.abc import Callable, Iterable

_RLIMIT_LOCKS = 10
_TIME_TO_DIE = 2.0


def set_mark(pid: int, mark: str | None) -> None:
    """A `pid` of 0 is this process, and so the children that it starts next."""
    limit = resource.RLIM_INFINITY if mark is None else int(mark)
    resource.prlimit(pid, _RLIMIT_LOCKS, (limit, resource.RLIM_INFINITY))


def read_proc(pid: int | str, name: str) -> bytes:
    try:
        with open(f"/proc/{pid}/{name}", "rb", buffering=0) as file:
            return file.read(8192)
    except OSError:
        return b""


def other_pids() -> list[int]:
    own = os.getpid()
    return [int(name) for name in os.listdir("/proc") if name.isdigit() and int(name) != own]


def _status(pid: int) -> list[bytes]:
    """State, parent, group and so on. Empty for a process that is gone or a zombie."""
    fields = read_proc(pid, "stat").rpartition(b")")[2].split()
    # A process whose first thread has ended looks like a zombie while the others run.
    return [] if not fields or (fields[0] == b"Z" and int(fields[17]) < 2) else fields


def is_alive(pid: int) -> bool:
    return bool(_status(pid))


def mark_of(pid: int) -> str:
    words = read_proc(pid, "limits").partition(b"Max file locks")[2].split(None, 1)
    return words[0].decode() if words else ""


def marks(prefix: str) -> dict[int, str]:
    """The living processes whose mark begins with `prefix`."""
    found = ((pid, mark_of(pid)) for pid in other_pids())
    return {pid: mark for pid, mark in found if mark.startswith(prefix) and is_alive(pid)}


def with_marks(find: Callable[[], Iterable[int]], wanted: set[str]) -> list[int]:
    return [pid for pid in find() if mark_of(pid) in wanted and is_alive(pid)]


def _parents_and_groups() -> dict[int, tuple[int, int]]:
    if os.path.exists("/proc/self/stat"):
        rows = ((pid, _status(pid)) for pid in other_pids())
        return {pid: (int(fields[1]), int(fields[2])) for pid, fields in rows if fields}
    columns = ["-o", "pid=", "-o", "ppid=", "-o", "pgid=", "-o", "stat="]
    lines = map(bytes.split, subprocess.check_output(["/bin/ps", "-A", *columns]).splitlines())
    return {int(row[0]): (int(row[1]), int(row[2])) for row in lines if row[3][:1] != b"Z"}


def descendants(roots: set[int], *, groups: bool, spare: Iterable[int] = ()) -> set[int]:
    table = _parents_and_groups()
    for pid in spare:
        table.pop(pid, None)
    found = {pid for pid, (_, group) in table.items() if (group if groups else pid) in roots}
    while True:
        more = {pid for pid, (parent, _) in table.items() if parent in found} - found
        if not more:
            return found
        found |= more


def send(pids: Iterable[int], number: int) -> set[int]:
    """Returns those that could be signalled."""
    reached = set()
    for pid in pids:
        with suppress(OSError):
            os.kill(pid, number)
            reached.add(pid)
    return reached


def kill(find: Callable[[], Iterable[int]], survivor: int | None = None) -> None:
    """Returns once they are dead. A `survivor` among them is left stopped.

    All are stopped first, so that none forks out of reach or acts on the death of another.
    """
    deadline = time.monotonic() + _TIME_TO_DIE
    stopped: set[int] = set()
    while time.monotonic() < deadline:
        new = set(find()) - stopped
        if not new:
            break
        send(sorted(new), signal.SIGSTOP)
        stopped |= new
    doomed = stopped - {survivor}
    while send(doomed, signal.SIGKILL) and time.monotonic() < deadline + _TIME_TO_DIE:
        time.sleep(0.001)
        doomed = set(find()).difference([survivor])
