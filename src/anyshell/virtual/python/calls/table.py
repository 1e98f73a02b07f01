"""Declares host calls."""

from __future__ import annotations

from collections.abc import Callable
from errno import EINVAL, ENOSPC
from typing import TypeVar

from anyshell.virtual.wasm.interpreter import HostCall, Thread

from ..errors import wasi_number

Handler = TypeVar("Handler", bound=Callable[..., int | None])

TABLE: dict[str, HostCall] = {}


def replaces(
    *names: str, uses_kernel: bool = True, failure: int = -1
) -> Callable[[Handler], Handler]:
    """The handler stands for these C functions. It gets the thread and their first arguments.

    Returning `None` gives 0. Raising `OSError` sets errno and gives `failure`.
    """

    def fail(thread: Thread, error: Exception) -> int:
        number = EINVAL
        if isinstance(error, OSError) and error.errno:
            number = error.errno
            if number == ENOSPC and "limit" in (error.strerror or ""):
                thread.notify(str(error.strerror))
        thread.memory.store("<i", thread.interpreter.image.addresses["errno"], wasi_number(number))
        return failure

    def declare(handler: Handler) -> Handler:
        for name in names:
            TABLE[name] = HostCall(handler, handler.__code__.co_argcount, uses_kernel, fail)
        return handler

    return declare
