"""An HTTP proxy for a sandbox's real programs. Each request goes through `HttpClient`.

It has no socket of its own: it serves byte streams that come over the helper's connection.
"""

from __future__ import annotations

import ssl
from collections import deque
from contextlib import suppress
from ipaddress import ip_address
from threading import Semaphore
from typing import Protocol
from urllib.parse import urlsplit

import h11

from anyshell.sandbox.network import NetworkPolicy, Place
from anyshell.virtual.lib.http import Request, Response, TransferError

from .authority import CERTIFICATE, context_for
from .client import DEFAULT_MAX_BYTES, HttpClient

_HOP_BY_HOP = {
    *("connection", "keep-alive", "proxy-connection", "proxy-authorization", "te", "trailer"),
    *("transfer-encoding", "content-length", "expect", "http2-settings"),
}
_TLS_HANDSHAKE = b"\x16"
_PIECE = 1 << 18
_MOST_AT_ONCE = 16
"""Requests of one sandbox, each of which may hold a whole body in memory."""
_TIMED_OUT = 28


class Duplex(Protocol):
    def receive(self) -> bytes:
        """Empty at the end."""

    def send(self, data: bytes) -> None: ...


class _Tls:
    """The server's side of TLS over another stream, of which `first` has been read."""

    def __init__(self, below: Duplex, context: ssl.SSLContext, first: bytes) -> None:
        self._below = below
        self._incoming, self._outgoing = ssl.MemoryBIO(), ssl.MemoryBIO()
        self._incoming.write(first)
        self._session = context.wrap_bio(self._incoming, self._outgoing, server_side=True)

    def _flush(self) -> None:
        if data := self._outgoing.read():
            self._below.send(data)

    def receive(self) -> bytes:
        while True:
            try:
                return self._session.read(_PIECE)
            except ssl.SSLWantReadError:
                self._flush()
            if not (data := self._below.receive()):
                return b""
            self._incoming.write(data)

    def send(self, data: bytes) -> None:
        self._session.write(data)
        self._flush()

    def close(self) -> None:
        with suppress(ssl.SSLError):  # it would wait for the program's own farewell
            self._session.unwrap()
        self._flush()


def _loopback_address(place: Place) -> str | None:
    with suppress(ValueError):
        address = ip_address("127.0.0.1" if place.host == "localhost" else place.host)
        return str(address) if address.is_loopback else None
    return None


def _authority(place: Place) -> str:
    return f"[{place.host}]:{place.port}" if ":" in place.host else f"{place.host}:{place.port}"


def _failure(status: int, message: str) -> Response:
    """Programs show the reason, or the body, or neither."""
    reason = message.encode("ascii", "backslashreplace").decode()[:500]
    headers = [("Content-Type", "text/plain; charset=utf-8")]
    return Response(status, " ".join(reason.split()), headers, f"{message}\n".encode())


class Proxy:
    def __init__(self, policy: NetworkPolicy) -> None:
        self._client = HttpClient(policy)
        self._largest_body = max(policy.max_bytes or 0, DEFAULT_MAX_BYTES)
        self._turns = Semaphore(_MOST_AT_ONCE)
        self._failures: deque[str] = deque(maxlen=3)
        self._loopback = {
            (address, place.port): _authority(place)
            for place in policy.prefixes
            if (address := _loopback_address(place))
        }
        """The host's own ports that the policy names. Programs connect to those directly."""

    def settings(self) -> dict[str, object]:
        """For the helper's gateway."""
        return {"loopback": list(self._loopback), "authority": CERTIFICATE}

    def notice(self) -> str:
        """What has failed since the last time, as `curl -f` and others would not say."""
        failures = []
        with suppress(IndexError):
            while True:
                failures.append(self._failures.popleft())
        return " ".join(f"{failure}." for failure in dict.fromkeys(failures))

    def serve(self, stream: Duplex, entrance: int) -> None:
        """One connection: to the proxy itself if `entrance` is 0, else to a loopback port."""
        with suppress(h11.ProtocolError, OSError, ValueError, IndexError):
            if entrance:
                self._serve_origin(stream, list(self._loopback.values())[entrance - 1], b"")
            else:
                self._converse(stream, "", b"")

    def _serve_origin(self, stream: Duplex, authority: str, first: bytes) -> None:
        """Even a host that is not allowed gets this far, so that its refusal can be read."""
        if not (first := first or stream.receive()).startswith(_TLS_HANDSHAKE):
            return self._converse(stream, f"http://{authority.removesuffix(':80')}", first)
        secured = _Tls(stream, context_for(urlsplit(f"//{authority}").hostname or ""), first)
        self._converse(secured, f"https://{authority.removesuffix(':443')}", b"")
        secured.close()

    def _converse(self, stream: Duplex, origin: str, first: bytes) -> None:
        parser = h11.Connection(h11.SERVER)
        if first:
            parser.receive_data(first)
        while isinstance(head := _next_event(parser, stream), h11.Request):
            if head.method == b"CONNECT" and not origin:
                stream.send(b"HTTP/1.1 200 OK\r\n\r\n")
                return self._serve_origin(stream, head.target.decode(), parser.trailing_data[0])
            with self._turns:
                response = self._answer(parser, stream, head, origin)
                _reply(parser, stream, response, with_body=head.method != b"HEAD")
            if parser.states != {h11.CLIENT: h11.DONE, h11.SERVER: h11.DONE}:
                return
            parser.start_next_cycle()

    def _answer(
        self, parser: h11.Connection, stream: Duplex, head: h11.Request, origin: str
    ) -> Response:
        target = head.target.decode()
        url = origin + target if target.startswith("/") else target
        try:
            body = self._body(parser, stream)
            return self._client.send(Request(head.method.decode(), url, _headers(head, url), body))
        except TransferError as error:
            self._failures.append(str(error)[:1000])
            status = 403 if error.by_policy else 504 if error.code == _TIMED_OUT else 502
            return _failure(status, str(error))

    def _body(self, parser: h11.Connection, stream: Duplex) -> bytes | None:
        if parser.they_are_waiting_for_100_continue:
            stream.send(parser.send(h11.InformationalResponse(status_code=100, headers=[])))
        body = bytearray()
        while isinstance(event := _next_event(parser, stream), h11.Data):
            body += event.data
            if len(body) > self._largest_body:
                message = f"The request is past the limit of {self._largest_body} bytes"
                raise TransferError(63, message, by_policy=True)
        return bytes(body) or None


def _next_event(parser: h11.Connection, stream: Duplex) -> object:
    while (event := parser.next_event()) is h11.NEED_DATA:
        parser.receive_data(stream.receive())
    return event


def _headers(head: h11.Request, url: str) -> list[tuple[str, str]]:
    """Without those about this connection. A `Host` that names another site stays, to be judged."""
    port = urlsplit(url).netloc.rpartition(":")[2]
    usual = {("host", urlsplit(url).netloc.lower()), ("upgrade", "h2c")}
    usual |= {("host", f"{name}:{port}") for name in ("localhost", "127.0.0.1")}
    usual |= {("host", f"{urlsplit(url).netloc.lower()}:{default}") for default in (80, 443)}
    given = (
        (name.decode(), value.decode(errors="surrogateescape"))
        for name, value in head.headers.raw_items()
    )
    return [
        (name, value)
        for name, value in given
        if name.lower() not in _HOP_BY_HOP and (name.lower(), value.lower()) not in usual
    ]


def _reply(parser: h11.Connection, stream: Duplex, response: Response, *, with_body: bool) -> None:
    headers = [
        (name.encode("latin-1"), value.encode(errors="surrogateescape"))
        for name, value in response.headers
        if name.lower() not in _HOP_BY_HOP
    ]
    body = response.body if with_body else b""
    length = str(len(body)) if with_body else response.header("content-length")
    if length is not None and response.status not in (204, 304):
        headers.append((b"Content-Length", length.encode()))
    reason = response.reason.encode("latin-1")
    pending = parser.send(h11.Response(status_code=response.status, reason=reason, headers=headers))
    for start in range(0, len(body), _PIECE):
        stream.send(pending + parser.send(h11.Data(body[start : start + _PIECE])))
        pending = b""
    if pending := pending + parser.send(h11.EndOfMessage()):
        stream.send(pending)
