"""Declares host calls."""

from __future__ import annotations

from collections.abc import Callable
from typing import TypeVar

from ..interpreter import HostCall

Handler = TypeVar("Handler", bound=Callable[..., int | None])

TABLE: dict[str, HostCall] = {}


def replaces(
    *names: str, uses_kernel: bool = True, failure: int = -1
) -> Callable[[Handler], Handler]:
    """The handler stands for these C functions. It gets the thread and their first arguments.

    Returning `None` gives 0. Raising `OSError` sets errno and gives `failure`.
    """

    def declare(handler: Handler) -> Handler:
        for name in names:
            TABLE[name] = HostCall(handler, handler.__code__.co_argcount, uses_kernel, failure)
        return handler

    return declare
