"""The orders that `for`, `asort` and `asorti` can be asked for."""

from collections import defaultdict
from collections.abc import Callable
from functools import cmp_to_key
from typing import Any

from .arrays import fill
from .errors import Fatal
from .order import as_integer, natural_order
from .state import State
from .values import Array, Value, is_unset, new_array, number, numeric, tag


def _copy(value: Value) -> Value:
    if type(value) is not defaultdict:
        return value
    copy = new_array()
    copy.update((key, _copy(element)) for key, element in value.items())
    return copy


class Sorter:
    def __init__(self, state: State) -> None:
        self._state = state

    def keys(self, array: Array) -> list[str]:
        """For a `for` loop, which PROCINFO["sorted_in"] may direct."""
        settings = self._state.variables.get("$PROCINFO")
        how = settings and self._state.string(settings.get("sorted_in", ""))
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
            if rule.startswith("@val") and all(as_integer(index) is not None for index, _ in items):
                # Between equal values, integer indexes ascend in either direction.
                items.sort(key=lambda item: int(item[0]))
                return sorted(items, key=lambda item: key(item)[:-1], reverse=direction == "desc")
            return sorted(items, key=key, reverse=direction == "desc")
        # What a function calls equal stays in the array's own order.
        values = {str(index): value for index, value in array.items()}
        items = [(index, values[index]) for index in natural_order(list(array))]
        if how == "@unsorted":
            return items
        if how not in self._state.functions:
            raise Fatal(f"sort comparison function `{how}' is not defined")
        call = self._state.call

        def compare(first: tuple[str, Value], second: tuple[str, Value]) -> Any:
            self._state.process.check()
            return number(call(how, tag(first[0]), first[1], tag(second[0]), second[1]))

        return sorted(items, key=cmp_to_key(compare))

    def _sort_key(self, rule: str) -> Callable[[tuple[str, Value]], Any] | None:
        """Subarrays come after scalars, and the index settles ties."""
        state = self._state
        string, fold = state.string, state.fold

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
