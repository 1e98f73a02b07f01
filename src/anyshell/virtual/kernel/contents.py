"""The content of a file that is large, or not all in memory."""

from __future__ import annotations

from collections.abc import Iterator
from errno import EIO
from io import BytesIO
from typing import Protocol

from .scratch import Extent, Quota

BLOCK = 1 << 18

Block = bytes | bytearray | memoryview | Extent | None
"""One that is short ends in zeros. `None` is still the mounted file's."""


class Original(Protocol):
    """An open file of a mount, which closes when nothing holds it."""

    def read(self, size: int, offset: int) -> bytes: ...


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
    def borrowing(cls, original: Original, size: int) -> Blocks:
        made = cls()
        made._original, made._size, made.borrowed = original, size, size - size % BLOCK
        made._blocks = [None] * (size // BLOCK)
        if size % BLOCK:
            made._blocks.append(made._borrow(made.borrowed, size % BLOCK))
        return made

    def __len__(self) -> int:
        return self._size

    def _borrow(self, offset: int, size: int) -> bytes:
        assert self._original is not None
        data = self._original.read(size, offset)
        if len(data) < size:
            raise OSError(EIO, "Input/output error (the host has shortened the mounted file)")
        return data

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
