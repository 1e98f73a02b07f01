"""The numeric operators and functions where C's answers differ from Python's."""

import math
import re
from collections.abc import Callable
from functools import reduce
from time import time

from .errors import Fatal
from .values import NEGATIVE_NAN, Value, number, numeric, whole

Warn = Callable[[str], None]
_WORD = (1 << 64) - 1


def remainder(left: float, right: float) -> float:
    if not right:
        raise Fatal("division by zero attempted in `%'")
    return math.fmod(left, right) if math.isfinite(left) else NEGATIVE_NAN


def power(base: float, exponent: float) -> float:
    """A whole exponent is done by squaring, which rounds as gawk does."""
    if abs(exponent) < 1 << 63 and exponent.is_integer():
        count = abs(int(exponent))
        result = 1.0
        while count > 1:
            if count & 1:
                result *= base
            base *= base
            count >>= 1
        if count:
            result *= base
        if exponent >= 0:
            return result
        return 1 / result if result else math.copysign(math.inf, result)
    try:
        return math.pow(base, exponent)
    except OverflowError:
        return math.inf
    except ValueError:
        return NEGATIVE_NAN if base else math.inf


def truncate(value: float) -> float:
    return math.modf(value)[1]


def sqrt(warn: Warn, value: float) -> float:
    if value < 0:
        warn(f"sqrt: received negative argument {value:g}")
        return NEGATIVE_NAN
    return math.sqrt(value)


def log(warn: Warn, value: float) -> float:
    if value < 0:
        warn(f"log: received negative argument {value:g}")
        return NEGATIVE_NAN
    return math.log(value) if value else -math.inf


def exp(warn: Warn, value: float) -> float:
    try:
        result = math.exp(value)
    except OverflowError:
        result = math.inf
    if result in (0, math.inf) and math.isfinite(value):
        warn(f"exp: argument {value:g} is out of range")
    return result


def sin(value: float) -> float:
    return NEGATIVE_NAN if math.isinf(value) else math.sin(value)


def cos(value: float) -> float:
    return NEGATIVE_NAN if math.isinf(value) else math.cos(value)


def strtonum(value: Value) -> float:
    if numeric(value) is None and value.startswith("0"):
        if found := re.match(r"0[xX]([0-9a-fA-F]{1,255})", value):
            return float(int(found[1], 16))
        if found := re.match(r"[0-7]{1,340}+(?![0-9.eE])", value):
            return float(int(found[0], 8))
    return number(value)


def _word(value: float) -> int:
    return int(value) if value < 2.0**64 else 0


def _fit(word: int) -> float:
    """Drops the high bits that a float has no room for."""
    word &= _WORD
    if word >> 53:
        zeros = (word & -word).bit_length() - 1
        word &= (1 << 53 + zeros) - 1
    return float(word)


def bitwise(name: str, combine: Callable[[int, int], int], *values: float) -> float:
    for position, value in enumerate(values, 1):
        if value < 0:
            raise Fatal(f"{name}: argument {position} negative value {value:g} is not allowed")
    return _fit(reduce(combine, map(_word, values)))


def shift(name: str, value: float, count: float) -> float:
    if value < 0 or count < 0:
        raise Fatal(f"{name}({value:f}, {count:f}): negative values are not allowed")
    bits = _word(count) % 64
    return _fit(_word(value) << bits if name == "lshift" else _word(value) >> bits)


def complement(value: float) -> float:
    if value < 0:
        raise Fatal(f"compl({value:f}): negative value is not allowed")
    return _fit(~_word(value))


class Random:
    """Until `srand`, every run has the same sequence."""

    def __init__(self) -> None:
        self._seed = 1
        self._draw: Callable[[], float] | None = None

    def seed(self, value: float | None = None) -> float:
        previous, self._seed = self._seed, whole(time() if value is None else value)
        self._draw = None
        return float(previous)

    def next(self) -> float:
        if self._draw is None:
            import random

            self._draw = random.Random(self._seed).random
        return self._draw()
