"""jq's arithmetic and comparison operators."""

import operator
from collections.abc import Callable
from typing import Any

from anyshell.virtual.lib.limits import check_budget

from .limits import LARGE, POINTER, reserve
from .numbers import EXACT, NAN, NUMBERS, normal, truncated
from .values import PLAIN_NUMBERS, compare, equal, order_keys, pair_error, type_error

Operator = Callable[[Any, Any], Any]
_LOWEST = -EXACT


def add(left: Any, right: Any) -> Any:
    kind = type(left)
    if kind is type(right):
        if kind is int:
            if _LOWEST < (total := left + right) < EXACT and _LOWEST < left < EXACT:
                return total
        elif kind is str or kind is list:
            if (size := len(left) + len(right)) > LARGE:
                reserve(size * (POINTER if kind is list else 1))
            return left + right
        elif kind is dict:
            if (size := len(left) + len(right)) > LARGE:
                reserve(size * 4 * POINTER)
            return left | right
    if left is None:
        return right
    if right is None:
        return left
    if kind in NUMBERS and type(right) in NUMBERS:
        return normal(float(left) + float(right))
    raise pair_error(left, right, "cannot be added")


def subtract(left: Any, right: Any) -> Any:
    kind = type(left)
    if kind is int and type(right) is int:  # noqa: SIM102
        if _LOWEST < (difference := left - right) < EXACT and _LOWEST < left < EXACT:
            return difference
    if kind in NUMBERS and type(right) in NUMBERS:
        return normal(float(left) - float(right))
    if kind is list and type(right) is list:
        keys = order_keys(left + right)
        unwanted = set(keys[len(left) :])
        return [item for item, key in zip(left, keys, strict=False) if key not in unwanted]
    raise pair_error(left, right, "cannot be subtracted")


def multiply(left: Any, right: Any) -> Any:
    kind, other = type(left), type(right)
    if kind is int and other is int and (product := left * right) and _LOWEST < product < EXACT:
        return product
    if kind in NUMBERS:
        if other in NUMBERS:
            return normal(float(left) * float(right))
        if other is str:
            return multiply(right, left)
    elif kind is str and other in NUMBERS:
        if not right >= 0:
            return None
        count = truncated(right) if left else 0
        reserve(len(left) * count)
        return left * count
    elif kind is dict and other is dict:
        check_budget()
        merged = left | right
        for key, value in right.items():
            if type(value) is dict and type(left.get(key)) is dict:
                merged[key] = multiply(left[key], value)
        return merged
    raise pair_error(left, right, "cannot be multiplied")


def split(text: str, separator: str) -> list[str]:
    if len(text) > LARGE:
        reserve((text.count(separator) + 1) * 2 * POINTER)
    return text.split(separator) if separator and text else list(text)


def divide(left: Any, right: Any) -> Any:
    if type(left) in NUMBERS and type(right) in NUMBERS:
        if right == 0:
            raise pair_error(left, right, "cannot be divided because the divisor is zero")
        return normal(float(left) / float(right))
    if type(left) is str and type(right) is str:
        return split(left, right)
    raise pair_error(left, right, "cannot be divided")


def modulo(left: Any, right: Any) -> Any:
    if type(left) is int and type(right) is int and 0 <= left < EXACT and 0 < right < EXACT:
        return left % right
    if type(left) not in NUMBERS or type(right) not in NUMBERS:
        raise pair_error(left, right, "cannot be divided (remainder)")
    if left != left or right != right:
        return NAN
    dividend, divisor = truncated(left), abs(truncated(right))
    if divisor == 0:
        raise pair_error(left, right, "cannot be divided (remainder) because the divisor is zero")
    return normal(float(dividend % divisor if dividend >= 0 else -(-dividend % divisor)))


def negate(value: Any) -> Any:
    if type(value) not in NUMBERS:
        raise type_error(value, "cannot be negated")
    return normal(-float(value))


def _ordering(holds: Callable[[Any, Any], bool]) -> Operator:
    def ordered(left: Any, right: Any) -> bool:
        kind, other = type(left), type(right)
        if (kind in PLAIN_NUMBERS and other in PLAIN_NUMBERS) or (kind is str and other is str):
            return holds(left, right)
        return holds(compare(left, right), 0)

    return ordered


def otherwise(left: Any, right: Any) -> Any:
    return right if left is None or left is False else left


# What each operator means between two integers, wherever Python agrees with jq.
INTEGER_COMPARISONS: dict[str, Operator] = {
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
    "==": operator.eq,
    "!=": operator.ne,
}
OPERATORS: dict[str, Operator] = {
    "+": add,
    "-": subtract,
    "*": multiply,
    "/": divide,
    "%": modulo,
    "//": otherwise,
    "==": equal,
    "!=": lambda left, right: not equal(left, right),
    **{symbol: _ordering(INTEGER_COMPARISONS[symbol]) for symbol in ("<", "<=", ">", ">=")},
}
