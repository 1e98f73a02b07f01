"""Tests lines against a long list of plain words by looking them up in sets."""

from __future__ import annotations

import re
from collections.abc import Callable
from itertools import compress, count
from operator import not_
from typing import Any

from anyshell.virtual.lib.limits import check_budget

from .dialects import CRLF, LINES, WHOLE, WORD

Marks = list[Any]
LineTest = Callable[[list[bytes]], Marks]

_WORDS_ONLY = re.sub(rb"[^\w\n]", b" ", bytes(range(256)))
# Up to this many bytes of words, compiling them into one pattern pays for itself.
_COMPILED_SIZE = 200_000
_WINDOW = 1 << 16


def word_list_test(words: list[bytes], flags: int, by_pattern: LineTest) -> LineTest | None:
    """A test that gives something true for each matching line, or None if a pattern is better.

    `by_pattern` decides the lines that a look-up leaves in doubt.
    """
    if flags & CRLF or not flags & LINES:
        return None
    if flags & WHOLE:
        whole = frozenset(words).__contains__
        return lambda lines: list(map(whole, lines))
    if flags & WORD:
        return _by_token(words, by_pattern)
    return _by_start(words) if all(words) and sum(map(len, words)) > _COMPILED_SIZE else None


def _by_token(words: list[bytes], by_pattern: LineTest) -> LineTest | None:
    keys = [max(word.translate(_WORDS_ONLY).split() or [b""], key=len) for word in words]
    if not all(keys):
        return None
    lacks, keys_are_words = frozenset(keys).isdisjoint, keys == words

    def test(lines: list[bytes]) -> Marks:
        spaced = b"\n".join(lines).translate(_WORDS_ONLY).split(b"\n")[: len(lines)]
        marks: Marks = list(map(not_, map(lacks, map(bytes.split, spaced))))
        hits = compress(count(), marks)
        doubtful = [index for index in hits if not (keys_are_words and lines[index].isascii())]
        for index, mark in zip(doubtful, by_pattern([lines[i] for i in doubtful]), strict=True):
            marks[index] = mark
        return marks

    return test


def _by_start(words: list[bytes]) -> LineTest:
    """Looks up every stretch of a line that is as long as the shortest word."""
    width = min(min(map(len, words)), 64)
    lengths: dict[bytes, set[int]] = {}
    for index, word in enumerate(words):
        lengths.setdefault(word[:width], set()).add(len(word))
        if not index & 0xFFFF:
            check_budget()
    known = frozenset(words)
    stretches = re.compile(b"(?s)(?=(.{%d}))" % width).findall

    def has_word(line: bytes) -> bool:
        for first in range(0, len(line), _WINDOW):
            check_budget()
            found = list(map(lengths.get, stretches(line, first, first + _WINDOW + width)))
            for at, sizes in compress(enumerate(found, first), found):
                if any(line[at : at + size] in known for size in sizes or ()):
                    return True
        return False

    return lambda lines: list(map(has_word, lines))
