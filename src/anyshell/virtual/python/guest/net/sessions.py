"""One TLS connection, in the records that the host's `lib/net/records.py` describes.

Real TLS to the outside is the host's work: it has to read each request to judge it.
"""

import json
import weakref
from typing import Any, NamedTuple

from ..host import ask
from .sockets import socket

CERT_NONE, CERT_OPTIONAL, CERT_REQUIRED = range(3)
_ALERT, _HANDSHAKE, _DATA = 0x15, 0x16, 0x17
_HEADER = 9
_PIECE = 1 << 16
_ALERTS = {10: "SSLV3_ALERT_CERTIFICATE_EXPIRED"} | dict.fromkeys(
    (9, 62, 64), "SSLV3_ALERT_BAD_CERTIFICATE"
)
_CIPHER = ("TLS_AES_256_GCM_SHA384", "TLSv1.3", 256)


class SSLError(OSError):
    __module__ = "ssl"
    library: str | None = None
    reason: str | None = None

    def __str__(self) -> str:
        return self.strerror if isinstance(self.strerror, str) else str(self.args)


class SSLCertVerificationError(SSLError, ValueError):
    __module__ = "ssl"


class SSLZeroReturnError(SSLError):
    __module__ = "ssl"


class SSLWantReadError(SSLError):
    __module__ = "ssl"


class SSLWantWriteError(SSLError):
    __module__ = "ssl"


class SSLSyscallError(SSLError):
    __module__ = "ssl"


class SSLEOFError(SSLError):
    __module__ = "ssl"


def failure(reason: str) -> SSLError:
    error = SSLError(1, f"[SSL: {reason}] {reason.lower().replace('_', ' ')}")
    error.library, error.reason = "SSL", reason
    return error


def _distrust(number: int, why: str) -> SSLError:
    reason = "CERTIFICATE_VERIFY_FAILED"
    error = SSLCertVerificationError(1, f"[SSL: {reason}] certificate verify failed: {why}")
    vars(error).update(library="SSL", reason=reason, verify_code=number, verify_message=why)
    return error


class MemoryBIO:
    def __init__(self) -> None:
        self._data = bytearray()
        self._ended = False

    pending = property(lambda self: len(self._data))
    eof = property(lambda self: self._ended and not self._data)

    def read(self, size: int = -1, /) -> bytes:
        data = bytes(self._data if size < 0 else self._data[:size])
        del self._data[: len(data)]
        return data

    def write(self, data: Any, /) -> int:
        if self._ended:
            raise SSLError("cannot write() after write_eof()")
        with memoryview(data) as view:
            self._data += view
            return view.nbytes

    def write_eof(self) -> None:
        self._ended = True


class Certificate(NamedTuple):
    der: bytes
    facts: dict[str, Any]

    def public_bytes(self, format: int = 2) -> bytes:
        return self.der

    def get_info(self) -> dict[str, Any]:
        return self.facts


class _SSLSocket:
    session = None
    session_reused = False

    def __init__(
        self,
        context: Any,
        server_side: bool,
        server_hostname: str | None,
        owner: Any,
        sock: socket | None,
        buffers: tuple[MemoryBIO, MemoryBIO] | None,
    ) -> None:
        self.context = context
        self.server_side = server_side
        self.server_hostname = server_hostname
        self._owner = owner and weakref.ref(owner)
        self._socket: Any = sock and weakref.proxy(sock)
        self._incoming, self._outgoing = buffers or (MemoryBIO(), MemoryBIO())
        self._plain = bytearray()
        self._peer: dict[str, Any] = {}
        self._protocol: str | None = None
        self._has_greeted = self._is_open = self._has_closed = self._peer_has_closed = False
        self._unfinished_write = 0

    # Records

    def _put(self, kind: int, content: Any) -> None:
        if isinstance(content, dict):
            content = json.dumps(content).encode() + b"\r\n\r\n"
        self._outgoing.write(b"%c%08x%b" % (kind, len(content), content))

    def _flush(self) -> None:
        unsent = self._outgoing._data
        while unsent and self._socket is not None:
            try:
                del unsent[: socket.send(self._socket, bytes(unsent))]
            except BlockingIOError:
                raise SSLWantWriteError(3, "The operation did not complete (write)") from None

    def _need(self, size: int) -> bytearray:
        """It takes no more than that from a socket, which so stays readable for `select`."""
        data = self._incoming._data
        while len(data) < size:
            more = None if not self._incoming._ended else b""
            if self._socket is not None:
                try:
                    more = socket.recv(self._socket, size - len(data))
                except BlockingIOError:
                    pass
                except TimeoutError:
                    what = "read" if self._is_open else "handshake"
                    raise TimeoutError(f"The {what} operation timed out") from None
            if more is None:
                raise SSLWantReadError(2, "The operation did not complete (read)")
            if not more:
                raise SSLEOFError(8, "EOF occurred in violation of protocol")
            data += more
        return data

    def _take(self) -> tuple[int, bytes]:
        data = self._need(_HEADER)
        if data[0] not in (_ALERT, _HANDSHAKE, _DATA):
            raise failure("HTTP_REQUEST" if self.server_side else "WRONG_VERSION_NUMBER")
        self._need(end := _HEADER + int(data[1:_HEADER], 16))
        kind, content = data[0], self._incoming.read(end)[_HEADER:]
        if kind == _ALERT and content:
            alert = json.loads(content)
            if "certificate" in alert:
                raise _distrust(20, alert["certificate"].rpartition("verify failed: ")[2])
            raise failure(alert["reason"])
        self._peer_has_closed |= kind == _ALERT
        return kind, content

    def _take_message(self) -> Any:
        kind, content = self._take()
        if kind != _HANDSHAKE:
            raise failure("UNEXPECTED_MESSAGE")
        return json.loads(content)

    def _refuse(self, alert: str, error: SSLError) -> SSLError:
        self._put(_ALERT, {"reason": alert})
        self._flush()
        return error

    # The handshake

    def do_handshake(self) -> None:
        if not self._is_open:
            if not self._has_greeted:
                self._answer(self._take_message()) if self.server_side else self._greet()
                self._has_greeted = True
            self._flush()
            self._peer = self._take_message()
            self._verify()
            if not self.server_side:
                self._protocol = self._peer["protocol"]
                self._put(_HANDSHAKE, {"chain": self.context._chain * self._peer.get("asks", 0)})
            self._is_open = True
            self._flush()

    def _greet(self) -> None:
        self._put(_HANDSHAKE, {"name": self.server_hostname, "protocols": self.context._protocols})

    def _answer(self, greeting: dict[str, Any]) -> None:
        callback, owner = self.context.sni_callback, self._owner and self._owner()
        if callback is not None and callback(owner, greeting["name"], self.context) is not None:
            raise self._refuse("TLSV1_UNRECOGNIZED_NAME", failure("CALLBACK_FAILED"))
        context = self.context
        if not context._chain:
            raise self._refuse("SSLV3_ALERT_HANDSHAKE_FAILURE", failure("NO_SHARED_CIPHER"))
        shared = (name for name in context._protocols if name in greeting["protocols"])
        self._protocol = next(shared, None)
        asks = context.verify_mode != CERT_NONE
        self._put(_HANDSHAKE, {"chain": context._chain, "protocol": self._protocol, "asks": asks})

    def _verify(self) -> None:
        context = self.context
        if context.verify_mode == CERT_NONE or self._peer.get("outside"):
            return
        if self.server_side and not self._peer["chain"]:
            if context.verify_mode == CERT_OPTIONAL:
                return
            error = failure("PEER_DID_NOT_RETURN_A_CERTIFICATE")
            raise self._refuse("TLSV13_ALERT_CERTIFICATE_REQUIRED", error)
        host = self.server_hostname if context.check_hostname else None
        if problem := ask("verify_certificates", self._peer["chain"], context._trusted, host):
            raise self._refuse(
                _ALERTS.get(problem[0], "TLSV1_ALERT_UNKNOWN_CA"), _distrust(*problem)
            )

    # Data

    def read(self, size: int, buffer: Any = None, /) -> bytes | int:
        if size < 0 and buffer is None:
            raise ValueError("size should not be negative")
        self.do_handshake()
        while not (self._plain or self._peer_has_closed) and (size or buffer is not None):
            self._plain += self._take()[1]
        if not self._plain and self._peer_has_closed and self._has_closed:
            raise SSLZeroReturnError(6, "TLS/SSL connection has been closed (EOF)")
        if buffer is None:
            data = bytes(self._plain[:size])
            del self._plain[:size]
            return data
        with memoryview(buffer) as whole, whole.cast("B") as view:
            count = min(size if size > 0 else len(view), len(view), len(self._plain))
            view[:count] = self._plain[:count]
        del self._plain[:count]
        return count

    def write(self, data: Any, /) -> int:
        """After `SSLWantWriteError`, the caller comes again with the same data."""
        self.do_handshake()
        with memoryview(data) as whole, whole.cast("B") as view:
            if not self._unfinished_write:
                for start in range(0, len(view), _PIECE):
                    self._put(_DATA, view[start : start + _PIECE])
                self._unfinished_write = len(view)
        self._flush()
        written, self._unfinished_write = self._unfinished_write, 0
        return written

    def pending(self) -> int:
        return len(self._plain)

    def shutdown(self) -> Any:
        if not self._has_closed:
            self._has_closed = True
            self._put(_ALERT, b"")
        self._flush()
        while not self._peer_has_closed:
            self._plain += self._take()[1]
        return self._socket and self._owner()

    # Facts

    def get_unverified_chain(self) -> list[Certificate]:
        return [Certificate(*it) for it in ask("read_certificates", self._peer.get("chain", ""))]

    get_verified_chain = get_unverified_chain

    def getpeercert(self, der: bool = False, /) -> Any:
        if not self._is_open:
            raise ValueError("handshake not done yet")
        if self._peer.get("outside"):  # the host checks the name, and keeps the certificate
            return None if der else {"subjectAltName": (("DNS", self.server_hostname),)}
        if not self._peer["chain"]:
            return None
        leaf = self.get_unverified_chain()[0]
        return leaf.der if der else leaf.facts if self.context.verify_mode != CERT_NONE else {}

    def version(self) -> str | None:
        return _CIPHER[1] if self._is_open else None

    def cipher(self) -> tuple[str, str, int] | None:
        return _CIPHER if self._is_open else None

    def shared_ciphers(self) -> list[tuple[str, str, int]] | None:
        return [_CIPHER] if self.server_side else None

    def selected_alpn_protocol(self) -> str | None:
        return self._protocol

    def compression(self) -> None:
        return None

    def get_channel_binding(self, cb_type: str = "tls-unique") -> None:
        return None

    def verify_client_post_handshake(self) -> None:
        raise failure("EXTENSION_NOT_RECEIVED")
