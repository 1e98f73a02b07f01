"""Reads and writes trees on the host."""

from __future__ import annotations

import errno
import os
import stat
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from typing import BinaryIO

from .cancellation import raise_if_cancelled
from .trees import TreeEntry, below, check_relative

_CHUNK = 1 << 20


def read_tree(root: str) -> Iterator[TreeEntry]:
    """Links below `root` stay links. Sockets, pipes and devices have no content, and are left."""
    first_names: dict[tuple[int, int], str] = {}
    pending = [("", os.stat(root))]
    while pending:
        raise_if_cancelled()
        path, status = pending.pop()
        real = below(root, path)
        mode, mtime = stat.S_IMODE(status.st_mode), status.st_mtime_ns
        if stat.S_ISDIR(status.st_mode):
            yield TreeEntry(path, "directory", mode, mtime)
            for name in sorted(os.listdir(real), reverse=True):
                pending.append((f"{path}/{name}" if path else name, os.lstat(f"{real}/{name}")))
        elif stat.S_ISLNK(status.st_mode):
            yield TreeEntry(path, "symlink", mode, mtime, target=os.readlink(real))
        elif stat.S_ISREG(status.st_mode):
            identity = status.st_dev, status.st_ino
            first = first_names.setdefault(identity, path) if status.st_nlink > 1 else path
            if first != path:
                yield TreeEntry(path, "hardlink", mode, mtime, target=first)
            else:
                size = status.st_size
                yield TreeEntry(path, "file", mode, mtime, size, chunks=_content(real, size))
        elif not path:
            raise OSError(errno.EINVAL, "Not a regular file or a folder", root)


def _content(path: str, size: int) -> Iterator[bytes]:
    with open(path, "rb", buffering=0) as file:
        while size:
            chunk = file.read(min(size, _CHUNK))
            if not chunk:
                raise OSError(errno.EIO, "The file shrank while it was read", path)
            size -= len(chunk)
            yield chunk
            raise_if_cancelled()


@contextmanager
def replacing(path: str) -> Iterator[str]:
    """A new name beside `path`, which takes its place if the block succeeds."""
    temporary = os.path.join(os.path.dirname(path), f".anyshell-{os.urandom(8).hex()}")
    try:
        yield temporary
        os.replace(temporary, path)
    finally:
        with suppress(FileNotFoundError):
            os.unlink(temporary)


def create_private(path: str) -> BinaryIO:
    return open(path, "xb", opener=lambda name, flags: os.open(name, flags, 0o600))


def write_leaf(real: str, entry: TreeEntry) -> None:
    """Makes a file or symbolic link at a path that is free."""
    if entry.kind == "symlink":
        os.symlink(entry.target, real)
    else:
        with create_private(real) as file:
            for chunk in entry.chunks:
                file.write(chunk)
                raise_if_cancelled()
        os.chmod(real, entry.mode & 0o777)
    os.utime(real, ns=(entry.mtime_ns, entry.mtime_ns), follow_symlinks=False)


def write_tree(root: str, entries: Iterable[TreeEntry]) -> None:
    """Merges entries into `root`. No path or link among them leads a write out of it."""
    root = os.path.realpath(root)
    os.makedirs(os.path.dirname(root), exist_ok=True)
    directories: dict[str, TreeEntry | None] = {}
    files: set[str] = set()
    for entry in entries:
        raise_if_cancelled()
        path = check_relative(entry.path)
        if path and path.rpartition("/")[0] not in directories:
            raise ValueError(f"the path {path!r} is not in a folder of the tree")
        real = below(root, path)
        if entry.kind == "directory":
            if os.path.islink(real):
                os.unlink(real)
            existed = os.path.isdir(real)
            if not existed:
                os.mkdir(real, 0o700)
            # The caller's own folder keeps its mode.
            directories[path] = None if existed and not path else entry
            continue
        with replacing(real) as temporary:
            if entry.kind != "hardlink":
                write_leaf(temporary, entry)
            elif entry.target in files:
                os.link(below(root, entry.target), temporary, follow_symlinks=False)
            else:
                raise ValueError(f"the hard link {path!r} leads out of the tree")
        (files.discard if entry.kind == "symlink" else files.add)(path)
    for path, directory in reversed(directories.items()):
        if directory is not None:
            os.chmod(below(root, path), directory.mode & 0o1777)
            os.utime(below(root, path), ns=(directory.mtime_ns, directory.mtime_ns))
