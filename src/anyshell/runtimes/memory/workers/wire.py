"""The sockets between the application and a worker.

Each call in progress has a channel to itself. So a large transfer holds up no other call, a slow
reader slows only its own command, and a call interrupted in mid-message spoils nothing else.
"""

from __future__ import annotations

import _socket
import marshal
import os
import select
from collections import deque
from contextlib import suppress
from io import BytesIO
from struct import Struct
from typing import Any

CHANNEL, FORGET, SIGNAL = range(3)
"""What a record on the control socket says: here is a channel, drop an object, signal a job."""

_HEADER = Struct("<QIB")
_RECORD = Struct("<BQi")
_DESCRIPTOR = Struct("i")
_QUIETLY = getattr(_socket, "MSG_NOSIGNAL", 0)  # the application may have SIGPIPE kill it
_FIRST_READ = 1 << 15
_BUFFERS = 1 << 20
_MOST_RECORDS = 64


def socket_pair() -> tuple[_socket.socket, _socket.socket]:
    """From `_socket`, which imports quickly and which gevent leaves alone."""
    pair = _socket.socketpair()
    for end in pair:
        end.setblocking(False)
        with suppress(OSError):
            end.setsockopt(_socket.SOL_SOCKET, _socket.SO_SNDBUF, _BUFFERS)
    return pair


class Endpoint:
    """A socket that never blocks, so that a subclass can choose how to wait."""

    def __init__(self, socket: _socket.socket) -> None:
        socket.setblocking(False)
        self.socket = socket
        self.descriptor = socket.fileno()

    def wait(self, event: int) -> None:
        self.poll(event, None)

    def poll(self, event: int, seconds: float | None) -> bool:
        poller = select.poll()  # gevent replaces it with one that lets other greenlets run
        poller.register(self.descriptor, event)
        return bool(poller.poll(None if seconds is None else seconds * 1000))

    def close(self) -> None:
        self.socket.close()

    def __del__(self) -> None:
        self.socket.close()


class Channel(Endpoint):
    """Carries messages: a value that `marshal` takes, and large byte strings beside it."""

    def __init__(self, socket: _socket.socket) -> None:
        super().__init__(socket)
        self.unread = b""
        self.far_end: Endpoint | None = None
        """Kept until an answer comes: macOS may discard a socket that is only in transit."""
        self.mentioned: list[object] = []
        """The other end's objects that the last message names, kept until it has been read."""

    def send(self, kind: int, value: Any, attachments: list[bytes]) -> None:
        data = marshal.dumps(value)
        self._write(_HEADER.pack(len(data), len(attachments), kind) + data)
        for attachment in attachments:
            self._write(_HEADER.pack(len(attachment), 0, kind))
            self._write(attachment)

    def _write(self, data: bytes | memoryview) -> None:
        while True:
            try:
                sent = self.socket.send(data, _QUIETLY)
            except BlockingIOError:
                sent = 0
            if sent == len(data):
                return
            data = memoryview(data)[sent:]
            self.wait(select.POLLOUT)

    def receive(self) -> tuple[int, Any, list[bytes]]:
        """Raises `EOFError` once the other end has gone."""
        size, count, kind = self._header()
        self.far_end = None
        value = marshal.loads(self._read(size))
        attachments = [self._read(self._header()[0]) for _ in range(count)] if count else []
        return kind, value, attachments

    def fetch(self) -> bool:
        """Takes in what has come, without waiting."""
        try:
            data = self.socket.recv(_FIRST_READ)
        except BlockingIOError:
            return False
        if not data:
            raise EOFError
        self.unread += data
        return True

    def waiting_kind(self) -> int | None:
        """That of the next message, if `receive` would give it without waiting."""
        if len(self.unread) < _HEADER.size:
            return None
        size, count, kind = _HEADER.unpack_from(self.unread)
        return None if count or len(self.unread) < _HEADER.size + size else int(kind)

    def _header(self) -> tuple[int, ...]:
        while len(self.unread) < _HEADER.size:
            self.wait(select.POLLIN)
            self.fetch()
        header = _HEADER.unpack_from(self.unread)
        self.unread = self.unread[_HEADER.size :]
        return header

    def _read(self, size: int) -> bytes:
        have, self.unread = self.unread[:size], self.unread[size:]
        if len(have) == size:
            return have
        # The socket fills this buffer directly, and `getvalue` hands it over without a copy.
        whole = BytesIO(bytes(size))
        with whole.getbuffer() as view:
            filled = len(have)
            view[:filled] = have
            while filled < size:
                self.wait(select.POLLIN)
                with suppress(BlockingIOError):
                    if not (count := self.socket.recv_into(view[filled:])):
                        raise EOFError
                    filled += count
        return whole.getvalue()


class Control(Endpoint):
    """Carries short records, each written in one step, from any thread, handler or finalizer."""

    def __init__(self, socket: _socket.socket) -> None:
        super().__init__(socket)
        self._unsent: deque[bytes] = deque()

    def send(self, kind: int, number: int = 0, detail: int = 0, descriptor: int = -1) -> None:
        rights = [(_socket.SOL_SOCKET, _socket.SCM_RIGHTS, _DESCRIPTOR.pack(descriptor))]
        record = _RECORD.pack(kind, number, detail)
        while True:
            try:
                self.socket.sendmsg([record], rights if descriptor >= 0 else [], _QUIETLY)
            except BlockingIOError:
                self.poll(select.POLLOUT, None)
            else:
                return

    def send_when_possible(self, kind: int, number: int, detail: int = 0) -> None:
        """Never waits or fails. What finds no room goes with a later record, or a `flush`."""
        self._unsent.append(_RECORD.pack(kind, number, detail))
        self.flush()

    def flush(self) -> None:
        while self._unsent:
            records: list[bytes] = []
            with suppress(IndexError):
                while len(records) < _MOST_RECORDS:
                    records.append(self._unsent.popleft())
            try:
                self.socket.send(b"".join(records), _QUIETLY)
            except OSError:
                self._unsent.extend(records)
                return

    def receive(self) -> tuple[int, int, int, _socket.socket | None]:
        """A record and the socket that came with it. Raises `EOFError` at the end."""
        while True:
            try:
                data, rights, _, _ = self.socket.recvmsg(
                    _RECORD.size, _socket.CMSG_SPACE(_DESCRIPTOR.size)
                )
            except BlockingIOError:
                self.wait(select.POLLIN)
                continue
            if not data:
                raise EOFError
            kind, number, detail = _RECORD.unpack(data)
            if not (rights and rights[0][2]):
                return kind, number, detail, None
            (descriptor,) = _DESCRIPTOR.unpack(rights[0][2])
            os.set_inheritable(descriptor, False)
            return kind, number, detail, _socket.socket(fileno=descriptor)
