"""Small values in the user's cache, which every process of the user shares, in bounded room."""

from __future__ import annotations

import os
import time
from contextlib import suppress
from zlib import crc32

from anyshell.virtual.kernel import Failure

from .cache import readable_roots, writable_root

_SHARDS = 128
_DAY = 24 * 3600
_BLOCK = 4096


class Records:
    """Values by a hexadecimal digest. One that is damaged, or cannot be kept, is simply missing.

    Each is a file, in one of many folders that share the room equally. So making room for a new
    value means looking at few others, and no process has to keep a total.
    """

    def __init__(self, name: str, room: int) -> None:
        self._share = room // _SHARDS
        try:
            self._folder: str | None = f"{writable_root()}/{name}"
        except Failure:
            self._folder = None
        self._sources = [f"{root}/{name}" for root in readable_roots()]
        """A cache that was filled ahead may since have become read-only."""

    def get(self, key: str) -> bytes | None:
        for folder in self._sources:
            try:
                with open(_path(folder, key), "rb", buffering=0) as file:
                    record, found = file.read(), os.fstat(file.fileno())
            except OSError:
                continue
            if record[:4] == _checksum(key, value := record[4:]):
                if time.time() - found.st_mtime > _DAY:
                    with suppress(OSError):
                        os.utime(file.name)
                return value
        return None

    def put(self, key: str, value: bytes) -> None:
        if self._folder is None or len(value) > self._share:
            return
        path = _path(self._folder, key)
        draft = f"{path}.{os.urandom(4).hex()}"
        with suppress(OSError):
            for folder in (os.path.dirname(self._folder), self._folder, os.path.dirname(path)):
                with suppress(FileExistsError):
                    os.mkdir(folder, 0o700)
            self._make_room(os.path.dirname(path), len(value))
            with open(draft, "xb") as file:
                file.write(_checksum(key, value) + value)
            os.rename(draft, path)

    def _make_room(self, shard: str, size: int) -> None:
        """The records that were used longest ago go first."""
        with os.scandir(shard) as entries:
            held = sorted((e.stat().st_mtime, e.stat().st_size + _BLOCK, e.path) for e in entries)
        excess = sum(taken for _, taken, _ in held) + size + _BLOCK - self._share
        for _, taken, path in held:
            if excess <= 0:
                break
            os.unlink(path)
            excess -= taken


def _path(folder: str, key: str) -> str:
    return f"{folder}/{int(key[:4], 16) % _SHARDS:02x}/{key}"


def _checksum(key: str, value: bytes) -> bytes:
    return crc32(value, crc32(key.encode())).to_bytes(4)
