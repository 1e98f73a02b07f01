"""How many workers there may be, and how much memory they may take together."""

from __future__ import annotations

import os
import resource
import sys
from contextlib import suppress

from .board import MOST_WORKERS

_UNITS = {"K": 1 << 10, "M": 1 << 20, "G": 1 << 30, "T": 1 << 40}


def _container_limit(*names: str) -> list[int]:
    """The numbers in these files of the control group, or none if there is no such limit."""
    numbers: list[int] = []
    try:
        for name in names:
            with open(f"/sys/fs/cgroup/{name}") as file:
                numbers += map(int, file.read().split())
    except (OSError, ValueError):
        return []
    return numbers if all(number > 0 for number in numbers) else []


def most_workers() -> int:
    """`ANYSHELL_WORKERS`, or one for each core that this process may use."""
    if chosen := os.environ.get("ANYSHELL_WORKERS"):
        if not chosen.isdecimal() or not 0 < int(chosen) <= MOST_WORKERS:
            raise ValueError(f"ANYSHELL_WORKERS must be from 1 to {MOST_WORKERS}, not {chosen!r}")
        return int(chosen)
    cores = len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1
    quota = _container_limit("cpu.max") or _container_limit(
        "cpu/cpu.cfs_quota_us", "cpu/cpu.cfs_period_us"
    )
    return min(cores, MOST_WORKERS, -(-quota[0] // quota[1]) if quota else cores)


def total_memory() -> int:
    """`ANYSHELL_TOTAL_MEMORY`, or half of what the machine, the container or `ulimit` allows."""
    if chosen := os.environ.get("ANYSHELL_TOTAL_MEMORY"):
        text = chosen.upper().removesuffix("B").removesuffix("I").strip()
        with suppress(ValueError, OverflowError):
            unit = _UNITS.get(text[-1:], 1)
            if (size := int(float(text[:-1] if unit > 1 else text) * unit)) >= 64 << 20:
                return size
        raise ValueError(f"ANYSHELL_TOTAL_MEMORY must be a size from 64M up, as 8G, not {chosen!r}")
    limits = [
        os.sysconf("SC_PHYS_PAGES") * resource.getpagesize(),
        *_container_limit("memory.max"),
        *_container_limit("memory/memory.limit_in_bytes"),
        *(resource.getrlimit(it)[0] for it in (resource.RLIMIT_DATA, resource.RLIMIT_AS)),
    ]
    return min(limit for limit in limits if limit > 0) // 2
