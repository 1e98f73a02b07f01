"""The services behind the guest's `_socket` and `_ssl`. None of them waits for a socket."""

from __future__ import annotations

import os
from errno import (
    EACCES,
    EADDRINUSE,
    EADDRNOTAVAIL,
    EAFNOSUPPORT,
    ECONNREFUSED,
    ENETUNREACH,
    ENOTSOCK,
)
from functools import partial
from typing import Any

from anyshell.virtual.kernel import os_error
from anyshell.virtual.kernel.sockets import INET, INET6, UNIX, Address, Socket, loopback_of
from anyshell.virtual.lib.http import TransferError
from anyshell.virtual.lib.net import routes
from anyshell.virtual.wasm.interpreter import Thread

from .descriptors import descriptors
from .services import service


def _socket(thread: Thread, number: int) -> Socket:
    file = thread.process.fd(number)
    if not isinstance(file, Socket):
        raise os_error(ENOTSOCK)
    return file


def _numeric(socket: Socket, host: str, port: int) -> Address:
    address = routes.numeric(str(host))
    if address is None or port not in range(1 << 16):
        raise ValueError
    if ":" in address and socket.family != INET6:
        raise os_error(EAFNOSUPPORT)
    return address, int(port)


def _named(thread: Thread, name: str) -> Address:
    """The address of a Unix socket. One that starts with NUL has no file."""
    if name.startswith("\0"):
        return name, 0
    if not thread.process.access(name, os.W_OK) and thread.process.stat(name):
        raise os_error(EACCES)
    return name, thread.process.stat(name).st_ino


@service
def socket_open(thread: Thread, family: int, is_stream: bool, paired: bool) -> list[int]:
    if family not in (UNIX, INET, INET6):
        raise os_error(EAFNOSUPPORT)
    table = descriptors(thread)
    socket = Socket(loopback_of(thread.process.kernel), int(family), bool(is_stream))
    numbers = [table.add(socket)]
    if paired:
        try:
            numbers.append(table.add(socket.pair()))
        except OSError:
            table.close(numbers[0])
            raise
    return numbers


@service
def socket_state(thread: Thread, number: int) -> tuple[int, bool, bool, Address, Address | None]:
    socket = _socket(thread, number)
    return socket.family, socket.is_stream, socket.callers is not None, socket.local, socket.remote


@service
def socket_error(thread: Thread, number: int) -> None:
    """Raises the error that is waiting, if there is one."""
    socket = _socket(thread, number)
    error, socket.error = socket.error, 0
    if error:
        raise os_error(error)


@service
def socket_bind(
    thread: Thread, number: int, host: str, port: int, only_ipv6: bool, shares_port: bool
) -> None:
    socket = _socket(thread, number)
    socket.only_ipv6, socket.shares_port = bool(only_ipv6), bool(shares_port)
    if socket.family != UNIX:
        if not routes.own_addresses(str(host)):
            raise os_error(EADDRNOTAVAIL)
        host, port = _numeric(socket, host, port)
        return socket.bind((host, port or routes.unnamed_port(thread.process, socket)))
    name = str(host)[:108]
    if not name.startswith("\0"):
        try:
            thread.process.mksocket(name)
        except FileExistsError:
            raise os_error(EADDRINUSE) from None
    socket.bind(_named(thread, name))


@service
def socket_listen(thread: Thread, number: int) -> None:
    _socket(thread, number).listen()


@service
def socket_accept(thread: Thread, number: int) -> tuple[int, Address | None]:
    accepted = _socket(thread, number).accept()
    return descriptors(thread).add(accepted), accepted.remote


@service
def socket_connect(thread: Thread, number: int, host: str, port: int, names: list[str]) -> bool:
    """Whether the answer is still to come."""
    socket = _socket(thread, number)
    if socket.family != UNIX:
        known = [str(name) for name in names[:16]]
        return routes.connect(thread.process, socket, *_numeric(socket, host, port), known)
    address = _named(thread, str(host))
    if not socket.loopback.at(socket, address):
        raise os_error(ECONNREFUSED)
    socket.connect(address)
    return False


@service
def socket_linger(thread: Thread, number: int, resets: bool) -> None:
    _socket(thread, number).resets_on_close = bool(resets)


@service
def socket_receive(
    thread: Thread, number: int, size: int, peek: bool
) -> tuple[bytes, Address | None]:
    return _socket(thread, number).receive(max(0, int(size)), peek=bool(peek))


@service
def socket_send(thread: Thread, number: int, host: str | None, port: int, data: bytes) -> None:
    """One datagram."""
    socket, address = _socket(thread, number), None
    if socket.is_stream:
        raise ValueError
    if host is not None and socket.family == UNIX:
        address = _named(thread, str(host))
    elif host is not None:
        host, port = _numeric(socket, host, port)
        if not (own := routes.own_addresses(host)):
            raise os_error(ENETUNREACH)
        address = own[0], port
    socket.send_datagram(data, address)


@service
def socket_shutdown(thread: Thread, number: int, reading: bool, writing: bool) -> None:
    _socket(thread, number).shutdown(reading=bool(reading), writing=bool(writing))


@service
def last_refusal(thread: Thread) -> str:
    """Why the sandbox has just refused something. It is told once."""
    loopback = loopback_of(thread.process.kernel)
    reason, loopback.last_refusal = loopback.last_refusal, ""
    return reason


@service
def look_up(thread: Thread, host: str, port: int) -> list[str] | None:
    """The addresses of a name, or `None` if it may not be looked up."""
    process, host, port = thread.process, str(host)[:256].lower(), int(port)
    if own := routes.own_addresses(host):
        return own
    client = routes.client_of(process)
    if (reason := routes.refusal(process, host, port)) or client is None:
        routes.tell_caller(process, str(reason))
        return None
    try:
        return thread.waiter.offload(partial(client.addresses, host, port))
    except TransferError as error:
        if error.by_policy:
            routes.tell_caller(process, str(error))
        return None if error.by_policy else []


@service
def read_certificates(thread: Thread, text: str) -> list[tuple[bytes, dict[str, Any]]]:
    from anyshell.virtual.lib.net.certificates import read_pem

    return [(found.der, found.describe()) for found in read_pem(text)]


@service
def verify_certificates(
    thread: Thread, presented: str, trusted: str, host: str | None
) -> tuple[int, str] | None:
    from anyshell.virtual.lib.net.certificates import verify

    return verify(presented, trusted, host)
