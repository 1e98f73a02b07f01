"""The order in which gawk's `for (key in array)` visits keys.

POSIX leaves it open, but programs' output depends on it. gawk picks one of three tables by an
array's first subscript, so the order follows from the keys and the order they were added in.
"""

import sys
from array import array
from collections.abc import Callable, Sequence
from itertools import repeat
from typing import Any

_TABLE_SIZES = (13, 127, 1021, 8191, 131071, 1048573, 8388593, 16777213, 33554393)
_CHAIN = 2  # a table grows once it has more than this many keys a bucket
_SMALLEST_LEAF_BITS = 10
_MOST_UNUSED = 2048
_MASK = 0xFFFFFFFF
_GROUP = 2048
_HIGH_BIT = bytes(128) + b"\1" * 128


def natural_order(keys: list[Any]) -> list[str]:
    """The keys, which are strings or ints, as strings."""
    if len(keys) < 2 or as_integer(str(keys[0])) is None:
        return _hashed(list(map(str, keys)))
    texts, integers = [], []
    for key in keys:
        integer = key if type(key) is int and abs(key) < 1 << 31 else as_integer(str(key))
        if integer is None:
            texts.append(str(key))
        else:
            integers.append(integer)
    dense, sparse = _partition(integers) if integers[0] >= 0 else ([], integers)
    if texts and sparse and dense:
        # What the dense table refuses goes to one other, chosen by the first such key.
        kept = set(map(str, dense))
        others = [key for key in map(str, keys) if key not in kept]
        if others[0] == texts[0]:
            texts, sparse = others, []
    return [*_hashed(texts), *map(str, _hashed_integers(sparse)), *map(str, sorted(dense))]


def as_integer(key: str) -> int | None:
    """The key, if gawk would keep it as an integer."""
    if len(key) > 11 or not key.removeprefix("-").isdecimal():
        return None
    integer = int(key)
    return integer if str(integer) == key and -(1 << 31) <= integer < 1 << 31 else None


def _partition(integers: list[int]) -> tuple[list[int], list[int]]:
    """Those kept in sorted blocks, and those that are negative or would waste too much room."""
    if min(integers) >= 0 and max(integers) < max(1 << _SMALLEST_LEAF_BITS, len(integers) + 2):
        return integers, []
    dense: list[int] = []
    sparse = []
    leaves = set()
    capacity = 0
    for integer in integers:
        bits = max(integer.bit_length() - 1, _SMALLEST_LEAF_BITS)
        while bits >= _SMALLEST_LEAF_BITS:
            bits = (bits + 1) // 2
        if integer < 0 or capacity + (1 << bits) - len(dense) > _MOST_UNUSED:
            sparse.append(integer)
            continue
        dense.append(integer)
        bits = max(integer.bit_length() - 1, _SMALLEST_LEAF_BITS)
        bits = (bits + 1) // 2
        while bits > _SMALLEST_LEAF_BITS:
            bits = (bits + 1) // 2
        if (leaf := integer >> bits << bits) not in leaves:
            leaves.add(leaf)
            capacity += 1 << bits
    return dense, sparse


def _replay(count: int, arrange: Callable[[list[int], int], list[int]]) -> list[int]:
    """The positions of `count` keys after each growth of the table has rearranged them."""
    order: list[int] = []
    for size in _TABLE_SIZES:
        held = count if size == _TABLE_SIZES[-1] else min(count, size * (_CHAIN + 1) - 1)
        order = arrange([*order, *range(len(order), held)], size)
        if held == count:
            break
    return order


def _hashed(keys: list[str]) -> list[str]:
    """Chained buckets, each with its newest key first."""
    if len(keys) < 2:
        return keys
    codes: list[int] = []
    for start in range(0, len(keys), _GROUP):
        group = keys[start : start + _GROUP]
        if not "".join(group).isascii():  # one character for each byte
            group = [key.encode("utf-8", "surrogateescape").decode("latin-1") for key in group]
        codes += _string_hashes(group)

    def arrange(positions: list[int], size: int) -> list[int]:
        buckets = [code % size for code in codes[: len(positions)]]
        positions.reverse()
        return sorted(positions, key=buckets.__getitem__)

    return [keys[position] for position in _replay(len(keys), arrange)]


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


def _integer_hash(key: int) -> int:
    key &= _MASK
    for left, right in ((3, 5), (4, 17), (25, 6)):
        key ^= key << left & _MASK
        key = key + (key >> right) & _MASK
    return key


def _hashed_integers(keys: list[int]) -> list[int]:
    """Chained buckets whose links hold two keys each, the newest link first."""
    codes = list(map(_integer_hash, keys))

    def arrange(positions: list[int], size: int) -> list[int]:
        filled: dict[int, int] = {}
        places = {}
        for position in positions:
            bucket = codes[position] % size
            before = filled.get(bucket, 0)
            filled[bucket] = before + 1
            places[position] = bucket, -(before // 2)
        return sorted(positions, key=places.__getitem__)

    return [keys[position] for position in _replay(len(keys), arrange)]
