"""Checkpoints in memory: a fork of the filesystem, compared node by node."""

from __future__ import annotations

import os
from collections.abc import Iterator
from stat import S_IFDIR, S_IFLNK, S_IFREG
from time import time_ns
from typing import Any

from anyshell.errors import Unsupported
from anyshell.sandbox.cancellation import raise_if_cancelled
from anyshell.sandbox.versions import Applied, Change, Checkpoint, Excluded, Version, same
from anyshell.virtual.kernel.filesystem import FileSystem
from anyshell.virtual.kernel.host import HostStore
from anyshell.virtual.kernel.nodes import Node, Stat
from anyshell.virtual.kernel.stores import Stored


def _version(node: Node | None) -> Version | None:
    if node is None or node.kind not in (S_IFREG, S_IFDIR, S_IFLNK):
        return None
    status = node.stat()
    mode, mtime = status.st_mode & 0o7777, status.st_mtime_ns
    if node.kind == S_IFREG:
        return Version("file", mode, b"".join(node.chunks()), mtime)
    if node.kind == S_IFLNK:
        return Version("symlink", mode, os.fsencode(node.read_link()), mtime)
    return Version("directory", mode, b"", mtime)


def _children(files: FileSystem, node: Node | None) -> dict[str, Node]:
    if node is None or node.kind != S_IFDIR:
        return {}
    return {name: files.current(child) for name, child in node.entries()}


def _signature(status: Stat) -> tuple[int, ...]:
    return status.st_mode, status.st_ino, status.st_size, status.st_mtime_ns


class ForkedTree(Checkpoint):
    def __init__(self, root: str, files: FileSystem, *, opening: bool) -> None:
        self.root = root
        self._files = files
        self._opened_at = time_ns() if opening else None

    def differences(self, runtime: Any, excluded: Excluded, applied: Applied) -> Iterator[Change]:
        if not hasattr(runtime, "frozen"):
            raise Unsupported("this checkpoint is from an in-memory sandbox; use a snapshot")
        before, after = self._files, runtime.frozen().files
        top = before.locate(self.root)[2]
        pending = [("", top, after.locate(self.root)[2])]
        while pending:
            raise_if_cancelled()
            path, old, new = pending.pop()
            if old is not new and path:
                versions = _version(old), _version(new)
                if not same(*versions):
                    yield Change(path, *versions, self._is_stale(after, top, path, old))
            elif old is new and isinstance(old, Stored):
                continue  # a change below would have brought it into memory
            olds, news = _children(before, old), _children(after, new)
            for name in olds.keys() | news.keys():
                child, was, now = f"{path}/{name}" if path else name, olds.get(name), news.get(name)
                if (was is not now or (was and was.kind == S_IFDIR)) and not excluded(child):
                    pending.append((child, was, now))

    def _is_stale(self, after: FileSystem, top: Node | None, path: str, old: Node | None) -> bool:
        top = top and (top.origin or top)
        if self._opened_at is None or not isinstance(top, Stored):
            return False
        key = top.store, f"/{path}"
        first_seen = after.baselines.get(key)
        if old is None:
            return first_seen is not None
        if old.kind == S_IFDIR or not isinstance(top.store, HostStore):
            return False
        status = old.stat()
        # The clock that stamps files is coarse, so a very early change shows only in the rest.
        return status.st_ctime_ns > self._opened_at or (
            key in after.baselines
            and (not first_seen or _signature(first_seen) != _signature(status))
        )
