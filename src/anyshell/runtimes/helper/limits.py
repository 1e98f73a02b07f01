"""Limits that a jail's first process enforces, by looking at the others ten times a second."""

from __future__ import annotations

import resource
import signal
from collections import defaultdict
from typing import TYPE_CHECKING

from . import descendants

if TYPE_CHECKING:
    from collections.abc import Callable

    from .loop import Loop

INTERVAL = 0.1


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


def check_memory(pids: list[int], memory: int) -> None:
    """If together they have too much, the largest are killed."""
    if sum(map(_resident, pids)) > memory:
        shares = sorted((_fair_share(pid), pid) for pid in pids)
        while sum(share for share, _ in shares) > memory:
            descendants.send([shares.pop()[1]], signal.SIGKILL)


def check_count(find: Callable[[], list[int]], most: int) -> None:
    """If there are too many processes and threads, the command that has most is killed."""

    def by_command() -> dict[str, list[int]]:
        commands = defaultdict(list)
        for pid in find():
            commands[descendants.mark_of(pid)] += [pid] * descendants.threads(pid)
        return commands

    if sum(map(descendants.threads, find())) > most:
        commands = by_command()
        worst = max(commands, key=lambda mark: len(commands[mark]), default="")
        descendants.kill(lambda: by_command()[worst])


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
