"""Counts the memory that a session's shell keeps between calls, which no call's gauge sees."""

from __future__ import annotations

from gc import get_referents
from itertools import compress
from sys import getsizeof
from time import monotonic
from types import FunctionType, MethodType, ModuleType

from .budget import in_mib
from .contents import Blocks, in_memory
from .descriptors import MemoryFile, NodeFile, Outlet
from .faults import LimitExceeded
from .gauge import resident_size
from .machine import Kernel
from .process import Process
from .scheduler import SLICE, Turn

_SHARED = (type, ModuleType, FunctionType, MethodType, Process, Kernel, Turn, NodeFile, Outlet)
_LEAVES = frozenset({str, bytes, bytearray, int, float, type(None)})
_MANY = 1000
_LONG = 256


def footprint(*roots: object) -> int:
    """About how many bytes `roots` hold, apart from code, processes and files that have a name."""
    total, seen, pending = 0, set(), list(roots)
    while pending:
        item = pending.pop()
        if isinstance(item, MemoryFile) and not item.node.nlink:
            item = item.node.data
        if isinstance(item, Blocks):
            total += in_memory(item)
            continue
        if id(item) in seen or isinstance(item, _SHARED):
            continue
        seen.add(id(item))
        total += getsizeof(item)
        parts = [*item, *item.values()] if type(item) is dict else get_referents(item)
        if len(parts) > _MANY:  # in bulk, and without remembering each
            are_leaves = list(map(_LEAVES.__contains__, map(type, parts)))
            size = sum(map(getsizeof, compress(parts, are_leaves)))
            if size > len(parts) * _LONG:  # they may all be one string
                leaves = {id(leaf): leaf for leaf in compress(parts, are_leaves)}
                size = sum(map(getsizeof, leaves.values()))
            total += size
            parts = [part for part, leaf in zip(parts, are_leaves, strict=True) if not leaf]
        pending += parts
    return total


class Footprint:
    """One shell's share of `Kernel.memory_used`.

    Counting is slow, so it waits until the host process has grown or shrunk by a good deal.
    """

    __slots__ = ("_due", "_held", "_kernel", "_resident")

    def __init__(self, kernel: Kernel) -> None:
        self._kernel = kernel
        self._held = self._resident = 0
        self._due = monotonic() + SLICE

    def update(self, *roots: object) -> None:
        """After a call. Raises if so much is kept that later commands would lack room."""
        if not self._held and monotonic() < self._due:
            return
        self._due = monotonic() + SLICE
        kernel, resident = self._kernel, resident_size()
        if abs(resident - self._resident) < kernel.modest_value:
            return
        before = self._held
        self.clear()
        self._resident = resident
        if (held := footprint(*roots)) > kernel.modest_value:
            self._held = held
            kernel.memory_used += held
        room = kernel.budget.memory * 3 // 4
        if self._held > before and kernel.memory_used > room:
            raise LimitExceeded("memory", f"shells may keep {in_mib(room)} between calls")

    def clear(self) -> None:
        self._kernel.memory_used -= self._held
        self._held = self._resident = 0
