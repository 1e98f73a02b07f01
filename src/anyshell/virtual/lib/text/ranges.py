"""Lists of positions such as `1,3-5,8-`, as cut and numfmt take them."""

from __future__ import annotations

import re

from anyshell.virtual.lib.options import UsageError
from anyshell.virtual.lib.quoting import curly_quote

from .buffers import Span

_ENDLESS = 1 << 64


def parse_ranges(text: str, *, fields: bool, lone_dash: bool = False) -> list[Span]:
    """Slices in order, with those that overlap merged. Only the last can lack a stop."""
    noun = "field" if fields else "byte/character position"
    from_one = f"{noun}s are numbered from 1"
    found = []
    for item in text.replace(" ", ",").replace("\t", ",").split(","):
        low, dash, high = item.partition("-")
        if not (item.isascii() and (low + high).isdigit()):
            if stray := re.search(r"[^-0-9]", item):
                rest = text[text.index(item) + stray.start() :]
                raise UsageError(f"invalid {'field value' if fields else noun} {curly_quote(rest)}")
            if "-" in high:
                raise UsageError(f"invalid {'field' if fields else 'byte or character'} range")
            if not item:
                raise UsageError(from_one)
            if not lone_dash:
                raise UsageError("invalid range with no endpoint: -")
        for number in (low, high):
            if len(number) > 40 or int(number or 0) >= _ENDLESS - 1:
                what = "field number" if fields else "byte/character offset"
                raise UsageError(f"{what} {curly_quote(number)} is too large")
        first = int(low or 1)
        last = int(high or _ENDLESS) if dash else first
        if not first:
            raise UsageError(from_one)
        if last < first:
            raise UsageError("invalid decreasing range")
        found.append((first - 1, last))
    merged: list[tuple[int, int]] = []
    for start, stop in sorted(found):
        if merged and start < merged[-1][1]:
            merged[-1] = (merged[-1][0], max(merged[-1][1], stop))
        else:
            merged.append((start, stop))
    return [(start, None if stop == _ENDLESS else stop) for start, stop in merged]


def complement(spans: list[Span]) -> list[Span]:
    starts = [0, *(stop for _, stop in spans)]
    stops = [*(start for start, _ in spans), None]
    gaps = zip(starts, stops, strict=True)
    return [(start, stop) for start, stop in gaps if start is not None and start != stop]


def without_seams(spans: list[Span]) -> list[Span]:
    """`1,2,3` as `1-3`."""
    joined = spans[:1]
    for start, stop in spans[1:]:
        joined.append((joined.pop()[0], stop) if start == joined[-1][1] else (start, stop))
    return joined
