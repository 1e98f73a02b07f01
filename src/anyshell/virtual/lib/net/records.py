"""What stands in for TLS on a socket of the sandbox, where there is nobody to hide from.

A record is a byte for its kind, its length in eight hexadecimal digits, and its content. The
client's greeting, the server's answer and the client's certificates are JSON. An empty alert
closes the connection. The guest's `_ssl` speaks the same.
"""

from __future__ import annotations

import json
from typing import Any

ALERT, HANDSHAKE, DATA = 0x15, 0x16, 0x17
_HEADER = 9
_LONGEST = 1 << 20


def record(kind: int, content: bytes) -> bytes:
    pieces = (content[start : start + _LONGEST] for start in range(0, len(content) or 1, _LONGEST))
    return b"".join(b"%c%08x%b" % (kind, len(piece), piece) for piece in pieces)


def message(kind: int, **fields: Any) -> bytes:
    """The line breaks make a plain HTTP server answer, as it would a real greeting."""
    return record(kind, json.dumps(fields).encode() + b"\r\n\r\n")


def take_record(buffer: bytearray) -> tuple[int, bytes] | None:
    """Removes the first one, if it is whole. Raises `ValueError` for what is no record."""
    if buffer and buffer[0] not in (ALERT, HANDSHAKE, DATA):
        raise ValueError("wrong version number")
    if len(buffer) < _HEADER:
        return None
    end = _HEADER + int(buffer[1:_HEADER], 16)
    if not _HEADER <= end <= _HEADER + _LONGEST:
        raise ValueError("wrong version number")
    if len(buffer) < end:
        return None
    found = buffer[0], bytes(buffer[_HEADER:end])
    del buffer[:end]
    return found
