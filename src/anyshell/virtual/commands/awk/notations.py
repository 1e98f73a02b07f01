"""Numbers as `-n` and `-M` have them: input in other bases, and integers of any size."""

import math
import re
from collections.abc import Callable
from decimal import Decimal
from functools import reduce
from operator import add, mul, sub
from typing import Any, NamedTuple

from anyshell.virtual.lib.limits import check_budget, reserve

from . import arithmetic, values
from .errors import Fatal
from .values import Value

_SAFE = 1 << 50  # a little less than a float holds, so that `++` stays exact
_MOST_BITS = 1 << 20
_INTEGER = re.compile(r"[ \t-\r]*+([-+]?[0-9]++)(?![.]|[eE][-+]?[0-9])").match
_OTHER_BASE = re.compile(r"[ \t]*+(?:([-+]?0[xX][0-9a-fA-F]+)|(0[0-7]*+)(?![0-9.eE]))").match


class Big(float):
    """An integer that a float may have no room for. As a float, it is the nearest one."""

    __slots__ = ("exact",)
    exact: int

    def __int__(self) -> int:
        return self.exact

    def __str__(self) -> str:
        return str(Decimal(self.exact))  # `str` refuses more than 4,300 digits

    def __hash__(self) -> int:
        return hash(self.exact)

    def __neg__(self) -> float:
        return of_integer(-self.exact)

    def __add__(self, other: float) -> float:
        return calculate("+", self, other)

    def is_integer(self) -> bool:
        return True


def _compare_exactly(name: str) -> None:
    def compare(self: Big, other: Any) -> Any:
        if isinstance(other, float) and not isinstance(other, Big):
            return (
                getattr(Decimal(self.exact), name)(Decimal(other))
                if other == other
                else name == "__ne__"
            )
        return getattr(self.exact, name)(int(other) if isinstance(other, Big) else other)

    setattr(Big, name, compare)


for _relation in ("eq", "ne", "lt", "le", "gt", "ge"):
    _compare_exactly(f"__{_relation}__")


def of_integer(integer: int) -> float:
    if -_SAFE < integer < _SAFE:
        return float(integer)
    _check_size(integer.bit_length())
    fits = integer.bit_length() < 1024
    result = Big(integer if fits else math.inf if integer > 0 else -math.inf)
    result.exact = integer
    return result


def _check_size(bits: float) -> None:
    if bits > _MOST_BITS:
        raise Fatal(f"integers may have {_MOST_BITS:,} bits in this sandbox")
    if bits > 4096:
        reserve(int(bits))
        check_budget()


def _is_exact(value: float) -> bool:
    """A plain float that large came of rounding."""
    return type(value) is Big or (abs(value) <= _SAFE and value == int(value))


def calculate(operator: str, left: float, right: float) -> float:
    if _is_exact(left) and _is_exact(right):
        first, second = int(left), int(right)
        if operator in _EXACT:
            return of_integer(_EXACT[operator](first, second))
        if operator == "^" and second >= 0:
            _check_size(math.log2(abs(first) or 1) * min(second, 1 << 64))
            return of_integer(first**second)
        if operator == "%" and second:
            return of_integer(abs(first) % abs(second) * (-1 if first < 0 else 1))
        if operator == "/":
            quotient, rest = divmod(first, second)
            return float(Decimal(first) / second) if rest else of_integer(quotient)
    return _ROUNDED[operator](float(left), float(right))


_EXACT: dict[str, Callable[[Any, Any], Any]] = {"+": add, "-": sub, "*": mul}
_ROUNDED: dict[str, Callable[[float, float], float]] = {
    **_EXACT,
    "/": float.__truediv__,
    "%": arithmetic.remainder,
    "^": arithmetic.power,
}


def truncate(value: float) -> float:
    return of_integer(int(value)) if type(value) is Big or math.isfinite(value) else value


def bitwise(name: str, combine: Callable[[int, int], int], *operands: float) -> float:
    if min(operands) < 0:
        return arithmetic.bitwise(name, combine, *operands)
    return of_integer(reduce(combine, map(int, operands)))


def shift(name: str, value: float, count: float) -> float:
    if name == "lshift" and count >= 0:
        return calculate("*", truncate(value), calculate("^", 2.0, truncate(count)))
    return (
        of_integer(int(value) >> int(count))
        if min(value, count) >= 0
        else arithmetic.shift(name, value, count)
    )


def complement(value: float) -> float:
    return arithmetic.complement(value) if value < 0 else of_integer(~int(value))


class Notation(NamedTuple):
    """How text is read as a number. Its methods stand in for those of `values`."""

    other_bases: bool
    big: bool

    def number(self, value: Value) -> float:
        if type(value) is Big:
            return value
        if isinstance(value, str):
            if self.other_bases and (found := _OTHER_BASE(value)):
                integer = int(found[1], 16) if found[1] else int(found[2], 8)
                return of_integer(integer) if self.big else float(of_integer(integer))
            if self.big and (found := _INTEGER(value)):
                return of_integer(int(Decimal(found[1])))
        return values.number(value)

    def numeric(self, value: Value) -> float | None:
        based = self.other_bases and type(value) is str and _OTHER_BASE(value)
        if (based and not value[based.end() :].strip()) or values.numeric(value) is not None:
            return self.number(value)
        return None

    def strtonum(self, value: Value) -> float:
        return self._replace(
            other_bases=type(value) is not str or values.numeric(value) is None
        ).number(value)
