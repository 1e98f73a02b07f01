"""Steps over whole lists of values, which keep the loop out of Python."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterable, Sequence
from itertools import chain, repeat
from operator import itemgetter
from typing import TypeVar

T = TypeVar("T")
Value = TypeVar("Value", bound=Hashable)


def pick(items: Sequence[T], indices: Sequence[int]) -> Sequence[T]:
    """The items at those places."""
    if len(indices) > 1:
        return itemgetter(*indices)(items)  # type: ignore[no-any-return]
    return [items[at] for at in indices]


def each_repeated(items: Iterable[T], times: Iterable[int]) -> Iterable[T]:
    return chain.from_iterable(map(repeat, items, times))


def once_each(function: Callable[[Value], T], values: list[Value]) -> list[T]:
    """As `map`, with one call for each distinct value."""
    distinct = set(values)
    if len(distinct) == 1:
        return [function(values[0])] * len(values)
    results = dict(zip(distinct, map(function, distinct), strict=True))
    return list(map(results.__getitem__, values))


def woven(columns: Sequence[T | Iterable[T]], size: int, constant: type[T]) -> list[T]:
    """The cells of `size` rows, row after row. A column of type `constant` is one for all rows."""
    cells: list[T] = list(columns) * size  # type: ignore[assignment]
    for at, column in enumerate(columns):
        if not isinstance(column, constant):
            cells[at :: len(columns)] = column  # type: ignore[assignment]
    return cells
