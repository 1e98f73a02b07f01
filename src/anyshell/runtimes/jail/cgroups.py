"""A control group that limits a jail's processes, for root, whom no resource limit binds."""

from __future__ import annotations

import os
from pathlib import Path

_PIDS = Path("/sys/fs/cgroup/pids")


def create(processes: int) -> str:
    """The new group's folder, which the caller removes. Raises `OSError` on version 2.

    There a group with processes cannot hand its controllers down, and a group anywhere else would
    take the jail out of its service's limit on memory.
    """
    rows = (line.split(":", 2) for line in Path("/proc/self/cgroup").read_text().splitlines())
    own = {name: path.lstrip("/") for _, names, path in rows for name in names.split(",")}
    if "pids" not in own:
        raise OSError("the pids controller has no hierarchy of its own")
    nested = _PIDS / own["pids"]
    group = (nested if nested.is_dir() else _PIDS) / f"anyshell-{os.urandom(6).hex()}"
    group.mkdir()
    try:
        (group / "pids.max").write_text(str(processes))
    except OSError:
        group.rmdir()
        raise
    return str(group)
