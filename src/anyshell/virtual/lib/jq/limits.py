"""The running process's budget, for code that works on bare values."""

from collections.abc import Iterable
from gc import get_referents
from itertools import chain, compress, islice
from operator import length_hint
from typing import Any

from anyshell.virtual.kernel import current_process

LARGE = 1 << 14  # items or characters; anything smaller is not worth asking about
POINTER = 8
_DEEPEST_MARGIN = 2000  # nothing is written that is nested deeper


def reserve(size: int) -> None:
    if size > LARGE and (process := current_process()):
        process.reserve(size)
        process.check()


def reserve_text(values: list[Any]) -> None:
    """Refuses values whose text is too long. Shared parts make that any length at no cost."""
    size, depth = 0, 2
    while values and depth < _DEEPEST_MARGIN:
        # One level of nesting a round, and no Python step for each value.
        lengths = list(map(length_hint, values))
        length = sum(lengths)
        size += length + depth * len(values)
        values = list(compress(values, lengths))
        if size > LARGE:
            reserve(size)
        if length > LARGE * LARGE // 64:
            reserve(sum(len(value) for value in values if type(value) is not str) * 2 * POINTER)
        size += sum(map(len, chain.from_iterable(filter(dict.__instancecheck__, values))))
        values = get_referents(*values)  # the members of lists and dicts; strings have none
        depth += 2


def gather(items: Iterable[Any]) -> list[Any]:
    """`list`, for a stream that may be endless."""
    if type(items) is list:
        return items
    remaining = iter(items)
    found = list(islice(remaining, LARGE))
    wanted = LARGE
    while len(found) == wanted:
        wanted += LARGE
        reserve(wanted * 2 * POINTER)
        found += islice(remaining, LARGE)
    return found
