"""Turning the text of a key into something that Python orders as sort does, a list at a time."""

from __future__ import annotations

import re
from collections.abc import Callable
from functools import partial
from itertools import chain
from typing import Any

from anyshell.virtual.lib.text.buffers import count, join_lines

Convert = Callable[[list[bytes]], list[Any]]

_NUMBER = rb"[ \t\n]*+(-?[0-9]*+\.?[0-9]*+)"
_FLOAT_DIGITS = 15
_FEW = 200
_RUN = 1024
_POWERS = {unit: power for power, unit in enumerate(b"KMGTPEZY", 1)} | {ord("k"): 1}
_MONTHS = {
    name: n for n, name in enumerate(b"JAN FEB MAR APR MAY JUN JUL AUG SEP OCT NOV DEC".split(), 1)
}


def _numerals(texts: list[bytes]) -> list[bytes]:
    """The number at the start of each text, which may be empty."""
    joined = join_lines(texts)
    if count(joined, b"\n") != len(texts):
        return [re.match(_NUMBER, text)[1] for text in texts]  # type: ignore[index]
    return re.findall(_NUMBER.replace(rb"\n", b"") + rb".*+\n", joined)


def exact_numbers(texts: list[bytes]) -> list[Any]:
    from decimal import Decimal

    return [Decimal(text.decode()) if text.strip(b"-.") else 0 for text in _numerals(texts)]


def numbers(texts: list[bytes]) -> list[Any]:
    """Floats if they tell these numbers apart, so compare the results of one call only."""
    if len(texts) > _FEW and (integers := _integers(texts)):
        return integers
    if len(texts) > _RUN:  # a heading or an odd line then slows only its own run
        runs = [_numbers(texts[start : start + _RUN]) for start in range(0, len(texts), _RUN)]
        if all(type(run[0]) is float for run in runs):
            return list(chain.from_iterable(runs))
    return _numbers(texts)


def _integers(texts: list[bytes]) -> list[int] | None:
    """If all are plain integers. A JSON parser reads those in half the time that `int` takes."""
    joined = b",".join(texts)
    if not texts[0][-1:].isdigit() or joined.translate(None, b"0123456789,- "):
        return None
    import orjson

    try:
        values: list[int] = orjson.loads(b"[%b]" % joined)
    except orjson.JSONDecodeError:
        return None
    # It makes a float of a number that is too long, and so then does the sum.
    return values if len(values) == len(texts) and type(sum(values)) is int else None


def _numbers(texts: list[bytes]) -> list[Any]:
    if (
        texts
        and texts[0][-1:].isdigit()
        and not b"".join(texts).translate(None, b"0123456789.- \t")
    ):
        try:
            if max(map(len, texts)) <= _FLOAT_DIGITS:
                return list(map(float, texts))
            return list(map(int, texts))
        except ValueError:
            pass
    numerals = _numerals(texts)
    if max(map(len, numerals), default=0) > _FLOAT_DIGITS:
        return exact_numbers(numerals)
    try:
        return list(map(float, numerals))
    except ValueError:
        return [float(text) if text.strip(b"-.") else 0.0 for text in numerals]


def human_numbers(texts: list[bytes], magnitudes: Convert = numbers) -> list[Any]:
    """The unit decides before the number does, so 2000K is less than 1M."""
    values = []
    for text, value in zip(texts, magnitudes(texts), strict=True):
        whole, point, rest = text.lstrip(b" \t\n-").lstrip(b"0123456789").partition(b".")
        unit = rest.lstrip(b"0123456789") if point and not whole else whole
        power = _POWERS.get(unit[0], 0) if unit and value else 0
        values.append((-power if value < 0 else power, value))
    return values


def exact_general_numbers(texts: list[bytes]) -> list[Any]:
    """What is not a number comes first, then NaN."""
    from anyshell.virtual.lib.longdouble import parse

    values = []
    for text in texts:
        value, end, _ = parse(text.decode("latin-1"))
        values.append((0, 0) if not end else (1, 0) if value != value else (2, value))
    return values


def general_numbers(texts: list[bytes]) -> list[Any]:
    """As `numbers`, with exponents."""
    pattern = re.compile(
        rb"\s*+([-+]?(?:[0-9]++\.?[0-9]*+|\.[0-9]++)(?:[eE][-+]?[0-9]++)?)(?![xX])"
    )
    try:
        numerals = [found[1] for found in map(pattern.match, texts)]  # type: ignore[index]
    except TypeError:
        return exact_general_numbers(texts)
    values = list(map(float, numerals))
    if len(set(values)) == len(set(numerals)):  # rounding to floats has made no two equal
        return values
    return exact_general_numbers(texts)


def months(texts: list[bytes]) -> list[Any]:
    return [_MONTHS.get(text.lstrip(b" \t\n")[:3].upper(), 0) for text in texts]


def versions(texts: list[bytes]) -> list[Any]:
    from anyshell.virtual.lib.versions import version_keys

    return version_keys(texts)


def exact_versions(texts: list[bytes]) -> list[Any]:
    from anyshell.virtual.lib.versions import version_key

    return list(map(version_key, texts))


def shuffled(salt: bytes, texts: list[bytes]) -> list[Any]:
    """Equal texts stay together. With the same 16 bytes of salt, this is GNU's order."""
    from hashlib import md5

    return [md5(salt + (text and text + b"\0"), usedforsecurity=False).digest() for text in texts]


def converters(letters: str, salt: bytes) -> tuple[Convert | None, Convert | None]:
    """The fastest conversion, and one whose results compare from one call to the next."""
    if "n" in letters:
        return numbers, exact_numbers
    if "g" in letters:
        return general_numbers, exact_general_numbers
    if "h" in letters:
        return human_numbers, partial(human_numbers, magnitudes=exact_numbers)
    if "V" in letters and "R" not in letters:
        return versions, exact_versions
    only: Convert | None = None
    if "M" in letters:
        only = months
    elif "R" in letters:
        only = partial(shuffled, salt)
    return only, only
