"""jq's numbers: doubles, except that a literal keeps its digits until it is calculated with.

An `int` or plain `float` prints as Python prints it, so that orjson can write it. Every other
number is a `Spelled`, and every calculation ends in `normal` to keep it so.
"""

import math
from typing import Any

EXACT = 2**53
LARGEST = "1.7976931348623157e+308"
_LONGEST_INTEGER = 300


class Spelled(float):
    """A number that jq prints differently from Python."""

    __slots__ = ("text",)
    text: str


NUMBERS = frozenset({int, float, Spelled})


def spelled(value: float, text: str) -> Spelled:
    number = Spelled(value)
    number.text = text
    return number


def normal(value: float) -> Any:
    """The jq value of a double."""
    if 1e-4 <= abs(value) < EXACT:
        whole = int(value)
        return whole if whole == value else float(value)
    if value == 0 and math.copysign(1, value) > 0:
        return 0
    return spelled(value, _shortest(float(value)))


def _shortest(value: float) -> str:
    if value != value:
        return "null"
    if math.isinf(value):
        return LARGEST if value > 0 else "-" + LARGEST
    text = repr(value)
    mantissa, _, exponent = text.partition("e+")
    if not exponent:
        return text.removesuffix(".0")
    zeros = int(exponent) - len(mantissa.partition(".")[2])
    return text if zeros > 15 else mantissa.replace(".", "") + "0" * zeros


def literal(text: str) -> Any:
    """The value of a number as written in a program or a document."""
    digits = text.removeprefix("-")
    if digits.isdigit() and len(digits) < _LONGEST_INTEGER:
        return int(text) or (0 if digits is text else NEGATIVE_ZERO)
    value = float(text)
    if repr(value) == text and 1e-4 <= abs(value) < EXACT:
        return value
    if not digits.lstrip("+.")[:1].isdigit():
        return normal(value)
    import decimal

    try:
        canonical = str(decimal.Decimal(text)).upper()
    except decimal.InvalidOperation:
        return normal(value)
    if canonical.isdigit() and len(canonical) < _LONGEST_INTEGER:
        return int(canonical)
    return spelled(value, canonical)


def number_text(value: Any) -> str:
    return value.text if type(value) is Spelled else repr(value)


def truncated(value: Any) -> int:
    """C's conversion to a 64-bit integer, saturating."""
    if value != value:
        return 0
    return int(max(-(2**63), min(2**63 - 1, float(value))))


NEGATIVE_ZERO = normal(-0.0)
NAN = normal(math.nan)
INFINITE = normal(math.inf)
