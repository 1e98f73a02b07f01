"""Subarrays, and the other things done to whole arrays."""

from collections import defaultdict
from collections.abc import Iterable
from itertools import repeat
from typing import Any

from anyshell.virtual.kernel import LimitExceeded
from anyshell.virtual.lib.limits import reserve

from .errors import Fatal
from .order import as_integer
from .values import UNSET, Array, Value, is_unset, new_array

_FIRST_KEYS = tuple(map(str, range(1, 257)))
_DEEPEST = 1000  # freeing a defaultdict recurses in C, and would overflow the host's stack
_ELEMENT_SIZE = 96


class _Filler(repeat):  # type: ignore[type-arg]
    """Gives a subarray's missing elements, and knows how deep the subarray lies."""

    __slots__ = ("depth",)
    depth: int


def subarray(parent: Array, key: Any, name: str) -> Array:
    child = parent[key]
    if type(child) is not defaultdict:
        if not is_unset(child):
            raise Fatal(f'attempt to use scalar `{name}["{key}"]\' as an array')
        filler = _Filler(UNSET)
        filler.depth = getattr(getattr(parent.default_factory, "__self__", None), "depth", 0) + 1
        if filler.depth > _DEEPEST:
            raise LimitExceeded("nesting", f"awk's subarrays may go {_DEEPEST:,} deep")
        child = parent[key] = defaultdict(filler.__next__)
    return child


def as_array(value: Value, complaint: str) -> Array:
    """The array that a variable holds, or a new one if it holds nothing yet."""
    if type(value) is defaultdict:
        value.default_factory = value.default_factory or new_array().default_factory
        return value
    if is_unset(value):
        return new_array()
    raise Fatal(complaint)


def lend(value: Value) -> Value:
    """An argument for a function that may or may not make it an array."""
    return defaultdict() if value is UNSET else value


def store(array: Array, key: Any, name: str, value: Value) -> None:
    """Assigns to an element that must not be a subarray."""
    if type(array.get(key)) is defaultdict:
        raise Fatal(f'attempt to use array `{name}["{key}"]\' in a scalar context')
    array[key] = value


def fill(values: list[Value], array: Array, text_keys: bool) -> int:
    """Makes the values its only elements, numbered from 1."""
    if len(values) > 100_000:
        reserve(len(values) * _ELEMENT_SIZE)
    array.clear()
    if not text_keys:
        array.update(enumerate(values, 1))
    elif len(values) <= len(_FIRST_KEYS):
        array.update(zip(_FIRST_KEYS, values))  # noqa: B905 - a keyword would double the cost
    else:
        array.update(zip(map(str, range(1, len(values) + 1)), values, strict=True))
    return len(values)


def refill(array: Array, text_keys: bool, items: Iterable[tuple[int, Value]]) -> None:
    array.clear()
    array.update((str(key) if text_keys else key, value) for key, value in items)


def is_integer_key(first: Any, key: str) -> bool:
    """Whether gawk keeps the key as an integer, given the first key of its array."""
    return as_integer(key) is not None and as_integer(str(first)) is not None
