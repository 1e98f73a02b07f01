"""Pages that the interpreters of one sandbox share, for `mmap`."""

from __future__ import annotations

import os
from contextlib import suppress
from errno import EINVAL, ENOMEM
from weakref import WeakKeyDictionary

from anyshell.virtual.kernel import CHUNK, Kernel, LimitExceeded, OpenFile, os_error
from anyshell.virtual.wasm.engine import PAGE, nameless_file
from anyshell.virtual.wasm.interpreter import Interpreter, Thread

from .services import service

_MOST_REGIONS = 64
"""Each takes one of the host's descriptors."""
_Key = tuple[int, int, int, int]


class _Region:
    """A part of a sandbox's file, held by the host."""

    def __init__(self, file: OpenFile, offset: int, size: int) -> None:
        self.descriptor = nameless_file()
        os.ftruncate(self.descriptor, size + -size % PAGE)
        self.file, self.offset, self.size = file.share(), offset, size
        self.users = 0

    def write_back(self) -> None:
        file = self.file
        position = file.seek(0, os.SEEK_CUR)
        size = min(self.size, file.stat().st_size - self.offset)
        try:
            for start in range(0, size, CHUNK):
                piece = os.pread(self.descriptor, min(CHUNK, size - start), start)
                file.seek(self.offset + start)
                if file.read_exactly(len(piece)) != piece:
                    file.seek(self.offset + start)
                    file.write(piece)
        finally:
            file.seek(position)


_regions: WeakKeyDictionary[Kernel, dict[_Key, _Region]] = WeakKeyDictionary()


class _Mappings:
    def __init__(self, interpreter: Interpreter) -> None:
        self.regions = _regions.setdefault(interpreter.process.kernel, {})
        self.keys: dict[int, _Key] = {}
        """By their address."""
        interpreter.cleanups.append(self._end)

    def leave(self, address: int) -> None:
        region = self.regions[key := self.keys.pop(address)]
        region.users -= 1
        if not region.users:
            del self.regions[key]
            os.close(region.descriptor)
            region.file.close()

    def _end(self) -> None:
        for address, key in list(self.keys.items()):
            with suppress(OSError, LimitExceeded):
                self.regions[key].write_back()
            self.leave(address)


@service
def share_pages(thread: Thread, address: int, size: int, number: int, offset: int) -> bool:
    """Tells whether the pages are new, and so for the guest to fill."""
    own, file = thread.interpreter.part(_Mappings), thread.process.fd(number)
    fits = 0 < address < address + size + -size % PAGE <= len(thread.memory.view)
    if address % PAGE or not fits or address in own.keys or offset < 0 or not file.seekable:
        raise os_error(EINVAL)
    found = file.stat()
    key = found.st_dev, found.st_ino, offset, size
    if len(own.keys) >= _MOST_REGIONS or len(own.regions) >= _MOST_REGIONS:
        raise os_error(ENOMEM)
    if is_new := key not in own.regions:
        own.regions[key] = _Region(file, offset, size)
    own.regions[key].users += 1
    own.keys[address] = key
    thread.memory.replace(address, size + -size % PAGE, own.regions[key].descriptor)
    return is_new


@service
def write_pages_back(thread: Thread, address: int) -> None:
    own = thread.interpreter.part(_Mappings)
    own.regions[own.keys[address]].write_back()


@service
def unshare_pages(thread: Thread, address: int) -> None:
    own = thread.interpreter.part(_Mappings)
    size = own.regions[own.keys[address]].size
    thread.memory.replace(address, size + -size % PAGE, -1)
    own.leave(address)
