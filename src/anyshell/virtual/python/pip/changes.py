"""Adds and removes packages' files, all of them or none."""

from __future__ import annotations

import posixpath
from collections.abc import Iterable
from contextlib import suppress
from stat import S_IFREG

from anyshell.virtual.kernel import Process

from .files import put, remove_tree
from .wheels import Placed


class Changes:
    """Leaving the `with` block by an error, such as a full disk, undoes them."""

    def __init__(self, process: Process, kept: Iterable[str]) -> None:
        """`kept` are folders that stay even when they are empty."""
        self._process = process
        self._kept = tuple(kept)
        self._before: dict[str, Placed | None] = {}
        self._size = 0

    def __enter__(self) -> Changes:
        return self

    def __exit__(self, kind: object, *_: object) -> None:
        process = self._process
        if kind is not None:
            for path in self._before:
                with suppress(OSError):
                    process.unlink(path)
            for old in filter(None, self._before.values()):
                put(process, old.path, old.content, is_executable=old.is_executable)
        gone = (path for path in self._before if not process.exists(path, False))
        for folder in sorted(set(map(posixpath.dirname, gone)), reverse=True):
            with suppress(OSError):
                while not any(f"{it}/".startswith(f"{folder}/") for it in self._kept):
                    if process.listdir(folder) == ["__pycache__"]:
                        remove_tree(process, f"{folder}/__pycache__")
                    process.rmdir(folder)
                    folder = posixpath.dirname(folder)

    def _remember(self, path: str) -> None:
        process = self._process
        if path not in self._before:
            self._before[path] = None
            if process.kind(path) == S_IFREG:
                old = Placed(
                    path, process.read_file(path), bool(process.stat(path).st_mode & 0o100)
                )
                self._before[path] = old
                self._size += len(old.content)
                process.reserve(self._size)

    def add(self, files: Iterable[Placed]) -> None:
        for file in files:
            self._remember(file.path)
            put(self._process, file.path, file.content, is_executable=file.is_executable)

    def remove(self, paths: Iterable[str]) -> None:
        for path in paths:
            self._process.check()
            self._remember(path)
            self._process.unlink(path)
