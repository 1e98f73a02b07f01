"""Sockets between the processes of one machine. None of them is a socket of the host's."""

from __future__ import annotations

import os
from collections import deque
from collections.abc import Callable
from errno import (
    EADDRINUSE,
    EAGAIN,
    ECONNREFUSED,
    ECONNRESET,
    EDESTADDRREQ,
    EINVAL,
    EISCONN,
    EMSGSIZE,
    ENOBUFS,
    ENOTCONN,
    EOPNOTSUPP,
    EPIPE,
)
from stat import S_IFSOCK
from time import monotonic
from typing import TYPE_CHECKING

from .descriptors import CHUNK, OpenFile
from .faults import os_error
from .nodes import Stat
from .scheduler import NEVER, Task, wake_all
from .signals import SIGPIPE

if TYPE_CHECKING:
    from .machine import Kernel

Address = tuple[str, int]
"""A numeric host and a port. For a Unix socket, its name and its file's inode number."""

UNIX, INET, INET6 = 1, 2, 10
"""Address families, as Linux numbers them."""

_EVERYWHERE = {UNIX: "", INET: "0.0.0.0", INET6: "::"}
_CAPACITY = 1 << 20
_LARGEST_DATAGRAM = 65507
_MOST_WAITING = 4096
_OVERHEAD = 1024
"""What a socket or a datagram costs, besides its data."""
_EPHEMERAL = range(32768, 61000)


class Loopback:
    """Which socket has which address, and how much all of them hold."""

    def __init__(self, kernel: Kernel) -> None:
        self.turn = kernel.turn
        self.bound: dict[tuple[bool, object], list[Socket]] = {}
        self.last_refusal = ""
        self.requests_out = 0
        """How many of its connections are waiting for the outside."""
        self._room = kernel.budget.memory // 4
        self._ports_given = 0

    def charge(self, size: int) -> None:
        if size > self._room:
            raise os_error(ENOBUFS)
        self._room -= size

    def free_port(self, is_stream: bool, is_usable: Callable[[int], bool] = bool) -> int:
        for _ in _EPHEMERAL:
            self._ports_given += 1
            port = _EPHEMERAL[self._ports_given % len(_EPHEMERAL)]
            if (is_stream, port) not in self.bound and is_usable(port):
                return port
        raise os_error(EADDRINUSE)

    def at(self, asker: Socket, address: Address) -> list[Socket]:
        """Those that receive what is sent there, the most exact first."""
        found = self.bound.get(_key(asker, address), ())
        return sorted(
            (socket for socket in found if asker.family == UNIX or socket.answers_to(address[0])),
            key=lambda socket: socket.local[0] != address[0],
        )


def loopback_of(kernel: Kernel) -> Loopback:
    if kernel.loopback is None:
        kernel.loopback = Loopback(kernel)
    return kernel.loopback


def _key(socket: Socket, address: Address) -> tuple[bool, object]:
    if socket.family == UNIX:
        return socket.is_stream, (address[1] or address[0],)
    return socket.is_stream, address[1]


class Socket(OpenFile):
    """A stream or datagram socket. As with any open file, `read` and `write` wait."""

    kind = S_IFSOCK

    def __init__(self, loopback: Loopback, family: int, is_stream: bool = True) -> None:
        OpenFile.__init__(self, loopback.turn, os.O_RDWR)
        loopback.charge(_OVERHEAD)
        self.loopback = loopback
        self.family = family
        self.is_stream = is_stream
        self.local: Address = (_EVERYWHERE[family], 0)
        self.remote: Address | None = None
        self.only_ipv6 = False
        self.shares_port = False
        self.resets_on_close = False
        self.is_answering = True
        """False for a far end that has yet to learn whether the outside answers."""
        self.error = 0
        """What the next read raises, once all data has been read."""
        self.ended = False
        """Whether nothing more will arrive."""
        self.peer: Socket | None = None
        self.callers: deque[Socket] | None = None
        """For one that listens, the connections that it has not accepted yet."""
        self.on_change: Callable[[], object] | None = None
        """For an end that no process holds. It must not block."""
        self._received = bytearray()
        self._datagrams: deque[tuple[int, Address]] = deque()
        self._is_bound = self._is_shut = self._wrote_to_nobody = False
        self._waiters: list[Task] = []

    # Addresses

    def answers_to(self, host: str) -> bool:
        own = self.local[0]
        if own == "::":
            return ":" in host or not self.only_ipv6
        return own == host or (own == "0.0.0.0" and ":" not in host)

    def bind(self, address: Address) -> None:
        if self._is_bound or self.remote is not None:
            raise os_error(EINVAL)
        if self.family != UNIX and not address[1]:
            address = address[0], self.loopback.free_port(self.is_stream)
        unbound, self.local = self.local, address
        for rival in self.loopback.bound.get(_key(self, address), ()):
            overlaps = rival.answers_to(address[0]) or self.answers_to(rival.local[0])
            if overlaps and not (self.shares_port and rival.shares_port):
                self.local = unbound
                raise os_error(EADDRINUSE)
        self.loopback.bound.setdefault(_key(self, address), []).append(self)
        self._is_bound = True

    def _take_address(self, facing: str) -> None:
        if not self._is_bound and self.family != UNIX:
            self.bind((_own_end(facing), 0))

    def listen(self) -> None:
        if not self.is_stream or self.remote is not None:
            raise os_error(EINVAL if self.is_stream else EOPNOTSUPP)
        if not self._is_bound:
            self.bind(self.local)
        if self.callers is None:
            self.callers = deque()

    def connect(self, address: Address) -> None:
        """Never waits: as on Linux, a connection stands before it is accepted."""
        if not self.is_stream:
            self._take_address(address[0])
            self.remote = address
            return
        self._check_unconnected()
        for listener in self.loopback.at(self, address):
            if listener.callers is not None and len(listener.callers) < _MOST_WAITING:
                far = self.pair(listener.local if self.family == UNIX else address)
                far.family = listener.family
                listener.callers.append(far)
                listener._changed()
                return
        raise os_error(ECONNREFUSED)

    def _check_unconnected(self) -> None:
        if self.remote is not None or self.callers is not None:
            raise os_error(EISCONN)

    def pair(self, address: Address = ("", 0)) -> Socket:
        """Connects it to a new socket, which seems to be at `address`."""
        self._check_unconnected()
        self._take_address(address[0])
        far = Socket(self.loopback, self.family, self.is_stream)
        far.local = self.remote = address
        far.remote = self._seen_from(address[0])
        self.peer, far.peer = far, self
        return far

    def _seen_from(self, host: str) -> Address:
        is_vague = self.family != UNIX and self.local[0] in _EVERYWHERE.values()
        return (_own_end(host), self.local[1]) if is_vague else self.local

    def accept(self) -> Socket:
        """Raises `BlockingIOError` if nobody has called."""
        if self.callers is None or self.ended:
            raise os_error(EINVAL)
        if not self.callers:
            raise os_error(EAGAIN)
        return self.callers.popleft()

    # Waiting

    def watch(self, task: Task) -> None:
        if task not in self._waiters:
            self._waiters.append(task)

    def _wait(self, until: float = NEVER) -> None:
        self.watch(self.turn.current)
        self.turn.current.block(until)

    def _changed(self) -> None:
        wake_all(self._waiters)
        if self.on_change is not None:
            self.on_change()

    @property
    def is_idle(self) -> bool:
        """Whether it is a stream that neither listens nor was ever connected."""
        return self.is_stream and self.remote is None and self.callers is None

    @property
    def is_ready(self) -> bool:
        """Whether `read` or `accept` has an answer."""
        has_news = self._received or self._datagrams or self.callers or self.ended or self.error
        return bool(has_news) or self.is_idle

    @property
    def is_hung_up(self) -> bool:
        is_alone = self.family == UNIX and self.peer is None
        return self.is_idle or (self.ended and (self._is_shut or is_alone))

    def wait_readable(self, timeout: float) -> bool:
        until = monotonic() + timeout
        while not self.is_ready:
            if monotonic() >= until:
                return False
            self._wait(until)
        return True

    def write_room(self) -> int:
        if self.callers is not None:
            return 0
        if self.peer is None or self._is_shut:
            return CHUNK
        return max(0, _CAPACITY - len(self.peer._received)) * self.peer.is_answering

    # Data

    def receive(self, size: int, *, peek: bool = False) -> tuple[bytes, Address | None]:
        """What has come, and from whom. Raises `BlockingIOError` if nothing has."""
        if self._datagrams:
            length, sender = self._datagrams[0]
            data = bytes(self._received[: min(size, length)])
            if not peek:
                self._datagrams.popleft()
                self._drop(length, _OVERHEAD)
            return data, sender
        if self._received:
            data = bytes(self._received[:size])
            if not peek:
                self._drop(len(data))
            return data, None
        if self.error:
            error, self.error = self.error, 0
            raise os_error(error)
        if self.is_stream and self.remote is None:
            raise os_error(ENOTCONN)
        if not self.ended:
            raise os_error(EAGAIN)
        return b"", None

    def _drop(self, size: int, overhead: int = 0) -> None:
        del self._received[:size]
        self.loopback.charge(-size - overhead)
        if self.peer is not None:
            self.peer._changed()

    def read(self, size: int = CHUNK) -> bytes:
        self.wait_readable(NEVER)
        return self.receive(size)[0]

    def unread(self, data: bytes) -> None:
        if self.is_stream:
            self.loopback.charge(len(data))
            self._received[:0] = data

    def write(self, data: bytes) -> None:
        if not self.is_stream:
            return self.send_datagram(data, None)
        done = 0
        while done < len(data):
            if self.peer is None or self._is_shut:
                return self._write_to_nobody()
            if piece := data[done : done + self.write_room()]:
                self.loopback.charge(len(piece))
                self.peer._received += piece
                done += len(piece)
                self.peer._changed()
            else:
                self._wait()

    def _write_to_nobody(self) -> None:
        """TCP learns that the other end has closed only from the answer to one more write."""
        if self.error:
            error, self.error, self._wrote_to_nobody = self.error, 0, True
            raise os_error(error)
        if self.family != UNIX and self.remote and not (self._is_shut or self._wrote_to_nobody):
            self._wrote_to_nobody = True
            return
        task = self.turn.current
        task.process.signal(SIGPIPE)
        task.raise_pending()
        raise os_error(EPIPE)

    def send_datagram(self, data: bytes, address: Address | None) -> None:
        """It is lost if nobody is there, or if the receiver is full."""
        if (address := address or self.remote) is None:
            raise os_error(EDESTADDRREQ)
        if len(data) > _LARGEST_DATAGRAM:
            raise os_error(EMSGSIZE)
        self._take_address(address[0])
        target = self.peer or next(iter(self.loopback.at(self, address)), None)
        if target is None:
            if self.family == UNIX:
                raise os_error(ECONNREFUSED)
            self.error = ECONNREFUSED if self.remote else 0
        elif len(target._received) + _OVERHEAD * len(target._datagrams) < _CAPACITY:
            self.loopback.charge(len(data) + _OVERHEAD)
            target._received += data
            target._datagrams.append((len(data), self._seen_from(address[0])))
            target._changed()

    # Ending

    def shutdown(self, *, reading: bool, writing: bool) -> None:
        if self.remote is None and self.callers is None:
            raise os_error(ENOTCONN)
        self.ended |= reading
        self._is_shut |= writing
        self._changed()
        if writing and self.peer is not None:
            self.peer.ended = True
            self.peer._changed()

    def abort(self, error: int) -> None:
        """Closes it so that the other end gets this error."""
        if self.peer is not None:
            self.peer.error = error
        self.close()

    def answer(self, error: int = 0) -> None:
        """Lets the other end's connection stand, or fail as if it had never been made."""
        self.is_answering, peer = True, self.peer
        if peer is not None:
            if error:
                self.peer = peer.peer = peer.remote = None
                peer.error = error
            peer._changed()

    def release(self) -> None:
        self.on_change = None
        if self._is_bound:
            key = _key(self, self.local)
            self.loopback.bound[key].remove(self)
            if not self.loopback.bound[key]:
                del self.loopback.bound[key]
        while self.callers:
            self.callers.pop().abort(ECONNRESET)
        unread = len(self._received)
        self.loopback.charge(-unread - _OVERHEAD * (1 + len(self._datagrams)))
        self._received.clear()
        peer, self.peer = self.peer, None
        if peer is not None:
            peer.peer, peer.ended = None, self.is_stream
            if self.is_stream and (unread or self.resets_on_close):
                peer.error = peer.error or ECONNRESET
            peer._changed()
        wake_all(self._waiters)

    def stat(self) -> Stat:
        return OpenFile.stat(self)._replace(st_mode=S_IFSOCK | 0o777)


def _own_end(facing: str) -> str:
    return "::1" if ":" in facing else "127.0.0.1"
