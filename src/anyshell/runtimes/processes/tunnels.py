"""The client's end of the helper's gateway: it takes connections and hands them to the proxy."""

from __future__ import annotations

from contextlib import suppress
from threading import Semaphore, Thread
from typing import TYPE_CHECKING

from anyshell.errors import SandboxUnavailable
from anyshell.runtimes.helper import wire

from .connection import Connection, Stream

if TYPE_CHECKING:
    from anyshell.runtimes.network.proxy import Proxy

_MOST_CONNECTIONS = 128
"""Of one sandbox. Each takes a thread, and further ones wait in the sandbox."""


class _Tunnel:
    def __init__(self, stream: Stream) -> None:
        self._stream = stream

    def receive(self) -> bytes:
        kind, payload = self._stream.wait()
        return payload if kind == wire.DATA else b""

    def send(self, data: bytes) -> None:
        if not all(self._stream.send(wire.DATA, piece) for piece in wire.pieces(data)):
            raise BrokenPipeError


def serve(connection: Connection, proxy: Proxy) -> None:
    """In the background, for as long as the connection lasts."""
    room = Semaphore(_MOST_CONNECTIONS)

    def carry(stream: Stream, entrance: int) -> None:
        try:
            with suppress(SandboxUnavailable):
                proxy.serve(_Tunnel(stream), entrance)
        finally:
            stream.cancel()
            room.release()

    def accept() -> None:
        with suppress(SandboxUnavailable, OSError, ValueError):
            while room.acquire():
                stream = connection.open({"operation": "accept"})
                arguments = stream, int(stream.wait()[1])
                Thread(target=carry, args=arguments, name="anyshell-proxy", daemon=True).start()

    Thread(target=accept, name="anyshell-gateway", daemon=True).start()
