"""What one sandbox may use."""

from __future__ import annotations

from typing import NamedTuple

MIB = 1 << 20


class Budget(NamedTuple):
    memory: int = 1280 * MIB
    """Bytes of working memory for the sandbox's commands, files aside."""
    disk: int = 4096 * MIB
    """Bytes of the sandbox's own files. Each file also counts 1 KiB."""
    processes: int = 1024
    """Processes alive at once."""

    @property
    def largest_value(self) -> int:
        """The most that one string or buffer may hold, leaving room for a copy of it."""
        return self.memory * 2 // 5

    @property
    def files_in_memory(self) -> int:
        """Past this, the contents of files move to the host's disk."""
        return max(self.memory // 5, MIB)


def in_mib(size: int) -> str:
    return f"{size / MIB:.4g} MiB"
