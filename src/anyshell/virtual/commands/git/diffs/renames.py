"""Finding files that were renamed or copied, as gitdiffcore(7) describes it."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterable
from typing import NamedTuple

from anyshell.gitformat import Item

from ..core.session import Git
from .pairs import Pair

_PIECE = re.compile(rb"[^\n]{0,63}\n|[^\n]{64}")


class Renames(NamedTuple):
    least: float = 0.5
    """How alike two files must be."""
    copies: bool = False
    limit: int = 1000
    """Past its square in possible pairs, only exact renames are found."""


def configured_renames(git: Git, *keys: str) -> Renames | None:
    """By the first of the settings that is there. Renames are found unless it says no."""
    limit = git.config.number("diff.renamelimit", 1000)
    for key in (*keys, "diff.renames"):
        if git.config.get(key).lower() in ("copy", "copies"):
            return Renames(copies=True, limit=limit)
        if key in git.config:
            return Renames(limit=limit) if git.config.flag(key) else None
    return Renames(limit=limit)


class Likeness:
    """Compares files by the bytes of the lines that they share, in any order."""

    def __init__(self, git: Git) -> None:
        self._git = git
        self._known: dict[str, tuple[int, dict[bytes, int]]] = {}

    def _pieces(self, oid: str) -> tuple[int, dict[bytes, int]]:
        if oid not in self._known:
            data = self._git.objects.blob(oid)
            text = data if b"\0" in data[:8000] else data.replace(b"\r\n", b"\n")
            counts = Counter(_PIECE.findall(text))
            self._known[oid] = len(data), {it: len(it) * n for it, n in counts.items()}
        return self._known[oid]

    def damage(self, old: Item, new: Item) -> int:
        """The bytes that were removed or added."""
        (size, before), (new_size, after) = (
            self._pieces(oid) if mode >> 12 in (8, 10) else (0, {}) for mode, oid in (old, new)
        )
        kept = sum(min(weight, after.get(piece, 0)) for piece, weight in before.items())
        return size - kept + (sum(after.values()) if old[0] else new_size) - kept

    def of(self, old: Item, new: Item, least: float) -> float:
        """From 0 to 1. What is surely below `least` may be given as 0."""
        if old[0] >> 12 != 8 or new[0] >> 12 != 8:
            return 0
        self._git.check()
        (old_size, before), (new_size, after) = self._pieces(old[1]), self._pieces(new[1])
        larger = max(old_size, new_size, 1)
        if min(old_size, new_size) < least * larger:
            return 0
        shared = before.keys() & after.keys()
        return (
            sum(map(min, map(before.__getitem__, shared), map(after.__getitem__, shared))) / larger
        )


def _name(path: str) -> str:
    return path.rpartition("/")[2]


def _by_unique_name(paths: Iterable[str]) -> dict[str, str]:
    found: dict[str, str] = {}
    for path in paths:
        found[_name(path)] = "" if _name(path) in found else path
    return found


def find_origins(
    git: Git, sources: dict[str, Item], targets: dict[str, Item], how: Renames
) -> dict[str, tuple[str, float]]:
    """For each target that has one, its source and how alike they are."""
    origins: dict[str, tuple[str, float]] = {}
    used: set[str] = set()

    def join(source: str, target: str, score: float) -> None:
        origins[target] = source, score
        used.add(source)

    by_content: dict[tuple[int, str], list[str]] = {}
    for path, (mode, oid) in sources.items():
        by_content.setdefault((mode >> 12, oid), []).append(path)
    for path, (mode, oid) in targets.items():
        git.check()
        if same := by_content.get((mode >> 12, oid)):
            best = max(same[:100], key=lambda it: (it not in used) + (_name(it) == _name(path)))
            join(best, path, 1)
            if not how.copies:
                same.remove(best)
    if how.least >= 1:
        return origins
    likeness = Likeness(git)
    if not how.copies:
        named = _by_unique_name(path for path in sources if path not in used)
        for name, path in _by_unique_name(it for it in targets if it not in origins).items():
            if path and (source := named.get(name)):
                surely = (1 + how.least) / 2
                if (score := likeness.of(sources[source], targets[path], surely)) >= surely:
                    join(source, path, score)
    free = [path for path in sources if how.copies or path not in used]
    waiting = [path for path in targets if path not in origins]
    if how.limit and len(free) * len(waiting) > how.limit**2:
        git.warn("warning: exhaustive rename detection was skipped due to too many files.")
        return origins
    ranked = [
        (score, _name(source) == _name(path), source, path)
        for path in waiting
        for source in free
        if (score := likeness.of(sources[source], targets[path], how.least)) >= how.least
    ]
    ranked.sort(key=lambda each: each[:2], reverse=True)
    for may_reuse in (False, True)[: 1 + how.copies]:
        for score, _, source, path in ranked:
            if path not in origins and (may_reuse or source not in used):
                join(source, path, score)
    return origins


def with_renames(
    git: Git, pairs: list[Pair], how: Renames | None, unchanged: Iterable[tuple[str, Item]] = ()
) -> list[Pair]:
    """Joins deletions with additions. The `unchanged` files too may have been copied."""
    targets = {pair.path: pair.new for pair in pairs if pair.status == "A"}
    if how is None or not targets:
        return pairs
    sources = {it.path: it.old for it in pairs if it.status in ("DM" if how.copies else "D")}
    sources.update(unchanged)
    origins = find_origins(git, sources, targets, how) if sources else {}
    gone = {pair.path for pair in pairs if pair.status == "D"}
    last_use = {origins[path][0]: path for path in targets if path in origins}
    found = []
    for pair in pairs:
        if pair.path in origins and pair.status == "A":
            source, score = origins[pair.path]
            status = "R" if source in gone and last_use[source] == pair.path else "C"
            percent = int(score * 100 + 1e-9)
            found.append(Pair(status, source, pair.path, sources[source], pair.new, percent))
        elif pair.status != "D" or pair.path not in last_use:
            found.append(pair)
    return found
