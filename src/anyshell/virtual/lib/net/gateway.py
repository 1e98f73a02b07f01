"""The far end of a socket that was connected to the outside.

No byte that a program writes leaves as it is. The gateway reads HTTP requests, and gives each to
the client that also serves curl, so one policy judges both.
"""

from __future__ import annotations

from collections.abc import Callable
from errno import EACCES, ECONNREFUSED, ECONNRESET, EHOSTUNREACH, EPROTO, ETIMEDOUT
from functools import partial
from threading import Thread
from typing import TypeVar
from urllib.parse import urlsplit

import h11

from anyshell.virtual.kernel import CHUNK, Process
from anyshell.virtual.kernel.sockets import Socket

from ..http import Client, Request, Response, TransferError
from ..streams import encode
from . import records
from .records import ALERT, DATA, HANDSHAKE
from .routes import numeric, tell_caller

T = TypeVar("T")

_ERRORS = {6: EHOSTUNREACH, 7: ECONNREFUSED, 28: ETIMEDOUT}
_BAD_CERTIFICATE = 60
_OF_ONE_HOP = ("connection", "keep-alive", "content-length", "transfer-encoding")
_MOST_AT_ONCE = 256
_ONLY_HTTP = "only HTTP/1.1 requests leave this sandbox, with or without TLS"


class Gateway:
    def __init__(self, process: Process, socket: Socket, names: list[str]) -> None:
        """`names` are those by which a request may call the host."""
        self._process = process
        self._client: Client = process.kernel.options["network"]
        self._socket = socket
        self._names = [numeric(name) or name.lower() for name in names]
        self._http = h11.Connection(h11.SERVER)
        self._is_secure: bool | None = None
        self._records = bytearray()
        self._head: h11.Request | None = None
        self._body = bytearray()
        self._unsent = bytearray()
        self._held = 0
        self._is_pumping = self._is_waiting = self._is_closing = False
        socket.on_change = self._pump

    def open(self) -> None:
        """The program's connection stands once the host has reached the server."""

        def conclude(outcome: TransferError | None) -> None:
            if outcome is not None and outcome.by_policy:
                tell_caller(self._process, str(outcome))
            self._socket.answer(0 if outcome is None else _ERRORS.get(outcome.code, ECONNREFUSED))
            if outcome is not None:
                self._fail(0)

        self._socket.is_answering = False
        self._start(partial(self._client.reach, self._names[0], self._socket.local[1]), conclude)

    def _start(self, work: Callable[[], T], conclude: Callable[[T | TransferError], None]) -> None:
        """Does `work` on a thread of the host, while the sandbox carries on."""
        loopback = self._socket.loopback
        if loopback.requests_out >= _MOST_AT_ONCE:
            reason = f"at most {_MOST_AT_ONCE} requests may be out at once"
            return conclude(TransferError(7, reason, by_policy=True))

        def run() -> None:
            outcome: T | TransferError = TransferError(56, "The transfer failed")
            try:
                outcome = work()
            except TransferError as error:
                outcome = error
            finally:
                with loopback.turn:
                    loopback.requests_out -= 1
                    self._is_waiting = False
                    if self._socket.references:
                        conclude(outcome)
                        self._pump()

        Thread(target=run, name="anyshell-gateway", daemon=True).start()
        loopback.requests_out += 1
        self._is_waiting = True

    def _pump(self) -> None:
        """Runs whenever the program has written, read or closed."""
        if self._is_pumping or not self._socket.references:
            return
        self._is_pumping = True
        try:
            while self._socket.references and self._step():
                pass
        except (h11.ProtocolError, ValueError):
            self._fail(EPROTO, _ONLY_HTTP)
        except OSError as error:
            self._fail(error.errno or ECONNRESET)
        finally:
            self._is_pumping = False

    def _step(self) -> bool:
        """Whether there may be more to do at once."""
        socket = self._socket
        if socket.peer is None and not socket.is_ready:
            self._fail(0)
        elif self._unsent:
            if socket.peer is None:
                self._fail(0)
            elif piece := bytes(self._unsent[: socket.write_room()]):
                del self._unsent[: len(piece)]
                self._hold()
                socket.write(piece)
                return True
        elif self._is_closing:
            self._fail(0)
        elif not self._is_waiting:
            event = self._http.next_event()
            if event is not h11.NEED_DATA:
                self._handle(event)
            elif socket.is_ready:
                self._receive(socket.read(CHUNK))
            else:
                return False
            return True
        return False

    def _hold(self) -> None:
        size = len(self._unsent) + len(self._body)
        self._socket.loopback.charge(size - self._held)
        self._held = size

    def _fail(self, error: int, reason: str = "") -> None:
        if reason:
            tell_caller(self._process, reason)
        self._unsent.clear()
        self._body.clear()
        self._hold()
        self._socket.abort(error)

    def _receive(self, data: bytes) -> None:
        if self._is_secure is None:
            self._is_secure = data[:1] == bytes([HANDSHAKE])
        if not data:
            self._is_closing = True
        elif not self._is_secure:
            self._http.receive_data(data)
        else:
            self._records += data
            while found := records.take_record(self._records):
                kind, content = found
                if kind == DATA and content:
                    self._http.receive_data(content)
                elif kind == HANDSHAKE and b'"protocols"' in content:
                    protocol = "http/1.1" if b'"http/1.1"' in content else None
                    self._unsent += records.message(HANDSHAKE, outside=True, protocol=protocol)
                elif kind == ALERT:
                    self._finish()

    def _handle(self, event: object) -> None:
        if isinstance(event, h11.Request):
            self._head = event
            if self._http.they_are_waiting_for_100_continue:
                self._emit(h11.InformationalResponse(status_code=100, headers=[]))
        elif isinstance(event, h11.Data):
            self._body += event.data
            self._hold()
        elif isinstance(event, h11.EndOfMessage):
            self._send_out()
        else:
            self._finish()

    def _emit(self, *events: h11.Event) -> None:
        data = b"".join(self._http.send(event) or b"" for event in events)
        self._unsent += records.record(DATA, data) if self._is_secure else data

    def _finish(self) -> None:
        if self._is_secure and not self._is_closing:
            self._unsent += records.record(ALERT, b"")
        self._is_closing = True

    def _request(self) -> Request | None:
        """`None` if it names another host than the one that was connected to."""
        head, port = self._head, self._socket.local[1]
        assert head is not None
        if not head.target.startswith(b"/"):
            raise ValueError
        headers = [
            (name.decode(), value.decode(errors="surrogateescape"))
            for name, value in head.headers.raw_items()
        ]
        lower = {name.lower(): value for name, value in headers}
        host = urlsplit(f"//{lower.get('host', '')}").hostname or self._names[0]
        if (numeric(host) or host) not in self._names:
            return None
        scheme, usual = ("https", 443) if self._is_secure else ("http", 80)
        origin = (f"[{host}]" if ":" in host else host) + (f":{port}" if port != usual else "")
        return Request(
            head.method.decode(),
            f"{scheme}://{origin}{head.target.decode()}",
            [it for it in headers if it[0].lower() not in ("host", "expect", *_OF_ONE_HOP)],
            bytes(self._body) if self._body or "content-length" in lower else None,
        )

    def _send_out(self) -> None:
        if (request := self._request()) is None:
            return self._fail(EACCES, "the Host header cannot be set in this sandbox")
        self._body.clear()
        self._start(partial(self._client.send, request), partial(self._conclude, request))

    def _conclude(self, request: Request, outcome: Response | TransferError) -> None:
        if isinstance(outcome, Response):
            try:
                self._answer(request, outcome)
            except (h11.ProtocolError, OSError):
                return self._fail(
                    ECONNRESET, f"the response from {request.url} cannot be passed on"
                )
        elif outcome.code == _BAD_CERTIFICATE and self._is_secure:
            self._unsent += records.message(ALERT, certificate=str(outcome))
            self._is_closing = True
        elif outcome.by_policy:
            self._fail(EACCES, str(outcome))
        else:
            self._fail(_ERRORS.get(outcome.code, ECONNRESET))

    def _answer(self, request: Request, response: Response) -> None:
        has_body = request.method != "HEAD" and response.status not in (204, 304)
        length = str(len(response.body)) if has_body else response.header("content-length")
        headers = [it for it in response.headers if it[0].lower() not in _OF_ONE_HOP]
        if length is not None:
            headers.append(("Content-Length", length))
        head = h11.Response(
            status_code=response.status,
            reason=response.reason.encode("latin-1"),
            headers=[(encode(name), encode(value)) for name, value in headers],
        )
        self._emit(head, h11.Data(response.body if has_body else b""), h11.EndOfMessage())
        self._hold()
        if self._http.our_state is h11.DONE and self._http.their_state is h11.DONE:
            self._http.start_next_cycle()
        else:
            self._finish()
