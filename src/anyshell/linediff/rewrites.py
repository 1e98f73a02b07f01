"""Keeps a rewritten block in one piece, where Git is seen to."""

import re
from collections import Counter
from itertools import repeat

from .subsequence import Items, Poll

# These were measured, by varying the input of `git diff --numstat` until its answer changed.
_REACH = 100
_LONE_PER_COMMON = 3
_ALWAYS_COMMON = 1024

_UNSETTLED = re.compile(f"[LC]{{{2 * _LONE_PER_COMMON + 2},}}")
"""A stretch of lines that are Lone, which the other text lacks, or Common in it."""


def without_chance_matches(part: Items, size: int, other: Items, poll: Poll) -> Items:
    """Hides a common line, such as a blank one, amid lines that the other text lacks.

    A rewritten block then reads as one change. `size` is the length of the whole text.
    """
    if len(part) <= 2 * _LONE_PER_COMMON + 1:
        return part
    common = min(_ALWAYS_COMMON, 1 << (size.bit_length() + 1) // 2)
    letters = {line: "C" if count >= common else " " for line, count in Counter(other).items()}
    kinds = "".join(map(letters.get, part, repeat("L")))
    part = part.copy()
    for found in _UNSETTLED.finditer(kinds):
        start, end = found.span()
        at = start
        while (at := kinds.find("C", at + 1, end)) > 0:
            poll()
            before, after = (
                kinds[max(start, at - _REACH) : at],
                kinds[at + 1 : min(end, at + 1 + _REACH)],
            )
            lone = before.count("L") + after.count("L")
            others = len(before) + len(after) - lone
            if "L" in before and "L" in after and lone > _LONE_PER_COMMON * (others + 2):
                part[at] = object()
    return part
