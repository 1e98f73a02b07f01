"""Additions to modules of the standard library. The build makes each end by calling `amend`."""

import os
from typing import Any

from .host import ask

Scope = dict[str, Any]


def _hashlib(scope: Scope) -> None:
    def pbkdf2_hmac(
        hash_name: str, password: bytes, salt: bytes, iterations: int, dklen: int | None = None
    ) -> bytes:
        """PBKDF2 with HMAC, as in RFC 8018."""
        import hmac

        if iterations < 1 or (dklen is not None and dklen < 1):
            raise ValueError("iteration value and key length must be greater than 0.")
        keyed = hmac.new(bytes(password), None, hash_name)
        size = dklen or keyed.digest_size
        key = b""
        while len(key) < size:
            block = bytes(salt) + (len(key) // keyed.digest_size + 1).to_bytes(4, "big")
            mixed = 0
            for _ in range(iterations):
                mac = keyed.copy()
                mac.update(block)
                block = mac.digest()
                mixed ^= int.from_bytes(block)
            key += mixed.to_bytes(keyed.digest_size)
        return key[:size]

    scope["pbkdf2_hmac"] = pbkdf2_hmac


class _PairedSocket:
    """One end of `socket.socketpair()`, the only kind of socket here."""

    def __init__(self, number: int) -> None:
        self._number = number

    def fileno(self) -> int:
        return self._number

    def setblocking(self, blocking: bool) -> None:
        os.set_blocking(self._number, blocking)

    def send(self, data: bytes) -> int:
        return os.write(self._number, data)

    def sendall(self, data: bytes) -> None:
        while data:
            data = data[self.send(data) :]

    def recv(self, size: int) -> bytes:
        return os.read(self._number, size)

    def detach(self) -> int:
        number, self._number = self._number, -1
        return number

    def close(self, *_: object) -> None:
        if self._number >= 0:
            os.close(self.detach())

    def __enter__(self) -> "_PairedSocket":
        return self

    __exit__ = __del__ = close


def _socket(scope: Scope) -> None:
    def socketpair(*_: object) -> tuple[_PairedSocket, ...]:
        return tuple(map(_PairedSocket, ask("pipe", True)))

    scope["socketpair"] = socketpair


def _urllib_request(scope: Scope) -> None:
    # Without ssl it would call https an unknown scheme, when what is missing is the network.
    scope["HTTPHandler"].https_open = scope["HTTPHandler"].http_open


def _resource_tracker(scope: Scope) -> None:
    # The host removes a process's semaphores, so no process has to be started to watch them.
    scope["register"] = scope["unregister"] = scope["ensure_running"] = lambda *_: None
    scope["getfd"] = lambda: scope.setdefault("_null", os.open(os.devnull, os.O_WRONLY))


AMENDMENTS = {
    "hashlib": _hashlib,
    "multiprocessing.resource_tracker": _resource_tracker,
    "socket": _socket,
    "urllib.request": _urllib_request,
}


def amend(scope: Scope) -> None:
    if scope["__name__"] in AMENDMENTS:
        AMENDMENTS[scope["__name__"]](scope)
