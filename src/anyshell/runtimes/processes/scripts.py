"""Talking to a far `sh`: scripts go in on its input, and records come back amid its output."""

from __future__ import annotations

import os

from anyshell.sandbox.execution import to_bytes

READ_SCRIPT = 'IFS= read -r line && eval "$(printf %b "$line")"'
"""Runs one line of input and leaves the rest. So no script, and no secret, is in any argv."""
SHELL = ["sh", "-c", READ_SCRIPT]

_ESCAPES = {byte: f"\\0{byte:03o}" for byte in [*range(32), ord("\\"), *range(127, 256)]}
_LONGEST_RECORD = 1 << 16


def as_line(script: str) -> bytes:
    return to_bytes(script).decode("latin-1").translate(_ESCAPES).encode() + b"\n"


def set_mark(mark: str) -> str:
    """Marks the shell and what it starts from now on: see `helper.descendants`. dash says -w."""
    return f"\\command ulimit -S -x {mark} || \\command ulimit -S -w {mark} || :"


class Token:
    """Sets a record apart from output. It is random, and never spelt out in a script."""

    def __init__(self) -> None:
        self._digits = os.urandom(12).hex()
        self.bytes = b"\x1e" + self._digits.encode()

    def print(self, word: str) -> str:
        """A command that prints a shell word as a record, in one write."""
        return f"\\command printf '\\036%s%s\\000' {self._digits} {word}"


class Splitter:
    """Takes the records out of one stream."""

    def __init__(self, token: Token) -> None:
        self._token = token.bytes
        self._held = b""

    def feed(self, data: bytes) -> list[bytes | str]:
        """Output as bytes and records as text, in order. What may begin a record is held back."""
        data, self._held = self._held + data, b""
        token = self._token
        parts: list[bytes | str] = []
        while True:
            start = data.find(token)
            end = data.find(b"\0", start) if start >= 0 else -1
            if end < 0:
                break
            parts += [data[:start]] * bool(start)
            parts.append(data[start + len(token) : end].decode("utf-8", "surrogateescape"))
            data = data[end + 1 :]
        if start < 0:
            start = data.rfind(token[:1], -len(token))
            start = start if token.startswith(data[start:]) else -1
        if start >= 0 and len(data) - start < _LONGEST_RECORD:
            data, self._held = data[:start], data[start:]
        return [*parts, data] if data else parts

    def flush(self) -> bytes:
        held, self._held = self._held, b""
        return held
