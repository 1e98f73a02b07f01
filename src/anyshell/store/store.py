"""`SandboxStore`: hands out each key's sandbox, one block at a time, and closes idle ones."""

from __future__ import annotations

import hashlib
import os
import time
from collections.abc import Callable, Mapping
from contextlib import ExitStack, suppress
from functools import partial
from threading import Event, Lock, Thread
from typing import Any, NamedTuple, Self

from anyshell.errors import SandboxError, SandboxUnavailable
from anyshell.runtimes import open_sandbox
from anyshell.sandbox.base import Sandbox
from anyshell.sandbox.cancellation import current_scope, raise_if_cancelled
from anyshell.sandbox.facade import Facade, awaitable
from anyshell.sandbox.settings import HostPath

from .saving import INTERRUPTED, Resident, current_saves
from .shelves import FolderShelf, Shelf


class _Idle(NamedTuple):
    resident: Resident
    options: dict[str, Any]
    since: float


def _shelves(location: HostPath, storage_options: Mapping[str, Any]) -> Callable[[str], Shelf]:
    location = os.fspath(location)
    if "://" in location and not location.startswith("file://"):
        from importlib import import_module

        from .remote import RemoteShelf

        fs, root = import_module("fsspec").url_to_fs(location, **storage_options)
        return partial(RemoteShelf, fs, root)
    if storage_options:
        raise ValueError("storage_options are for a store at a URL")
    root = os.path.abspath(os.path.expanduser(location.removeprefix("file://")))
    os.makedirs(root, 0o700, exist_ok=True)
    return partial(FolderShelf, root)


def _close(residents: list[Resident]) -> None:
    for resident in residents:
        with suppress(SandboxError, OSError):
            resident.box.close()


class SandboxStore:
    """One sandbox for each user or conversation, kept in a folder or at an fsspec URL.

    `options` are those of `anyshell.open(runtime, ...)`. A sandbox stays open in this process
    until it has been unused for `idle_timeout` seconds, or `max_idle` others have been used since.
    Threads and processes take turns on a key, and wait for it for at most `lock_timeout` seconds.
    `storage_options` go to fsspec.
    """

    def __init__(
        self,
        location: HostPath,
        runtime: str = "memory",
        *,
        idle_timeout: float = 600,
        max_idle: int | None = None,
        lock_timeout: float = 600,
        storage_options: Mapping[str, Any] | None = None,
        **options: Any,
    ) -> None:
        if max_idle is None:
            max_idle = 1000 if runtime == "memory" else 16
        if min(idle_timeout, max_idle, lock_timeout) < 0:
            raise ValueError("idle_timeout, max_idle and lock_timeout cannot be negative")
        self._shelf_for = _shelves(location, storage_options or {})
        self._runtime, self._options = runtime, options
        self._idle_timeout, self._max_idle = idle_timeout, max_idle
        self._lock_timeout = lock_timeout
        self._is_closed = False
        self._start_empty()

    def _start_empty(self) -> None:
        self._pid, self._lock = os.getpid(), Lock()
        self._idle: dict[str, _Idle] = {}
        """The one that has been idle longest comes first."""
        self._stop_evicting: Event | None = None

    def _locked(self) -> Lock:
        if self._pid != os.getpid():  # the parent's sandboxes are not ours to use or close
            self._start_empty()
        return self._lock

    def open(self, key: str, **options: Any) -> Turn:
        """For `with` or `async with`: the key's sandbox as it was left, or a new one.

        What changed is saved when the block ends, even by an exception. `options` add to the
        store's for this block, such as one user's own `mounts` or `env`.
        """
        _name_of(key)
        return Turn(self, key, self._options | options)

    def _lock_shelf(self, key: str) -> Shelf:
        if self._is_closed:
            raise SandboxUnavailable("this store is closed")
        shelf, pause = self._shelf_for(_name_of(key)), 0.001
        deadline = time.monotonic() + self._lock_timeout
        while not shelf.try_lock():
            if time.monotonic() >= deadline:
                raise SandboxUnavailable(
                    f"the sandbox {key!r} was still in another `with` block after "
                    f"{self._lock_timeout:g} seconds (lock_timeout)"
                )
            raise_if_cancelled()
            time.sleep(pause := min(pause * 1.5, 0.05 if isinstance(shelf, FolderShelf) else 1))
        return shelf

    def _take(self, key: str, shelf: Shelf, options: dict[str, Any]) -> Resident:
        saves = current_saves(shelf)
        with self._locked():
            idle = self._idle.pop(key, None)
        if idle is not None:
            runtime = idle.resident.box._runtime
            is_usable = not runtime.closed and getattr(runtime, "connected", True)
            if is_usable and (idle.resident.saves, idle.options) == (saves, options):
                return idle.resident
            _close([idle.resident])
        box = open_sandbox(self._runtime, **options)
        try:
            return Resident(box, shelf, saves)
        except BaseException:
            box.close()
            raise

    def _put_back(self, key: str, resident: Resident, options: dict[str, Any]) -> None:
        with self._locked():
            self._idle[key] = _Idle(resident, options, time.monotonic())
            evicted = self._due()
            if self._idle and self._stop_evicting is None:
                self._stop_evicting = stop = Event()
                Thread(target=self._evict, args=[stop], name="anyshell-store", daemon=True).start()
        _close(evicted)

    def _due(self) -> list[Resident]:
        room, oldest = (
            0 if self._is_closed else self._max_idle,
            time.monotonic() - self._idle_timeout,
        )
        due = []
        while self._idle:
            key, first = next(iter(self._idle.items()))
            if len(self._idle) <= room and first.since > oldest:
                break
            due.append(self._idle.pop(key).resident)
        return due

    def _evict(self, stop: Event) -> None:
        """For as long as any is idle."""
        while True:
            with self._lock:
                evicted, first = self._due(), next(iter(self._idle.values()), None)
                until = first and first.since + self._idle_timeout
                self._stop_evicting, first = stop if first else None, None
            _close(evicted)
            del evicted
            if until is None or stop.wait(min(until - time.monotonic(), 3600)):
                return

    def delete(self, key: str) -> None:
        """Removes all that is kept for a key, once no block is using it."""
        shelf = self._lock_shelf(key)
        try:
            # The whole save goes first, and without it the rest count for nothing.
            for name in sorted(shelf.names(), key=lambda name: (".whole" not in name, name)):
                shelf.remove(name)
            with self._locked():
                idle = self._idle.pop(key, None)
            _close([idle.resident] if idle else [])
        finally:
            shelf.unlock()

    def close(self) -> None:
        """Closes the idle sandboxes, and each of the others when its block ends. Saves stay."""
        with self._locked():
            self._is_closed = True
            evicted = self._due()
            if self._stop_evicting is not None:
                self._stop_evicting.set()
        _close(evicted)

    @property
    def aio(self) -> AsyncSandboxStore:
        """The same methods, awaitable."""
        return AsyncSandboxStore(self)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.aio.close()


def _name_of(key: str) -> str:
    """A key is only a name: it never becomes part of a path."""
    if not isinstance(key, str) or not key:
        raise ValueError(f"a key is a string that is not empty, not {key!r}")
    return hashlib.sha256(key.encode("utf-8", "surrogatepass")).hexdigest()


class Turn:
    """One block's use of a key's sandbox."""

    def __init__(self, store: SandboxStore, key: str, options: dict[str, Any]) -> None:
        self._store, self._key, self._options = store, key, options

    def _begin(self) -> Self:
        with ExitStack() as undo:
            shelf = self._store._lock_shelf(self._key)
            undo.callback(shelf.unlock)
            self._shelf, self._resident = shelf, self._store._take(self._key, shelf, self._options)
            undo.pop_all()
        if shelf.was_abandoned:
            runtime = self._resident.box._runtime
            runtime.notice = f"{runtime.notice} {INTERRUPTED}".strip()
        return self

    def __enter__(self) -> Sandbox:
        return self._begin()._resident.box

    def __exit__(self, *_: object) -> None:
        scope = current_scope.set(None)  # a cancelled turn's work is saved too
        try:
            self._resident.save(self._shelf)
        except BaseException:
            _close([self._resident])
            raise
        else:
            self._store._put_back(self._key, self._resident, self._options)
        finally:
            self._shelf.unlock()
            current_scope.reset(scope)

    async def __aenter__(self) -> Sandbox:
        from anyshell.sandbox.aio import made_in_thread

        return (await made_in_thread(self._begin))._resident.box

    async def __aexit__(self, *_: object) -> None:
        from asyncio import ensure_future, shield

        from anyshell.sandbox.aio import in_thread

        await shield(ensure_future(in_thread(self.__exit__)))


class AsyncSandboxStore(Facade[SandboxStore]):
    """`store.aio`."""

    delete = awaitable(SandboxStore.delete)
    close = awaitable(SandboxStore.close)

    def open(self, key: str, **options: Any) -> Turn:
        """For `async with`. It gives a `Sandbox`, for tools to take or to use through `aio`."""
        return self.sync.open(key, **options)
