"""Reads and writes trees on the host."""

from __future__ import annotations

import errno
import os
import stat
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from typing import TYPE_CHECKING, BinaryIO

from .cancellation import raise_if_cancelled
from .trees import UNLISTED, TreeEntry, below, check_relative

if TYPE_CHECKING:
    from .trees import Stamp

    Skip = Callable[[str, bool], bool]
    """Given a path and whether it is a folder: whether to leave it out, with all below it."""

_CHUNK = 1 << 20


def _unlock(real: str, mode: int, relock: ExitStack) -> None:
    """Lets the owner read what a command has locked, until `relock` closes."""
    needed = 0o500 if stat.S_ISDIR(mode) else 0o400
    if mode & needed != needed and not os.access(real, needed >> 6):
        with suppress(OSError):
            os.chmod(real, stat.S_IMODE(mode) | needed)
            relock.callback(os.chmod, real, stat.S_IMODE(mode))


def read_tree(root: str, *, skip: Skip | None = None, unlock: bool = False) -> Iterator[TreeEntry]:
    """Links below `root` stay links. Sockets, pipes and devices have no content, and are left."""
    first_names: dict[tuple[int, int], str] = {}
    pending = [("", os.stat(root))]
    with ExitStack() as relock:
        while pending:
            raise_if_cancelled()
            path, status = pending.pop()
            if skip and path and skip(path, stat.S_ISDIR(status.st_mode)):
                continue
            real = below(root, path)
            mode, mtime = stat.S_IMODE(status.st_mode), status.st_mtime_ns
            if unlock and path:
                _unlock(real, status.st_mode, relock)
            if stat.S_ISDIR(status.st_mode):
                yield TreeEntry(path, "directory", mode, mtime)
                for name in sorted(os.listdir(real), reverse=True):
                    child = f"{path}/{name}" if path else name
                    with suppress(FileNotFoundError):
                        pending.append((child, os.lstat(f"{real}/{name}")))
            elif stat.S_ISLNK(status.st_mode):
                yield TreeEntry(path, "symlink", mode, mtime, target=os.readlink(real))
            elif stat.S_ISREG(status.st_mode):
                identity = status.st_dev, status.st_ino
                first = first_names.setdefault(identity, path) if status.st_nlink > 1 else path
                if first != path:
                    yield TreeEntry(path, "hardlink", mode, mtime, target=first)
                else:
                    size = status.st_size
                    yield TreeEntry(path, "file", mode, mtime, size, chunks=content(real, size))
            elif not path:
                raise OSError(errno.EINVAL, "Not a regular file or a folder", root)


def stamp_of(status: os.stat_result) -> Stamp:
    size = 0 if stat.S_ISDIR(status.st_mode) else status.st_size
    times = status.st_mtime_ns, status.st_ctime_ns
    return (status.st_mode, size, *times, status.st_ino, status.st_nlink)


def scan(root: str, *, skip: Skip | None = None, unlock: bool = False) -> dict[str, Stamp]:
    """The stamp of everything below `root`."""
    stamps: dict[str, Stamp] = {}
    pending = [""]
    with ExitStack() as relock:
        while pending:
            raise_if_cancelled()
            folder = pending.pop()
            prefix, real = folder and f"{folder}/", below(root, folder)
            try:
                if unlock:
                    _unlock(real, stamps[folder][0] if folder else os.stat(real).st_mode, relock)
                with os.scandir(real) as entries:
                    for entry in entries:
                        try:
                            status = entry.stat(follow_symlinks=False)
                        except FileNotFoundError:
                            continue
                        path, is_directory = prefix + entry.name, stat.S_ISDIR(status.st_mode)
                        if not (skip and skip(path, is_directory)):
                            stamps[path] = stamp_of(status)
                            pending += [path] * is_directory
            except (FileNotFoundError, NotADirectoryError):
                pass
            except OSError:
                if not folder:
                    raise
                stamps[folder] = (stamps[folder][0], UNLISTED, *stamps[folder][2:])
    return stamps


def read_paths(root: str, paths: Iterable[str]) -> Iterator[TreeEntry]:
    """Those of the paths that are files or links and can be read, unlocked if need be."""
    first_names: dict[tuple[int, int], str] = {}
    for path in paths:
        raise_if_cancelled()
        real = below(root, path)
        with ExitStack() as relock:
            try:
                try:
                    status = os.lstat(real)
                except PermissionError:
                    names = path.split("/")
                    for length in range(len(names)):
                        above = below(root, "/".join(names[:length]))
                        _unlock(above, os.stat(above).st_mode, relock)
                    status = os.lstat(real)
                target = os.readlink(real) if stat.S_ISLNK(status.st_mode) else None
            except OSError:
                continue
            mode, mtime, size = stat.S_IMODE(status.st_mode), status.st_mtime_ns, status.st_size
            if target is not None:
                yield TreeEntry(path, "symlink", mode, mtime, target=target)
            elif stat.S_ISREG(status.st_mode):
                _unlock(real, status.st_mode, relock)
                if not os.access(real, os.R_OK):
                    continue
                first = first_names.setdefault((status.st_dev, status.st_ino), path)
                if first != path and status.st_nlink > 1:
                    yield TreeEntry(path, "hardlink", mode, mtime, target=first)
                else:
                    yield TreeEntry(path, "file", mode, mtime, size, chunks=content(real, size))


def content(path: str, size: int) -> Iterator[bytes]:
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
