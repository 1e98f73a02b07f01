"""Builtins for arrays and objects."""

import math
from collections.abc import Callable, Iterable, Iterator
from functools import reduce
from itertools import chain, product, repeat
from typing import Any

from anyshell.virtual.lib.limits import check_budget

from ..code import Code, Env, Scope, compile_values, single
from ..errors import JqError
from ..expressions import object_key
from ..limits import POINTER, gather, reserve
from ..numbers import EXACT, NUMBERS, normal, truncated
from ..operators import add, negate, otherwise
from ..paths import index, positions
from ..tree import Node, call
from ..values import (
    TYPE_NAMES,
    compare,
    contains,
    members,
    order_keys,
    pair_error,
    type_error,
    type_name,
)
from .control import is_finite, is_normal
from .registry import function, generator, native

function("type/0")(lambda value: TYPE_NAMES[type(value)])
function("abs/0")(lambda value: negate(value) if compare(value, 0) < 0 else value)
function("isnan/0")(lambda value: value != value)
function("isinfinite/0")(lambda value: type(value) in NUMBERS and math.isinf(value))
function("isnormal/0")(is_normal)
function("isfinite/0")(is_finite)


@function("length/0")
def length(value: Any) -> Any:
    if type(value) in NUMBERS:
        return normal(abs(float(value)))
    if type(value) is bool:
        raise type_error(value, "has no length")
    return 0 if value is None else len(value)


@function("keys_unsorted/0")
def _keys_in_order(value: Any) -> list[Any]:
    if type(value) is dict:
        return list(value)
    if type(value) is list:
        return list(range(len(value)))
    raise type_error(value, "has no keys")


function("keys/0")(lambda value: sorted(_keys_in_order(value)))


@function("has/1")
def _has(value: Any, key: Any) -> bool:
    if type(value) is dict and type(key) is str:
        return key in value
    if type(value) is list and type(key) in NUMBERS:
        return key == key and 0 <= truncated(key) < len(value)
    if value is None:
        return False
    raise JqError(f"Cannot check whether {type_name(value)} has a {type_name(key)} key")


@function("contains/1")
def _contains(whole: Any, part: Any) -> bool:
    if type_name(whole) != type_name(part) or (type(whole) is bool and whole != part):
        raise pair_error(whole, part, "cannot have their containment checked")
    return contains(whole, part)


function("in/1")(lambda key, container: _has(container, key))
function("inside/1")(lambda part, whole: _contains(whole, part))


@function("add/0")
def total(value: Any) -> Any:
    items = members(value)
    kinds = set(map(type, items))
    if len(kinds) == 2 and type(None) in kinds:
        items = [item for item in items if item is not None]
        kinds.discard(type(None))
    if kinds == {int} and sum(map(abs, items)) < EXACT:
        return sum(items)
    if kinds == {str}:
        reserve(sum(map(len, items)))
        return "".join(items)
    if kinds == {list}:
        reserve(sum(map(len, items)) * POINTER)
        return list(chain.from_iterable(items))
    if kinds == {dict}:
        merged: dict[str, Any] = {}
        for item in items:
            check_budget()
            merged |= item
        return merged
    return reduce(add, items, None)


@function("flatten/0", "flatten/1")
def _flatten(value: Any, depth: Any = math.inf) -> list[Any]:
    if compare(depth, 0) < 0:
        raise JqError("flatten depth must not be negative")
    items = list(members(value))
    while depth != 0 and list in map(type, items):
        nested = [item if type(item) is list else (item,) for item in items]
        reserve(sum(map(len, nested)) * 2 * POINTER)
        items, depth = (
            list(chain.from_iterable(nested)),
            add(depth, -1) if depth != math.inf else depth,
        )
    return items


@function("reverse/0")
def _reverse(value: Any) -> Any:
    if type(value) is list:
        return value[::-1]
    return [index(value, 0)] if length(value) else []


@function("transpose/0")
def _transpose(value: Any) -> list[Any]:
    rows = list(members(value))
    longest = max(map(length, rows), default=0)
    width = 1 if math.isnan(longest) else math.ceil(min(longest, EXACT))
    reserve(len(rows) * width * POINTER)
    return [[index(row, at) for row in rows] for at in range(width)]


@generator("combinations/0")
def _combinations(value: Any) -> Iterator[list[Any]]:
    sets = [index(value, at) for at in range(truncated(length(value)))]
    for chosen in product(*map(members, sets)):
        check_budget()
        yield list(chosen)


@native("combinations/1")
def _repeated_combinations(scope: Scope, count: Node) -> Code:
    slots = compile_values(call("range", count), scope).many
    return Code(lambda value, env: _combinations(gather(value for _ in slots(value, env))))


@function("to_entries/0")
def to_entries(value: Any) -> list[Any]:
    return [{"key": key, "value": value[key]} for key in _keys_in_order(value)]


@function("from_entries/0")
def from_entries(entries: Any) -> dict[str, Any]:
    result = {}
    for entry in members(entries):
        key = index(entry, "key")
        if type(key) is not str:
            key = object_key(
                reduce(otherwise, map(index, repeat(entry), ("Key", "name", "Name")), key)
            )
        result[key] = entry["value"] if "value" in entry else entry.get("Value")
    return result


@function("indices/1")
def _indices(value: Any, part: Any) -> Any:
    if type(value) is list:
        return positions(value, part if type(part) is list else [part])
    if type(value) is not str or type(part) is not str:
        return index(value, part)
    # jq 1.7 counts these offsets in bytes.
    text, wanted = value.encode(), part.encode()

    def offsets() -> Iterator[int]:
        at = -1
        while wanted and (at := text.find(wanted, at + 1)) >= 0:
            yield at

    return gather(offsets())


function("index/1")(lambda value, part: index(_indices(value, part), 0))
function("rindex/1")(lambda value, part: index(_indices(value, part), -1))


@function("bsearch/1")
def _binary_search(items: Any, target: Any) -> int:
    low, high = 0, truncated(length(items)) - 1
    while low <= high:
        middle = (low + high) // 2
        order = compare(index(items, middle), target)
        if order == 0:
            return middle
        low, high = (middle + 1, high) if order < 0 else (low, middle - 1)
    return -1 - low


def _sorted(items: list[Any], keys: list[Any]) -> list[Any]:
    if keys is items:
        return sorted(items)
    return list(map(items.__getitem__, sorted(range(len(keys)), key=keys.__getitem__)))


def _grouped(items: list[Any], keys: list[Any]) -> list[Any]:
    groups: dict[Any, list[Any]] = {key: [] for key in sorted(set(keys))}
    for key, item in zip(keys, items, strict=True):
        groups[key].append(item)
    return list(groups.values())


def _distinct(items: list[Any], keys: list[Any]) -> list[Any]:
    firsts = dict(zip(reversed(keys), reversed(items), strict=True))
    return list(map(firsts.__getitem__, sorted(firsts)))


def _least(items: list[Any], keys: list[Any]) -> Any:
    return items[keys.index(min(keys))] if items else None


def _greatest(items: list[Any], keys: list[Any]) -> Any:
    return items[-1 - keys[::-1].index(max(keys))] if items else None


def _arranger(arrange: Callable[[list[Any], list[Any]], Any], complaint: str, *names: str) -> None:
    """Declares a builtin that works on an array in the order of a key, by default each item."""

    @native(*names)
    def build(scope: Scope, node: Node | None = None) -> Code:
        key = node and compile_values(node, scope)

        def keys_of(items: Iterable[Any], env: Env) -> list[Any]:
            if not key:
                return items if type(items) is list else list(items)
            if key.one is not None:
                return list(map(key.one, items, repeat(env)))
            return list(map(gather, map(key.many, items, repeat(env))))

        def run(value: Any, env: Env) -> Any:
            scope.context.check()
            if type(value) is list:
                return arrange(value, order_keys(keys_of(value, env)))
            if not key and arrange is _sorted:
                raise type_error(value, "cannot be sorted, as it is not an array")
            if not key and arrange is not _distinct:
                raise pair_error(value, value, complaint)
            keys = keys_of(members(value), env)
            raise pair_error(value, keys if key and not key.one else [[k] for k in keys], complaint)

        return single(run)


_UNSORTABLE = "cannot be sorted, as they are not both arrays"
_arranger(_sorted, _UNSORTABLE, "sort/0", "sort_by/1")
_arranger(_grouped, _UNSORTABLE, "group_by/1")
_arranger(_distinct, _UNSORTABLE, "unique/0", "unique_by/1")
_arranger(_least, "cannot be iterated over", "min/0", "min_by/1")
_arranger(_greatest, "cannot be iterated over", "max/0", "max_by/1")
