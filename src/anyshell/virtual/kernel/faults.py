"""The ways in which a system call or a whole process fails."""

from __future__ import annotations

import os


class Killed(BaseException):
    """Unwinds the stack up to the process `pid`, which a signal has ended.

    Clean up in `finally` and let it pass. The kernel turns it into status 128 + `signal`.
    """

    def __init__(self, pid: int, signal: int) -> None:
        self.pid = pid
        self.signal = signal


class Exit(BaseException):
    """Ends the running process with a status, from any depth."""

    def __init__(self, status: int) -> None:
        self.status = status


class Failure(Exception):
    """Ends the running process with `PROGRAM: message` on its standard error."""

    def __init__(self, message: str, status: int = 1) -> None:
        super().__init__(message)
        self.message = message
        self.status = status


class LimitExceeded(Exception):
    """Ends the running process with status 137, and tells the model which limit it met."""

    def __init__(self, limit: str, detail: str = "") -> None:
        super().__init__(f"{limit} limit exceeded" + (f" ({detail})" if detail else ""))
        self.limit = limit


def os_error(code: int, path: str | None = None) -> OSError:
    """The built-in `OSError` subclass for an errno."""
    error = OSError(code, os.strerror(code))
    if path is not None:
        error.filename = path
    return error
