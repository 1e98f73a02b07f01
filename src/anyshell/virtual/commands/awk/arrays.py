"""Subarrays, sorting, and the other things done to whole arrays."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterable
from functools import cmp_to_key
from itertools import repeat
from typing import TYPE_CHECKING, Any

from anyshell.virtual.kernel import LimitExceeded
from anyshell.virtual.lib.limits import reserve

from .errors import Fatal
from .order import as_integer, natural_order
from .values import UNSET, Array, Value, is_unset, new_array, number, numeric, tag

if TYPE_CHECKING:
    from .runtime import Runtime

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


def _copy(value: Value) -> Value:
    if type(value) is not defaultdict:
        return value
    copy = new_array()
    copy.update((key, _copy(element)) for key, element in value.items())
    return copy


class Sorter:
    def __init__(self, runtime: Runtime) -> None:
        self._runtime = runtime

    def keys(self, array: Array) -> list[str]:
        """For a `for` loop, which PROCINFO["sorted_in"] may direct."""
        settings = self._runtime.variables.get("$PROCINFO")
        how = settings and self._runtime.string(settings.get("sorted_in", ""))
        if not how:
            return natural_order(list(array))
        return [key for key, _ in self._sorted(array, how)]

    def asort(self, source: Array, target: Array, text_keys: bool, how: str) -> int:
        values = [value for _, value in self._sorted(source, how or "@val_type_asc")]
        return fill(values if source is target else list(map(_copy, values)), target, text_keys)

    def asorti(self, source: Array, target: Array, text_keys: bool, how: str) -> int:
        items = self._sorted(source, how or "@ind_str_asc")
        return fill([tag(key) for key, _ in items], target, text_keys)

    def _sorted(self, array: Array, how: str) -> list[tuple[str, Value]]:
        rule, _, direction = how.rpartition("_")
        key = self._sort_key(rule) if direction in ("asc", "desc") else None
        if key is not None:
            items = [(str(index), value) for index, value in array.items()]
            return sorted(items, key=key, reverse=direction == "desc")
        # What a function calls equal stays in the array's own order.
        values = {str(index): value for index, value in array.items()}
        items = [(index, values[index]) for index in natural_order(list(array))]
        if how == "@unsorted":
            return items
        if how not in self._runtime.functions:
            raise Fatal(f"sort comparison function `{how}' is not defined")
        call = self._runtime.call

        def compare(first: tuple[str, Value], second: tuple[str, Value]) -> Any:
            self._runtime.process.check()
            return number(call(how, tag(first[0]), first[1], tag(second[0]), second[1]))

        return sorted(items, key=cmp_to_key(compare))

    def _sort_key(self, rule: str) -> Callable[[tuple[str, Value]], Any] | None:
        """Subarrays come after scalars, and the index settles ties."""
        runtime = self._runtime
        string, fold = runtime.string, runtime.fold

        def by_string(item: tuple[str, Value]) -> Any:
            index, value = item
            return (1, "", index) if type(value) is defaultdict else (0, fold(string(value)), index)

        def by_number(item: tuple[str, Value]) -> Any:
            index, value = item
            if type(value) is defaultdict:
                return 1, 0.0, "", index
            return 0, number(value), string(value), index

        def by_type(item: tuple[str, Value]) -> Any:
            index, value = item
            if type(value) is defaultdict:
                return 3, 0, index
            if is_unset(value):
                return 0, 0, index
            as_number = numeric(value)
            return (2, fold(value), index) if as_number is None else (1, as_number, index)

        keys: dict[str, Callable[[tuple[str, Value]], Any]] = {
            "@ind_str": lambda item: fold(item[0]),
            "@ind_num": lambda item: (number(item[0]), item[0]),
            "@val_str": by_string,
            "@val_num": by_number,
            "@val_type": by_type,
        }
        return keys.get(rule)
