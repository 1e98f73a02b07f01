"""The jail's sockets. The supervisor makes each, and keeps a copy until it listens or connects.

A jail without a network has a loopback of its own in effect. A port that it binds is really some
free port of the host's loopback, and it can connect only to those.
"""

from __future__ import annotations

import errno
import os
import socket
import struct
from collections.abc import Callable
from contextlib import suppress
from threading import Thread, active_count
from typing import NamedTuple

from . import kernel
from .files import Files
from .policy import AT_FDCWD
from .processes import Processes
from .requests import Answer, Request, Verdict, refusal

_LOOPBACK: dict[int, str] = {socket.AF_INET: "127.0.0.1", socket.AF_INET6: "::ffff:127.0.0.1"}
_MOST_UNCONNECTED = _MOST_CONNECTING = 256
_SWEEP_EVERY = 32
_TCP_MD5SIG_EXT = 32


class _Listener(NamedTuple):
    inode: int
    port: int
    held_at: str
    """A quick sign that it is still there. Enough only if a stranger could not answer for it."""


def _address(family: int, port: int, host: str = "") -> bytes:
    """By default on the IPv4 loopback, where both families meet."""
    packed = socket.inet_pton(family, host or _LOOPBACK[family])
    rest = packed + bytes(8) if family == socket.AF_INET else bytes(4) + packed + bytes(4)
    return struct.pack("H", family) + port.to_bytes(2) + rest


def _loopback_port(family: int, address: bytes, otherwise: int) -> int:
    if len(address) < (8 if family == socket.AF_INET else 24):
        raise refusal(errno.EINVAL)
    host = address[4:8] if family == socket.AF_INET else address[8:24]
    host = host.removeprefix(bytes(10) + b"\xff\xff")
    if not (int.from_bytes(host) <= (len(host) == 16) or (len(host), host[0]) == (4, 127)):
        raise refusal(otherwise)
    return int.from_bytes(address[2:4])


def _is_listening(family: int, inode: int) -> bool:
    with open("/proc/net/tcp" if family == socket.AF_INET else "/proc/net/tcp6") as table:
        for fields in map(str.split, table):
            if fields[3] not in ("st", "0A"):  # the listeners come first
                break
            if fields[9] == str(inode):
                return True
    return False


class Sockets:
    def __init__(self, files: Files, processes: Processes, online: bool) -> None:
        self._files, self._processes, self._online = files, processes, online
        self._copies: dict[int, socket.socket] = {}
        self._made = 0
        self._bound: dict[int, tuple[int, int]] = {}
        """A socket's family and the port that it seems to have, by its inode."""
        self._listeners: dict[tuple[int, int], _Listener] = {}
        """By the family and the seeming port."""
        self._key = os.urandom(32)
        self.judges: dict[str, Callable[[Request], Answer]] = {
            "socket": self._socket,
            "bind": self._bind,
            "listen": self._listen,
            "connect": self._connect,
            "getsockname": self._name,
        }

    def _sweep(self) -> None:
        """Lets go of those that the jail has closed."""
        held = {file.st_ino for file in self._processes.open_files()}
        self._copies = {inode: it for inode, it in [*self._copies.items()] if inode in held}
        self._bound = {inode: it for inode, it in self._bound.items() if inode in held}
        self._listeners = {
            port: it
            for port, it in self._listeners.items()
            if it.inode in held or self._listener(*port)  # a daemon may have forked as we looked
        }

    def _socket(self, request: Request) -> Answer:
        family, flags, protocol = request.integers[:3]
        kind = flags & 0xF
        if family not in (socket.AF_UNIX, *_LOOPBACK):
            raise refusal(errno.EAFNOSUPPORT)
        if family == socket.AF_UNIX:
            allowed = kind in (socket.SOCK_STREAM, socket.SOCK_SEQPACKET)
        else:
            allowed = (kind, protocol) in [(socket.SOCK_STREAM, it) for it in (0, 6)]
            allowed |= self._online and kind == socket.SOCK_DGRAM
        if not allowed:
            raise refusal(errno.EACCES)
        self._made += 1
        if self._made % _SWEEP_EVERY == 0 or len(self._copies) >= _MOST_UNCONNECTED:
            self._sweep()
        if len(self._copies) >= _MOST_UNCONNECTED:
            raise refusal(errno.ENFILE)
        copy = socket.socket(family, kind | flags & socket.SOCK_NONBLOCK, protocol)
        self._copies[os.fstat(copy.fileno()).st_ino] = copy
        return request.hand_over(copy.fileno(), flags & socket.SOCK_CLOEXEC)

    def _inode(self, request: Request) -> int:
        try:
            return os.stat(f"/proc/{request.pid}/fd/{request.integers[0]}").st_ino
        except FileNotFoundError:
            raise refusal(errno.EBADF) from None

    def _is_confined(self, copy: socket.socket) -> bool:
        return copy.family in _LOOPBACK and not self._online

    def _given_address(self, request: Request) -> bytes:
        if not 2 <= request.integers[2] <= 128:
            raise refusal(errno.EINVAL)
        return request.read(1, request.integers[2])

    def _listener(self, family: int, port: int) -> int | None:
        """The real port, while it is still the jail's."""
        if (found := self._listeners.get((family, port))) is None:
            return None
        with suppress(OSError):
            if os.stat(found.held_at).st_ino == found.inode:
                return found.port
        return found.port if _is_listening(family, found.inode) else None  # which takes 5 ms

    def _bind(self, request: Request) -> Answer:
        if (copy := self._copies.get(inode := self._inode(request))) is None:
            raise refusal(errno.EINVAL)
        if not self._is_confined(copy):
            if copy.family != socket.AF_UNIX:
                self._sweep()  # a copy may be all that still holds the port
            return Verdict.PROCEED  # Landlock judges a path, and `listen` the rest
        port = _loopback_port(copy.family, self._given_address(request), errno.EADDRNOTAVAIL)
        if self._listener(copy.family, port):
            raise refusal(errno.EADDRINUSE)
        self._take_port(copy, inode, port)
        return None

    def _take_port(self, copy: socket.socket, inode: int, port: int) -> None:
        if copy.family == socket.AF_INET6:
            copy.setsockopt(socket.IPPROTO_IPV6, socket.IPV6_V6ONLY, 0)
        copy.bind((_LOOPBACK[copy.family], 0))
        self._bound[inode] = copy.family, port or copy.getsockname()[1]

    def _sign(self, copy: socket.socket) -> bool:
        """Both ends sign their packets, so that the host's other processes cannot connect."""
        for_all = struct.pack("128sBBHi80s", _address(copy.family, 0), 1, 0, 32, 0, self._key)
        with suppress(OSError):  # a kernel built without it, or in FIPS mode
            copy.setsockopt(socket.IPPROTO_TCP, _TCP_MD5SIG_EXT, for_all)
            return True
        return False

    def _listen(self, request: Request) -> None:
        if (copy := self._copies.get(inode := self._inode(request))) is None:
            return  # it listens already
        if self._is_confined(copy):
            if inode not in self._bound:
                self._take_port(copy, inode, 0)
            if self._listener(*self._bound[inode]):
                raise refusal(errno.EADDRINUSE)
            held_at = f"/proc/{request.pid}/fd/{request.integers[0]}" * self._sign(copy)
            self._listeners[self._bound[inode]] = _Listener(inode, copy.getsockname()[1], held_at)
        elif isinstance(copy.getsockname(), bytes):  # abstract names are the whole machine's
            raise refusal(errno.EACCES)
        copy.listen(request.integers[1])
        self._copies.pop(inode).close()

    def _connect(self, request: Request) -> Answer:
        if (copy := self._copies.get(inode := self._inode(request))) is None:
            raise refusal(errno.EISCONN)
        address = self._given_address(request)
        if self._is_confined(copy):
            port = _loopback_port(copy.family, address, errno.ENETUNREACH)
            found = (self._listener(family, port) for family in (copy.family, *_LOOPBACK))
            if not (real := next(filter(None, found), None)):
                raise refusal(errno.ECONNREFUSED)
            address = _address(copy.family, real)
            self._sign(copy)

        def reach(address: bytes) -> None:
            begun = errno.EINPROGRESS
            try:
                kernel.call("connect", copy.fileno(), address, len(address))
            except OSError as error:
                begun = error.errno or 0
                raise
            finally:
                if begun == errno.EINPROGRESS and copy.type != socket.SOCK_DGRAM:
                    self._copies.pop(inode, None)

        def connect(request: Request) -> None:
            if copy.family != socket.AF_UNIX:
                return reach(address)
            if not (path := os.fsdecode(address[2:].partition(b"\0")[0])):
                raise refusal(errno.EACCES)
            with self._files.inside(request.pid, AT_FDCWD, path) as name:
                reach(struct.pack("H", socket.AF_UNIX) + name.encode())

        if active_count() > _MOST_CONNECTING:
            raise refusal(errno.EAGAIN)
        Thread(target=request.answer, args=(connect,), daemon=True).start()  # it may take minutes
        return Verdict.ANSWERED

    def _name(self, request: Request) -> Answer:
        if (bound := self._bound.get(self._inode(request))) is None:
            return Verdict.PROCEED
        address = _address(*bound, "::1" * (bound[0] == socket.AF_INET6))
        (room,) = struct.unpack("I", request.read(2, 4))
        request.write(1, address[:room])
        request.write(2, struct.pack("I", len(address)))
        return None
