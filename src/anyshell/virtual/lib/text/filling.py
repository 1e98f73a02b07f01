"""Choosing a paragraph's line breaks at the least cost, with the weights of GNU's fmt."""

from __future__ import annotations

from itertools import pairwise
from string import punctuation
from typing import NamedTuple

_PUNCTUATION = punctuation.encode()
_LINE = 70**2
_AFTER_SENTENCE = -(50**2)
_AFTER_ABBREVIATION = 600**2
_AFTER_PUNCTUATION = _BEFORE_BRACKET = -(40**2)
_WIDOW = 200**2
_ORPHAN = 150**2
_OFF_GOAL = 100
_RAGGED = 50
"""These two are multiplied by the square of a difference in length."""
_LATER_BREAK_CREDIT = 9


class Word(NamedTuple):
    text: bytes
    space: int
    has_period: bool
    ends_sentence: bool


class Filling:
    """For each word, the best way to set the rest of the paragraph if a line starts there."""

    def __init__(
        self, words: list[Word], indents: tuple[int, int], width: int, goal: int, above: int
    ) -> None:
        """`above` is the length of the line before, where a paragraph is set in parts."""
        self._words = words
        end = len(words)
        self.breaks = breaks = [end] * (end + 1)
        self._costs = costs = [0] * (end + 1)
        lengths = [0] * (end + 1)
        steps = [0, *(one.space + len(two.text) for one, two in pairwise(words))]
        for start in range(end - 1, -1, -1):
            length = indents[start > 0] + len(words[start].text)
            best = 1 << 62
            for stop in range(start + 1, end + 1):
                cost = costs[stop]
                if stop < end:
                    cost += _OFF_GOAL * (goal - length) * (goal - length)
                    if cost < best and breaks[stop] < end:
                        cost += _RAGGED * (length - lengths[stop]) ** 2
                if above and not start:
                    cost += _RAGGED * (length - above) ** 2
                if cost < best:
                    best, breaks[start], lengths[start] = cost, stop, length
                if stop == end or (length := length + steps[stop]) >= width:
                    break
            costs[start] = best + self._cost_of_break(start)

    def _cost_of_break(self, index: int) -> int:
        words, cost = self._words, _LINE
        if index:
            previous = words[index - 1]
            if previous.has_period:
                cost += _AFTER_SENTENCE if previous.ends_sentence else _AFTER_ABBREVIATION
            elif previous.text[-1] in _PUNCTUATION:
                cost += _AFTER_PUNCTUATION
            elif index > 1 and words[index - 2].ends_sentence:
                cost += _WIDOW // (len(previous.text) + 2)
        word = words[index]
        if word.text[0] in b"(['`\"":
            return cost + _BEFORE_BRACKET
        return cost + _ORPHAN // (len(word.text) + 2) if word.ends_sentence else cost

    def cheapest_break(self) -> int:
        """Where to part a paragraph that is too long to hold."""
        best, chosen = 1 << 62, len(self._words)
        start = self.breaks[0]
        while start < len(self._words):
            cost = self._costs[start] - self._costs[self.breaks[start]]
            if cost < best:
                best, chosen = cost, start
            best += _LATER_BREAK_CREDIT
            start = self.breaks[start]
        return chosen
