"""Brace expansion, which works on the source of a word before anything else does."""

from __future__ import annotations

import re
from collections.abc import Callable
from itertools import pairwise

from .parser import Parser

_SEQUENCE = r"(?:([-+]?[0-9]{1,19})\.\.([-+]?[0-9]{1,19})|([A-Za-z])\.\.([A-Za-z]))"
_STEP = r"(?:\.\.([-+]?[0-9]{1,19}))?"
_BYTES_PER_WORD = 64


def _marks(text: str) -> list[int]:
    """The places of the braces and commas that no quote or expansion holds."""
    find = re.compile(r"""[{},'"\\$`]""").search
    reader = Parser(text, extglob=True)
    marks = []
    while match := find(text, reader.position):
        reader.position = match.start()
        if match[0] in "{},":
            marks.append(reader.position)
            reader.position += 1
        else:
            reader.special([], match[0])
    return marks


def _sequence(inside: str, reserve: Callable[[int], object]) -> list[str] | None:
    match = re.fullmatch(_SEQUENCE + _STEP, inside)
    if match is None:
        return None
    letters = match[3] is not None
    first, last = map(ord, match.group(3, 4)) if letters else map(int, match.group(1, 2))
    step = abs(int(match[5] or 1)) or 1
    if max(abs(first), abs(last), step) >= 1 << 63:
        return None
    reserve((abs(last - first) // step + 1) * _BYTES_PER_WORD)
    numbers = range(first, last + 1, step) if first <= last else range(first, last - 1, -step)
    if letters:
        # Between Z and a lies a backslash, which quote removal takes away.
        return ["''" if letter == "\\" else letter for letter in map(chr, numbers)]
    if any(re.match(r"-?0[0-9]", end) for end in match.group(1, 2)):
        width = max(len(match[1]), len(match[2]))
        return [f"{number:0{width}}" for number in numbers]
    return list(map(str, numbers))


def expand_braces(text: str, reserve: Callable[[int], object]) -> list[str]:
    """The sources of the words that `text` stands for. `reserve` hears of sizes beforehand."""
    groups: dict[int, list[int]] = {}  # an opening brace's place -> its commas and closing brace
    unclosed: list[list[int]] = []
    for place in _marks(text):
        if text[place] == "{":
            unclosed.append([place])
        elif unclosed:
            unclosed[-1].append(place)
            if text[place] == "}":
                group = unclosed.pop()
                groups[group[0]] = group

    def between(start: int, end: int) -> list[str]:
        words = [""]
        place = text.find("{", start, end)
        while place >= 0:
            group = groups.get(place, [])
            choices = None
            if len(group) > 2:
                bounds = pairwise(group)
                choices = [word for left, right in bounds for word in between(left + 1, right)]
            elif group:
                choices = _sequence(text[place + 1 : group[1]], reserve)
            if choices is not None:
                before = text[start:place]
                size = len(words[-1]) + len(before) + len(choices[-1]) + _BYTES_PER_WORD
                reserve(len(words) * len(choices) * size)
                if before or words != [""]:
                    choices = [word + before + choice for word in words for choice in choices]
                words, place = choices, group[-1]
                start = place + 1
            place = text.find("{", place + 1, end)
        after = text[start:end]
        reserve(len(words) * len(after))
        return [word + after for word in words] if after else words

    words = between(0, len(text))
    if ".." in text and "`" not in text and "`" in "".join(words):
        # A backquote from a range of letters is plain text only at the end of its word.
        return [word[:-1] + "\\`" if word.endswith("`") else word for word in words]
    return words
