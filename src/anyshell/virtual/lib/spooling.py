"""Sets data aside for later: in memory while there is little, and then on the host's disk."""

from __future__ import annotations

from collections import deque
from collections.abc import Iterable, Iterator
from typing import Self

from anyshell.virtual.kernel import Process
from anyshell.virtual.kernel.scratch import Extent


class Spool:
    """What goes to the disk counts against the sandbox's disk limit, until it is taken back.

    Where there is no room on the disk it stays in memory, under the limit on that.
    """

    def __init__(self, process: Process) -> None:
        self._process = process
        self._files = process.kernel.files
        self._room = process.kernel.budget.memory // 8
        self._charged = 0

    def keep(self, blocks: Iterable[bytes], *, last_first: bool = False) -> Iterator[bytes]:
        """Reads all the blocks before it returns, and then gives each of them once."""
        kept = deque(map(self._put, blocks))
        take = kept.pop if last_first else kept.popleft
        return (self._take(take()) for _ in range(len(kept)))

    def _put(self, block: bytes) -> bytes | Extent:
        self._process.check()
        if block and len(block) > self._room:
            try:
                self._files.require_room(len(block))
                extent = Extent(block, self._files.quota)
            except OSError:
                pass
            else:
                self._files.charge(len(block))
                self._charged += len(block)
                return extent
        self._room -= len(block)
        return block

    def _take(self, item: bytes | Extent) -> bytes:
        if isinstance(item, Extent):
            self._files.charge(-len(item))
            self._charged -= len(item)
        else:
            self._room += len(item)
        return item[:]

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._files.charge(-self._charged)
        self._charged = 0
