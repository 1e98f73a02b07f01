"""Sandboxes that are ready before they are asked for."""

from __future__ import annotations

import weakref
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from threading import Condition, Thread
from time import monotonic
from typing import Any, Self

from . import runtimes
from .errors import SandboxError, SandboxUnavailable
from .sandbox.base import Sandbox
from .sandbox.cancellation import raise_if_cancelled
from .sandbox.settings import HostPath

_TICK = 0.05
"""How often a waiter looks for a sandbox that its user has closed."""


class Pool:
    """Keeps `size` new sandboxes ready. Each is handed out once, and its user closes it.

    `runtime` is a name, with that runtime's `options`, or a function that makes a sandbox. Each is
    first restored from `snapshot`, if there is one. At most `max_size` exist at a time, counting
    those in use. One that has waited `max_idle` seconds is replaced, since its lifetime is running.
    Making the pool waits until it is full, and raises if the runtime cannot open.
    """

    def __init__(
        self,
        runtime: str | Callable[..., Sandbox] = "memory",
        *,
        size: int = 4,
        max_size: int = 64,
        max_idle: float = 600,
        snapshot: HostPath | None = None,
        **options: Any,
    ) -> None:
        if not 0 <= size <= max_size or max_size < 1:
            raise ValueError(f"size must be from 0 to max_size ({max_size}), not {size}")
        make = partial(runtimes.open_sandbox, runtime) if isinstance(runtime, str) else runtime
        self._make: Callable[[], Sandbox] = partial(make, **options)
        self._size, self._max_size, self._max_idle = size, max_size, max_idle
        self._snapshot = snapshot
        self._changed = Condition()
        self._ready: deque[tuple[float, Sandbox]] = deque()
        self._lent: weakref.WeakSet[Sandbox] = weakref.WeakSet()
        self._starting = self._ending = self._waiting = 0
        self._failure: Exception | None = None
        self._closed = False
        Thread(target=self._keep_full, name="anyshell-pool", daemon=True).start()
        try:
            self.wait()
        except BaseException:
            self.close()
            raise

    @property
    def ready(self) -> int:
        return len(self._ready)

    def wait(self) -> None:
        """Until the pool is as full as `max_size` lets it be."""
        with self._changed:
            while self._starting or self._wanted():
                self._changed.wait(_TICK)
            self._raise_failure()

    def acquire(self, timeout: float | None = None) -> Sandbox:
        """A sandbox that nobody has used. Raises `TimeoutError` if none comes in time."""
        deadline = float("inf") if timeout is None else monotonic() + timeout
        with self._changed:
            self._failure = None  # it may have passed
            self._waiting += 1
            try:
                while True:
                    self._discard_stale()
                    self._changed.notify_all()
                    if self._ready:
                        self._lent.add(sandbox := self._ready.popleft()[1])
                        return sandbox
                    self._raise_failure()
                    raise_if_cancelled()
                    if monotonic() >= deadline:
                        raise TimeoutError(f"no sandbox was free within {timeout:g} seconds")
                    self._pause(min(_TICK, deadline - monotonic()))
            finally:
                self._waiting -= 1

    def _pause(self, seconds: float) -> None:
        """Other waiters' notices are meant for the keeper, and must not set waiters spinning."""
        self._changed.wait_for(lambda: self._ready or self._failure or self._closed, seconds)

    def _raise_failure(self) -> None:
        if self._closed:
            raise SandboxUnavailable("this pool is closed")
        if self._failure is not None:
            raise self._failure

    def _wanted(self) -> int:
        """How many more to start. After a failure, none until somebody asks."""
        if self._closed or self._failure is not None:
            return 0
        coming = len(self._ready) + self._starting
        in_use = sum(not sandbox._runtime.closed for sandbox in self._lent) + self._ending
        return max(min(max(self._size, self._waiting), self._max_size - in_use) - coming, 0)

    def _discard_stale(self) -> None:
        oldest = monotonic() - self._max_idle
        for item in list(self._ready):
            born, sandbox = item
            if self._closed or born < oldest or not getattr(sandbox._runtime, "connected", True):
                self._ready.remove(item)
                self._ending += 1
                Thread(target=self._end, args=(sandbox,), name="anyshell-pool").start()

    def _keep_full(self) -> None:
        with self._changed:
            while not self._closed:
                self._discard_stale()
                for _ in range(self._wanted()):
                    self._starting += 1
                    Thread(target=self._start, name="anyshell-pool").start()
                self._changed.wait(_TICK if len(self._ready) < self._size else 1)

    def _start(self) -> None:
        sandbox, failure = None, None
        try:
            sandbox = self._make()
            if self._snapshot is not None:
                sandbox.restore(self._snapshot)
        except Exception as error:
            failure = error
            if sandbox is not None:
                with suppress(SandboxError):
                    sandbox.close()
        with self._changed:
            self._starting -= 1
            if failure is None and sandbox is not None:
                self._ready.append((monotonic(), sandbox))
            else:
                self._failure = failure
            self._changed.notify_all()

    def _end(self, sandbox: Sandbox) -> None:
        try:
            with suppress(SandboxError):
                sandbox.close()
        finally:
            with self._changed:
                self._ending -= 1
                self._changed.notify_all()

    def close(self) -> None:
        """Destroys those that are ready. Those in use are their users' to close."""
        with self._changed:
            self._closed = True
            self._changed.notify_all()
            while self._ready or self._starting or self._ending:
                self._discard_stale()
                self._changed.wait(_TICK)

    @property
    def aio(self) -> AsyncPool:
        return AsyncPool(self)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


class AsyncPool:
    def __init__(self, sync: Pool) -> None:
        self.sync = sync

    async def acquire(self, timeout: float | None = None) -> Sandbox:
        from .sandbox.aio import made_in_thread

        return await made_in_thread(partial(self.sync.acquire, timeout))

    async def close(self) -> None:
        from .sandbox.aio import in_thread

        await in_thread(self.sync.close)
