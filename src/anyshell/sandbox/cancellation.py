"""Carries a cancellation from an awaiting task to the blocking code that works for it."""

from __future__ import annotations

from _thread import LockType, allocate_lock
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar


class Cancelled(BaseException):
    """Raised in blocking code whose result nobody waits for any more."""


class CancelScope:
    def __init__(self) -> None:
        self.cancelled = False
        self._lock = allocate_lock()
        self._actions: list[Callable[[], object]] = []

    def cancel(self) -> None:
        with self._lock:
            self.cancelled = True
            actions = list(self._actions)
        for action in actions:
            action()

    @contextmanager
    def on_cancel(self, action: Callable[[], object]) -> Iterator[None]:
        """Runs `action`, which must not block, if a cancellation comes during the block."""
        with self._lock:
            if self.cancelled:
                raise Cancelled
            self._actions.append(action)
        try:
            yield
        finally:
            with self._lock:
                self._actions.remove(action)
        if self.cancelled:
            raise Cancelled


current_scope: ContextVar[CancelScope | None] = ContextVar("anyshell_cancel_scope", default=None)


def raise_if_cancelled() -> None:
    """For long work in steps, such as a transfer."""
    scope = current_scope.get()
    if scope is not None and scope.cancelled:
        raise Cancelled


def acquire(lock: LockType) -> None:
    """Waits for the lock, or raises if the work is cancelled first."""
    while not lock.acquire(timeout=0.05):
        raise_if_cancelled()
