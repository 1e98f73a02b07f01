"""Ports on the sandbox's loopback whose connections are carried to the client, which judges them.

The client sends an `accept` request. It is answered with STARTED, which names the port's place in
the list, when a program connects. From then on that stream carries the connection's bytes.
"""

from __future__ import annotations

import os
import socket
from collections import deque
from functools import partial
from typing import TYPE_CHECKING, Any

from . import wire
from .loop import Loop, Outlet

if TYPE_CHECKING:
    from collections.abc import Callable

_PROXY_VARIABLES = ("http_proxy", "https_proxy", "HTTP_PROXY", "HTTPS_PROXY")
_TRUST_VARIABLES = (
    *("SSL_CERT_FILE", "CURL_CA_BUNDLE", "REQUESTS_CA_BUNDLE", "PIP_CERT", "GIT_SSL_CAINFO"),
    *("NODE_EXTRA_CA_CERTS", "CARGO_HTTP_CAINFO", "AWS_CA_BUNDLE", "DENO_CERT"),
    "npm_config_cafile",  # one in npm's own settings would override Node's
)


class Tunnel:
    """One connection of a program's."""

    def __init__(self, loop: Loop, stream: int, forget: Callable[[int], object]) -> None:
        self._loop, self._stream, self._forget = loop, stream, forget
        self._socket: socket.socket | None = None
        self._in_flight = 0
        self._at_end = False

    def _send(self, kind: int, payload: bytes = b"") -> None:
        self._loop.send(kind, self._stream, payload)

    def carry(self, connection: socket.socket, entrance: int) -> None:
        connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self._socket = connection
        receipts = wire.Receipts(self._send)
        self._outlet = Outlet(self._loop, os.dup(connection.fileno()), receipts.consumed)
        self._send(wire.STARTED, wire.encode(entrance))
        self._loop.watch(connection.fileno(), self._read)

    def _read(self) -> None:
        assert self._socket is not None
        try:
            data = self._socket.recv(wire.CHUNK)
        except BlockingIOError:
            return
        except OSError:
            data = b""
        self._send(wire.DATA if data else wire.END, data)
        self._at_end = not data
        self._in_flight += wire.cost(data)
        if self._at_end or self._in_flight >= wire.WINDOW:
            self._loop.forget(self._socket.fileno())

    def receive(self, kind: int, payload: bytes) -> None:
        if self._socket is None:
            return
        if kind == wire.DATA:
            self._outlet.write(payload)
        elif kind == wire.ACK:
            self._in_flight -= wire.decode(payload)
            if not self._at_end:
                self._loop.watch(self._socket.fileno(), self._read)
        elif kind == wire.CANCEL:
            self._loop.forget(self._socket.fileno())
            self._socket.close()
            self._outlet.close()
            self._forget(self._stream)


class Gateway:
    def __init__(self, loop: Loop, settings: dict[str, Any]) -> None:
        self._loop = loop
        self._waiting: deque[Tunnel] = deque()
        proxy = socket.create_server(("127.0.0.1", 0), backlog=1024)
        self._listeners = {proxy: 0}
        direct = "localhost,127.0.0.1,::1,0.0.0.0"
        for entrance, address in enumerate(settings["gateway"]["loopback"], 1):
            family = socket.AF_INET6 if ":" in address[0] else socket.AF_INET
            try:
                self._listeners[socket.create_server(tuple(address), family=family)] = entrance
            except OSError:
                direct = ""  # a port below 1024, say: then the proxy is the only way to it
        self.env = dict.fromkeys(_PROXY_VARIABLES, f"http://127.0.0.1:{proxy.getsockname()[1]}")
        self.env.update(no_proxy=direct, NO_PROXY=direct, NODE_USE_ENV_PROXY="1")
        authority = f"{settings['state_dir']}/authority.pem"
        with open(authority, "w") as file:
            file.write(settings["gateway"]["authority"])
        self.env.update(dict.fromkeys(_TRUST_VARIABLES, authority))

    def accept(self, tunnel: Tunnel) -> None:
        self._waiting.append(tunnel)
        for listener in self._listeners:
            listener.setblocking(False)
            self._loop.watch(listener.fileno(), partial(self._connected, listener))

    def _connected(self, listener: socket.socket) -> None:
        try:
            connection = listener.accept()[0]
        except OSError:
            return
        self._waiting.popleft().carry(connection, self._listeners[listener])
        if not self._waiting:
            for idle in self._listeners:
                self._loop.forget(idle.fileno())

    def close(self) -> None:
        for listener in self._listeners:
            self._loop.forget(listener.fileno())
            listener.close()
