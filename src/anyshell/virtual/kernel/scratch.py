"""Private space on the host's disk, for file contents that need not stay in memory.

The process has one temporary file for all of its sandboxes. It has no name, so no other program
can open it, and it goes with the process however that ends.
"""

from __future__ import annotations

import os
import sys
import weakref
from _thread import allocate_lock
from collections.abc import Callable
from errno import ENOSPC
from functools import cache

from .budget import MIB, in_mib

_SMALLEST = 1024
_WORTH_RETURNING = 1 << 16
_LEFT_FOR_THE_HOST = 1024 * MIB
_LOOK_EVERY = 16 * MIB
_PUNCH_HOLE = 3  # with FALLOC_FL_KEEP_SIZE


@cache
def _fallocate() -> Callable[[int, int, int, int], int]:
    import ctypes

    function = ctypes.CDLL(None).fallocate
    function.argtypes = ctypes.c_int, ctypes.c_int, ctypes.c_int64, ctypes.c_int64
    return function


def _no_space(reason: str) -> OSError:
    return OSError(ENOSPC, f"No space left on device ({reason})")


class _Arena:
    """The temporary file, in slots whose sizes are powers of two. It goes with its last extent."""

    descriptor = -1

    def __init__(self) -> None:
        from tempfile import TemporaryFile

        with TemporaryFile(prefix="anyshell-") as file:
            self.descriptor = os.dup(file.fileno())
        self.is_shared = False
        """After a fork both processes read it, so neither may change it."""
        self._fallocate = _fallocate() if sys.platform == "linux" else None
        self._free: dict[int, list[int]] = {}
        self._end = 0
        self._until_next_look = 0

    def take(self, size: int) -> int:
        self._until_next_look -= size
        if self._until_next_look < 0:
            disk = os.fstatvfs(self.descriptor)
            if disk.f_bavail < min(_LEFT_FOR_THE_HOST // disk.f_frsize, disk.f_blocks // 10):
                raise OSError(ENOSPC, os.strerror(ENOSPC))
            self._until_next_look = _LOOK_EVERY
        if free := self._free.setdefault(size, []):
            return free.pop()
        offset = self._end if size < _WORTH_RETURNING else -(-self._end // size) * size
        self._end = offset + size
        return offset

    def give_back(self, offset: int, size: int) -> None:
        if not self.is_shared:
            if size >= _WORTH_RETURNING and self._fallocate is not None:
                self._fallocate(self.descriptor, _PUNCH_HOLE, offset, size)
            self._free[size].append(offset)

    def __del__(self, close: Callable[[int], None] = os.close) -> None:
        if self.descriptor >= 0:
            close(self.descriptor)


_lock = allocate_lock()
_arena: Callable[[], _Arena | None] = type(None)


def _after_fork() -> None:
    global _arena
    if (arena := _arena()) is not None:
        arena.is_shared = True
    _arena = type(None)


os.register_at_fork(after_in_parent=_after_fork, after_in_child=_after_fork)


class Quota:
    """What one sandbox has on the disk, with what only a checkpoint or an open descriptor keeps."""

    __slots__ = ("limit", "used")

    def __init__(self, limit: int) -> None:
        self.limit = limit
        self.used = 0


class Extent:
    """Bytes on the disk that never change, so forks and copies share them. Slice it to read."""

    __slots__ = ("_arena", "_length", "_offset", "_quota")

    def __init__(self, data: bytes | bytearray | memoryview, quota: Quota) -> None:
        """Raises ENOSPC whatever is wrong with the disk."""
        global _arena
        self._length = 0
        if quota.used + len(data) > quota.limit:
            reason = f"with removed files and checkpoints, the disk limit is {in_mib(quota.limit)}"
            raise _no_space(reason)
        try:
            with _lock:
                if (arena := _arena()) is None:
                    _arena = weakref.ref(arena := _Arena())
                self._offset = arena.take(_slot(len(data)))
            self._arena, self._quota, self._length = arena, quota, len(data)
            quota.used += len(data)
            done = 0
            while done < len(data):
                done += os.pwrite(
                    arena.descriptor, data[done:] if done else data, self._offset + done
                )
        except OSError as error:
            raise _no_space(
                f"the host's disk limit, for temporary files: {error.strerror}"
            ) from None

    def __len__(self) -> int:
        return self._length

    def __getitem__(self, span: slice) -> bytes:
        start, stop, _ = span.indices(self._length)
        return os.pread(self._arena.descriptor, max(0, stop - start), self._offset + start)

    def __del__(self) -> None:
        if self._length:
            self._quota.used -= self._length
            self._arena.give_back(self._offset, _slot(self._length))


def _slot(size: int) -> int:
    return max(_SMALLEST, 1 << (size - 1).bit_length())
