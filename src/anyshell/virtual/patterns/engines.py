"""Compiles emitted source, and keeps a match that may be slow within the call's budget."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator
from functools import partial
from itertools import islice
from typing import Any, cast

from anyshell.virtual.lib.limits import check_budget, seconds_left

from .dialects import TOO_BIG, PatternError

_BATCH = 2048


def compile_source(source: Any, *, fold: bool, narrow: bool) -> re.Pattern[Any]:
    """The pattern on stdlib `re`: quick to compile and to call, but it cannot be interrupted."""
    flags = 8 | (2 if fold else 0) | (256 if narrow else 0)  # MULTILINE, IGNORECASE, ASCII
    try:
        return re.compile(source, flags)
    except (re.error, RecursionError, OverflowError):
        raise PatternError(TOO_BIG) from None


def compile_bounded(
    source: Any, *, fold: bool, narrow: bool, posix: bool, slow: bool
) -> re.Pattern[Any]:
    """The pattern on `regex`, with the methods of `re.Pattern` that this package calls."""
    import regex

    flags = regex.M | (regex.I if fold else 0) | (regex.A if narrow else 0)
    try:
        pattern = regex.compile(source, flags | (regex.P if posix else 0), cache_pattern=False)
    except (RecursionError, OverflowError, MemoryError):
        raise PatternError(TOO_BIG) from None
    except regex.error as error:
        raise PatternError(str(error).partition(" at position")[0]) from None
    return cast("re.Pattern[Any]", _Bounded(pattern, slow or posix))


def _first_slice(subject: str | bytes) -> float:
    return 0.004 + len(subject) * 1e-7 if len(subject) < 2_000_000 else 0.2


def _persist(attempt: Callable[[float], Any], spent: float) -> Any:
    """Try again in ever longer slices, looking at the budget between them.

    `regex` cannot resume a match, but the slices grow so fast that little work is repeated.
    """
    while True:
        check_budget()
        spent = max(0.01, min(spent * 4, seconds_left()))
        try:
            return attempt(spent)
        except TimeoutError:
            continue


class _Bounded:
    """The first slice keeps the interpreter lock, which is quicker; later ones release it."""

    __slots__ = ("_pattern", "match", "search")

    def __init__(self, pattern: Any, slow: bool) -> None:
        self._pattern = pattern
        self.search, self.match = (
            partial(self._find, method) if slow else partial(method, concurrent=False)
            for method in (pattern.search, pattern.match)
        )

    @staticmethod
    def _find(
        method: Callable[..., Any], subject: Any, start: int = 0, end: int | None = None
    ) -> Any:
        check_budget()
        try:
            return method(subject, start, end, False, False, 0.004)
        except TimeoutError:
            return _persist(lambda time: method(subject, start, end, True, False, time), 0.01)

    def findall(self, subject: Any) -> Any:
        return self._scan(self._pattern.findall, subject)

    def split(self, subject: Any, maxsplit: int = 0) -> Any:
        return self._scan(self._pattern.split, subject, maxsplit)

    def sub(self, replacement: Any, subject: Any) -> Any:
        return self._scan(partial(self._pattern.sub, replacement), subject)

    def finditer(self, subject: Any, start: int = 0) -> Iterator[Any]:
        # A scanner's clock runs while its consumer works, so matches are fetched in batches.
        def batch(subject: Any, start: int, **limits: Any) -> list[Any]:
            return list(islice(self._pattern.finditer(subject, start, **limits), _BATCH))

        last = None
        while True:
            found = self._scan(batch, subject, start)
            yield from found[1:] if found and found[0].span() == last else found
            if len(found) < _BATCH:
                return
            last = found[-1].span()
            start = last[1]

    @staticmethod
    def _scan(method: Callable[..., Any], subject: Any, *rest: int) -> Any:
        check_budget()
        first = _first_slice(subject)
        try:
            return method(subject, *rest, concurrent=False, timeout=first)
        except TimeoutError:
            return _persist(
                lambda time: method(subject, *rest, concurrent=True, timeout=time), first
            )
