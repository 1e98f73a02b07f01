"""SQLite's file layer, where the way it was compiled for WASI would give wrong answers."""

from __future__ import annotations

import os
from hashlib import sha256

from anyshell.virtual.wasm.interpreter import Thread

from .locks import EXCLUSIVE, PENDING, RESERVED, SHARED, Locks
from .streams import pread, pwrite
from .table import replaces

_BUSY, _FULL, _READ_FAILED, _SHORT_READ = 5, 13, 266, 522
_DESCRIPTOR, _PATH = 12, 32  # offsets in unixFile
_MAGIC = b"SQLite format 3\0"
_VERSIONS = slice(18, 20)
_WITH_JOURNAL, _WITH_LOG = b"\1\1", b"\2\2"


def _field(thread: Thread, file: int, offset: int) -> int:
    return int(thread.memory.load("<i", file + offset)[0])


@replaces("database_name", uses_kernel=False)
def database_name(thread: Thread, address: int) -> int:
    """This SQLite has no shared cache, but its `memdb` files can be shared in the same way."""
    path, _, query = thread.memory.string(address).partition("?")
    settings = query.split("&")
    is_in_memory = "mode=memory" in settings or path == "file::memory:"
    if not (path.startswith("file:") and is_in_memory and "cache=shared" in settings):
        return address
    name = f"file:/{sha256(os.fsencode(path)).hexdigest()}?vfs=memdb\0"
    thread.memory.put(thread.scratch, name.encode())
    return thread.scratch


@replaces("unixRead", failure=_READ_FAILED)
def read_database(thread: Thread, file: int, buffer: int, size: int, offset: int) -> int:
    page = thread.memory.view[buffer : buffer + size]
    done = pread(thread, _field(thread, file, _DESCRIPTOR), buffer, size, offset)
    page[done:] = bytes(len(page) - done)
    if not offset and page[: len(_MAGIC)] == _MAGIC and page[_VERSIONS] == _WITH_LOG:
        # This SQLite has no write-ahead log. With an empty one, the file is like any other.
        log = thread.memory.string(_field(thread, file, _PATH)) + "-wal"
        if (found := thread.process.try_stat(log)) is not None and found.st_size:
            thread.notify(f"this sandbox's SQLite cannot read the changes that are still in {log}")
        else:
            page[_VERSIONS] = _WITH_JOURNAL
    return 0 if done == size else _SHORT_READ


@replaces("unixWrite", failure=_FULL)
def write_database(thread: Thread, file: int, buffer: int, size: int, offset: int) -> None:
    pwrite(thread, _field(thread, file, _DESCRIPTOR), buffer, size, offset)


@replaces("no_local_time")
def no_local_time(thread: Thread) -> None:
    thread.notify("this sandbox's SQLite knows 'localtime' only in UTC; with TZ set it gives NULL")


# It would lock by making a directory, which shuts out other readers and outlives a killed process.


@replaces("dotlockLock", failure=_BUSY)
def lock_database(thread: Thread, file: int, level: int) -> int:
    locks, number = thread.interpreter.part(Locks), _field(thread, file, _DESCRIPTOR)
    if level <= locks.own("sqlite", number):
        return 0
    rival = locks.rival("sqlite", number)
    if rival >= (PENDING if level == SHARED else RESERVED):
        return _BUSY
    if level == EXCLUSIVE and rival:
        locks.set("sqlite", number, PENDING)
        return _BUSY
    locks.set("sqlite", number, level)
    return 0


@replaces("dotlockUnlock", failure=0)
def unlock_database(thread: Thread, file: int, level: int) -> None:
    locks, number = thread.interpreter.part(Locks), _field(thread, file, _DESCRIPTOR)
    locks.set("sqlite", number, min(level, locks.own("sqlite", number)))


@replaces("dotlockCheckReservedLock", failure=_BUSY)
def is_database_reserved(thread: Thread, file: int, result: int) -> None:
    locks, number = thread.interpreter.part(Locks), _field(thread, file, _DESCRIPTOR)
    highest = max(locks.own("sqlite", number), locks.rival("sqlite", number))
    thread.memory.store("<i", result, highest >= RESERVED)
