"""The sets and ranges in curl's URLs: `{a,b}`, `[1-10]`, `[a-z:2]`."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from itertools import product

from anyshell.virtual.kernel import Failure

_PART = re.compile(r"(\\[][{}]|\[\]|\[[\da-fA-F]*:[\da-fA-F:.]*\]|\{[^{}]*\}|\[[^][]*\]|[][{}])")
_RANGE = re.compile(r"\[(?:(\d{1,9})-(\d{1,9})|([a-zA-Z])-([a-zA-Z]))(?::([1-9]\d{0,8}))?\]")
_MOST = 1_000_000


def _choices(part: str, url: str) -> Sequence[str] | None:
    """`None` for what only looks like a pattern."""
    if part[0] == "{" and len(part) > 2:
        return part[1:-1].split(",")
    if found := _RANGE.fullmatch(part):
        step = int(found[5] or 1)
        if found[3] and found[3] <= found[4]:
            return [*map(chr, range(ord(found[3]), ord(found[4]) + 1, step))]
        if found[1] and 0 <= int(found[2]) - int(found[1]) < _MOST:
            numbers = range(int(found[1]), int(found[2]) + 1, step)
            return [str(number).zfill(len(found[1])) for number in numbers]
    elif part[0] == "\\" or part == "[]" or ":" in part:
        return None
    problem = "bad range" if part[0] == "[" else "unmatched brace or bracket"
    raise Failure(f"(3) {problem} in URL position {url.index(part) + 2}:\n{url}", 3)


def expand(url: str) -> Iterator[tuple[str, list[str]]]:
    """Each URL, with what `#1`, `#2` and so on stand for in its output's name."""
    parts = _PART.split(url)
    varying = {at: it for at in range(1, len(parts), 2) if (it := _choices(parts[at], url))}
    parts[1::2] = [part.removeprefix("\\") for part in parts[1::2]]
    for chosen in product(*varying.values()):
        for at, choice in zip(varying, chosen, strict=True):
            parts[at] = choice
        yield "".join(parts), list(chosen)


def name_for(template: str, chosen: list[str]) -> str:
    known = {f"#{number}": choice for number, choice in enumerate(chosen, 1)}
    return re.sub(r"#\d+", lambda found: known.get(found[0], found[0]), template)
