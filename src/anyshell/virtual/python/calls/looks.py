"""What an interpreter learns about files and variables while it imports.

Each look gives a value that can be compared. A rehearsal keeps them as its facts: wherever the
same looks give the same values, the same imports would end in the same state.
"""

from __future__ import annotations

import os
from errno import EFBIG, EINVAL
from hashlib import sha256
from stat import S_IFDIR, S_IFLNK, S_IFREG
from time import time_ns
from typing import Any
from weakref import WeakKeyDictionary

from anyshell.virtual.kernel import Exit, Kernel, Process, Stat, os_error
from anyshell.virtual.wasm.interpreter import Interpreter

Facts = dict[tuple[Any, ...], object]
"""By the name of a look and its arguments. The value of one that failed is its errno."""

_LONGEST_FILE = 4 << 20
_MOST_REMEMBERED = 20_000
_CLOCK_STEP = 50_000_000
"""A file that changed less than this many nanoseconds ago could change again unnoticed."""

remembered: WeakKeyDictionary[Kernel, dict[str, bytes]] = WeakKeyDictionary()
"""What the programs of each sandbox have asked the host to keep for them."""
_digests: WeakKeyDictionary[Kernel, dict[Stat, bytes]] = WeakKeyDictionary()


class Looks:
    def __init__(self, process: Process) -> None:
        self.process = process
        self.facts: Facts | None = None
        """Kept only in a rehearsal."""
        self._folders: dict[str, tuple[object, dict[str, int]]] = {}

    def look(self, name: str, *arguments: object) -> Any:
        try:
            value = getattr(self, name)(*arguments)
        except OSError as error:
            self._note((name, *arguments), error.errno)
            raise
        self._note((name, *arguments), value)
        return value

    def _note(self, question: tuple[object, ...], value: object) -> None:
        if self.facts is not None and self.facts.setdefault(question, value) != value:
            raise Exit(1)  # the files are changing

    def confirm(self, facts: Facts) -> bool:
        for (name, *arguments), value in facts.items():
            try:
                found = getattr(self, name)(*arguments)
            except OSError as error:
                found = error.errno
            if found != value:
                return False
            self.process.check()
        return True

    def read(self, path: str) -> bytes:
        """A regular file's whole content. It counts as a look at its digest."""
        try:
            content = self._content(path)
        except OSError as error:
            self._note(("digest", path), error.errno)
            raise
        if self.facts is not None:
            self._note(("digest", path), sha256(content).digest())
        return content

    def _content(self, path: str) -> bytes:
        with self.process.open(path, os.O_RDONLY | os.O_NONBLOCK) as file:
            if file.kind != S_IFREG:
                raise os_error(EINVAL)
            content = file.read_exactly(_LONGEST_FILE)
        if len(content) == _LONGEST_FILE:
            raise os_error(EFBIG)
        return content

    def forget_folder(self, folder: str) -> None:
        self._folders.pop(folder, None)

    def _entries(self, folder: str) -> dict[str, int]:
        """As in CPython, a folder is listed again when its time changes."""
        found = self.process.try_stat(folder)
        version = found and (found.st_mtime_ns, found.st_ino, found.st_mode)
        known = self._folders.get(folder)
        if known is None or known[0] != version:
            if len(self._folders) >= _MOST_REMEMBERED // 10:
                self._folders.clear()
            try:
                kinds = {entry.name: entry.kind for entry in self.process.scandir(folder)}
            except OSError:
                kinds = {}
            known = self._folders[folder] = version, kinds
        return known[1]

    def _kind(self, folder: str, entries: dict[str, int], name: str) -> int:
        kind = entries.get(name, 0)
        return self.process.kind(f"{folder}/{name}") if kind == S_IFLNK else kind

    # The looks

    def module(self, folder: str, name: str) -> str:
        """Its file below `folder`. For a part of a namespace package, its name and a slash."""
        entries = self._entries(folder)
        is_folder = self._kind(folder, entries, name) == S_IFDIR
        for suffix in (".py", ".pyc") if is_folder else ():
            if self.process.kind(f"{folder}/{name}/__init__{suffix}") == S_IFREG:
                return f"{name}/__init__{suffix}"
        for suffix in (".py", ".pyc"):
            if self._kind(folder, entries, name + suffix) == S_IFREG:
                return name + suffix
        return f"{name}/" if is_folder else ""

    def digest(self, path: str) -> bytes:
        known = _digests.setdefault(self.process.kernel, {})
        found = self.process.stat(path)._replace(st_atime_ns=0)
        if (digest := known.get(found)) is None:
            digest = sha256(self._content(path)).digest()
            if max(found.st_mtime_ns, found.st_ctime_ns) < time_ns() - _CLOCK_STEP:
                if len(known) >= _MOST_REMEMBERED:
                    known.clear()
                known[found] = digest
        return digest

    def status(self, path: str, follow: bool) -> Stat:
        """Without what changes all the time. `guest.rehearsal` gives up if a 0 is read."""
        found = self.process.stat(path, follow)
        found = found._replace(st_atime_ns=0, st_ctime_ns=0, st_ino=0, st_dev=0)
        if found.kind == S_IFDIR:
            return found._replace(st_mtime_ns=0, st_nlink=0)
        return found

    def variable(self, name: str) -> str | None:
        return self.process.env.get(name)

    def has_seen(self, warnings: str) -> bool:
        return warnings in remembered.get(self.process.kernel, ())

    def link(self, path: str) -> str:
        return self.process.readlink(path)

    def may(self, path: str, mode: int) -> bool:
        return self.process.exists(path) and (not mode or self.process.access(path, mode))

    def listing(self, path: str) -> list[tuple[str, int]]:
        return [(entry.name, entry.kind) for entry in self.process.scandir(path)]


def _new_looks(interpreter: Interpreter) -> Looks:
    return Looks(interpreter.process)


def looks_of(interpreter: Interpreter) -> Looks:
    return interpreter.part(_new_looks)
