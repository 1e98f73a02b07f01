"""Calls on open descriptors."""

from __future__ import annotations

import os
from errno import EAGAIN, EBADF, EINVAL, ENOTCONN, ENOTTY
from time import monotonic

from anyshell.virtual.kernel import CHUNK, OpenFile, os_error
from anyshell.virtual.kernel.pipes import PipeEnd
from anyshell.virtual.kernel.scheduler import NEVER
from anyshell.virtual.kernel.sockets import Socket
from anyshell.virtual.wasm.interpreter import Thread

from ..errors import wasi_number
from ..guest.host import CHANNEL
from . import services
from .descriptors import MOST_DESCRIPTORS, descriptors
from .files import APPEND, NONBLOCK, flags_of
from .locks import Locks
from .table import replaces

_LARGEST_PIECE = 16 * CHUNK
_ATOMIC_WRITE = 4096
_GET_DESCRIPTOR, _SET_DESCRIPTOR, _GET_STATUS, _SET_STATUS = 1, 2, 3, 4
_SET_NONBLOCKING = 2
_IN, _OUT, _ERROR, _HANG_UP, _INVALID = 1, 2, 0x1000, 0x2000, 0x4000


@replaces("close")
def close(thread: Thread, number: int) -> None:
    thread.process.fd(number)
    descriptors(thread).close(number)
    if Locks in thread.interpreter.parts:
        thread.interpreter.part(Locks).release(number)


@replaces("read")
def read(thread: Thread, number: int, buffer: int, size: int) -> int:
    if number == CHANNEL:
        reply = thread.replies.pop()[:size] if thread.replies else b""
        thread.memory.put(buffer, reply)
        return len(reply)
    file = thread.process.fd(number)
    if isinstance(file, Socket) and file.callers is not None:
        raise os_error(ENOTCONN)
    while size and file.readable and not _events(file) & (_IN | _HANG_UP):
        if file.flags & os.O_NONBLOCK:
            raise os_error(EAGAIN)
        thread.wait(files=[file])
    done = 0
    while done < size and (chunk := file.read(min(size - done, _LARGEST_PIECE))):
        thread.memory.put(buffer + done, chunk)
        done += len(chunk)
        if isinstance(file, PipeEnd | Socket):
            break
        thread.waiter.check()
    return done


@replaces("write")
def write(thread: Thread, number: int, buffer: int, size: int) -> int:
    view = thread.memory.view
    if number == CHANNEL:
        thread.replies.append(services.serve(thread, view[buffer : buffer + size]))
        return len(thread.replies[-1])
    file = thread.process.fd(number)
    done = 0
    while done < size:
        piece = min(size - done, _LARGEST_PIECE)
        if isinstance(file, PipeEnd | Socket) and file.writable:
            if file.write_room() < min(piece, _ATOMIC_WRITE):
                nonblocking = file.flags & os.O_NONBLOCK
                if done and (nonblocking or thread.is_interrupted()):
                    break
                if nonblocking:
                    raise os_error(EAGAIN)
                thread.wait(files=[file])
                continue
            piece = min(piece, file.write_room())
        elif done:
            thread.waiter.check()
        file.write(bytes(view[buffer + done : buffer + done + piece]))
        done += piece
    return done


@replaces("writev")
def writev(thread: Thread, number: int, pieces: int, count: int) -> int:
    return sum(
        write(thread, number, *thread.memory.load("<ii", pieces + 8 * index))
        for index in range(min(count, MOST_DESCRIPTORS))
    )


@replaces("readv")
def readv(thread: Thread, number: int, pieces: int, count: int) -> int:
    """Fills only the first piece that has room, as a short read may."""
    for index in range(min(count, MOST_DESCRIPTORS)):
        buffer, size = thread.memory.load("<ii", pieces + 8 * index)
        if size:
            return read(thread, number, buffer, size)
    return 0


@replaces("lseek", "__lseek")
def lseek(thread: Thread, number: int, offset: int, whence: int) -> int:
    if whence not in (os.SEEK_SET, os.SEEK_CUR, os.SEEK_END):
        raise os_error(EINVAL)
    return thread.process.fd(number).seek(offset, whence)


@replaces("__wasilibc_tell")
def tell(thread: Thread, number: int) -> int:
    return lseek(thread, number, 0, os.SEEK_CUR)


@replaces("pread")
def pread(thread: Thread, number: int, buffer: int, size: int, offset: int) -> int:
    position = tell(thread, number)
    lseek(thread, number, offset, os.SEEK_SET)
    try:
        return read(thread, number, buffer, size)
    finally:
        lseek(thread, number, position, os.SEEK_SET)


@replaces("pwrite")
def pwrite(thread: Thread, number: int, buffer: int, size: int, offset: int) -> int:
    position = tell(thread, number)
    lseek(thread, number, offset, os.SEEK_SET)
    try:
        return write(thread, number, buffer, size)
    finally:
        lseek(thread, number, position, os.SEEK_SET)


@replaces("ftruncate")
def ftruncate(thread: Thread, number: int, size: int) -> None:
    thread.process.fd(number).truncate(size)


@replaces("fsync", "fdatasync")
def nothing_to_do(thread: Thread, number: int) -> None:
    thread.process.fd(number)


@replaces("posix_fadvise")
def posix_fadvise(thread: Thread, number: int) -> int:
    return 0 if number in thread.process.fds else wasi_number(EBADF)


def _set_flag(file: OpenFile, flag: int, on: int) -> None:
    file.flags = file.flags | flag if on else file.flags & ~flag


@replaces("fcntl")
def fcntl(thread: Thread, number: int, request: int, more: int) -> int:
    file, private = thread.process.fd(number), descriptors(thread).private
    if request == _GET_DESCRIPTOR:
        return number in private
    if request == _GET_STATUS:
        return flags_of(file)
    (value,) = thread.memory.load("<i", more)
    if request == _SET_DESCRIPTOR:
        (private.add if value & 1 else private.discard)(number)
    elif request == _SET_STATUS:
        _set_flag(file, os.O_NONBLOCK, value & NONBLOCK)
        _set_flag(file, os.O_APPEND, value & APPEND)
    else:
        raise os_error(EINVAL)
    return 0


@replaces("ioctl")
def ioctl(thread: Thread, number: int, request: int, more: int) -> None:
    file, load = thread.process.fd(number), thread.memory.load
    if request != _SET_NONBLOCKING:
        raise os_error(ENOTTY)
    _set_flag(file, os.O_NONBLOCK, load("<i", load("<i", more)[0])[0])


def _events(file: OpenFile | None) -> int:
    if file is None:
        return _INVALID
    if isinstance(file, Socket):
        has_room = file.write_room() >= _ATOMIC_WRITE
        return _IN * file.is_ready | _OUT * has_room | _HANG_UP * file.is_hung_up
    if not isinstance(file, PipeEnd):
        return _IN | _OUT
    pipe, events = file.pipe, 0
    if file.readable:
        events |= (_IN if pipe.size else 0) | (0 if pipe.writers else _HANG_UP)
    if file.writable:
        events |= _OUT if file.write_room() >= _ATOMIC_WRITE else 0
        events |= 0 if pipe.readers else _ERROR
    return events


def _wait_for_events(thread: Thread, wanted: list[tuple[int, int]], timeout: float) -> list[int]:
    """Waits until some descriptor has one of the events that are wanted of it."""
    until = monotonic() + timeout
    while True:
        files = [thread.process.fds.get(number) for number, _ in wanted]
        found = [_events(file) & mask for file, (_, mask) in zip(files, wanted, strict=True)]
        if any(found) or monotonic() >= until:
            return found
        thread.wait(until, [file for file in files if file is not None])


@replaces("poll")
def poll(thread: Thread, records: int, count: int, milliseconds: int) -> int:
    if count > 4 * MOST_DESCRIPTORS:
        raise os_error(EINVAL)
    asked = [thread.memory.load("<ih", records + 8 * index) for index in range(count)]
    always = _ERROR | _HANG_UP | _INVALID
    wanted = [(number, mask | always if number >= 0 else 0) for number, mask in asked]
    found = _wait_for_events(thread, wanted, NEVER if milliseconds < 0 else milliseconds / 1000)
    for index, events in enumerate(found):
        thread.memory.store("<h", records + 8 * index + 6, events)
    return sum(map(bool, found))


@replaces("select")
def select(thread: Thread, _: int, readers: int, writers: int, others: int, timeout: int) -> int:
    """In wasi-libc an `fd_set` is a count and a list."""
    memory = thread.memory
    sets = {readers: _IN | _HANG_UP, writers: _OUT | _ERROR, others: 0}
    sets.pop(0, None)
    asked = [
        (address, number)
        for address in sets
        for number in memory.load(f"<{memory.load('<H', address)[0]}i", address + 4)
    ]
    if any(number not in thread.process.fds for _, number in asked):
        raise os_error(EBADF)
    seconds, microseconds = memory.load("<qq", timeout) if timeout else (NEVER, 0)
    wanted = [(number, sets[address]) for address, number in asked]
    found = _wait_for_events(thread, wanted, seconds + microseconds / 1e6)
    ready = [pair for pair, events in zip(asked, found, strict=True) if events]
    for address in sets:
        numbers = [number for owner, number in ready if owner == address]
        memory.store(f"<I{len(numbers)}i", address, len(numbers), *numbers)
    return len(ready)
