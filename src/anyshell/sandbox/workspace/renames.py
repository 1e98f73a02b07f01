"""Pairs deleted files with the added ones that they became."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable

from anyshell.sandbox.versions import Change, Version

_LARGEST_COMPARED = 1 << 20
_MOST_PAIRS = 100_000


def _name(path: str) -> str:
    return path.rpartition("/")[2]


def _lines(files: dict[str, Version]) -> dict[str, Counter[bytes]]:
    return {
        path: Counter(version.data.splitlines(keepends=True))
        for path, version in files.items()
        if version.kind == "file" and version.size <= _LARGEST_COMPARED
    }


def find_renames(changes: Iterable[Change]) -> dict[str, tuple[str, int]]:
    """By new path: the old one, and how alike they are. As in Git, half the content must stay."""
    olds = {it.path: it.old for it in changes if it.old and it.old.size and not it.new}
    news = {it.path: it.new for it in changes if it.new and it.new.size and not it.old}
    sizes = {it.size for it in olds.values()} & {it.size for it in news.values()}
    sources: dict[tuple[str, str], dict[str, list[str]]] = {}
    for path, version in olds.items():
        if version.size in sizes:
            named = sources.setdefault((version.kind, version.digest()), {})
            named.setdefault(_name(path), []).append(path)
    found = {}
    for path, version in list(news.items()):
        if version.size in sizes and (named := sources.get((version.kind, version.digest()), {})):
            name = _name(path) if _name(path) in named else next(iter(named))
            found[path] = (source := named[name].pop(0)), 100
            if not named[name]:
                del named[name]
            del olds[source], news[path]
    if 0 < len(olds) * len(news) <= _MOST_PAIRS:
        scores, after = [], _lines(news)
        for old, before in _lines(olds).items():
            for new, lines in after.items():
                larger = max(olds[old].size, news[new].size)
                if 2 * min(olds[old].size, news[new].size) >= larger:
                    shared = before.keys() & lines.keys()
                    kept = sum(len(it) * min(before[it], lines[it]) for it in shared)
                    scores.append((-min(99, 100 * kept // larger), old, new))
        for score, old, new in sorted(scores):
            if score <= -50 and old in olds and new not in found:
                found[new] = old, -score
                del olds[old]
    return found
