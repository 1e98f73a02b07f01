"""Replaces the socket type of `_socket`, and its constants, with Linux's."""

import _socket
import os
import select
import sys
from collections.abc import Callable
from operator import index
from time import monotonic
from typing import Any, NoReturn, TypeVar

from ..host import ask
from ..linux import ERRORS
from . import names
from .names import AF_INET, AF_INET6, AF_UNIX, SOCK_DGRAM, SOCK_RAW, SOCK_STREAM

T = TypeVar("T")

_CONSTANTS = """
    SOCK_SEQPACKET=5 SOCK_NONBLOCK=2048 SOCK_CLOEXEC=524288 SOL_SOCKET=1 SOMAXCONN=4096 SO_DEBUG=1
    SO_REUSEADDR=2 SO_TYPE=3 SO_ERROR=4 SO_DONTROUTE=5 SO_BROADCAST=6 SO_SNDBUF=7 SO_RCVBUF=8
    SO_KEEPALIVE=9 SO_OOBINLINE=10 SO_LINGER=13 SO_REUSEPORT=15 SO_RCVLOWAT=18 SO_SNDLOWAT=19
    SO_RCVTIMEO=20 SO_SNDTIMEO=21 SO_ACCEPTCONN=30 SO_PROTOCOL=38 SO_DOMAIN=39 MSG_OOB=1 MSG_PEEK=2
    MSG_TRUNC=32 MSG_DONTWAIT=64 MSG_WAITALL=256 MSG_NOSIGNAL=16384 MSG_MORE=32768 SHUT_RD=0
    SHUT_WR=1 SHUT_RDWR=2 TCP_NODELAY=1 IPV6_V6ONLY=26 AI_PASSIVE=1 AI_CANONNAME=2 AI_NUMERICHOST=4
    NI_NUMERICHOST=1 NI_NUMERICSERV=2 NI_NAMEREQD=8 EAI_NONAME=-2 EAI_AGAIN=-3
"""
_NONBLOCK, _KIND = 2048, 0xF
_SOL_SOCKET, _TYPE, _ERROR, _LISTENING, _PROTOCOL, _DOMAIN = 1, 3, 4, 30, 38, 39
_LINGER, _REUSE_PORT, _ONLY_IPV6 = (_SOL_SOCKET, 13), (_SOL_SOCKET, 15), (41, 26)
_BUFFER_SIZES = {(_SOL_SOCKET, 7): 1 << 20, (_SOL_SOCKET, 8): 1 << 20}
_URGENT, _PEEK, _DONT_WAIT, _WAIT_ALL = 1, 2, 64, 256
_LARGEST_READ = 1 << 20


def _error(name: str) -> OSError:
    return OSError(*ERRORS[name])


class socket:
    """Its descriptor blocks only while it has no timeout, as in CPython."""

    __slots__ = ("_fd", "_options", "_refused", "_seconds", "_shape")
    _refused: int
    _seconds: float | None

    def __new__(cls, *arguments: object, **options: object) -> Any:
        self = object.__new__(cls)
        self._fd, self._seconds, self._shape, self._refused = -1, None, (0, 0, 0), 0
        return self

    def __init__(
        self, family: int = -1, type: int = -1, proto: int = -1, fileno: int | None = None
    ) -> None:
        family, type, proto = index(family), index(type), index(proto)
        sys.audit("socket.__new__", self, family, type, proto)
        if fileno is None:
            family, type = AF_INET if family == -1 else family, SOCK_STREAM if type == -1 else type
            (fileno,) = _open(family, type, False)
        elif index(fileno) < 0:
            raise ValueError("negative file descriptor")
        elif -1 in (family, type):
            found, is_stream, *_ = ask("socket_state", fileno)
            family = found if family == -1 else family
            type = (SOCK_STREAM if is_stream else SOCK_DGRAM) if type == -1 else type
        self._fd, self._shape = fileno, (family, type & _KIND, max(proto, 0))
        self._options: dict[tuple[int, int], int | bytes] = {}
        self._seconds = 0.0 if type & _NONBLOCK else _socket.getdefaulttimeout()
        if self._seconds is not None:
            os.set_blocking(fileno, False)

    family = property(lambda self: self._shape[0])
    type = property(lambda self: self._shape[1])
    proto = property(lambda self: self._shape[2])
    timeout = property(lambda self: self._seconds)

    def __repr__(self) -> str:
        family, kind, proto = self._shape
        return f"<socket object, fd={self._fd}, family={family}, type={kind}, proto={proto}>"

    def __reduce__(self) -> NoReturn:
        raise TypeError(f"cannot pickle {self.__class__.__name__!r} object")

    def fileno(self) -> int:
        return self._fd

    def detach(self) -> int:
        number, self._fd = self._fd, -1
        return number

    def close(self) -> None:
        number, self._fd = self._fd, -1
        if number >= 0:
            os.close(number)

    def __del__(self, _close: Callable[[int], None] = os.close) -> None:
        if self._fd >= 0:
            try:
                __import__("_warnings").warn(f"unclosed {self!r}", ResourceWarning, source=self)
            finally:
                number, self._fd = self._fd, -1
                try:
                    _close(number)
                except OSError:
                    pass

    # Settings

    def gettimeout(self) -> float | None:
        return self._seconds

    def settimeout(self, timeout: float | None, /) -> None:
        if timeout is not None:
            timeout = float(timeout if isinstance(timeout, float) else index(timeout))
            if not timeout >= 0:
                raise ValueError("Timeout value out of range")
        os.set_blocking(self._fd, timeout is None)
        self._seconds = timeout

    def getblocking(self) -> bool:
        return self._seconds != 0

    def setblocking(self, flag: bool, /) -> None:
        socket.settimeout(self, None if flag else 0.0)

    def setsockopt(self, level: int, option: int, value: Any, size: int = 0, /) -> None:
        """Most options tune a real network, and are only remembered."""
        if self._fd < 0:
            raise _error("EBADF")
        if (level, option) == _LINGER:
            ask("socket_linger", self._fd, any(value[:4]) and not any(value[4:]))
        self._options[level, option] = (
            int(value) if isinstance(value, int) else bytes(value or size)
        )

    def getsockopt(self, level: int, option: int, size: int = 0, /) -> int | bytes:
        family, _, listens, _, _ = ask("socket_state", self._fd)
        facts = {_TYPE: self._shape[1], _LISTENING: int(listens), _DOMAIN: family}
        facts[_PROTOCOL] = self._shape[2]
        value = self._options.get((level, option), _BUFFER_SIZES.get((level, option), 0))
        if level == _SOL_SOCKET:
            value = self._take_error() if option == _ERROR else facts.get(option, value)
        if not size:
            return value if isinstance(value, int) else int.from_bytes(value[:4], "little")
        return (value.to_bytes(4, "little") if isinstance(value, int) else value)[:size]

    def _take_error(self) -> int:
        refused, self._refused = self._refused, 0
        try:
            ask("socket_error", self._fd)
        except OSError as error:
            return error.errno or 0
        return refused

    # Addresses

    def _resolve(self, address: Any, caller: str) -> tuple[str, int]:
        family = self._shape[0]
        if family == AF_UNIX:
            path = os.fsdecode(address if isinstance(address, str) else bytes(memoryview(address)))
            if len(path) > 107:
                raise OSError("AF_UNIX path too long")
            return path, 0
        label = "AF_INET" if family == AF_INET else "AF_INET6"
        if not isinstance(address, tuple):
            kind = address.__class__.__name__
            raise TypeError(f"{caller}(): {label} address must be tuple, not {kind}")
        if not 2 <= len(address) <= (2 if family == AF_INET else 4):
            raise TypeError(f"{label} address must be a pair (host, port)")
        host, port = address[0], index(address[1])
        if not 0 <= port <= 0xFFFF:
            raise OverflowError(f"{caller}(): port must be 0-65535.")
        if host in ("", b""):
            return "0.0.0.0" if family == AF_INET else "::", port
        return names.addresses(host, port, family)[0], port

    def _shown(self, address: tuple[str, int]) -> Any:
        host, family = address[0], self._shape[0]
        if family == AF_UNIX:
            return os.fsencode(host) if host.startswith("\0") else host
        if family == AF_INET6:
            return host if ":" in host else f"::ffff:{host}", address[1], 0, 0
        return address

    def getsockname(self) -> Any:
        return self._shown(ask("socket_state", self._fd)[3])

    def getpeername(self) -> Any:
        if (address := ask("socket_state", self._fd)[4]) is None:
            raise _error("ENOTCONN")
        return self._shown(address)

    def bind(self, address: Any, /) -> None:
        sys.audit("socket.bind", self, address)
        options = (bool(self._options.get(key)) for key in (_ONLY_IPV6, _REUSE_PORT))
        ask("socket_bind", self._fd, *self._resolve(address, "bind"), *options)

    def listen(self, backlog: int = 0, /) -> None:
        ask("socket_listen", self._fd)

    def _accept(self) -> tuple[int, Any]:
        number, address = self._when(select.POLLIN, lambda: ask("socket_accept", self._fd))
        return number, self._shown(address)

    def _connect(self, host: str, port: int) -> None:
        known = [*names.looked_up.get((host, port), ()), *names.looked_up.get((host, 0), ())]
        try:
            if ask("socket_connect", self._fd, host, port, known) and self._seconds != 0:
                self._wait(select.POLLOUT, self._seconds and monotonic() + self._seconds)
                ask("socket_error", self._fd)
        except ConnectionRefusedError as error:
            if self._seconds != 0 or self._shape[0] == AF_UNIX:
                raise
            self._refused = error.errno or 0
        except OSError as error:
            raise (
                names.explained(error) if error.errno == ERRORS["ENETUNREACH"][0] else error
            ) from None
        if self._seconds == 0 and self._shape[0] != AF_UNIX and self._shape[1] == SOCK_STREAM:
            raise _error("EINPROGRESS")

    def connect(self, address: Any, /) -> None:
        sys.audit("socket.connect", self, address)
        self._connect(*self._resolve(address, "connect"))

    def connect_ex(self, address: Any, /) -> int:
        sys.audit("socket.connect", self, address)
        resolved = self._resolve(address, "connect_ex")
        try:
            self._connect(*resolved)
        except OSError as error:
            return error.errno or 0
        return 0

    def shutdown(self, how: int, /) -> None:
        if how not in range(3):
            raise _error("EINVAL")
        ask("socket_shutdown", self._fd, how != 1, how != 0)

    # Data

    def _when(self, event: int, action: Callable[[], T], until: float | None = None) -> T:
        """Repeats `action` for as long as it would block and the timeout allows."""
        while True:
            try:
                return action()
            except PermissionError as error:
                raise names.explained(error) from None
            except BlockingIOError:
                if self._seconds == 0 or (self._seconds is None and not os.get_blocking(self._fd)):
                    raise
            if until is None and self._seconds is not None:
                until = monotonic() + self._seconds
            self._wait(event, until)

    def _wait(self, event: int, until: float | None) -> None:
        poller = select.poll()
        poller.register(self._fd, event)
        if not poller.poll(until and min(max(0.0, until - monotonic()) * 1000, 2e9)):
            raise TimeoutError("timed out")

    def _receive(self, size: int, flags: int, from_whom: bool = False) -> tuple[bytes, Any]:
        if index(size) < 0:
            raise ValueError("negative buffersize in recv")
        if not (flags or from_whom):
            most = min(size, _LARGEST_READ)
            return self._when(select.POLLIN, lambda: os.read(self._fd, most)), None
        if flags & _URGENT:
            raise _error("EINVAL")

        def take() -> Any:
            return ask("socket_receive", self._fd, size, bool(flags & _PEEK))

        data, sender = take() if flags & _DONT_WAIT else self._when(select.POLLIN, take)
        if flags & (_WAIT_ALL | _PEEK) == _WAIT_ALL and self._shape[1] == SOCK_STREAM:
            while len(data) < size and (more := self._receive(size - len(data), 0)[0]):
                data += more
        return data, sender and self._shown(sender)

    def _fill(self, buffer: Any, size: int, flags: int, from_whom: bool) -> tuple[int, Any]:
        with memoryview(buffer) as whole, whole.cast("B") as view:
            if size > len(view):
                raise ValueError("buffer too small for requested bytes")
            data, sender = self._receive(size or len(view), flags, from_whom)
            view[: len(data)] = data
        return len(data), sender

    def recv(self, size: int, flags: int = 0, /) -> bytes:
        return self._receive(size, flags)[0]

    def recvfrom(self, size: int, flags: int = 0, /) -> tuple[bytes, Any]:
        return self._receive(size, flags, True)

    def recv_into(self, buffer: Any, nbytes: int = 0, flags: int = 0) -> int:
        return self._fill(buffer, nbytes, flags, False)[0]

    def recvfrom_into(self, buffer: Any, nbytes: int = 0, flags: int = 0) -> tuple[int, Any]:
        return self._fill(buffer, nbytes, flags, True)

    def _send(self, data: Any, flags: int, until: float | None = None) -> int:
        if flags & _URGENT:
            raise _error("EOPNOTSUPP")
        if self._shape[1] == SOCK_DGRAM:
            return self._send_datagram(data, None, 0)
        if flags & _DONT_WAIT and self._seconds is None:
            socket.setblocking(self, False)
            try:
                return os.write(self._fd, data)
            finally:
                socket.setblocking(self, True)
        return self._when(select.POLLOUT, lambda: os.write(self._fd, data), until)

    def _send_datagram(self, data: Any, host: str | None, port: int) -> int:
        content = bytes(memoryview(data))
        ask("socket_send", self._fd, host, port, data=content)
        return len(content)

    def send(self, data: Any, flags: int = 0, /) -> int:
        return self._send(data, flags)

    def sendall(self, data: Any, flags: int = 0, /) -> None:
        if isinstance(data, str):
            raise TypeError("a bytes-like object is required, not 'str'")
        until = monotonic() + self._seconds if self._seconds else None
        with memoryview(data) as whole, whole.cast("B") as view:
            done = self._send(view, flags, until)
            while done < len(view):
                done += self._send(view[done:], flags, until)

    def sendto(self, data: Any, *rest: Any) -> int:
        if len(rest) not in (1, 2):
            raise TypeError(f"sendto() takes 2 or 3 arguments ({len(rest) + 1} given)")
        if self._shape[1] == SOCK_STREAM:
            return self._send(data, rest[0] if len(rest) == 2 else 0)
        return self._send_datagram(data, *self._resolve(rest[-1], "sendto"))


def _open(family: int, type: int, paired: bool) -> Any:
    if type & _KIND not in (SOCK_STREAM, SOCK_DGRAM):
        raise _error("EPERM" if type & _KIND == SOCK_RAW else "EPROTONOSUPPORT")
    return ask("socket_open", family, type & _KIND == SOCK_STREAM, paired)


def socketpair(family: int = AF_UNIX, type: int = SOCK_STREAM, proto: int = 0, /) -> Any:
    if family != AF_UNIX:
        raise _error("EOPNOTSUPP")
    return tuple(socket(family, type, proto, number) for number in _open(family, type, True))


def install() -> None:
    scope = vars(_socket)
    pairs = (pair.partition("=") for pair in _CONSTANTS.split())
    scope.update((name, int(number)) for name, _, number in pairs)
    scope.update(
        (name, value)
        for name, value in vars(names).items()
        if name.startswith(("AF_", "SOCK_", "get", "inet_"))
    )
    socket.__module__ = "_socket"
    scope.update(socket=socket, SocketType=socket, socketpair=socketpair, has_ipv6=True)
    scope.update(dup=os.dup, close=os.close)
