"""Compares two frozen filesystems node by node, at the cost of what was touched."""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator
from stat import S_IFDIR, S_IFLNK, S_IFREG
from typing import NamedTuple

from anyshell.sandbox.cancellation import raise_if_cancelled
from anyshell.sandbox.runtime import Compared
from anyshell.sandbox.trees import TreeEntry
from anyshell.virtual.kernel import Kernel
from anyshell.virtual.kernel.filesystem import FileSystem
from anyshell.virtual.kernel.nodes import Directory, Node
from anyshell.virtual.kernel.originals import Original
from anyshell.virtual.kernel.stores import Store, Stored

_KINDS = (S_IFREG, S_IFDIR, S_IFLNK)


class _Pair(NamedTuple):
    path: str
    old: Node | None
    new: Node | None
    original: Original | None = None
    """Where `old` came from, if it is the host's."""


def _lower(node: Node | None) -> Stored | None:
    below = node.lower if isinstance(node, Directory) else node
    return below if isinstance(below, Stored) and below.kind == S_IFDIR else None


def _in_memory(files: FileSystem, node: Node | None) -> dict[str, Node | None]:
    if not isinstance(node, Directory):
        return {}
    return {name: child and files.current(child) for name, child in node.children.items()}


def _top(files: FileSystem, root: str) -> Node | None:
    try:
        return files.locate(root)[2]
    except (FileNotFoundError, NotADirectoryError):
        return None


def _touched(root: str, before: FileSystem, after: FileSystem) -> Iterator[_Pair]:
    """Never lists a mounted folder: what the host has put there since is none of our business."""
    originals: dict[tuple[Store, str], dict[str, Original | None]] = {}
    for (store, path), found in (before.originals.found | after.originals.found).items():
        if path:
            folder, _, name = path.rpartition("/")
            originals.setdefault((store, folder), {})[name] = found
    pending = [_Pair("", _top(before, root), _top(after, root))]
    while pending:
        raise_if_cancelled()
        path, old, new, _ = pair = pending.pop()
        if path and old is not new:
            yield pair
        olds, news = _in_memory(before, old), _in_memory(after, new)
        lower, still_lower = _lower(old), _lower(new)
        recorded = originals.get((lower.store, lower.path), {}) if lower else {}
        for name in {*olds, *news, *(() if still_lower else recorded)}:
            original = None if name in olds else recorded.get(name)
            was = original.node if original else olds.get(name)
            now = still_lower.lookup(name) if still_lower and name not in news else news.get(name)
            if was is not now or isinstance(was, Directory):
                pending.append(_Pair(f"{path}/{name}" if path else name, was, now, original))


def _as_it_is(node: Node | None) -> Node | None:
    """`None` for what has no content, such as a pipe, or has gone from the host."""
    if isinstance(node, Stored) and node.store.opened_at is not None:
        try:
            if node.store.kind(node.path) != node.kind:
                return None
        except OSError:
            return None
    return node if node and node.kind in _KINDS else None


def _is_stale(original: Original | None, old: Node | None, new: Node | None) -> bool:
    if original is None:
        return False
    if original.unseen or (original.recent and new is None):
        return True
    if not isinstance(original.node, Stored) or original.node.store.opened_at is None:
        return False
    # Its content was too large to keep, so it serves only while the host leaves it alone.
    return old is None or old.stat().st_ctime_ns != original.status.st_ctime_ns


def _outline(node: Node | None) -> tuple[int, int] | None:
    if node is None:
        return None
    status = node.stat()
    return status.st_mode, status.st_size


class Touched:
    def __init__(self, root: str, before: Kernel, after: Kernel) -> None:
        self._sides = before, after  # a worker finds what to move to disk through them
        self._pairs = {
            pair.path: pair._replace(old=_as_it_is(pair.old), new=_as_it_is(pair.new))
            for pair in _touched(root, before.files, after.files)
        }

    def rows(self) -> list[Compared]:
        return [
            (path, _outline(old), _outline(new), _is_stale(original, old, new))
            for path, old, new, original in self._pairs.values()
        ]

    def read(self, old: bool, paths: list[str]) -> Iterator[TreeEntry]:
        pairs = map(self._pairs.__getitem__, paths)
        return _entries((it.path, _as_it_is(it.old if old else it.new)) for it in pairs)


def _entries(nodes: Iterable[tuple[str, Node | None]]) -> Iterator[TreeEntry]:
    first_names: dict[Node, str] = {}
    for path, node in nodes:
        if node is None or not _can_be_read(node):
            continue
        status = node.stat()
        mode, mtime = status.st_mode & 0o7777, status.st_mtime_ns
        if node.kind == S_IFDIR:
            yield TreeEntry(path, "directory", mode, mtime)
        elif node.kind == S_IFLNK:
            yield TreeEntry(path, "symlink", mode, mtime, target=node.read_link())
        elif status.st_nlink > 1 and (first := first_names.setdefault(node, path)) != path:
            yield TreeEntry(path, "hardlink", mode, mtime, target=first)
        else:
            yield TreeEntry(path, "file", mode, mtime, node.length(), chunks=node.chunks())


def _can_be_read(node: Node) -> bool:
    if isinstance(node, Stored) and node.kind == S_IFREG and node.store.opened_at is not None:
        try:
            node.store.open(node.path, os.O_RDONLY).close()
        except PermissionError:
            return False
    return True


def _find(files: FileSystem, node: Node | None, path: str) -> Node | None:
    """Through no link, and whatever the folders' modes."""
    for name in path.split("/"):
        try:
            node = node.lookup(name) if node and node.kind == S_IFDIR else None
        except PermissionError:
            return None
        node = node and files.current(node)
    return node


def read_paths(frozen: Kernel, root: str, paths: Iterable[str]) -> Iterator[TreeEntry]:
    top = _top(frozen.files, root)
    found = ((path, _find(frozen.files, top, path)) for path in paths)
    return _entries(it for it in found if it[1] and it[1].kind in (S_IFREG, S_IFLNK))


def scan(files: FileSystem, root: str, since_ns: int) -> dict[str, tuple[int, ...]]:
    """With `since_ns`, what the host has changed in a folder that is not ours to change is left."""
    stamps: dict[str, tuple[int, ...]] = {}
    pending = [("", top)] if (top := _top(files, root)) and top.kind == S_IFDIR else []
    while pending:
        raise_if_cancelled()
        prefix, directory = pending.pop()
        store = directory.store if isinstance(directory, Stored) else None
        if since_ns and (store is None or store.copy_on_write or store.read_only):
            children: Iterable[tuple[str, Node | None]] = _in_memory(files, directory).items()
        else:
            children = [(name, files.current(child)) for name, child in directory.entries()]
        for name, node in children:
            if node is None:
                continue
            try:
                mode, inode, _, links, _, _, size, _, mtime, ctime = node.stat()
            except FileNotFoundError:
                continue
            if node.kind == S_IFDIR:
                size = 0
                pending.append((f"{prefix}{name}/", node))
            if ctime >= since_ns:
                stamps[prefix + name] = mode, size, mtime, ctime, inode, links
    return stamps
