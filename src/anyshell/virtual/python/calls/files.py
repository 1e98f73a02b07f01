"""Calls that name files and directories. Constants and layouts are those of wasi-libc."""

from __future__ import annotations

import os
import stat
from collections.abc import Callable
from errno import EACCES, EBADF, EINVAL, ERANGE
from time import time_ns

from anyshell.virtual.kernel import OpenFile, Stat, os_error
from anyshell.virtual.kernel.descriptors import NodeFile
from anyshell.virtual.wasm.interpreter import Thread

from .descriptors import CURRENT_DIRECTORY, descriptors, path_at
from .table import replaces

READ, WRITE, APPEND, NONBLOCK = 1 << 26, 1 << 28, 1, 4
_OPEN_FLAGS = {
    APPEND: os.O_APPEND,
    NONBLOCK: os.O_NONBLOCK,
    1 << 12: os.O_CREAT,
    1 << 13: os.O_DIRECTORY,
    1 << 14: os.O_EXCL,
    1 << 15: os.O_TRUNC,
    1 << 24: os.O_NOFOLLOW,
}
_NO_FOLLOW, _REMOVE_DIRECTORY = 1, 4
_TIME_NOW, _TIME_OMIT = -1, -2
_ENTRY_TYPES = {stat.S_IFDIR: 3, stat.S_IFREG: 4, stat.S_IFLNK: 7}
_STAT = "<QQQIII4xQqi4xqqi4xqi4xqi4x"
_BILLION = 10**9


def flags_of(file: OpenFile) -> int:
    access = READ * file.readable | WRITE * file.writable
    nonblocking = NONBLOCK if file.flags & os.O_NONBLOCK else 0
    return access | nonblocking | (APPEND if file.flags & os.O_APPEND else 0)


@replaces("openat")
def openat(thread: Thread, directory: int, address: int, flags: int, more: int) -> int:
    process, path = thread.process, path_at(thread, directory, address)
    wanted = sum(ours for theirs, ours in _OPEN_FLAGS.items() if flags & theirs)
    if flags & WRITE:
        wanted |= os.O_RDWR if flags & READ else os.O_WRONLY
    mode = thread.memory.load("<I", more)[0] & 0o7777 if wanted & os.O_CREAT else 0
    file = process.open(path, wanted, mode)
    is_directory = type(file) is NodeFile
    return descriptors(thread).add(file, process.realpath(path) if is_directory else None)


@replaces("open")
def open_(thread: Thread, address: int, flags: int, more: int) -> int:
    return openat(thread, CURRENT_DIRECTORY, address, flags, more)


@replaces("__wasilibc_open_nomode")
def open_for_stdio(thread: Thread, address: int) -> int:
    """CPython reads the line of a syntax error this way."""
    return open_(thread, address, READ, 0)


def put_stat(thread: Thread, address: int, found: Stat) -> None:
    thread.memory.store(
        _STAT,
        address,
        found.st_dev,
        found.st_ino,
        found.st_nlink,
        found.st_mode,
        found.st_uid,
        found.st_gid,
        0,
        found.st_size,
        4096,
        found.st_blocks,
        *divmod(found.st_atime_ns, _BILLION),
        *divmod(found.st_mtime_ns, _BILLION),
        *divmod(found.st_ctime_ns, _BILLION),
    )


@replaces("fstat")
def fstat(thread: Thread, number: int, result: int) -> None:
    put_stat(thread, result, thread.process.fd(number).stat())


@replaces("fstatat")
def fstatat(thread: Thread, directory: int, address: int, result: int, flags: int) -> None:
    path = path_at(thread, directory, address)
    put_stat(thread, result, thread.process.stat(path, not flags & _NO_FOLLOW))


@replaces("stat")
def stat_(thread: Thread, address: int, result: int) -> None:
    fstatat(thread, CURRENT_DIRECTORY, address, result, 0)


@replaces("lstat")
def lstat(thread: Thread, address: int, result: int) -> None:
    fstatat(thread, CURRENT_DIRECTORY, address, result, _NO_FOLLOW)


@replaces("faccessat")
def faccessat(thread: Thread, directory: int, address: int, mode: int, flags: int) -> None:
    path = path_at(thread, directory, address)
    found = thread.process.stat(path, not flags & _NO_FOLLOW)
    if mode and found.kind != stat.S_IFLNK and not thread.process.access(path, mode & 7):
        raise os_error(EACCES)


@replaces("access")
def access(thread: Thread, address: int, mode: int) -> None:
    faccessat(thread, CURRENT_DIRECTORY, address, mode, 0)


@replaces("chdir")
def chdir(thread: Thread, address: int) -> None:
    thread.process.chdir(thread.memory.string(address))


@replaces("getcwd", failure=0)
def getcwd(thread: Thread, buffer: int, size: int) -> int:
    path = thread.process.cwd.encode("utf-8", "surrogateescape") + b"\0"
    if len(path) > size:
        raise os_error(ERANGE)
    thread.memory.put(buffer, path)
    return buffer


@replaces("mkdirat")
def mkdirat(thread: Thread, directory: int, address: int, mode: int) -> None:
    thread.process.mkdir(path_at(thread, directory, address), mode & 0o7777)


@replaces("mkdir")
def mkdir(thread: Thread, address: int, mode: int) -> None:
    mkdirat(thread, CURRENT_DIRECTORY, address, mode)


@replaces("unlinkat")
def unlinkat(thread: Thread, directory: int, address: int, flags: int) -> None:
    process = thread.process
    remove = process.rmdir if flags & _REMOVE_DIRECTORY else process.unlink
    remove(path_at(thread, directory, address))


@replaces("unlink")
def unlink(thread: Thread, address: int) -> None:
    unlinkat(thread, CURRENT_DIRECTORY, address, 0)


@replaces("rmdir")
def rmdir(thread: Thread, address: int) -> None:
    unlinkat(thread, CURRENT_DIRECTORY, address, _REMOVE_DIRECTORY)


@replaces("renameat")
def renameat(thread: Thread, old_directory: int, old: int, new_directory: int, new: int) -> None:
    thread.process.rename(path_at(thread, old_directory, old), path_at(thread, new_directory, new))


@replaces("rename")
def rename(thread: Thread, old: int, new: int) -> None:
    renameat(thread, CURRENT_DIRECTORY, old, CURRENT_DIRECTORY, new)


@replaces("link")
def link(thread: Thread, old: int, new: int) -> None:
    thread.process.link(thread.memory.string(old), thread.memory.string(new))


@replaces("symlinkat")
def symlinkat(thread: Thread, target: int, directory: int, address: int) -> None:
    thread.process.symlink(thread.memory.string(target), path_at(thread, directory, address))


@replaces("symlink")
def symlink(thread: Thread, target: int, address: int) -> None:
    symlinkat(thread, target, CURRENT_DIRECTORY, address)


@replaces("readlinkat")
def readlinkat(thread: Thread, directory: int, address: int, buffer: int, size: int) -> int:
    target = thread.process.readlink(path_at(thread, directory, address))
    encoded = target.encode("utf-8", "surrogateescape")[:size]
    thread.memory.put(buffer, encoded)
    return len(encoded)


@replaces("readlink")
def readlink(thread: Thread, address: int, buffer: int, size: int) -> int:
    return readlinkat(thread, CURRENT_DIRECTORY, address, buffer, size)


@replaces("truncate")
def truncate(thread: Thread, address: int, size: int) -> None:
    thread.process.truncate(thread.memory.string(address), size)


def _times(thread: Thread, address: int, current: Callable[[], Stat]) -> tuple[int, int]:
    now = time_ns()
    if not address:
        return now, now

    def one(offset: int, field: str) -> int:
        seconds, nanoseconds = thread.memory.load("<qi", address + offset)
        if nanoseconds == _TIME_OMIT:
            return int(getattr(current(), field))
        return now if nanoseconds == _TIME_NOW else int(seconds * _BILLION + nanoseconds)

    return one(0, "st_atime_ns"), one(16, "st_mtime_ns")


@replaces("utimensat")
def utimensat(thread: Thread, directory: int, address: int, times: int, flags: int) -> None:
    process, path, follow = (
        thread.process,
        path_at(thread, directory, address),
        not flags & _NO_FOLLOW,
    )
    process.utime(path, _times(thread, times, lambda: process.stat(path, follow)), follow)


def open_file_with_node(thread: Thread, number: int) -> NodeFile:
    file = thread.process.fd(number)
    if not isinstance(file, NodeFile):
        raise os_error(EINVAL)
    return file


@replaces("futimens")
def futimens(thread: Thread, number: int, times: int) -> None:
    file = open_file_with_node(thread, number)
    file.files.change(file.node, None, _times(thread, times, file.stat))


@replaces("opendir", failure=0)
def opendir(thread: Thread, address: int) -> int:
    return descriptors(thread).add_listing(thread.process.scandir(thread.memory.string(address)))


@replaces("readdir", failure=0)
def readdir(thread: Thread, handle: int) -> int:
    listing = descriptors(thread).listings.get(handle)
    if listing is None:
        raise os_error(EBADF)
    if (entry := next(listing, None)) is None:
        return 0
    name = entry.name.encode("utf-8", "surrogateescape")
    try:
        inode = entry.lstat().st_ino
    except OSError:
        inode = 0  # it has gone from a mounted folder meanwhile
    thread.memory.store("<QB256sx", thread.scratch, inode, _ENTRY_TYPES.get(entry.kind, 0), name)
    return thread.scratch


@replaces("closedir")
def closedir(thread: Thread, handle: int) -> None:
    descriptors(thread).listings.pop(handle, None)
