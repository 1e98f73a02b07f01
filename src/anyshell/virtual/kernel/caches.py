"""Caches of what scripts' text compiles to. They serve every sandbox, so none may fill them."""

from __future__ import annotations

from collections.abc import Callable
from functools import lru_cache
from typing import Any, TypeVar, cast

Function = TypeVar("Function", bound=Callable[..., Any])

_SHORT = 4096
_bloated: set[Any] = set()


def _length(key: object) -> int:
    if isinstance(key, tuple):
        return sum(map(_length, key))
    return len(key) if isinstance(key, str | bytes) else 0


def remembered(most: int) -> Callable[[Function], Function]:
    """As `lru_cache` for positional arguments, but a long text is kept only until a call ends."""

    def decorate(function: Function) -> Function:
        @lru_cache(most)
        def cached(*key: object) -> object:
            try:
                return function(*key)
            finally:
                if _length(key) > _SHORT:
                    _bloated.add(cached)

        return cast(Function, cached)

    return decorate


def forget_long_texts() -> None:
    for cached in _bloated.copy() if _bloated else ():
        _bloated.discard(cached)
        cached.cache_clear()
