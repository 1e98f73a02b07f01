"""Fits output to what a model should read, and keeps the rest where it can search it."""

from __future__ import annotations

import os
from collections import deque
from contextlib import suppress

from anyshell.sandbox.restricted import RestrictedSandbox

from . import terminal

_FILES_KEPT = 8


class Truncator:
    def __init__(self, max_characters: int) -> None:
        self._limit = max_characters
        self._saved: deque[str] = deque()

    def fit(self, sandbox: RestrictedSandbox, data: bytes, omitted: int = 0) -> str:
        """Both ends of `data`, from whose middle the sandbox has already left `omitted` bytes."""
        text = terminal.as_shown(data.decode(errors="replace"))
        if len(text) <= self._limit and not omitted:
            return text
        where = self._save(sandbox, data, omitted)
        room = self._limit - len(_notice(len(text) + omitted, where))
        kept = min(len(text), room if room >= self._limit // 2 else self._limit)
        head, tail = text[: kept // 2], text[len(text) - (kept - kept // 2) :]
        return head + _notice(len(text) - kept + omitted, where) + tail

    def _save(self, sandbox: RestrictedSandbox, data: bytes, omitted: int) -> str:
        path = f"{sandbox.scratch_dir}/anyshell-output/{os.urandom(4).hex()}.txt"
        what = "The whole output is"
        if omitted:
            half = len(data) // 2
            what = f"The first and last {half:,} bytes are"
            data = b"%b\n[%d bytes truncated]\n%b" % (data[:half], omitted, data[half:])
        try:
            sandbox.write_bytes(path, data)
        except OSError as error:
            return f"It could not be saved: {error.strerror}"
        self._saved.append(path)
        if len(self._saved) > _FILES_KEPT:
            with suppress(OSError):
                sandbox.remove(self._saved.popleft())
        return f"{what} in {path}"


def _notice(count: int, where: str) -> str:
    return f"\n[Output truncated: {count} characters omitted. {where} ]\n"
