"""The helper's event loop, and its end of the connection."""

from __future__ import annotations

import errno
import os
import selectors
import signal
from collections import deque
from threading import Lock
from time import monotonic
from typing import TYPE_CHECKING

from . import wire

if TYPE_CHECKING:
    from collections.abc import Callable

    from .watching import Watcher


class Loop:
    """Only the methods that send may be called from other threads."""

    def __init__(self, output: int) -> None:
        self._output: int | None = output
        self._sending = Lock()
        self.watcher: Watcher | None = None
        self._selector = selectors.DefaultSelector()
        self._timers: list[tuple[float, Callable[[], None]]] = []
        self._children: dict[int, Callable[[int], None]] = {}
        wakeups, waker = os.pipe()
        os.set_blocking(waker, False)
        signal.signal(signal.SIGCHLD, lambda *_: None)
        signal.siginterrupt(signal.SIGCHLD, False)  # a supervised call may have to wait its turn
        signal.set_wakeup_fd(waker, warn_on_full_buffer=False)

        def woken() -> None:
            os.read(wakeups, 4096)
            self.reap()

        self.watch(wakeups, woken)

    def send(self, kind: int, stream: int, payload: bytes = b"") -> None:
        self.send_frames(wire.frame(kind, stream, payload))

    def send_frames(self, frames: bytes) -> None:
        with self._sending:
            if self.watcher is not None and self.watcher.has_news():
                frames = wire.frame(wire.PING, 0, wire.WRITTEN) + frames
            data = memoryview(frames)
            try:
                while data and self._output is not None:
                    data = data[os.write(self._output, data) :]
            except OSError:
                pass  # the client is gone, and the end of its input follows

    def fail(self, stream: int, error: BaseException) -> None:
        if isinstance(error, OSError) and error.errno:
            details = [errno.errorcode.get(error.errno, "EIO"), error.strerror, error.filename]
        else:
            details = [None, str(error), None]
        self.send(wire.FAILED, stream, wire.encode([type(error).__name__, *details]))

    def hang_up(self) -> None:
        with self._sending:
            if self._output is not None:
                os.close(self._output)
                self._output = None

    def watch(self, fd: int, ready: Callable[[], None], *, writing: bool = False) -> None:
        events = selectors.EVENT_WRITE if writing else selectors.EVENT_READ
        if fd not in self._selector.get_map():
            self._selector.register(fd, events, ready)

    def forget(self, fd: int) -> None:
        if fd in self._selector.get_map():
            self._selector.unregister(fd)

    def later(self, seconds: float, action: Callable[[], None]) -> None:
        self._timers.append((monotonic() + seconds, action))

    def on_exit(self, pid: int, ended: Callable[[int], None]) -> None:
        self._children[pid] = ended

    def reap(self) -> None:
        """Every child, since the first process of a jail inherits all orphans."""
        while True:
            try:
                pid, status = os.waitpid(-1, os.WNOHANG)
            except ChildProcessError:
                return
            if not pid:
                return
            if pid in self._children:
                self._children.pop(pid)(status)

    def step(self) -> None:
        timeout = min(due for due, _ in self._timers) - monotonic() if self._timers else None
        for key, _ in self._selector.select(timeout):
            # An earlier callback may have closed this descriptor, and its number be in use again.
            if self._selector.get_map().get(key.fd) is key:
                key.data()
        now = monotonic()
        due = [action for time, action in self._timers if time <= now]
        self._timers = [timer for timer in self._timers if timer[0] > now]
        for action in due:
            action()


class Outlet:
    """The writing end of a pipe or socket, which never holds up the loop."""

    def __init__(self, loop: Loop, fd: int, on_written: Callable[[bytes], None] | None) -> None:
        os.set_blocking(fd, False)
        self._loop, self._on_written = loop, on_written
        self._fd: int | None = fd
        self._waiting: deque[bytes] = deque()
        self._offset = 0
        self._closing = False

    def write(self, data: bytes) -> None:
        self._waiting.append(data)
        self._flush()

    def close(self, *, now: bool = False) -> None:
        self._closing = True
        self._release() if now else self._flush()

    def _release(self) -> None:
        if self._fd is not None:
            self._loop.forget(self._fd)
            os.close(self._fd)
            self._fd = None

    def _flush(self) -> None:
        while self._waiting:
            data = self._waiting[0]
            try:
                while self._fd is not None and self._offset < len(data):
                    self._offset += os.write(self._fd, memoryview(data)[self._offset :])
            except BlockingIOError:
                assert self._fd is not None
                self._loop.watch(self._fd, self._flush, writing=True)
                return
            except ConnectionError:
                self._release()
            self._waiting.popleft()
            self._offset = 0
            if self._on_written:
                self._on_written(data)
        if self._closing:
            self._release()
        elif self._fd is not None:
            self._loop.forget(self._fd)
