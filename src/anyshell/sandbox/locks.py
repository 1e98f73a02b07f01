"""A lock between processes that a kill releases."""

from __future__ import annotations

import fcntl
import os
from contextlib import suppress


class FileLock:
    def __init__(self, path: str) -> None:
        self._path = path
        self._descriptor = -1
        self.was_abandoned = False
        """Once acquired: whether its last holder died without releasing it."""

    def acquire(self, *, wait: bool) -> bool:
        while True:
            descriptor = os.open(self._path, os.O_RDWR | os.O_CREAT | os.O_NOFOLLOW, 0o600)
            try:
                fcntl.flock(descriptor, fcntl.LOCK_EX | (0 if wait else fcntl.LOCK_NB))
                with suppress(FileNotFoundError):  # its last holder removes it
                    if os.path.samestat(os.fstat(descriptor), os.stat(self._path)):
                        self.was_abandoned = os.fstat(descriptor).st_size > 0
                        os.ftruncate(descriptor, 1)
                        self._descriptor, descriptor = descriptor, -1
                        return True
            except BlockingIOError:
                return False
            finally:
                if descriptor >= 0:
                    os.close(descriptor)

    def release(self) -> None:
        descriptor, self._descriptor = self._descriptor, -1
        with suppress(FileNotFoundError):
            os.unlink(self._path)
        fcntl.flock(descriptor, fcntl.LOCK_UN)  # a forked child may have the descriptor too
        os.close(descriptor)
