"""What the awaitable twin of each class is made from. `asyncio` is imported on first use."""

from __future__ import annotations

from collections.abc import Callable, Coroutine
from contextlib import AbstractContextManager
from functools import partial, wraps
from typing import Any, Concatenate, Generic, ParamSpec, TypeVar

P = ParamSpec("P")
T = TypeVar("T")
U = TypeVar("U")
Made = TypeVar("Made", bound=AbstractContextManager[Any])


class Facade(Generic[T]):
    def __init__(self, sync: T) -> None:
        self.sync = sync
        """The blocking object behind this one."""


def awaitable(
    method: Callable[Concatenate[Any, P], T],
) -> Callable[Concatenate[Any, P], Coroutine[Any, Any, T]]:
    """The method of that name of the blocking object, run on a thread."""

    @wraps(method)
    async def twin(self: Any, /, *args: P.args, **kwargs: P.kwargs) -> T:
        from .aio import in_thread

        result: T = await in_thread(getattr(self.sync, method.__name__), *args, **kwargs)
        return result

    return twin


def awaitable_maker(
    method: Callable[Concatenate[Any, P], Made], wrap: Callable[[Made], U]
) -> Callable[Concatenate[Any, P], Coroutine[Any, Any, U]]:
    """As `awaitable`, for a method that makes something which has to be ended."""

    @wraps(method)
    async def twin(self: Any, /, *args: P.args, **kwargs: P.kwargs) -> U:
        from .aio import made_in_thread

        make = partial(getattr(self.sync, method.__name__), *args, **kwargs)
        return wrap(await made_in_thread(make))

    return twin


def same_signature(
    method: Callable[Concatenate[Any, P], T],
) -> Callable[
    [Callable[..., Coroutine[Any, Any, T]]], Callable[Concatenate[Any, P], Coroutine[Any, Any, T]]
]:
    """For an awaitable twin that is written out."""
    return wraps(method)
