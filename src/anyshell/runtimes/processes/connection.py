"""The client's end of the connection to a helper. Nothing that arrives on it is trusted."""

from __future__ import annotations

import errno
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from itertools import count
from queue import SimpleQueue
from threading import Event, RLock, Thread
from time import monotonic
from typing import Any

from anyshell.errors import SandboxUnavailable, UnknownLanguage
from anyshell.runtimes.helper import wire
from anyshell.sandbox.cancellation import raise_if_cancelled

from .driver import Inbox
from .transport import Channel

_QUIET = 3.0
"""Seconds of silence after which a waiter asks whether the helper is still there."""
_DEAD = 30.0
_KEPT_WHILE_IDLE = 1 << 20
_MOST_UNREAD = wire.WINDOW + 4 * wire.LARGEST_FRAME
_OUTPUT = (wire.DATA, wire.STDERR)


class Connection:
    """Threads of its own send and receive, so that Ctrl-C never leaves half a frame."""

    def __init__(self, channel: Channel, unavailable: Callable[[str], SandboxUnavailable]) -> None:
        self._channel, self.unavailable = channel, unavailable
        self._numbers = count()
        self._streams: dict[int, Stream] = {}
        self._lock = RLock()  # the collector may close a dropped sandbox on any thread
        self._outbox: SimpleQueue[bytes | None] = SimpleQueue()
        self._heard = monotonic()
        self._asked: float | None = None
        self._answered, self._over = Event(), Event()
        self.failure: str | None = None
        self.may_have_written = True
        """The helper says so, ahead of anything else that it sends after a write."""
        Thread(target=self._receive, name="anyshell-receive", daemon=True).start()
        Thread(target=self._send, name="anyshell-send", daemon=True).start()

    def begin(self, shipment: bytes) -> bool:
        """Whether the helper came up."""
        self._outbox.put(shipment)
        self._answered.wait()
        return self.failure is None

    def open(self, request: dict[str, Any]) -> Stream:
        with self._lock:
            if self.failure is not None:
                raise self.unavailable(self.failure)
            stream = Stream(self, next(self._numbers) % 0xFFFFFFFF + 1)
            self._streams[stream.number] = stream
        self.post(wire.REQUEST, stream.number, wire.encode(request))
        return stream

    def forget(self, stream: Stream) -> bool:
        return self._streams.pop(stream.number, None) is not None

    def post(self, kind: int, stream: int, payload: bytes = b"") -> None:
        if self.failure is None:
            self._outbox.put(wire.frame(kind, stream, payload))

    @contextmanager
    def understanding(self) -> Iterator[None]:
        """Around code that takes an answer apart."""
        try:
            yield
        except (ValueError, TypeError, OverflowError, RecursionError) as error:
            raise self.unavailable(f"its answer is malformed ({error})") from None

    def check_pulse(self) -> None:
        """For a waiter that has heard nothing: a frozen place must not hold it for ever."""
        now = monotonic()
        if self._asked is None:
            if now - self._heard > _QUIET:
                self._asked = now
                self.post(wire.PING, 0)
        elif now - self._asked > _DEAD:
            self.fail(f"it has not answered for {_DEAD:g} seconds")

    def _send(self) -> None:
        outbox = self._outbox
        while (data := outbox.get()) is not None:
            batch, size = [data], len(data)
            while size < wire.LARGEST_FRAME and not outbox.empty():
                if (data := outbox.get()) is None:
                    return
                batch.append(data)
                size += len(data)
            try:
                self._channel.send(b"".join(batch))
            except Exception as error:
                if not self._over.wait(1):  # the receiver may learn the cause
                    self.fail(str(error))
                return

    def _receive(self) -> None:
        parser = wire.Parser(wire.LARGEST_FRAME)
        complaint = b""
        try:
            while (received := self._channel.receive()) is not None:
                if received[0] == "stderr":
                    complaint = (complaint + received[1])[-2000:]
                    continue
                self._heard, self._asked = monotonic(), None
                for kind, number, payload in parser.feed(received[1]):
                    if stream := self._streams.get(number):
                        stream.deliver(kind, payload)
                    elif kind == wire.PING:
                        if payload == wire.WRITTEN:
                            self.may_have_written = True
                        self._answered.set()
                    elif kind == wire.GOODBYE:
                        self._over.set()
            said = complaint.decode(errors="replace").strip()
            self.fail(said or "the connection to it ended", 2)
        except Exception as error:
            self.fail(str(error))

    def fail(self, reason: str, patience: float = 0) -> None:
        with self._lock:
            if self.failure is not None:
                return
            self.failure = reason
            streams, self._streams = self._streams, {}
        self._outbox.put(None)
        for stream in streams.values():
            stream.window.close()
            stream.inbox.put(self.unavailable(reason))
        self._answered.set()
        self._over.set()
        self._channel.close(patience)

    def close(self, *, kill: bool, remove: list[str]) -> None:
        self.post(wire.GOODBYE, 0, wire.encode({"kill": kill, "remove": remove}))
        finished = self._over.wait(_DEAD / 3)
        patience = 2 if finished and kill else 0
        self.fail("it was closed", patience)
        self._channel.close(patience)


class Stream:
    """One request, and the frames that belong to it."""

    def __init__(self, connection: Connection, number: int) -> None:
        self.connection, self.number = connection, number
        self.inbox = Inbox()
        self.window = wire.Window()
        self.idle = self.dropped = False
        self._taken = wire.Receipts(self.post)
        self._lost = wire.Receipts(self.post)
        # Each count has one writer.
        self._delivered = self._consumed = 0

    def post(self, kind: int, payload: bytes = b"") -> None:
        self.connection.post(kind, self.number, payload)

    def deliver(self, kind: int, payload: bytes) -> None:
        unread = self._delivered - self._consumed
        if kind == wire.ACK:
            self.window.refund(int(payload))
        elif self.idle and kind in _OUTPUT and unread > _KEPT_WHILE_IDLE:
            self.dropped = True
            self._lost.consumed(payload)
        elif unread > _MOST_UNREAD:
            raise ValueError("it sent more than it was asked for")
        else:
            self._delivered += wire.cost(payload)
            if kind in (wire.DONE, wire.FAILED):
                self.connection.forget(self)
                self.window.close()
            self.inbox.put((kind, payload))

    def send(self, kind: int, payload: bytes) -> bool:
        """Waits for room. False once the request has ended."""
        while not self.window.spend(payload, 0.1):
            raise_if_cancelled()
            self.connection.check_pulse()
        if not self.window.closed:
            self.post(kind, payload)
        return not self.window.closed

    def take(self, timeout: float | None) -> tuple[int, bytes] | None:
        """The next frame, or `None` after `timeout` or sooner. Raises the request's error."""
        item = self.inbox.get(_QUIET if timeout is None else min(timeout, _QUIET))
        if not isinstance(item, tuple):
            self.connection.check_pulse()
            return None
        return self._unpack(*item)

    def wait(self) -> tuple[int, bytes]:
        """As `take`, for what may not come for hours: the helper is not asked if it is there."""
        while not isinstance(item := self.inbox.get(None), tuple):
            pass
        return self._unpack(*item)

    def _unpack(self, kind: int, payload: bytes) -> tuple[int, bytes]:
        self._consumed += wire.cost(payload)
        if kind == wire.FAILED:
            with self.connection.understanding():
                error = _rebuild(*wire.decode(payload))
            raise error
        self._taken.consumed(payload)
        return kind, payload

    def cancel(self) -> None:
        self.window.close()
        if self.connection.forget(self):
            self.post(wire.CANCEL)


def _rebuild(name: str, code: str | None, message: str, path: str | None) -> Exception:
    """An error's `code` is a name such as ENOTEMPTY, since numbers differ between systems."""
    if code is not None:
        local = getattr(errno, str(code), errno.EIO)
        return OSError(int(local), str(message), None if path is None else str(path))
    if name == "UnknownLanguage":
        return UnknownLanguage(f"there is no {message!r} on this sandbox's PATH")
    return (ValueError if name in ("ValueError", "UnicodeEncodeError") else OSError)(str(message))
