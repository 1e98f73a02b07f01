"""The order in which `for (key in array)` visits keys.

POSIX leaves it open, but people's scripts print in that order, so we give what gawk is seen to
give in the two usual cases. An array that starts with an integer key has its integers last, and
ascending. Other keys come as from a chained table under the public-domain sdbm hash.
"""

import sys
from array import array
from collections.abc import Sequence
from itertools import repeat
from typing import Any

_BUCKETS = (13, 127, 1021, 8191, 131071, 1048573, 8388593)
_MASK = 0xFFFFFFFF
_GROUP = 2048
_HIGH_BIT = bytes(128) + b"\1" * 128


def natural_order(keys: list[Any]) -> list[str]:
    """The keys, which are strings or ints, as strings."""
    if len(keys) < 2 or as_integer(str(keys[0])) is None:
        return _hashed(list(map(str, keys)))
    texts, integers = [], []
    for key in keys:
        integer = key if type(key) is int else as_integer(str(key))
        if integer is None:
            texts.append(str(key))
        else:
            integers.append(integer)
    return [*_hashed(texts), *map(str, sorted(integers))]


def as_integer(key: str) -> int | None:
    """The key, if it is the usual spelling of an integer of 32 bits."""
    if len(key) > 11 or not key.removeprefix("-").isdecimal():
        return None
    integer = int(key)
    return integer if str(integer) == key and -(1 << 31) <= integer < 1 << 31 else None


def _hashed(keys: list[str]) -> list[str]:
    """By bucket, the newest first. The next size takes over short of three keys a bucket."""
    if len(keys) < 2:
        return keys
    codes: list[int] = []
    for start in range(0, len(keys), _GROUP):
        group = keys[start : start + _GROUP]
        if not "".join(group).isascii():  # one character for each byte
            group = [key.encode("utf-8", "surrogateescape").decode("latin-1") for key in group]
        codes += _string_hashes(group)
    order: list[int] = []
    for size in _BUCKETS:
        held = len(keys) if size == _BUCKETS[-1] else min(len(keys), 3 * size - 1)
        buckets = [code % size for code in codes[:held]]
        order += range(len(order), held)
        order.reverse()
        order.sort(key=buckets.__getitem__)
        if held == len(keys):
            break
    return [keys[position] for position in order]


def _string_hashes(keys: list[str]) -> Sequence[int]:
    """The sdbm hash, on signed bytes. All keys advance together, each in 64 bits of one int."""
    width = max(map(len, keys))
    if len(keys) > 1 and width * len(keys) > 4096 + 8 * sum(map(len, keys)):
        half = len(keys) // 2
        return [*_string_hashes(keys[:half]), *_string_hashes(keys[half:])]
    table = "".join(map(str.rjust, keys, repeat(width), repeat("\0"))).encode("latin-1")
    lanes = bytearray(8 * len(keys))
    mask = int.from_bytes(_MASK.to_bytes(8, "little") * len(keys), "little")
    state = 0
    for offset in range(width):
        lanes[::8] = column = table[offset::width]
        state = state * 65599 + int.from_bytes(lanes, "little")
        if not column.isascii():
            lanes[::8] = column.translate(_HIGH_BIT)
            state += int.from_bytes(lanes, "little") * (_MASK - 255)
        state &= mask
    codes = array("Q", state.to_bytes(len(lanes), "little"))
    if sys.byteorder == "big":
        codes.byteswap()
    return codes
