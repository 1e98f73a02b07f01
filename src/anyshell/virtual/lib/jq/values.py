"""The types, equality and order of JSON values. Values are never changed once shared."""

from collections.abc import Iterable
from typing import Any

from anyshell.virtual.lib.limits import check_budget

from .errors import JqError
from .numbers import NUMBERS, Spelled
from .printer import preview

TYPE_NAMES: dict[type, str] = {
    type(None): "null",
    bool: "boolean",
    int: "number",
    float: "number",
    Spelled: "number",
    str: "string",
    list: "array",
    dict: "object",
}
CONTAINERS = frozenset({list, dict})
# Types whose Python order is jq's. Spelled is left out because it holds NaN.
PLAIN_NUMBERS = frozenset({int, float})


def type_name(value: Any) -> str:
    return TYPE_NAMES[type(value)]


def describe(value: Any) -> str:
    return f"{type_name(value)} ({preview(value)})"


def type_error(value: Any, complaint: str) -> JqError:
    return JqError(f"{describe(value)} {complaint}")


def pair_error(left: Any, right: Any, complaint: str) -> JqError:
    return JqError(f"{describe(left)} and {describe(right)} {complaint}")


def truthy(value: Any) -> bool:
    return value is not None and value is not False


def members(value: Any) -> Iterable[Any]:
    """What `.[]` yields."""
    if type(value) is list:
        return value
    if type(value) is dict:
        return value.values()
    raise JqError(f"Cannot iterate over {describe(value)}")


def equal(left: Any, right: Any) -> bool:
    kind = type(left)
    if kind is list:
        if type(right) is not list or len(left) != len(right):
            return False
        check_budget()
        return left is right or all(map(equal, left, right))
    if kind is dict:
        if type(right) is not dict or left.keys() != right.keys():
            return False
        check_budget()
        return left is right or all(map(equal, left.values(), map(right.get, left)))
    return left == right and (kind is bool) == (type(right) is bool)


def order_key(value: Any) -> tuple[Any, ...]:
    """A hashable key whose Python order is jq's order."""
    kind = type(value)
    if kind is str:
        return (5, value)
    if kind in NUMBERS:
        return (4, value) if value == value else (3,)
    if kind is list:
        check_budget()
        return (6, tuple(map(order_key, value)))
    if kind is dict:
        check_budget()
        keys = tuple(sorted(value))
        return (7, keys, tuple([order_key(value[key]) for key in keys]))
    return (0,) if value is None else (1 + value,)


def order_keys(values: list[Any]) -> list[Any]:
    """Hashable sort keys for all the values: the values themselves where those will do."""
    kinds = set(map(type, values))
    if kinds <= PLAIN_NUMBERS or kinds == {str}:
        return values
    if kinds == {list} and len(set(map(len, values))) == 1 and 0 < len(values[0]) < 9:
        check_budget()
        columns = [order_keys(list(column)) for column in zip(*values, strict=True)]
        return list(zip(*columns, strict=True))
    return list(map(order_key, values))


def compare(left: Any, right: Any) -> int:
    """NaN is less than every number, itself included."""
    if left != left and type(right) in NUMBERS:
        return -1
    first, second = order_key(left), order_key(right)
    return (first > second) - (first < second)


def contains(whole: Any, part: Any) -> bool:
    kind = type(whole)
    if kind is not type(part):
        return equal(whole, part)
    if kind is str:
        return part in whole
    check_budget()
    if kind is list:
        return all(any(contains(item, wanted) for item in whole) for wanted in part)
    if kind is dict:
        return all(key in whole and contains(whole[key], part[key]) for key in part)
    return bool(whole == part)
