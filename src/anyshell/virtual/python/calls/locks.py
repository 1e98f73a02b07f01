"""Locks on files and semaphores, which the processes of a sandbox share."""

from __future__ import annotations

from errno import ENOSPC
from time import monotonic
from weakref import WeakKeyDictionary

from anyshell.virtual.kernel import Kernel, os_error
from anyshell.virtual.kernel.scheduler import Task, wake_all
from anyshell.virtual.wasm.interpreter import Interpreter, Thread

UNLOCKED, SHARED, RESERVED, PENDING, EXCLUSIVE = range(5)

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

    def own(self, kind: str, number: int) -> int:
        return self.table.get(self._key(kind, number), {}).get((self.process.pid, number), UNLOCKED)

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
            if thread.waiter.task not in semaphore.waiters:
                semaphore.waiters.append(thread.waiter.task)
            thread.wait(until)
        semaphore.value -= 1
        return True
    if action == "release":
        semaphore.value += 1
        wake_all(semaphore.waiters)
    return semaphore.value
