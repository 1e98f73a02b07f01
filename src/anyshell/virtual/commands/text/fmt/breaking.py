"""Breaks a paragraph into the lines with the fewest demerits in all.

The method is from Knuth and Plass, "Breaking Paragraphs into Lines" (1981). The preferences are
those that fmt's manual names, and their weights were fitted to the real program's output on prose.
"""

from __future__ import annotations

from bisect import bisect_right
from collections.abc import Callable
from itertools import accumulate, pairwise
from typing import Any, NamedTuple


class Word(NamedTuple):
    text: bytes
    space: int
    """The columns between it and the next word."""
    has_period: bool
    ends_sentence: bool


class Weights(NamedTuple):
    """Demerits, where a line that misses the goal by one column has 1."""

    line: float = 120
    uneven: float = 0.1
    """For the square of the difference in length from the line before."""
    after_sentence: float = -20
    after_punctuation: float = -10
    after_abbreviation: float = 1000
    before_bracket: float = -10
    after_first_word: float = 100
    """Shared out over that word's length, as a short word alone looks worse."""
    before_last_word: float = 200


_Way = tuple[float, int, Any]
"""How a break is reached: its demerits, the length of the line that it ends, and earlier breaks."""
_WEIGHTS = Weights()
_CHOICES = 4
"""A line gives up fewer words than this of those that fit."""
_PUNCTUATION = frozenset(b"!\"#$%&'()*+,-./:;<=>?@[\\]^_`{|}~")


def _penalties(words: list[Word], weights: Weights) -> list[float]:
    """For a break before each word."""
    found = [0.0]
    starts_sentence = False
    for word, following in pairwise(words):
        penalty = weights.line
        if word.ends_sentence:
            penalty += weights.after_sentence
        elif word.has_period:
            penalty += weights.after_abbreviation
        elif word.text[-1] in _PUNCTUATION:
            penalty += weights.after_punctuation
        elif starts_sentence:
            penalty += weights.after_first_word / (len(word.text) + 1)
        if following.text[0] in b"([\"'`":
            penalty += weights.before_bracket
        elif following.ends_sentence:
            penalty += weights.before_last_word / (len(following.text) + 1)
        found.append(penalty)
        starts_sentence = word.ends_sentence
    return found


def line_ends(
    words: list[Word],
    indents: tuple[int, int],
    width: int,
    goal: int,
    poll: Callable[[], object],
    weights: Weights = _WEIGHTS,
) -> list[int]:
    """The index after each line's last word. `indents` are the first line's and the others'."""
    starts = list(accumulate((len(word.text) + word.space for word in words), initial=0))
    ends = [0, *(start + len(word.text) for start, word in zip(starts, words, strict=False))]
    count, penalties, uneven = len(words), None, weights.uneven
    if indents[0] + ends[-1] < width:  # any break would only add demerits
        return [count]
    ways: dict[int, list[_Way]] = {0: [(0.0, 0, ())]}
    for first in range(count):
        if (arrivals := ways.pop(first, None)) is None:
            continue
        poll()
        origin = starts[first] - indents[first > 0]
        furthest = max(first + 1, bisect_right(ends, origin + width - 1) - 1)
        if furthest == count:
            ways.setdefault(count, []).append(min(arrivals, key=lambda way: way[0]))
        for stop in range(min(furthest, count - 1), max(first, furthest - _CHOICES), -1):
            penalties = penalties or _penalties(words, weights)
            length = ends[stop] - origin
            least, trail = float("inf"), None
            for demerits, above, breaks in arrivals:
                if first:
                    demerits += uneven * (length - above) ** 2
                if demerits < least:
                    least, trail = demerits, breaks
            least += (goal - length) ** 2 + penalties[stop]
            ways.setdefault(stop, []).append((least, length, (stop, trail)))
    found, trail = [count], min(ways[count], key=lambda way: way[0])[2]
    while trail:
        stop, trail = trail
        found.append(stop)
    return found[::-1]
