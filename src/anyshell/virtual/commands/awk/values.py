"""awk's values in Python, and the conversions between them.

Where a value's type is not known before the program runs, it is one of:

- a `float`;
- a plain `str`, which compares as a number if it looks like one, as input does;
- a `Text`, which looks like a number but is a string, or a `TypedRegex`;
- one of the three unset values, which are both 0 and "";
- an `Array`. One with no default is an unset variable, lent to a function that may make it one.
"""

import re
from collections import defaultdict
from collections.abc import Callable
from itertools import repeat
from math import copysign, inf, isfinite, nan
from typing import Any

from .errors import Fatal

Value = Any
Array = defaultdict[Any, Any]


class Text(str):
    __slots__ = ()


class TypedRegex(str):
    __slots__ = ()


class _UnsetText(str):
    __slots__ = ()


class _UnsetInteger(int):
    """It hashes as "" does, so that it is a different subscript from 0."""

    __slots__ = ()

    def __hash__(self) -> int:
        return hash("unset")

    def __format__(self, specification: str) -> str:
        return ""

    def __str__(self) -> str:
        return ""


class _UnsetNumber(float):
    __slots__ = ()

    def __hash__(self) -> int:
        return hash("unset")


LARGE_TEXT = 1 << 20
"""Characters from which a string is worth asking the budget about."""

UNSET_TEXT = _UnsetText()
UNSET_INTEGER = _UnsetInteger()
UNSET = _UnsetNumber()

_NUMBER = r"[ \t-\r]*+([-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?|[-+](?i:inf|nan)(?=[ \t-\r]*\Z))"
_leading_number = re.compile(_NUMBER, re.ASCII).match
_whole_number = re.compile(f"(?>{_NUMBER})[ \t-\r]*+", re.ASCII).fullmatch
_RUN = 128
_LARGEST = 1 << 53


def new_array(unset: Value = UNSET) -> Array:
    return defaultdict(repeat(unset).__next__)


def is_unset(value: Value) -> bool:
    return value is UNSET or value is UNSET_TEXT or value is UNSET_INTEGER


def is_array(value: Value) -> bool:
    return type(value) is defaultdict and value.default_factory is not None


def scalar(value: Value, name: str = "") -> Value:
    if type(value) is defaultdict:
        if not is_array(value):
            return UNSET
        quoted = f" `{name}'" if name else ""
        raise Fatal(f"attempt to use array{quoted} in a scalar context")
    return value


def number(value: Value) -> float:
    """The value in arithmetic: for a string, the number that it starts with."""
    if not isinstance(value, str):
        return float(scalar(value))
    try:
        result = float(value)
    except ValueError:
        pass
    else:
        if isfinite(result) and "_" not in value and value.isascii():
            return result
    found = _leading_number(value)
    return float(found[1]) if found else 0.0


def numeric(value: Value) -> float | None:
    """The value as a number if it compares as one."""
    if type(value) is str:
        if value.isdigit() and value.isascii():
            return float(value)
        return float(value) if _whole_number(value) else None
    if isinstance(value, str):
        return 0.0 if value is UNSET_TEXT else None
    return float(scalar(value))


def convert_all(texts: list[str], convert: Callable[[str], Any]) -> list[Any]:
    """`number` or `numeric` of each string. Runs of plain decimals take one sweep."""
    # The exponent makes JSON read an integer as a float, in half the time that `float` takes.
    joined = "e0,".join(texts)
    if joined.isascii():
        data = joined.encode()
        if data.translate(None, b"0123456789.-") == b"e," * (len(texts) - 1):
            try:
                if len(texts) <= _RUN:
                    return list(map(float, texts))
                from orjson import loads

                return list(loads(b"[%se0]" % data))
            except ValueError:
                pass
    if len(texts) <= _RUN:
        return list(map(convert, texts))
    runs = (texts[start : start + _RUN] for start in range(0, len(texts), _RUN))
    return [result for run in runs for result in convert_all(run, convert)]


def truth(value: Value) -> bool:
    as_number = numeric(value)
    return bool(value if as_number is None else as_number)


def tag(text: str) -> str:
    """A string that the program made, marked where it could be taken for a number."""
    return Text(text) if _whole_number(text) else text


def widen(integer: int) -> float:
    return UNSET if integer is UNSET_INTEGER else float(integer)


def whole(value: float) -> int:
    """A number as a position or a count: truncated, and finite."""
    if -_LARGEST < value < _LARGEST:
        return int(value)
    return _LARGEST if value > 0 else -_LARGEST


def not_finite(value: float) -> str:
    sign = "-" if copysign(1, value) < 0 else "+"
    return sign + ("inf" if value in (inf, -inf) else "nan")


NEGATIVE_NAN = copysign(nan, -1)
