"""Indexed and associative arrays."""

from __future__ import annotations

from collections.abc import Iterable
from functools import lru_cache
from itertools import islice
from typing import Any, Self

_HASHED_LENGTH = 1024
"""Past this, a key's place in a listing is not worth the time that hashing it takes."""


class Array:
    """Subshells share arrays: only the shell whose token is `owner` may change one."""

    __slots__ = ("items", "owner")
    items: dict[Any, str]
    owner: object
    first: Any
    """The key that the array's bare name stands for."""

    def copy(self, owner: object) -> Self:
        raise NotImplementedError

    def put(self, key: Any, value: str) -> None:
        raise NotImplementedError

    def remove(self, key: Any) -> None:
        raise NotImplementedError

    def keys(self) -> list[Any]:
        raise NotImplementedError

    def values(self) -> list[str]:
        raise NotImplementedError


class Indexed(Array):
    """Sparse. `end` is one past the highest index, and the items are sorted only when listed."""

    __slots__ = ("_sorted", "end")
    first: Any = 0

    def __init__(self, values: Iterable[str] = (), owner: object = None) -> None:
        self.items = dict(enumerate(values))
        self.end = len(self.items)
        self.owner = owner
        self._sorted = True

    def copy(self, owner: object) -> Self:
        other = type(self)((), owner)
        other.items, other.end, other._sorted = self.items.copy(), self.end, self._sorted
        return other

    def put(self, key: int, value: str) -> None:
        if key >= self.end:
            self.end = key + 1
        elif key not in self.items:
            self._sorted = False
        self.items[key] = value

    def extend(self, values: list[str]) -> None:
        self.items.update(enumerate(values, self.end))
        self.end += len(values)

    def remove(self, key: int) -> None:
        if key + 1 != self.end:
            self.items.pop(key, None)
        elif self.items:
            items = self._in_order()
            items.popitem()
            self.end = next(reversed(items), -1) + 1

    def _in_order(self) -> dict[int, str]:
        if not self._sorted:
            self.items, self._sorted = dict(sorted(self.items.items())), True
        return self.items

    def keys(self) -> list[int]:
        return list(self._in_order())

    def values(self) -> list[str]:
        return list(self._in_order().values())

    def window(self, start: int, count: int) -> list[str]:
        """At most `count` values, from the index `start` on."""
        items = self._in_order()
        if len(items) == self.end:
            return list(map(items.__getitem__, range(start, min(start + count, self.end))))
        return list(islice((value for index, value in items.items() if index >= start), count))


class Associative(Array):
    __slots__ = ("_order",)
    first: Any = "0"

    def __init__(self, owner: object = None) -> None:
        self.items = {}
        self.owner = owner
        self._order: list[str] | None = None

    def copy(self, owner: object) -> Self:
        other = type(self)(owner)
        other.items, other._order = self.items.copy(), self._order
        return other

    def put(self, key: str, value: str) -> None:
        if key not in self.items:
            self._order = None
        self.items[key] = value

    def remove(self, key: str) -> None:
        if self.items.pop(key, None) is not None:
            self._order = None

    def keys(self) -> list[str]:
        if self._order is None:
            self._order = in_table_order(list(self.items), 1024)
        return self._order.copy()

    def values(self) -> list[str]:
        return list(map(self.items.__getitem__, self.keys()))


@lru_cache(maxsize=4096)
def _hash(key: str) -> int:
    """FNV-1 over signed bytes."""
    value = 2166136261
    for byte in memoryview(key.encode("utf-8", "surrogateescape")).cast("b"):
        value = (value * 16777619 ^ byte) & 0xFFFFFFFF
    return value


def in_table_order(keys: list[str], buckets: int) -> list[str]:
    """Keys as bash's hash table would list them, had they been added in this order.

    Scripts print arrays unsorted all the time. A new key goes to the front of its bucket, and a
    table with two keys a bucket is moved, key by key, to one four times the size.
    """
    hashes = {key: _hash(key[:_HASHED_LENGTH]) for key in keys}
    order: list[str] = []
    while True:
        order += keys[len(order) : buckets * 2]
        order.reverse()
        mask = buckets - 1
        order.sort(key=lambda key: hashes[key] & mask)
        if len(order) == len(keys):
            return order
        buckets *= 4
