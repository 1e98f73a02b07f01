"""Limits that a jail's first process enforces, by looking at the others ten times a second."""

from __future__ import annotations

import resource
import signal
from collections import Counter
from contextlib import suppress
from functools import partial
from typing import TYPE_CHECKING

from . import descendants

if TYPE_CHECKING:
    from collections.abc import Callable, Iterable

    from .loop import Loop

INTERVAL = 0.1
_FASTEST_GROWTH = 4 << 30
"""Bytes a second."""
_CONTAINERS_LIMIT = ("/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes")


def lower(kind: int, limit: int) -> None:
    ceiling = resource.getrlimit(kind)[1]
    limit = limit if ceiling == resource.RLIM_INFINITY else min(limit, ceiling)
    resource.setrlimit(kind, (limit, limit))


def _resident(pid: int) -> int:
    fields = descendants.read_proc(pid, "statm").split()
    return int(fields[1]) * resource.getpagesize() if fields else 0


def _fair_share(pid: int) -> int:
    """Memory that no file backs, with shared pages divided among their users. Slow to find."""
    rows = map(bytes.split, descendants.read_proc(pid, "smaps_rollup").splitlines())
    sizes = {row[0]: int(row[1]) << 10 for row in rows if row[0].startswith(b"Pss")}
    return sizes[b"Pss:"] - sizes.get(b"Pss_File:", 0) if sizes else _resident(pid)


def check_memory(pids: list[int], memory: int) -> int:
    """If together they have too much, the largest are killed. Returns the room that is left."""
    room = memory - sum(map(_resident, pids))
    if room < 0:
        shares = sorted((_fair_share(pid), pid) for pid in pids)
        while (room := memory - sum(share for share, _ in shares)) < 0:
            descendants.send([shares.pop()[1]], signal.SIGKILL)
    return room


def guard_container(loop: Loop) -> None:
    """On cgroup v2, Kubernetes has the kernel kill a whole container that reaches its limit."""
    limit = 0
    for path in _CONTAINERS_LIMIT:
        with suppress(OSError, ValueError), open(path) as file:
            limit = int(file.read())

    def check() -> None:
        room = check_memory(descendants.other_pids(), limit - margin)
        loop.later(min((max(room, 0) + margin / 2) / _FASTEST_GROWTH, INTERVAL), check)

    margin = min(limit // 16 + (32 << 20), limit // 3)
    if limit:
        check()


def check_count(find: Callable[[], Iterable[int]], most: int) -> list[int]:
    """If there are too many processes and threads, kills the command that has most.

    A fork bomb outruns a search, so this looks no further than it must, and begins with whole
    process groups, which the kernel kills in one step. Returns the processes that it saw.
    """
    groups: dict[int, int] = {}
    tasks: list[int] = []
    for pid in find():
        fields = descendants.read_proc(pid, "stat").rpartition(b")")[2].split()
        if fields:
            groups[pid] = int(fields[2])
            tasks += [pid] * int(fields[17])
        if len(tasks) > most:
            marks = {pid: descendants.mark_of(pid) for pid in groups}
            counts = Counter(marks[pid] for pid in tasks if marks[pid])
            for worst, _ in counts.most_common(1):
                doomed = {-groups[pid] for pid in groups if marks[pid] == worst and groups[pid] > 1}
                descendants.send(doomed, signal.SIGKILL)
                descendants.kill(partial(descendants.with_marks, find, {worst}))
            break
    return list(groups)


def enforce(loop: Loop, memory: int, processes: int, counted_by: str) -> None:
    """For the helper, as the first process of a namespace. None can allocate over `memory`."""

    def check() -> None:
        check_memory(descendants.other_pids(), memory)
        if counted_by == "helper":
            check_count(descendants.other_pids, processes)
        loop.later(INTERVAL, check)

    lower(resource.RLIMIT_DATA, memory)
    lower(resource.RLIMIT_CORE, 0)
    if counted_by == "rlimit":
        lower(resource.RLIMIT_NPROC, processes)
    loop.later(INTERVAL, check)
