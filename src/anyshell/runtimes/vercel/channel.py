"""A process in a Vercel sandbox as byte pipes. The service carries output only as text."""

from __future__ import annotations

import subprocess
from base64 import b64decode
from collections.abc import Iterator
from contextlib import suppress
from queue import SimpleQueue
from threading import Thread

from vercel.sandbox import sync as sdk

from anyshell.errors import SandboxUnavailable
from anyshell.runtimes.processes.transport import Channel
from anyshell.sandbox.results import Stream

from .requests import as_unavailable, patiently

PULSE = 20.0
# Each read of the program's output becomes one line of base64. The dots, which decoding drops, are
# for the SDK: it gives up on a log stream that is cut three times without new output.
_AS_TEXT = """
as_text() { while line=$(dd bs=1048576 count=1 2>/dev/null | base64 -w0) && [ -n "$line" ]
  do echo "$line"; done; }
while sleep "$0" >/dev/null; printf .; do :; done </dev/null 2>/dev/null &
{ "$@" 2>&1 >&3 3>&- | as_text >&2 3>&-; } 3>&1 | as_text
kill $!
"""


class VercelChannel(Channel):
    def __init__(self, session: sdk.SyncSandboxRuntimeSession, argv: list[str]) -> None:
        arguments = ["-c", _AS_TEXT, f"{PULSE:g}", *argv]
        process = patiently(lambda: session.create_process("sh", arguments, stdin=subprocess.PIPE))
        assert process.stdin and process.stdout and process.stderr
        self._stdin = process.stdin
        self._received: SimpleQueue[tuple[Stream, bytes] | None] = SimpleQueue()
        self._open = 2
        self._closed = False
        for stream, lines in (("stdout", process.stdout), ("stderr", process.stderr)):
            Thread(
                target=self._read, args=(stream, lines), name="anyshell-logs", daemon=True
            ).start()

    def _read(self, stream: Stream, lines: Iterator[str]) -> None:
        decode = _decoded if stream == "stderr" else b64decode
        try:
            for line in lines:
                if not self._closed and (data := decode(line)):
                    self._received.put((stream, data))
        except Exception as error:
            self._received.put(("stderr", str(error).encode()))
        self._received.put(None)

    def send(self, data: bytes) -> None:
        with as_unavailable(), suppress(BrokenPipeError):  # the end of its output follows
            self._stdin.write(data)

    def close_input(self) -> None:
        with suppress(SandboxUnavailable), as_unavailable():
            self._stdin.close()

    def receive(self) -> tuple[Stream, bytes] | None:
        while self._open and not self._closed:
            if received := self._received.get():
                return received
            self._open -= 1
        return None

    def close(self, patience: float = 0) -> None:
        if not self._closed:
            self._closed = True
            self._received.put(None)
            self.close_input()


def _decoded(line: str) -> bytes:
    """The shell's own complaints, as of a missing `base64`, come as they are."""
    try:
        return b64decode(line.strip(), validate=True)
    except ValueError:
        return line.encode()
