"""What one sandbox may use, and the gauge that measures its memory."""

from __future__ import annotations

import os
import sys
from typing import NamedTuple

MIB = 1 << 20


class Budget(NamedTuple):
    memory: int = 640 * MIB
    """Bytes of working memory for the sandbox's commands, files aside."""
    disk: int = 512 * MIB
    """Bytes of files held in memory. Each file also counts 1 KiB."""
    processes: int = 1024
    """Processes alive at once."""

    @property
    def largest_value(self) -> int:
        """The most that one string or buffer may hold, leaving room for a copy of it."""
        return self.memory * 2 // 5

    @property
    def together(self) -> int:
        """The most that commands and files may take at once, so that both cannot be full."""
        return max(self.memory, self.disk) + min(self.memory, self.disk) // 3


def in_mib(size: int) -> str:
    return f"{size / MIB:.4g} MiB"


if sys.platform == "linux":
    import resource

    _statm = -1

    def _open_counter() -> None:
        global _statm
        try:
            _statm = os.open("/proc/self/statm", os.O_RDONLY)
        except OSError:
            _statm = -1

    _open_counter()
    os.register_at_fork(after_in_child=_open_counter)

    def resident_size() -> int:
        """Of the whole host process, or zero where that is not known."""
        if _statm < 0:
            return 0
        return int(os.pread(_statm, 64, 0).split()[1]) * resource.getpagesize()

    def _sample() -> tuple[int, int, int]:
        return (
            resident_size(),
            resource.getrusage(resource.RUSAGE_THREAD).ru_minflt,
            resource.getrusage(resource.RUSAGE_SELF).ru_minflt,
        )

else:

    def resident_size() -> int:
        return 0

    def _sample() -> tuple[int, int, int]:
        return 0, 0, 0


class MemoryGauge:
    """How much the host process has grown because of this thread.

    Counting every object would slow every command, so this takes the growth of the resident set
    and gives the thread its share by page faults. Only Linux has the counters; elsewhere it
    reads zero, and only single values are bounded.
    """

    __slots__ = ("_disk", "_start")

    def __init__(self, disk_used: int) -> None:
        self._start = _sample()
        self._disk = disk_used

    def take(self, disk_used: int) -> int:
        """The growth since the last time, which may be negative."""
        start, self._start = self._start, _sample()
        files, self._disk = disk_used - self._disk, disk_used
        resident, own, everyone = (a - b for a, b in zip(self._start, start, strict=True))
        return (resident * own // everyone if resident > 0 < everyone else resident) - files
