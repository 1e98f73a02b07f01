"""How commits are related."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from heapq import heappop, heappush
from itertools import count

from anyshell.gitformat import Commit

from .session import Git

_ONE, _OTHER, _BOTH, _SETTLED = 1, 2, 3, 4
_SPARE_STEPS = 5
"""How far a walk goes on after it seems done, in case a commit's clock was wrong."""


class Queue:
    """Gives the newest commit first, and of two as new the one that came first."""

    def __init__(self, git: Git, oids: Iterable[str] = ()) -> None:
        self._commit = git.objects.commit
        self._heap: list[tuple[int, int, Commit]] = []
        self._order = count()
        self.seen: set[str] = set()
        self.add(oids)

    def __bool__(self) -> bool:
        return bool(self._heap)

    def push(self, oid: str) -> None:
        commit = self._commit(oid)
        heappush(self._heap, (-commit.time, next(self._order), commit))

    def add(self, oids: Iterable[str]) -> None:
        """Pushes those that it has not seen."""
        for oid in oids:
            if oid not in self.seen:
                self.seen.add(oid)
                self.push(oid)

    def pop(self) -> Commit:
        return heappop(self._heap)[2]

    def waiting(self) -> Iterator[Commit]:
        return (entry[2] for entry in self._heap)


def ancestors(git: Git, tips: Iterable[str]) -> Iterator[Commit]:
    queue = Queue(git, tips)
    while queue:
        git.check()
        yield (commit := queue.pop())
        queue.add(commit.parents)


def excluded_by(git: Git, wanted: Iterable[str], unwanted: Iterable[str]) -> set[str]:
    """Enough of the ancestors of `unwanted` to stop every walk from `wanted`."""
    hidden = set(unwanted)
    if not hidden:
        return hidden
    queue = Queue(git, [*wanted, *hidden])
    done: dict[str, list[str]] = {}
    spare, oldest = _SPARE_STEPS, 1 << 70
    while queue and spare:
        git.check()
        commit = queue.pop()
        done[commit.oid] = commit.parents
        queue.add(commit.parents)
        if commit.oid not in hidden:
            oldest = min(oldest, commit.time)
            continue
        pending = list(commit.parents)
        while pending:
            if (oid := pending.pop()) not in hidden:
                hidden.add(oid)
                pending += done.get(oid, ())
        is_over = all(it.oid in hidden and it.time < oldest for it in queue.waiting())
        spare = spare - 1 if is_over else _SPARE_STEPS
    return hidden


def between(git: Git, unwanted: Iterable[str], wanted: list[str]) -> list[Commit]:
    """As `unwanted..wanted`, the newest first."""
    queue, found = Queue(git), []
    queue.seen = excluded_by(git, wanted, unwanted)
    queue.add(wanted)
    while queue:
        git.check()
        found.append(queue.pop())
        queue.add(found[-1].parents)
    return found


def _common(git: Git, one: str, others: list[str]) -> list[str]:
    marks = dict.fromkeys(others, _OTHER)
    marks[one] = marks.get(one, 0) | _ONE
    queue, found = Queue(git, [one, *others]), []
    while any(not marks[commit.oid] & _SETTLED for commit in queue.waiting()):
        git.check()
        commit = queue.pop()
        mark = marks[commit.oid]
        if mark == _BOTH:
            found.append(commit.oid)
            mark |= _SETTLED
        for parent in commit.parents:
            if mark & ~marks.get(parent, 0):
                marks[parent] = marks.get(parent, 0) | mark
                queue.push(parent)
    return [oid for oid in dict.fromkeys(found) if not marks[oid] & _SETTLED]


def is_ancestor(git: Git, old: str, new: str) -> bool:
    return old == new or old in _common(git, old, [new])


def independent(git: Git, oids: list[str]) -> list[str]:
    """Those that are no ancestor of another."""
    oids = list(dict.fromkeys(oids))
    return [a for a in oids if not any(a != b and is_ancestor(git, a, b) for b in oids)]


def merge_bases(git: Git, one: str, *others: str) -> list[str]:
    """The newest first."""
    found = independent(git, _common(git, one, list(others)))
    return sorted(found, key=lambda oid: -git.objects.commit(oid).time)


def ahead_and_behind(git: Git, ours: str, theirs: str) -> tuple[int, int]:
    return len(between(git, [theirs], [ours])), len(between(git, [ours], [theirs]))
