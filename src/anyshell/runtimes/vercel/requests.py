"""Calls of the SDK, which raises its own errors and those of its HTTP client."""

from __future__ import annotations

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TypeVar

from vercel.sandbox import sync as sdk

from anyshell.errors import SandboxUnavailable

T = TypeVar("T")

NOT_FOUND, STOPPED, _TOO_MANY = 404, 410, 429
_WAITS = (0.25, 1, 2, 4, 8, 15, 30)
_LONGEST_WAIT = 60


@contextmanager
def as_unavailable() -> Iterator[None]:
    try:
        yield
    except (TypeError, SandboxUnavailable):
        raise
    except Exception as error:
        said = str(error) or type(error).__name__
        raise SandboxUnavailable(f"Vercel Sandbox: {said}") from error


def status_of(error: SandboxUnavailable) -> int | None:
    cause = error.__cause__
    return cause.status_code if isinstance(cause, sdk.SandboxApiError) else None


def patiently(request: Callable[[], T], *, repeatable: bool = False) -> T:
    """Waits out a rate limit, and a server's error if doing it twice would be harmless."""
    with as_unavailable():
        for wait in _WAITS:
            try:
                return request()
            except sdk.SandboxApiError as error:
                if error.status_code != _TOO_MANY and not (repeatable and error.status_code >= 500):
                    raise
                asked = error.response.headers.get("retry-after", "")
                time.sleep(min(int(asked), _LONGEST_WAIT) if asked.isdecimal() else wait)
        return request()
