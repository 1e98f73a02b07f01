"""Where one key's saves lie, and the lock that lets one process at a time use them."""

from __future__ import annotations

import os
from abc import ABC, abstractmethod
from collections.abc import Callable
from contextlib import suppress
from typing import IO

from anyshell.sandbox import host_tree
from anyshell.sandbox.locks import FileLock

Writer = Callable[[IO[bytes]], object]


class Shelf(ABC):
    was_abandoned = False
    """Once locked: whether its last holder died while it held the lock."""

    @abstractmethod
    def try_lock(self) -> bool: ...

    @abstractmethod
    def unlock(self) -> None: ...

    @abstractmethod
    def names(self) -> list[str]:
        """Of its files, with any draft that a killed process left."""

    @abstractmethod
    def read(self, name: str) -> IO[bytes]:
        """A real file, which the caller closes."""

    @abstractmethod
    def write(self, name: str, writer: Writer) -> int:
        """The file appears whole or not at all. Returns its size."""

    @abstractmethod
    def remove(self, name: str) -> None: ...


class FolderShelf(Shelf):
    def __init__(self, root: str, name: str) -> None:
        self._folder = f"{root}/{name[:2]}/{name}"
        self._lock = FileLock(f"{self._folder}.lock")

    def try_lock(self) -> bool:
        os.makedirs(os.path.dirname(self._folder), 0o700, exist_ok=True)
        is_ours = self._lock.acquire(wait=False)
        self.was_abandoned = self._lock.was_abandoned
        return is_ours

    def unlock(self) -> None:
        with suppress(OSError):
            os.rmdir(self._folder)  # if it is empty
        self._lock.release()

    def names(self) -> list[str]:
        try:
            return os.listdir(self._folder)
        except FileNotFoundError:
            return []

    def read(self, name: str) -> IO[bytes]:
        return open(f"{self._folder}/{name}", "rb")

    def write(self, name: str, writer: Writer) -> int:
        os.makedirs(self._folder, 0o700, exist_ok=True)
        with (
            host_tree.replacing(f"{self._folder}/{name}") as draft,
            host_tree.create_private(draft) as file,
        ):
            writer(file)
            file.flush()
            os.fsync(file.fileno())
            size = file.tell()
        # Older saves may be removed next, so this one's name must be on the disk first.
        folder = os.open(self._folder, os.O_RDONLY)
        try:
            os.fsync(folder)
        finally:
            os.close(folder)
        return size

    def remove(self, name: str) -> None:
        with suppress(FileNotFoundError):
            os.unlink(f"{self._folder}/{name}")
