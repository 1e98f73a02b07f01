"""Finds or replaces matches throughout a block of lines, with each group as one list.

Patterns must have the LINES flag.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial
from itertools import accumulate, chain, compress, pairwise, repeat
from operator import contains
from typing import Any

from anyshell.virtual.lib.limits import check_budget, reserve
from anyshell.virtual.lib.streams import encode

from .dialects import CAPTURED, EXACT
from .expression import Regex

Expand = Callable[[Any], bytes]
"""Makes a replacement from something that gives each group's text by its number."""

_NEWLINE = 10
_LARGEST_BLOCK = 1 << 20
_LARGE_RESULT = 1 << 20


def _columns(regex: Regex, block: bytes) -> list[list[Any]] | None:
    """The text around the matches, which may be decoded, that of the matches, and of each group."""
    if regex.nullable or len(block) > _LARGEST_BLOCK or regex.program.self_referring:
        return None
    engine, text = regex.tester(block, EXACT | CAPTURED)
    parts = engine.split(text)
    stride = regex.groups + 2
    gaps, *found = [parts[start::stride] for start in range(stride)]
    if text is not block and len(gaps) > 1:  # no match holds a newline
        found = [encode("\n".join([it or "" for it in each])).split(b"\n") for each in found]
    return [gaps, *found]


def find_in_lines(
    regex: Regex, block: bytes, template: Sequence[bytes | int] | None = None
) -> tuple[list[bytes], list[int]]:
    """The text of each match that is not empty, and the place of its line in the block.

    With a template, what that makes of each match.
    """
    if columns := _columns(regex, block):
        texts = columns[1]
        if template is not None:
            fixed = sum([len(piece) for piece in template if not isinstance(piece, int)])
            reserve(len(texts) * fixed + len(block) * len(template))
            parts = [
                [part or b"" for part in columns[piece + 1]]
                if isinstance(piece, int)
                else [piece] * len(texts)
                for piece in template or [b""]
            ]
            texts = parts[0] if len(parts) == 1 else [*map(b"".join, zip(*parts, strict=True))]
        gaps = columns[0]
        newline = "\n" if isinstance(gaps[0], str) else _NEWLINE
        return texts, list(accumulate(map(type(gaps[0]).count, gaps[:-1], repeat(newline))))

    def matches(line: bytes) -> list[bytes]:
        if template is None:
            return regex.findall(line)
        reserve(len(block) * sum(1 if isinstance(it, int) else len(it) for it in template))
        return [_expand(template, each) for each in regex.finditer(line) if each[0]]

    found = list(map(matches, block.split(b"\n")))
    places = chain.from_iterable(map(repeat, range(len(found)), map(len, found)))
    return list(chain.from_iterable(found)), list(places)


def replace_in_lines(
    regex: Regex, template: Sequence[bytes | int] | Expand, block: bytes, count: int, skip: int
) -> bytes | None:
    """As `Regex.substitute` on each line, or None if one scan cannot do that."""
    columns = _columns(regex, block)
    if columns is None:
        return None
    gaps, texts = columns[:2]
    if isinstance(gaps[0], str):
        gaps = [gap.encode("utf-8", "surrogateescape") for gap in gaps]
    chosen = _chosen(gaps, count, skip)
    rows = list(zip(*[map(column.__getitem__, chosen) for column in columns[1:]], strict=True))
    expand = template if callable(template) else partial(_expand, template)
    replacements = dict.fromkeys(rows, b"")  # the same text tends to match again and again
    size = 0
    for row in replacements:
        replacements[row] = text = expand(row)
        if (size := size + len(text)) > _LARGE_RESULT:
            reserve(size)
            check_budget()
    for index, text in zip(chosen, map(replacements.__getitem__, rows), strict=True):
        texts[index] = text
    reserve(sum(map(len, texts)))
    woven = gaps + texts
    woven[::2], woven[1::2] = gaps, texts
    return b"".join(woven)


def _chosen(gaps: list[bytes], count: int, skip: int) -> Sequence[int]:
    """Which of the matches between the gaps are among each line's `count` after its `skip`."""
    total = len(gaps) - 1
    if not (count or skip):
        return range(total)
    begin_lines = map(contains, gaps[1:], repeat(_NEWLINE))
    lines = pairwise([0, *compress(range(1, total), begin_lines), total])
    if count == 1:
        return [first + skip for first, stop in lines if first + skip < stop]
    return [at for first, stop in lines for at in range(first + skip, stop)[: count or None]]


def _expand(template: Sequence[bytes | int], groups: Any) -> bytes:
    return b"".join([groups[p] or b"" if isinstance(p, int) else p for p in template])
