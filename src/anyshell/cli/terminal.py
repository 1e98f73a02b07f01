"""Connects a sandbox's command to this process's own streams."""

from __future__ import annotations

import os
import stat
import sys
from typing import BinaryIO

from anyshell.sandbox.restricted import RestrictedSandbox
from anyshell.sandbox.results import Stream
from anyshell.sandbox.session import Session


class _ReaderLeft(KeyboardInterrupt):
    """Ends the whole command, where a `BrokenPipeError` would only fail one write in it."""


def _show(stream: Stream, data: bytes) -> None:
    target = sys.stdout if stream == "stdout" else sys.stderr
    try:
        target.buffer.write(data)
        target.buffer.flush()
    except BrokenPipeError:
        raise _ReaderLeft from None


def piped_input() -> BinaryIO | None:
    """Unbuffered, so that a thread may still be reading it when this process ends."""
    if sys.stdin is None or stat.S_ISCHR(os.fstat(0).st_mode):
        return None
    return open(0, "rb", buffering=0, closefd=False)


def run_attached(
    shell: RestrictedSandbox | Session,
    command: str,
    stdin: BinaryIO | None = None,
    timeout: float | None = None,
) -> int:
    """Streams a command's output, and returns its status."""
    try:
        result = shell.run(command, stdin=stdin, timeout=timeout, max_output=0, on_output=_show)
    except _ReaderLeft:
        raise BrokenPipeError from None
    if result.timed_out:
        print(f"anyshell: timed out after {timeout:g} seconds", file=sys.stderr)
    if result.notice:
        print(f"anyshell: {result.notice}", file=sys.stderr)
    return result.exit_code
