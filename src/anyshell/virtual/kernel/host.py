"""A folder or file of the host as a store: the kernel's one way to the host's disk."""

from __future__ import annotations

import os
from collections.abc import Iterable
from contextlib import suppress
from errno import EACCES, EBUSY, ENOENT, EPERM
from functools import partial
from itertools import compress, count
from operator import attrgetter, length_hint, ne
from stat import S_IFDIR, S_IFLNK, S_IFMT, S_IFREG
from typing import ClassVar

from .faults import os_error
from .nodes import USER_ID, Inode, Stat
from .stores import Looks, Store

_SAFE_OPEN = getattr(os, "O_NOFOLLOW", 0) | getattr(os, "O_NONBLOCK", 0)
# A sandbox must not be able to leave a set-user-ID program on the host.
_SAFE_MODE = 0o1777
_LOOKS = attrgetter("st_mode", "st_size", "st_mtime_ns", "st_ctime_ns")


class HostBlob:
    __slots__ = ("_descriptor",)

    def __init__(self, descriptor: int) -> None:
        self._descriptor = descriptor

    def read(self, size: int, offset: int) -> bytes:
        return os.pread(self._descriptor, size, offset)

    def write(self, data: bytes, offset: int) -> None:
        done = 0
        while done < len(data):
            done += os.pwrite(self._descriptor, memoryview(data)[done:], offset + done)

    def truncate(self, size: int) -> None:
        os.ftruncate(self._descriptor, size)

    def size(self) -> int:
        return os.fstat(self._descriptor).st_size

    def status(self) -> os.stat_result:
        return os.fstat(self._descriptor)

    def close(self) -> None:
        descriptor, self._descriptor = self._descriptor, -1
        if descriptor >= 0:
            os.close(descriptor)

    __del__ = close


class HostStore(Store):
    _links_moved: ClassVar[bool] = False
    """Whether any sandbox has put a link where a directory may have been."""

    def __init__(self, root: str, *, copy_on_write: bool, read_only: bool) -> None:
        self.root = os.path.realpath(root, strict=True)
        self.copy_on_write = copy_on_write
        self.read_only = read_only
        # Where the sandbox can make links on the host, none may be followed.
        self.surveys = (copy_on_write or read_only) and os.stat in os.supports_dir_fd

    def _real(self, path: str) -> str:
        """The host's name for `path`.

        The kernel checks each component as it walks, but a command may keep a node while a
        directory above it is replaced by a link. Once that is possible, look again each time.
        """
        real = self.root + path
        if HostStore._links_moved and path:
            parent = os.path.dirname(real)
            if os.path.realpath(parent) != os.path.normpath(parent):
                raise os_error(ENOENT)
        return real

    def stat(self, path: str) -> Stat:
        found = os.lstat(self._real(path))
        return Stat(
            found.st_mode,
            found.st_ino,
            found.st_dev + 2,
            found.st_nlink,
            USER_ID,
            USER_ID,
            found.st_size,
            found.st_atime_ns,
            found.st_mtime_ns,
            found.st_ctime_ns,
        )

    def survey(self, folder: str, paths: list[str], expected: list[Looks | None]) -> list[int]:
        places: list[int] = []
        directory = os.open(self._real(folder), os.O_RDONLY | os.O_DIRECTORY | _SAFE_OPEN)
        try:
            waiting, wanted, numbers = iter(paths), iter(expected), count()
            found = map(_LOOKS, map(partial(os.lstat, dir_fd=directory), waiting))
            while True:
                try:
                    places += compress(numbers, map(ne, found, wanted))
                    return places
                except (OSError, ValueError):
                    places.append(len(paths) - length_hint(waiting) - 1)
                    next(wanted)
        finally:
            os.close(directory)

    def changed_at(self, path: str) -> int:
        return os.lstat(self._real(path)).st_ctime_ns

    def kind(self, path: str) -> int | None:
        try:
            return S_IFMT(os.lstat(self._real(path)).st_mode)
        except FileNotFoundError:
            return None

    def list(self, path: str) -> Iterable[tuple[str, int]]:
        directory = os.open(self._real(path), os.O_RDONLY | os.O_DIRECTORY | _SAFE_OPEN)
        try:
            with os.scandir(directory) as entries:
                return [(entry.name, _kind_of(entry)) for entry in entries]
        finally:
            os.close(directory)

    def open(self, path: str, flags: int) -> HostBlob:
        return HostBlob(os.open(self._real(path), flags | _SAFE_OPEN))

    def read_link(self, path: str) -> str:
        return os.readlink(self._real(path))

    def create(self, path: str, like: Inode) -> None:
        real = self._real(path)
        if like.kind == S_IFDIR:
            os.mkdir(real, like.mode & _SAFE_MODE)
        elif like.kind == S_IFLNK:
            HostStore._links_moved = True
            os.symlink(like.read_link(), real)
        elif like.kind == S_IFREG:
            os.close(os.open(real, os.O_CREAT | os.O_EXCL | os.O_WRONLY, like.mode & _SAFE_MODE))
        else:
            raise os_error(EPERM)

    def replace(self, path: str, data: bytes) -> bool:
        real = self._real(path)
        old = os.lstat(real)
        if not path or old.st_nlink > 1:
            return False
        draft = f"{os.path.dirname(real)}/.anyshell-{os.urandom(8).hex()}"
        try:
            with open(draft, "xb", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
                os.fchown(file.fileno(), old.st_uid, old.st_gid)
                os.fchmod(file.fileno(), old.st_mode & _SAFE_MODE)
                file.write(data)
            os.rename(draft, real)
        except BaseException as error:
            with suppress(OSError):
                os.unlink(draft)
            if isinstance(error, OSError) and error.errno in (EACCES, EBUSY, EPERM):
                return False
            raise
        return True

    def remove(self, path: str, kind: int) -> None:
        (os.rmdir if kind == S_IFDIR else os.unlink)(self._real(path))

    def rename(self, path: str, new_path: str) -> None:
        if self.kind(path) != S_IFREG:
            HostStore._links_moved = True
        os.rename(self._real(path), self._real(new_path))

    def link(self, path: str, new_path: str) -> None:
        if self.kind(path) != S_IFREG:
            HostStore._links_moved = True
        os.link(self._real(path), self._real(new_path), follow_symlinks=False)

    def set_mode(self, path: str, mode: int) -> None:
        if self.kind(path) == S_IFLNK:
            raise os_error(EACCES)
        os.chmod(self._real(path), mode & _SAFE_MODE)

    def set_times(self, path: str, atime: int, mtime: int) -> None:
        os.utime(self._real(path), ns=(atime, mtime), follow_symlinks=False)


def _kind_of(entry: os.DirEntry[str]) -> int:
    if entry.is_file(follow_symlinks=False):
        return S_IFREG
    if entry.is_dir(follow_symlinks=False):
        return S_IFDIR
    return S_IFMT(entry.stat(follow_symlinks=False).st_mode)
