"""Bounded pipes that pass chunks along without copying them."""

from __future__ import annotations

import os
from errno import EBADF, EPIPE
from stat import S_IFIFO
from time import monotonic

from .descriptors import CHUNK, OpenFile
from .faults import os_error
from .scheduler import NEVER, Task, Turn, wake_all
from .signals import SIGPIPE

CAPACITY = 1 << 16
_WRITES = os.O_WRONLY | os.O_RDWR


class Pipe:
    __slots__ = (
        "chunks",
        "head",
        "offset",
        "opens",
        "readers",
        "size",
        "waiters",
        "wanted",
        "writers",
    )

    def __init__(self, content: bytes = b"") -> None:
        self.head = content
        """The chunk being read, of which `offset` bytes are gone. `chunks` come after it."""
        self.offset = 0
        self.chunks: list[bytes] = []
        self.size = len(content)
        self.readers = self.writers = self.opens = self.wanted = 0
        self.waiters: list[Task] = []

    def wait(self, task: Task, until: float = NEVER) -> None:
        if task not in self.waiters:
            self.waiters.append(task)
        task.block(until)


class PipeEnd(OpenFile):
    __slots__ = ("_reads", "_writes", "pipe")
    kind = S_IFIFO

    def __init__(self, turn: Turn, flags: int, pipe: Pipe) -> None:
        self.turn = turn
        self.flags = flags
        self.references = 1
        self.pipe = pipe
        self._reads = not flags & os.O_WRONLY
        self._writes = flags & _WRITES != 0
        pipe.readers += self._reads
        pipe.writers += self._writes

    def meet_other_end(self) -> None:
        """Waits, as opening a named pipe does, until someone has opened it the other way."""
        pipe = self.pipe
        seen = pipe.opens = pipe.opens + 1
        wake_all(pipe.waiters)
        try:
            while not (pipe.readers and pipe.writers) and pipe.opens == seen:
                pipe.wait(self.turn.current)
        except BaseException:
            self.close()
            raise

    def read(self, size: int = CHUNK) -> bytes:
        pipe = self.pipe
        if not self._reads:
            raise os_error(EBADF)
        while not pipe.size:
            if not pipe.writers:
                return b""
            pipe.wait(self.turn.current)
        if pipe.offset == len(pipe.head):
            pipe.head, pipe.offset = b"".join(pipe.chunks), 0
            pipe.chunks.clear()
        chunk = pipe.head[pipe.offset : pipe.offset + size]
        pipe.offset += len(chunk)
        pipe.size -= len(chunk)
        if pipe.waiters and pipe.size <= CAPACITY:
            wake_all(pipe.waiters)
        return chunk

    def read_until(self, delimiter: bytes = b"\n") -> bytes:
        pipe = self.pipe
        start = pipe.offset
        end = pipe.head.find(delimiter, start) + 1
        if not end or not self._reads:
            return super().read_until(delimiter)
        pipe.offset = end
        pipe.size -= end - start
        if pipe.waiters and pipe.size <= CAPACITY:
            wake_all(pipe.waiters)
        return pipe.head[start:end]

    def unread(self, data: bytes) -> None:
        pipe = self.pipe
        if pipe.head.endswith(data, 0, pipe.offset):
            pipe.offset -= len(data)
        else:
            pipe.head, pipe.offset = data + pipe.head[pipe.offset :], 0
        pipe.size += len(data)

    def want_only(self, lines: int) -> None:
        # One reference is the caller's descriptor and one its own: a third could read the rest.
        if self.references <= 2 and self.pipe.readers == 1 and not self.pipe.opens:
            self.pipe.wanted = lines

    def wanted_lines(self) -> int:
        for _ in range(2):  # the reader may not have begun, nor after a pause that was due anyway
            if not self.pipe.wanted:
                self.turn.current.pause()
        return self.pipe.wanted

    def wait_readable(self, timeout: float) -> bool:
        pipe, until = self.pipe, monotonic() + timeout
        if not pipe.size and pipe.writers:
            self.turn.current.pause()  # a writer that is ready to run has as good as written
        while not pipe.size and pipe.writers:
            if monotonic() >= until:
                return False
            pipe.wait(self.turn.current, until)
        return True

    def watch(self, task: Task) -> None:
        if task not in self.pipe.waiters:
            self.pipe.waiters.append(task)

    def write_room(self) -> int:
        return max(0, CAPACITY - self.pipe.size) if self.pipe.readers else CHUNK

    def write(self, data: bytes) -> None:
        pipe = self.pipe
        if not self._writes:
            raise os_error(EBADF)
        if not data:
            return
        if pipe.readers:
            pipe.chunks.append(data)
            pipe.size += len(data)
            if pipe.waiters:
                wake_all(pipe.waiters)
            while pipe.size > CAPACITY and pipe.readers:
                pipe.wait(self.turn.current)
            if pipe.size <= CAPACITY:
                return
        task = self.turn.current
        task.process.signal(SIGPIPE)
        task.raise_pending()
        raise os_error(EPIPE)

    def release(self) -> None:
        pipe = self.pipe
        pipe.readers -= self._reads
        pipe.writers -= self._writes
        if pipe.waiters:
            wake_all(pipe.waiters)
