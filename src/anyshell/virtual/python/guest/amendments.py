"""Additions to modules of the standard library. The build makes each end by calling `amend`."""

import os
from errno import EACCES, ECONNREFUSED, EHOSTUNREACH
from typing import Any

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


def _urllib_request(scope: Scope) -> None:
    handler = scope["AbstractHTTPHandler"]
    usual = handler.do_open

    def do_open(self: Any, *arguments: Any, **options: Any) -> Any:
        # The host connects only once it has the request, so these come with the response.
        try:
            return usual(self, *arguments, **options)
        except OSError as error:
            if error.errno in (EACCES, ECONNREFUSED, EHOSTUNREACH) or hasattr(error, "verify_code"):
                raise scope["URLError"](error) from None
            raise

    handler.do_open = do_open


def _resource_tracker(scope: Scope) -> None:
    # The host removes a process's semaphores, so no process has to be started to watch them.
    scope["register"] = scope["unregister"] = scope["ensure_running"] = lambda *_: None
    scope["getfd"] = lambda: scope.setdefault("_null", os.open(os.devnull, os.O_WRONLY))


AMENDMENTS = {
    "hashlib": _hashlib,
    "multiprocessing.resource_tracker": _resource_tracker,
    "urllib.request": _urllib_request,
}


def amend(scope: Scope) -> None:
    if scope["__name__"] in AMENDMENTS:
        AMENDMENTS[scope["__name__"]](scope)
