"""The content of a file that is large, or not all in memory."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterator
from contextlib import suppress
from errno import EIO
from io import BytesIO
from typing import Protocol

from .scratch import Extent, Quota

BLOCK = 1 << 18
_END = 1 << 16

Block = bytes | bytearray | memoryview | Extent | None
"""One that is short ends in zeros. `None` is still the mounted file's."""


class Readable(Protocol):
    def read(self, size: int, offset: int) -> bytes: ...


class Original:
    """An open file of a mount that has been moved or changed. It closes when nothing holds it.

    The host may rename, remove or append to it. Reading fails if the host has rewritten it.
    """

    __slots__ = ("_changed_at", "_ends", "_file", "_status", "size")

    def __init__(self, file: Readable, size: int) -> None:
        self._file = file
        self.size = size
        self._status: Callable[[], os.stat_result] | None = getattr(file, "status", None)
        if self._status is not None:
            self._changed_at, self._ends = self._status().st_mtime_ns, self._read_ends()

    def is_written_in_place(self) -> bool:
        """Whether applying changes would overwrite it, since a new file cannot stand in for it."""
        if self._status is None:
            return False
        status, groups = self._status(), (os.getegid(), *os.getgroups())
        is_ours = not os.geteuid() or (status.st_uid == os.geteuid() and status.st_gid in groups)
        return status.st_nlink > 1 or not is_ours

    def _read_ends(self) -> int:
        return hash((self._file.read(_END, 0), self._file.read(_END, self.size - _END)))

    def read(self, size: int, offset: int) -> bytes:
        data = self._file.read(size, offset)
        is_whole = len(data) == size
        if self._status is not None and (now := self._status().st_mtime_ns) != self._changed_at:
            is_whole = is_whole and self._read_ends() == self._ends
            self._changed_at = now if is_whole else self._changed_at
        if not is_whole:
            raise OSError(EIO, "Input/output error (the host has rewritten the mounted file)")
        return data


class Blocks:
    """Has a length and slices as `bytes` does. A change or a copy touches no other block."""

    __slots__ = ("_blocks", "_original", "_size", "borrowed", "is_on_disk")

    def __init__(self, data: bytes | bytearray = b"") -> None:
        """Takes over `data` without copying it."""
        view = memoryview(data)
        self._blocks: list[Block] = [view[at : at + BLOCK] for at in range(0, len(data), BLOCK)]
        self._size = len(data)
        self._original: Original | None = None
        self.borrowed = 0
        """How much of it is still read from the mount, and so takes no room."""
        self.is_on_disk = False
        """Whether it has been put away. Then a block follows once it is written to its end."""

    @classmethod
    def borrowing(cls, original: Original) -> Blocks:
        made, size = cls(), original.size
        made._original, made._size, made.borrowed = original, size, size - size % BLOCK
        made._blocks = [None] * (size // BLOCK)
        if size % BLOCK:
            made._blocks.append(made._borrow(made.borrowed, size % BLOCK))
        return made

    def __len__(self) -> int:
        return self._size

    def _borrow(self, offset: int, size: int) -> bytes:
        assert self._original is not None
        return self._original.read(size, offset)

    def must_be_copied(self) -> bool:
        return self._original is not None and self._original.is_written_in_place()

    def stop_borrowing(self, quota: Quota) -> None:
        """Copies to the disk, or failing that to memory, what is still the mount's."""
        for index, block in enumerate(self._blocks):
            if block is None:
                self._set(index, self._borrow(index * BLOCK, BLOCK))
                with suppress(OSError):
                    self._put_away(index, quota)
        self._original = None

    def _piece(self, offset: int, stop: int) -> bytes:
        """From `offset` to `stop` or the end of its block."""
        index, start = divmod(offset, BLOCK)
        size = min(stop - offset, BLOCK - start)
        if (block := self._blocks[index]) is None:
            return self._borrow(offset, size)
        return bytes(block[start : start + size]).ljust(size, b"\0")

    def __getitem__(self, span: slice) -> bytes:
        offset, stop, _ = span.indices(self._size)
        if offset >= stop:
            return b""
        if offset // BLOCK == (stop - 1) // BLOCK:
            return self._piece(offset, stop)
        whole = BytesIO(bytes(stop - offset))
        while offset < min(stop, self._size):  # another task may shorten it while a mount is slow
            offset += whole.write(self._piece(offset, min(stop, self._size)))
        whole.truncate()
        return whole.getvalue()

    def chunks(self) -> Iterator[bytes]:
        return (self[at : at + BLOCK] for at in range(0, self._size, BLOCK))

    def copy(self) -> Blocks:
        self._blocks = [bytes(it) if type(it) is bytearray else it for it in self._blocks]
        twin = Blocks()
        twin._blocks, twin._size, twin._original = self._blocks.copy(), self._size, self._original
        twin.borrowed, twin.is_on_disk = self.borrowed, self.is_on_disk
        return twin

    def _set(self, index: int, block: Block) -> int:
        """Gives the growth in memory."""
        old, self._blocks[index] = self._blocks[index], block
        if old is None:
            self.borrowed -= BLOCK
        return _in_memory(block) - (len(old) if isinstance(old, bytes | bytearray) else 0)

    def fetch(self, start: int, stop: int) -> int:
        """Brings in the borrowed blocks that a change from `start` to `stop` would split.

        A slow mount lets other tasks run, so this comes before the change. Gives as `write` does.
        """
        grown = 0
        for index in (at // BLOCK for at in (start, stop) if at % BLOCK):
            if self._blocks[index : index + 1] == [None]:
                block = self._borrow(index * BLOCK, BLOCK)
                if self._blocks[index : index + 1] == [None]:
                    grown += self._set(index, block)
        return grown

    def write(self, offset: int, data: bytes, quota: Quota) -> int:
        """After `fetch`. Gives the growth in memory, which may be negative."""
        if offset + len(data) > self._size:
            self.resize(offset + len(data))
        view, grown = memoryview(data), 0
        while view:
            index, start = divmod(offset, BLOCK)
            piece, view = view[: BLOCK - start], view[BLOCK - start :]
            offset += len(piece)
            block = self._blocks[index]
            if len(piece) == BLOCK:
                grown += self._set(index, data if len(data) == BLOCK else bytes(piece))
            else:
                assert block is not None
                if not isinstance(block, bytearray):
                    grown += self._set(index, block := bytearray(block[:]))
                grown -= len(block)
                block += bytes(max(0, start - len(block)))
                block[start : start + len(piece)] = piece
                grown += len(block)
            if self.is_on_disk and not offset % BLOCK:
                try:
                    grown += self._put_away(index, quota)
                except OSError:
                    self.is_on_disk = False  # the filesystem tries again, and says why it cannot
        return grown

    def resize(self, size: int) -> None:
        """After `fetch`."""
        count = -(-size // BLOCK)
        if size < self._size:
            self.borrowed -= self._blocks[count:].count(None) * BLOCK
            del self._blocks[count:]
            if size % BLOCK and (last := self._blocks[-1]) is not None:
                self._blocks[-1] = bytes(last[: size % BLOCK])
        self._blocks += [b""] * (count - len(self._blocks))
        self._size = size

    def _put_away(self, index: int, quota: Quota) -> int:
        block = self._blocks[index]
        if not block or isinstance(block, Extent):
            return 0
        self._blocks[index] = Extent(block, quota)
        return -len(block)

    def put_away(self, quota: Quota) -> None:
        """Moves to the disk all that is in memory."""
        for index in range(len(self._blocks)):
            self._put_away(index, quota)
        self.is_on_disk = True


def _in_memory(block: Block) -> int:
    return 0 if block is None or isinstance(block, Extent) else len(block)


Content = bytes | bytearray | Blocks


def in_memory(content: Content) -> int:
    return sum(map(_in_memory, content._blocks)) if type(content) is Blocks else len(content)
