"""A control group that limits a jail's processes, for root, whom no resource limit binds."""

from __future__ import annotations

import os
from pathlib import Path

_ROOT = Path("/sys/fs/cgroup")


def _parent() -> Path:
    """Within this process's own group, or as near to it as the kernel allows."""
    rows = (line.split(":", 2) for line in Path("/proc/self/cgroup").read_text().splitlines())
    own = {name: path.lstrip("/") for _, names, path in rows for name in names.split(",")}
    if "pids" in own:
        nested = _ROOT / "pids" / own["pids"]
        return nested if nested.is_dir() else _ROOT / "pids"
    # In version 2, a group that has processes cannot hand its controllers to groups below it.
    group = _ROOT / own.get("", "")
    for candidate in (group, *group.parents):
        handed_down = candidate / "cgroup.subtree_control"
        if handed_down.exists() and "pids" in handed_down.read_text().split():
            return candidate
    raise OSError("no control group offers the pids controller")


def create(processes: int) -> str:
    """The new group's folder, which the caller removes."""
    group = _parent() / f"anyshell-{os.urandom(6).hex()}"
    group.mkdir()
    try:
        (group / "pids.max").write_text(str(processes))
    except OSError:
        group.rmdir()
        raise
    return str(group)
