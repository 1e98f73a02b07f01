"""Asks the host for what the C library has no function for. `calls.services` answers."""

from json import JSONEncoder
from marshal import loads
from os import read, write
from typing import Any

from .linux import ERRORS

CHANNEL = 1 << 30
"""The descriptor that takes a request. Writing to it returns the size of the answer."""

_encode = JSONEncoder().encode


def ask(service: str, *arguments: object, data: bytes | None = None, about: object = None) -> Any:
    """`about` is the file that an error names."""
    request = _encode([service, arguments]).encode()
    if data is not None:
        request += b"\n" + data
    while True:
        error, answer = loads(read(CHANNEL, write(CHANNEL, request)))
        if error is None:
            return answer
        if error != "EINTR":
            raise OSError(*ERRORS[error], *([] if about is None else [about]))
