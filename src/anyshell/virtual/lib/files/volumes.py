"""The sandbox's one filesystem, as df and stat describe it."""

from __future__ import annotations

from typing import NamedTuple

from anyshell.virtual.kernel import Process

BLOCK = 4096
_FILE_COST = 1024


class Volume(NamedTuple):
    source: str
    kind: str
    target: str
    size: int
    used: int

    @property
    def available(self) -> int:
        return max(self.size - self.used, 0)

    @property
    def inodes(self) -> int:
        return self.size // _FILE_COST

    @property
    def free_inodes(self) -> int:
        return self.available // _FILE_COST


def volume_of(process: Process, path: str) -> Volume:
    process.stat(path)
    files = process.kernel.files
    return Volume("tmpfs", "tmpfs", "/", files.capacity, files.used)
