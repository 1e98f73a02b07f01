"""C's 80-bit `long double`, which bash and the GNU programs compute with.

Its 64 bits of precision decide how `printf %.2f 2.675` rounds. A value is a `float` where that is
exact, and else a `Fraction`.
"""

from __future__ import annotations

import re
from decimal import Decimal
from fractions import Fraction
from math import inf, log10, nan

Real = float | Fraction

_NUMBER = re.compile(
    r"\s*([-+]?)(?:"
    r"0x(?=\.?[0-9a-f])([0-9a-f]*)\.?([0-9a-f]*)(?:p([-+]?[0-9]+))?"
    r"|(?=\.?[0-9])([0-9]*)\.?([0-9]*)(?:e([-+]?[0-9]+))?"
    r"|(inf(?:inity)?)|nan(?:\(\w*\))?)",
    re.ASCII | re.IGNORECASE,
)
_BITS = 64
_MAX_EXPONENT = 16384
_MIN_EXPONENT = -16445
_MAX_PLACES = -_MIN_EXPONENT
"""Past this many decimal places every value has only zeros."""


def parse(text: str) -> tuple[Real, int, bool]:
    """As `strtold`: the value, how many characters it took, and whether it was out of range."""
    found = _NUMBER.match(text)
    if found is None:
        return 0.0, 0, False
    sign, hex_whole, hex_part, binary_power, whole, part, power, infinity = found.groups()
    value: Real
    if whole is not None:
        digits = (whole + part).lstrip("0")
        kept = digits[:200]
        mantissa, base = int(kept or 0), 10
        exponent = _exponent(power) - len(part) + len(digits) - len(kept)
    elif hex_whole is not None:
        mantissa, base = int(hex_whole + hex_part, 16), 2
        exponent = _exponent(binary_power) - 4 * len(hex_part)
    else:
        value = inf if infinity else nan
        return -value if sign == "-" else value, found.end(), False
    scale = base ** min(abs(exponent), 20000)
    value = _nearest(mantissa * scale, 1) if exponent >= 0 else _nearest(mantissa, scale)
    out_of_range = bool(mantissa) and isinstance(value, float) and value in (0, inf)
    return -value if sign == "-" else value, found.end(), out_of_range


def _exponent(text: str | None) -> int:
    return int(max(-1e9, min(1e9, float(text)))) if text else 0


def rounded(value: Fraction) -> Real:
    """The nearest `long double`."""
    nearest = _nearest(abs(value.numerator), value.denominator)
    return -nearest if value.numerator < 0 else nearest


def _nearest(numerator: int, denominator: int) -> Real:
    if not numerator or (denominator == 1 and numerator < 1 << 53):
        return float(numerator)
    exponent = max(_binary_exponent(numerator, denominator) + 1 - _BITS, _MIN_EXPONENT)
    mantissa = _scaled(numerator, denominator, 2, -exponent)
    if not mantissa:
        return 0.0
    if exponent + mantissa.bit_length() > _MAX_EXPONENT:
        return inf
    return Fraction(mantissa << exponent) if exponent >= 0 else Fraction(mantissa, 1 << -exponent)


def _binary_exponent(numerator: int, denominator: int) -> int:
    """The floor of the quotient's logarithm to base 2."""
    guess = numerator.bit_length() - denominator.bit_length()
    return guess - (numerator << max(-guess, 0) < denominator << max(guess, 0))


def _scaled(numerator: int, denominator: int, base: int, power: int) -> int:
    """The quotient times `base ** power`, rounded half to even."""
    if power >= 0:
        numerator *= base**power
    else:
        denominator *= base**-power
    quotient, rest = divmod(numerator, denominator)
    return quotient + (2 * rest + (quotient & 1) > denominator)


def _digits(numerator: int, denominator: int, places: int) -> str:
    exact = min(places, _MAX_PLACES)
    # `Decimal` has no limit on the digits that it prints, unlike `int`.
    return str(Decimal(_scaled(numerator, denominator, 10, exact))) + "0" * (places - exact)


def _magnitude(value: Real) -> tuple[int, int]:
    numerator, denominator = value.as_integer_ratio()
    return abs(numerator), denominator


def decimal(value: Real, letter: str, precision: int, keep_point: bool) -> str:
    """The magnitude of a value other than zero, as %f, %e or %g has it."""
    numerator, denominator = _magnitude(value)
    places = 6 if precision < 0 else precision
    suffix = ""
    if letter == "f":
        digits = _digits(numerator, denominator, places)
    else:
        count = places + 1 if letter == "e" else max(places, 1)
        power = int(log10(numerator) - log10(denominator) + 10000) - 10001
        while len(digits := _digits(numerator, denominator, count - 1 - power)) > count:
            power += 1
        if letter == "g" and -4 <= power < count:
            places = count - 1 - power
        else:
            places, suffix = count - 1, f"e{power:+03d}"
    digits = digits.zfill(places + 1)
    whole, part = digits[: len(digits) - places], digits[len(digits) - places :]
    if letter == "g" and not keep_point:
        part = part.rstrip("0")
    return f"{whole}.{part}{suffix}" if part or keep_point else whole + suffix


def hexadecimal(value: Real, precision: int, keep_point: bool, extended: bool) -> str:
    """As %a has it, after the `0x`. A `long double` puts four bits before the point."""
    numerator, denominator = _magnitude(value)
    power = _binary_exponent(numerator, denominator) - 3 * extended if numerator else 0
    places = 15 if precision < 0 else min(precision, 15)
    digits = f"{_scaled(numerator, denominator, 2, 4 * places - power):0{places + 1}x}"
    if len(digits) > places + 1:
        digits, power = digits[:-1], power + 4
    part = digits[1:].rstrip("0") if precision < 0 else digits[1:].ljust(precision, "0")
    return f"{digits[0]}{'.' if part or keep_point else ''}{part}p{power:+d}"
