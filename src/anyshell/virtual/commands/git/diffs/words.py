"""`--word-diff`: the words that changed, within the lines around them."""

from __future__ import annotations

import re

from anyshell.linediff.gitstyle import compare_as_git
from anyshell.linediff.hunks import Hunk
from anyshell.virtual.patterns import ERE, MULTILINE, compile_regex

from ..core.session import Git
from .settings import DiffSettings

_WORD = re.compile(rb"\S+")
# What stands before and after unchanged, removed and added text, and for the end of a line.
_Style = tuple[tuple[bytes, bytes], tuple[bytes, bytes], tuple[bytes, bytes], bytes]
_STYLES: dict[tuple[str, bool], _Style] = {
    ("plain", False): ((b"", b""), (b"[-", b"-]"), (b"{+", b"+}"), b"\n"),
    ("plain", True): (
        (b"", b""),
        (b"\033[31m[-", b"-]\033[m"),
        (b"\033[32m{+", b"+}\033[m"),
        b"\n",
    ),
    ("color", True): ((b"", b""), (b"\033[31m", b"\033[m"), (b"\033[32m", b"\033[m"), b"\n"),
    ("porcelain", False): ((b" ", b"\n"), (b"-", b"\n"), (b"+", b"\n"), b"~\n"),
}


def _spans(text: bytes, pattern: str) -> list[tuple[int, int]]:
    if not pattern:
        return [found.span() for found in _WORD.finditer(text)]
    found = compile_regex(pattern, ERE, MULTILINE).finditer(text)
    spans = ((it.start(), it.start() + len(it[0].partition(b"\n")[0])) for it in found)
    return [(start, end) for start, end in spans if start < end]


def _whole(lines: list[bytes]) -> bytes:
    text = b"".join(lines)
    return text + b"\n" * (text[-1:] not in b"\n")


def word_diff(
    git: Git, hunk: Hunk, old: list[bytes], new: list[bytes], settings: DiffSettings
) -> bytes:
    style = _STYLES.get((settings.words, settings.color)) or _STYLES["porcelain", False]
    pattern = settings.word_regex or git.config.get("diff.wordregex")
    parts: list[bytes] = []

    def add(kind: int, text: bytes) -> None:
        start, end = style[:3][kind]
        parts.append(style[3].join(line and start + line + end for line in text.split(b"\n")))

    def add_context(lines: list[bytes]) -> None:
        start, end = style[0]
        for line in lines:
            text = line.removesuffix(b"\n")
            parts.extend((start, text, b"\033[m" * (settings.color and bool(text)), end, style[3]))

    at = hunk.new_start
    for old_start, old_end, new_start, new_end in hunk.changes:
        add_context(new[at:new_start])
        at = new_end
        before, after = _whole(old[old_start:old_end]), _whole(new[new_start:new_end])
        if not after:
            add(1, before)
            continue
        left, right = _spans(before, pattern), _spans(after, pattern)
        words = [before[a:b] for a, b in left], [after[a:b] for a, b in right]
        done = 0
        for x, x_end, y, y_end in compare_as_git(*words, by_indentation=False, poll=git.check):
            end = right[y_end - 1][1] if y_end else 0
            start = right[y][0] if y < y_end else end
            add(0, after[done:start])
            add(1, before[left[x][0] : left[x_end - 1][1]] if x < x_end else b"")
            add(2, after[start:end])
            done = end
        add(0, after[done:])
    add_context(new[at : hunk.new_end])
    return b"".join(parts)
