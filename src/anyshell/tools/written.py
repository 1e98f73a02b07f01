"""Finds the files that a call made or changed."""

from __future__ import annotations

import posixpath
from _thread import allocate_lock
from collections.abc import Iterable

from anyshell.sandbox.restricted import RestrictedSandbox
from anyshell.sandbox.runtime import NOT_WORK
from anyshell.sandbox.trees import below, is_within


class Recorder:
    """Shares a runtime's one account of its writes among the calls that are under way."""

    def __init__(self, sandbox: RestrictedSandbox) -> None:
        self._runtime = sandbox._runtime
        self._lock = allocate_lock()
        self._listeners: dict[int, list[str]] = {}

    def start(self, paths: list[str]) -> None:
        with self._lock:
            self._hand_out()
            self._listeners[id(paths)] = paths

    def finish(self, paths: list[str]) -> None:
        with self._lock:
            try:
                self._hand_out()
            finally:
                del self._listeners[id(paths)]

    def abandon(self, paths: list[str]) -> None:
        with self._lock:
            del self._listeners[id(paths)]

    def _hand_out(self) -> None:
        if written := self._runtime.written():
            for paths in self._listeners.values():
                paths += [below(self._runtime.workdir, path) for path in written]


def work_among(paths: Iterable[str], workdir: str) -> list[str]:
    """Sorted, and without what is outside the working directory or a program's own bookkeeping."""
    inside = (it for it in map(posixpath.normpath, set(paths)) if is_within(it, workdir))
    return sorted({it for it in inside if NOT_WORK.isdisjoint(it[len(workdir) :].split("/"))})
