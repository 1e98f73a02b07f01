"""Measures a jail's files, which lie on a disk that it shares with the host."""

from __future__ import annotations

import os
import stat
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import chain

from .processes import Processes

_LEAST = 4096
"""What a file counts for, so that empty ones cannot use up the disk's inodes."""
_DEEPEST = 200
_FOLDER = os.O_PATH | os.O_DIRECTORY | os.O_NOFOLLOW


def _below(folder: int, depth: int = 0) -> Iterator[os.stat_result]:
    """By descriptor, since the jail may swap a folder for a link at any moment."""
    pinned = f"/proc/self/fd/{folder}"
    mode = os.fstat(folder).st_mode
    if depth > _DEEPEST:
        raise RecursionError
    if locked := mode & 0o500 != 0o500:
        os.chmod(pinned, mode | 0o500)
    try:
        for name in os.listdir(pinned):
            with suppress(OSError):
                yield (found := os.lstat(name, dir_fd=folder))
                if stat.S_ISDIR(found.st_mode):
                    inner = os.open(name, _FOLDER, dir_fd=folder)
                    try:
                        yield from _below(inner, depth + 1)
                    finally:
                        os.close(inner)
    finally:
        if locked:
            os.chmod(pinned, mode)


def _total(files: Iterable[os.stat_result]) -> int:
    return sum({(it.st_dev, it.st_ino): max(it.st_blocks * 512, _LEAST) for it in files}.values())


class Disk:
    def __init__(self, root: str, limit: int, processes: Processes) -> None:
        self._root, self._limit, self._processes = os.open(root, _FOLDER), limit, processes
        self._measured = self._grown = 0
        self._free = self._free_now()

    def _free_now(self) -> int:
        disk = os.fstatvfs(self._root)
        return disk.f_bfree * disk.f_frsize + disk.f_ffree * _LEAST

    def check(self) -> None:
        """Measures only when the whole disk has filled by enough to matter."""
        before, self._free = self._free, self._free_now()
        self._grown += max(before - self._free, 0)
        if self._grown <= max(self._limit - self._measured, self._limit // 16):
            return
        if (size := self._measure()) > max(self._limit, self._measured):
            self._processes.kill_commands(f"the sandbox's files are past {self._limit} bytes")
            size = self._measure()
        self._measured, self._grown = size, 0

    def _measure(self) -> int:
        deleted = (it for it in self._processes.open_files() if not it.st_nlink)
        try:
            return _total(chain(_below(self._root), deleted))
        except RecursionError:
            return max(self._limit, self._measured) + self._grown
