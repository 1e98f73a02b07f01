"""An HTTP client for the servers on the sandbox's own loopback."""

from __future__ import annotations

import json
import re
import zlib
from collections.abc import Iterator
from time import monotonic
from typing import NamedTuple
from urllib.parse import urlsplit

import h11

from anyshell.virtual.kernel import CHUNK, Process
from anyshell.virtual.kernel.sockets import UNIX, Socket, loopback_of

from ..http import Request, Response, TransferError
from ..streams import decode, encode
from . import records
from .records import ALERT, DATA, HANDSHAKE
from .routes import open_own

_GZIP_OR_ZLIB = 47


class Trust(NamedTuple):
    """How to treat an HTTPS server of the sandbox. The host decides that for the outside."""

    authorities: str | None = ""
    """Certificates in PEM, or `None` to accept any server."""
    own_chain: str = ""


class OwnExchange:
    """One request on one connection."""

    def __init__(self, process: Process, request: Request) -> None:
        self._process = process
        self._request = request
        self._url = urlsplit(request.url)
        self._began = monotonic()
        self._deadline = self._began + request.timeout
        self._http = h11.Connection(h11.CLIENT)
        self._records: bytearray | None = None
        self._size = 0
        self._socket: Socket | None = None

    def close(self) -> None:
        if self._socket is not None:
            self._socket.close()
            self._socket = None

    def connect(self, host: str, port: int, unix_socket: str | None) -> None:
        process = self._process
        try:
            if unix_socket is None:
                self._socket = open_own(process, host, port)
            else:
                self._socket = Socket(loopback_of(process.kernel), UNIX)
                self._socket.connect((unix_socket, process.stat(unix_socket).st_ino))
        except OSError:
            where = f"{self._url.hostname} port {port}"
            message = f"Failed to connect to {where} after 0 ms: Couldn't connect to server"
            raise TransferError(7, message) from None

    def secure(self, trust: Trust) -> None:
        from .certificates import verify

        self._records = bytearray()
        self._write(records.message(HANDSHAKE, name=self._url.hostname, protocols=["http/1.1"]))
        kind, content = self._take_record()
        try:
            chain = str(json.loads(content)["chain"]) if kind == HANDSHAKE else ""
        except (ValueError, LookupError, TypeError):
            chain = ""
        if not chain:
            raise TransferError(35, "SSL connect error: the server refused the handshake")
        if trust.authorities is not None and (
            problem := verify(chain, trust.authorities, self._url.hostname)
        ):
            self._write(records.message(ALERT, reason="TLSV1_ALERT_UNKNOWN_CA"))
            raise TransferError(60, f"SSL certificate problem: {problem[1]}")
        self._write(records.message(HANDSHAKE, chain=trust.own_chain))

    def _wait(self) -> None:
        assert self._socket is not None
        if (now := monotonic()) >= self._deadline:
            spent = f"{(now - self._began) * 1000:.0f} milliseconds"
            raise TransferError(
                28, f"Operation timed out after {spent} with {self._size} bytes received"
            )
        self._process.poll([self._socket], until=self._deadline)

    def _write(self, data: bytes) -> None:
        """It stops early if the server has closed, which may have answered all the same."""
        socket, done = self._socket, 0
        while socket and socket.peer and done < len(data):
            if piece := data[done : done + socket.write_room()]:
                socket.write(piece)
                done += len(piece)
            else:
                self._wait()

    def _read(self) -> bytes:
        assert self._socket is not None
        self._process.check()
        while not self._socket.is_ready or monotonic() >= self._deadline:
            self._wait()
        try:
            return self._socket.read(CHUNK)
        except OSError as error:
            raise TransferError(56, f"Recv failure: {error.strerror}") from None

    def _take_record(self) -> tuple[int, bytes]:
        assert self._records is not None
        try:
            while (found := records.take_record(self._records)) is None:
                if not (data := self._read()):
                    return ALERT, b""
                self._records += data
        except ValueError:
            raise TransferError(35, "SSL routines::wrong version number") from None
        return found

    def _next_event(self) -> object:
        while (event := self._http.next_event()) is h11.NEED_DATA:
            kind, data = (DATA, self._read()) if self._records is None else self._take_record()
            if kind != DATA and data:
                raise TransferError(56, "SSL read: the server refused the client's certificate")
            if not data and self._http.their_state is h11.SEND_RESPONSE:
                raise TransferError(52, "Empty reply from server")
            self._http.receive_data(data)
        return event

    def send(self) -> Response:
        """The response without its body."""
        request, url = self._request, self._url
        headers = [(encode(name), encode(value)) for name, value in request.headers]
        given = {name.lower() for name, _ in headers}
        if b"host" not in given:
            headers.insert(0, (b"Host", encode(url.netloc.rpartition("@")[2])))
        if request.body is not None and not given & {b"content-length", b"transfer-encoding"}:
            headers.append((b"Content-Length", b"%d" % len(request.body)))
        target = encode((url.path or "/") + (url.query and f"?{url.query}"))
        target = re.sub(rb"[^!-~]", lambda found: b"%%%02x" % found[0][0], target)
        try:
            head = h11.Request(method=encode(request.method), target=target, headers=headers)
            events = head, h11.Data(request.body or b""), h11.EndOfMessage()
            data = b"".join(self._http.send(event) or b"" for event in events)
            self._write(data if self._records is None else records.record(DATA, data))
            while not isinstance(found := self._next_event(), h11.Response):
                if isinstance(found, h11.InformationalResponse) and found.status_code == 101:
                    break
        except h11.LocalProtocolError as error:
            raise TransferError(43, f"The request cannot be sent: {error}") from None
        except h11.RemoteProtocolError:
            raise TransferError(1, "Received HTTP/0.9 when not allowed") from None
        return Response(
            found.status_code,
            found.reason.decode("latin-1"),
            [(decode(name), decode(value)) for name, value in found.headers.raw_items()],
            b"",
            found.http_version.decode(),
        )

    def body(self, response: Response) -> Iterator[bytes]:
        """Each piece as it comes."""
        is_packed = self._request.decompress and response.header("content-encoding")
        unpacker = zlib.decompressobj(_GZIP_OR_ZLIB) if is_packed else None
        try:
            while isinstance(event := self._next_event(), h11.Data):
                data = bytes(event.data)
                self._size += len(data)
                if unpacker is None:
                    yield data
                while unpacker is not None and (piece := unpacker.decompress(data, CHUNK)):
                    yield piece
                    data = unpacker.unconsumed_tail
        except h11.RemoteProtocolError:
            length = response.header("content-length")
            left = f"{int(length) - self._size} bytes" if length else "outstanding read data"
            message = f"transfer closed with {left} remaining" + " to read" * bool(length)
            raise TransferError(18, message) from None
        except zlib.error:
            raise TransferError(
                61, "Unrecognized or bad HTTP Content or Transfer-Encoding"
            ) from None
