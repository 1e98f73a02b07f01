"""Locks on files: SQLite's, and `flock`. And the semaphores of `multiprocessing`.

This SQLite would lock by making a directory, which shuts out other readers and outlives a killed
process. These are its usual levels instead, kept for each sandbox.
"""

from __future__ import annotations

from errno import ENOSPC
from time import monotonic
from weakref import WeakKeyDictionary

from ...kernel import Kernel, os_error
from ...kernel.scheduler import Task, wake_all
from ..interpreter import Interpreter, Thread
from .table import replaces

UNLOCKED, SHARED, RESERVED, PENDING, EXCLUSIVE = range(5)
_BUSY = 5
_DESCRIPTOR = 12  # its offset in SQLite's unixFile

_Holders = dict[tuple[int, int], int]
"""The level that each (process, descriptor) holds."""
_tables: WeakKeyDictionary[Kernel, dict[tuple[str, int, int], _Holders]] = WeakKeyDictionary()


class Locks:
    def __init__(self, interpreter: Interpreter) -> None:
        self.process = interpreter.process
        self.table = _tables.setdefault(self.process.kernel, {})
        interpreter.cleanups.append(self.release)

    def _key(self, kind: str, number: int) -> tuple[str, int, int]:
        found = self.process.fd(number).stat()
        return kind, found.st_dev, found.st_ino

    def rival(self, kind: str, number: int) -> int:
        """The highest level that anyone else holds on the descriptor's file."""
        holders, own = self.table.get(self._key(kind, number), {}), (self.process.pid, number)
        return max((level for holder, level in holders.items() if holder != own), default=UNLOCKED)

    def set(self, kind: str, number: int, level: int) -> None:
        key = self._key(kind, number)
        self.table.setdefault(key, {})[self.process.pid, number] = level

    def release(self, number: int | None = None) -> None:
        """Gives up the locks of one descriptor, or of them all."""
        for key, holders in list(self.table.items()):
            for pid, held in list(holders):
                if pid == self.process.pid and number in (None, held):
                    del holders[pid, held]
            if not holders:
                del self.table[key]


def _of_database(thread: Thread, file: int) -> tuple[Locks, int]:
    return thread.interpreter.part(Locks), thread.memory.load("<i", file + _DESCRIPTOR)[0]


@replaces("dotlockLock", failure=_BUSY)
def lock_database(thread: Thread, file: int, level: int) -> int:
    locks, number = _of_database(thread, file)
    rival = locks.rival("sqlite", number)
    if rival >= (PENDING if level == SHARED else RESERVED):
        return _BUSY
    if level == EXCLUSIVE and rival:
        locks.set("sqlite", number, PENDING)
        return _BUSY
    locks.set("sqlite", number, level)
    return 0


@replaces("dotlockUnlock", failure=0)
def unlock_database(thread: Thread, file: int, level: int) -> None:
    locks, number = _of_database(thread, file)
    locks.set("sqlite", number, level)


@replaces("dotlockCheckReservedLock", failure=_BUSY)
def is_database_reserved(thread: Thread, file: int, result: int) -> None:
    locks, number = _of_database(thread, file)
    thread.memory.store("<i", result, locks.rival("sqlite", number) >= RESERVED)


class _Semaphore:
    def __init__(self, value: int) -> None:
        self.value = value
        self.waiters: list[Task] = []


_MOST_SEMAPHORES = 4096
_semaphores: WeakKeyDictionary[Kernel, dict[str, _Semaphore]] = WeakKeyDictionary()


def use_semaphore(thread: Thread, action: str, name: str, amount: float) -> int:
    """`amount` is a new one's value, or how long to wait. Waiting tells if it succeeded."""
    table = _semaphores.setdefault(thread.process.kernel, {})
    if action == "create":
        if len(table) >= _MOST_SEMAPHORES or len(name) > 255:
            raise os_error(ENOSPC)
        table[name] = _Semaphore(int(amount))
        thread.interpreter.cleanups.append(lambda: table.pop(name, None))
    semaphore = table[name]
    if action == "acquire":
        until = monotonic() + amount
        while not semaphore.value:
            if monotonic() >= until:
                return False
            semaphore.waiters.append(thread.waiter.task)
            thread.wait(until)
        semaphore.value -= 1
        return True
    if action == "release":
        semaphore.value += 1
        wake_all(semaphore.waiters)
    return semaphore.value
