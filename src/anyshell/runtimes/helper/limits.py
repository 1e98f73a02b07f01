"""Limits that the helper itself enforces, when it is the first process of a jail."""

from __future__ import annotations

import resource
import signal
from typing import TYPE_CHECKING

from . import descendants

if TYPE_CHECKING:
    from .loop import Loop

_INTERVAL = 0.1


def _lower(kind: int, limit: int) -> None:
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


def enforce(loop: Loop, memory: int, processes: int | None) -> None:
    """No process can allocate more than `memory`; if together they do, the largest is killed."""

    def check() -> None:
        pids = descendants.other_pids()
        if sum(map(_resident, pids)) > memory:
            shares = sorted((_fair_share(pid), pid) for pid in pids)
            while sum(share for share, _ in shares) > memory:
                descendants.send([shares.pop()[1]], signal.SIGKILL)
        loop.later(_INTERVAL, check)

    _lower(resource.RLIMIT_DATA, memory)
    _lower(resource.RLIMIT_CORE, 0)
    if processes:
        _lower(resource.RLIMIT_NPROC, processes)
    loop.later(_INTERVAL, check)
