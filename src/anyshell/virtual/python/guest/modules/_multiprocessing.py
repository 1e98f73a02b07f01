"""Semaphores between processes, which the host keeps."""

from _thread import get_ident
from typing import Any

from ..host import ask

__all__ = ["SemLock", "flags", "sem_unlink"]

_RECURSIVE_MUTEX = 0
flags: dict[str, int] = {}


class SemLock:
    SEM_VALUE_MAX = (1 << 31) - 1

    def __init__(self, kind: int, value: int, maxvalue: int, name: str, unlink: bool) -> None:
        ask("semaphore", "create", name, value)
        self._adopt(kind, maxvalue, name)

    @classmethod
    def _rebuild(cls, handle: int, kind: int, maxvalue: int, name: str) -> "SemLock":
        lock = cls.__new__(cls)
        lock._adopt(kind, maxvalue, name)
        return lock

    def _adopt(self, kind: int, maxvalue: int, name: str) -> None:
        self.handle, self.kind, self.maxvalue, self.name = 0, kind, maxvalue, name
        self._held = self._owner = 0

    def acquire(self, block: bool = True, timeout: float | None = None) -> bool:
        if not (self.kind == _RECURSIVE_MUTEX and self._is_mine()):
            patience = 0 if not block else float("inf") if timeout is None else timeout
            if not ask("semaphore", "acquire", self.name, patience):
                return False
        self._held += 1
        self._owner = get_ident()
        return True

    def release(self) -> None:
        if self.kind == _RECURSIVE_MUTEX:
            if not self._is_mine():
                raise AssertionError("attempt to release recursive lock not owned by thread")
        elif self._get_value() >= self.maxvalue:
            raise ValueError("semaphore or lock released too many times")
        self._held -= 1
        if self.kind != _RECURSIVE_MUTEX or not self._held:
            ask("semaphore", "release", self.name, 0)

    __enter__ = acquire

    def __exit__(self, *_: object) -> None:
        self.release()

    def _count(self) -> int:
        return self._held

    def _is_mine(self) -> bool:
        return self._held > 0 and self._owner == get_ident()

    def _get_value(self) -> Any:
        return ask("semaphore", "value", self.name, 0)

    def _is_zero(self) -> bool:
        return not self._get_value()

    def _after_fork(self) -> None:
        self._held = 0


def sem_unlink(name: str) -> None:
    """Nothing to do: a semaphore goes when the process that made it ends."""
