"""The contract's file methods on the in-memory kernel. The caller holds the turn."""

from __future__ import annotations

import os
import posixpath
from collections.abc import Iterable, Iterator
from contextlib import suppress
from errno import EACCES, EINVAL, EISDIR, ENOTDIR
from stat import S_IFDIR, S_IFLNK, S_IFREG

from anyshell.sandbox.cancellation import raise_if_cancelled
from anyshell.sandbox.results import FileInfo, kind_of
from anyshell.sandbox.trees import TreeEntry, below, check_relative
from anyshell.virtual.kernel import OpenFile, Process, Stat, os_error
from anyshell.virtual.kernel.descriptors import MemoryFile, StoredFile
from anyshell.virtual.kernel.stores import Stored


def info(path: str, status: Stat) -> FileInfo:
    name = posixpath.basename(path.rstrip("/"))
    mode = status.st_mode
    return FileInfo(name, path, kind_of(mode), status.st_size, mode & 0o7777, status.st_mtime)


def _require_regular(kind: int, path: str) -> None:
    if kind == S_IFDIR:
        raise os_error(EISDIR, path)
    if kind and kind != S_IFREG:
        raise OSError(EINVAL, "Not a regular file", path)


def open_regular(calls: Process, path: str) -> OpenFile:
    _require_regular(calls.kind(path), path)
    return calls.open(path)


def content(file: OpenFile) -> Iterator[bytes]:
    """The sandbox's own file as it is now, or a mounted one as it goes. Neither needs the turn."""
    if isinstance(file, MemoryFile):
        return file.files.current(file.node).chunks()

    def pieces() -> Iterator[bytes]:
        with file:
            yield from iter(file.read, b"")

    return pieces()


def _make_parents(calls: Process, path: str) -> None:
    try:
        calls.makedirs(posixpath.dirname(path))
    except FileExistsError:
        raise os_error(ENOTDIR, path) from None


def write(calls: Process, path: str, data: bytes) -> None:
    old = calls.try_stat(path)
    if old is None:
        _make_parents(calls, path)
    else:
        _require_regular(old.kind, path)
    try:
        # Not truncated first, so that a full disk leaves the old content.
        with calls.open(path, os.O_WRONLY | os.O_CREAT) as file:
            if isinstance(file, MemoryFile):
                file.replace(data)
            elif not _replaced(file, data):
                _overwrite(file, data)
    except OSError as error:
        if old is None and calls.kind(path, False) == S_IFREG:
            calls.unlink(path)
        raise OSError(error.errno, error.strerror, path) from None


def write_chunks(calls: Process, path: str, chunks: Iterable[bytes]) -> None:
    """Takes the turn itself, and not while it waits for a chunk, which may take any time."""
    turn = calls.kernel.turn
    with turn:
        if (old := calls.try_stat(path)) is None:
            _make_parents(calls, path)
        else:
            _require_regular(old.kind, path)
            if not calls.access(path, os.W_OK):
                raise os_error(EACCES, path)
        real = calls.realpath(path)
        draft = f"{posixpath.dirname(real)}/.anyshell-{os.urandom(8).hex()}"
        file = calls.open(draft, os.O_RDWR | os.O_CREAT | os.O_EXCL)
    try:
        for chunk in chunks:
            raise_if_cancelled()
            with turn:
                file.write(chunk)
        with turn:
            if old is None or old.st_nlink == 1:
                if old is not None:
                    calls.chmod(draft, old.st_mode & 0o7777)
                calls.rename(draft, real)
                return
            calls.kernel.files.require_room(file.stat().st_size - old.st_size)
            file.seek(0)
            with calls.open(real, os.O_WRONLY | os.O_TRUNC) as linked:
                for chunk in iter(file.read, b""):
                    linked.write(chunk)
    finally:
        with turn, file, suppress(OSError):
            calls.unlink(draft)


def _replaced(file: OpenFile, data: bytes) -> bool:
    """In one step if the mount can, so that a kill leaves the old content or the new."""
    node = file.node if isinstance(file, StoredFile) else None
    return isinstance(node, Stored) and node.store.replace(node.path, data)


def _overwrite(file: OpenFile, data: bytes) -> None:
    """Grows a host file before changing it, since it is growth that finds the disk full."""
    size = file.stat().st_size
    if len(data) > size:
        file.seek(size)
        try:
            file.write(data[size:])
        except OSError:
            file.truncate(size)
            raise
        file.seek(0)
    file.write(data[:size])
    file.truncate(len(data))


def remove(calls: Process, path: str) -> None:
    """Removes a tree without recursion, since a script chose its depth."""
    pending = [(path, calls.lstat(path).kind, False)]
    while pending:
        path, kind, emptied = pending.pop()
        if kind != S_IFDIR:
            calls.unlink(path)
        elif emptied:
            calls.rmdir(path)
        else:
            if not calls.access(path, os.R_OK | os.W_OK | os.X_OK):
                calls.chmod(path, 0o700)
            pending.append((path, kind, True))
            pending += [(entry.path, entry.kind, False) for entry in calls.scandir(path)]


def read_tree(calls: Process, root: str) -> Iterator[TreeEntry]:
    """`calls` must be on a private fork of the files: the tree is read whatever its modes say."""
    files = calls.kernel.files
    first_names: dict[tuple[int, int], str] = {}
    calls.stat(root)
    top = files.locate(root)[2]
    assert top is not None
    pending = [("", top)]
    while pending:
        raise_if_cancelled()
        path, node = pending.pop()
        node = files.current(node)
        status = node.stat()
        mode, mtime = status.st_mode & 0o7777, status.st_mtime_ns
        if node.kind == S_IFDIR:
            yield TreeEntry(path, "directory", mode, mtime)
            children = sorted(node.entries(), reverse=True)
            pending += [(f"{path}/{name}" if path else name, child) for name, child in children]
        elif node.kind == S_IFLNK:
            yield TreeEntry(path, "symlink", mode, mtime, target=node.read_link())
        elif node.kind == S_IFREG:
            # A copy of a mounted file is no longer the same file as the host's other names for it.
            identity = status.st_ino, status.st_dev if node.origin is None else -id(node)
            first = first_names.setdefault(identity, path) if status.st_nlink > 1 else path
            if first != path:
                yield TreeEntry(path, "hardlink", mode, mtime, target=first)
            else:
                yield TreeEntry(path, "file", mode, mtime, node.length(), chunks=node.chunks())
        elif not path:
            _require_regular(node.kind, root)


def write_tree(calls: Process, root: str, entries: Iterable[TreeEntry]) -> None:
    directories: dict[str, TreeEntry | None] = {}
    _make_parents(calls, root.rstrip("/") or "/")
    root = calls.realpath(root)
    for entry in entries:
        path = below(root, check_relative(entry.path))
        if entry.path and entry.path.rpartition("/")[0] not in directories:
            raise ValueError(f"the path {entry.path!r} is not in a folder of the tree")
        kind = calls.kind(path, False)
        if kind and kind != S_IFDIR:
            if entry.kind == "directory" and not entry.path:
                raise os_error(ENOTDIR, path)
            data = b"".join(entry.chunks)
            calls.kernel.files.require_room(len(data) - calls.lstat(path).st_size)
            entry = entry._replace(chunks=(data,))
            calls.unlink(path)
        if entry.kind == "directory":
            if kind != S_IFDIR:
                calls.mkdir(path)
            elif entry.path:
                calls.chmod(path, 0o700)
            directories[entry.path] = None if kind == S_IFDIR and not entry.path else entry
        elif entry.kind == "hardlink":
            calls.link(below(root, check_relative(entry.target)), path)
        else:
            _create(calls, path, entry)
    for relative, directory in reversed(directories.items()):
        if directory is not None:
            calls.utime(below(root, relative), (directory.mtime_ns, directory.mtime_ns))
            calls.chmod(below(root, relative), directory.mode)


def _create(calls: Process, path: str, entry: TreeEntry) -> None:
    if entry.kind == "symlink":
        calls.symlink(entry.target, path)
    else:
        file = calls.open(path, os.O_WRONLY | os.O_CREAT, entry.mode)
        try:
            with file:
                for chunk in entry.chunks:
                    file.write(chunk)
        except BaseException:
            calls.unlink(path)
            raise
    calls.utime(path, (entry.mtime_ns, entry.mtime_ns), False)
