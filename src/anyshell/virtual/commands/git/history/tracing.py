"""Finds the commit that each line of a file came from."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from anyshell.gitformat import Commit, Item
from anyshell.linediff import lines_of

from ..core.ancestry import Queue
from ..core.session import Git
from ..core.staging import item_at
from ..diffs.pairs import pair_of, tree_changes
from ..diffs.renames import Renames, with_renames
from ..diffs.settings import DiffSettings
from .likeness import likely_origins
from .ranges import Mapping, Range

_NOT_ALPHANUMERIC = re.compile(rb"[^0-9A-Za-z]+")


class Version(NamedTuple):
    """A file as one commit has it."""

    commit: str
    path: str
    item: Item


Run = tuple[int, int, int]
"""Lines: where they start in the final text, where in a version, and how many they are."""


def version_before(
    git: Git, commit: Commit, version: Version, parent: str, *, renames: bool
) -> Version | None:
    """The file in a parent: under the same name or, with `renames`, under an older one."""
    tree = git.tree_of(parent)
    if not renames:
        item = item_at(git, tree, version.path)
        return (
            Version(parent, version.path, item) if item[0] >> 12 == version.item[0] >> 12 else None
        )
    pairs = [pair for pair in tree_changes(git, tree, commit.tree) if pair.status == "D"]
    pairs = with_renames(
        git, [*pairs, pair_of(version.path, (0, ""), version.item)], Renames(limit=0)
    )
    return Version(parent, pairs[-1].old_path, pairs[-1].old) if pairs[-1].status == "R" else None


def versions_before(
    git: Git, commit: Commit, version: Version, parents: list[str]
) -> list[Version]:
    """In each parent that has the file, or in one alone if that has the very same."""
    found: dict[str, Version] = {}
    for renames in (False, True):
        for parent in parents:
            if parent not in found and (
                older := version_before(git, commit, version, parent, renames=renames)
            ):
                if older.item[1] == version.item[1]:
                    return [older]
                found[parent] = older
    return [found[parent] for parent in parents if parent in found]


class Trace:
    """`moves` and `copies` are how many letters and digits make lines worth following, or zero."""

    def __init__(
        self,
        git: Git,
        settings: DiffSettings,
        hidden: set[str],
        since: int,
        moves: int,
        copies: int,
    ) -> None:
        self._git, self._settings, self._hidden, self._since = git, settings, hidden, since
        self._moves, self._copies = moves, copies
        self._waiting: dict[str, dict[Version, list[Run]]] = {}
        self._queue = Queue(git)
        self._texts: dict[str, list[bytes]] = {}
        self.found: list[tuple[Run, Version]] = []
        self.previous: dict[Version, Version] = {}
        self.boundaries: set[str] = set()
        self.ignored: set[str] = set()
        """Commits whose lines go to the older lines that they resemble."""

    def lines(self, version: Version) -> list[bytes]:
        oid = version.item[1]
        if oid not in self._texts:
            if len(self._texts) > 16:
                del self._texts[next(iter(self._texts))]
            self._texts[oid] = lines_of(self._git.objects.blob(oid))
        return self._texts[oid]

    def _hand(self, version: Version, runs: list[Run]) -> None:
        if runs:
            if version.commit not in self._waiting:
                self._queue.push(version.commit)
            self._waiting.setdefault(version.commit, {}).setdefault(version, []).extend(runs)

    def run(self, start: Version, ranges: list[Range]) -> None:
        self._hand(start, [(first, first, end - first) for first, end in ranges])
        first_only = "first-parent" in self._settings.given
        while self._queue:
            self._git.check()
            commit = self._queue.pop()
            is_last = commit.oid in self._hidden or commit.time < self._since
            parents = [] if is_last else commit.parents[:1] if first_only else commit.parents
            if is_last or not (parents or "root" in self._settings.given):
                self.boundaries.add(commit.oid)
            for version, runs in self._waiting.pop(commit.oid).items():
                self.found += [
                    (run, version) for run in self._pass_on(commit, version, runs, parents)
                ]
        self.found.sort()

    def _pass_on(
        self, commit: Commit, version: Version, runs: list[Run], parents: list[str]
    ) -> list[Run]:
        """Hands the parents what they had already, and gives the rest."""
        if (
            parents
            and item_at(self._git, self._git.tree_of(parents[0]), version.path) == version.item
        ):
            self._hand(Version(parents[0], *version[1:]), runs)
            return []
        olders = versions_before(self._git, commit, version, parents)
        if olders and olders[0].item[1] == version.item[1]:
            self._hand(olders[0], runs)
            return []
        for older in olders:
            self.previous.setdefault(version, older)
            if runs:
                mapping = Mapping(self._settings.compare(self.lines(older), self.lines(version)))
                passed, kept, shift_of = [], [], mapping.shift_of
                for final, start, count in runs:
                    if (shift := shift_of(start, start + count)) is not None:
                        passed.append((final, start + shift, count))
                        continue
                    for first, end, old in mapping.pieces(start, start + count):
                        if old is None:
                            kept.append((final + first - start, first, end - first))
                        else:
                            passed.append((final + first - start, old, end - first))
                self._hand(older, passed)
                runs = kept
        for older in olders if commit.oid in self.ignored else ():
            texts = self.lines(older), self.lines(version)
            origins = likely_origins(*texts, self._settings.compare(*texts), self._git.check)
            single = [(final + n, start + n) for final, start, count in runs for n in range(count)]
            self._hand(older, [(final, origins[at], 1) for final, at in single if at in origins])
            runs = [(final, at, 1) for final, at in single if at not in origins]
        for older in olders if self._moves else ():
            runs = self._find_in([older], version, runs, self._moves)
        for parent in parents if self._copies and runs else ():
            is_new = not any(it.commit == parent and it.path == version.path for it in olders)
            sources = [it for it in self._sources(commit, parent, is_new) if it not in olders]
            runs = self._find_in(sources, version, runs, self._copies)
        return runs

    def _sources(self, commit: Commit, parent: str, is_new: bool) -> Iterator[Version]:
        git, effort = self._git, len(self._settings.given.all("C"))
        files: Iterable[tuple[str, Item]] = git.objects.files(git.tree_of(parent))
        if effort + is_new < 3:
            files = (
                (it.path, it.old) for it in tree_changes(git, git.tree_of(parent), commit.tree)
            )
        return (Version(parent, path, item) for path, item in files if item[0] >> 12 == 8)

    def _find_in(
        self, sources: list[Version], version: Version, runs: list[Run], least: int
    ) -> list[Run]:
        lines, kept = self.lines(version), []
        while runs:
            final, start, count = run = runs.pop()
            wanted, best = lines[start : start + count], None
            for source in sources if _weight(wanted) >= least else ():
                changes = self._settings.compare(self.lines(source), wanted)
                for first, end, old in Mapping(changes).pieces(0, count):
                    if old is not None and (weight := _weight(wanted[first:end])) >= (
                        best[0] if best else least
                    ):
                        best = weight, source, first, end, old
            if best is None:
                kept.append(run)
                continue
            _, source, first, end, old = best
            self._hand(source, [(final + first, old, end - first)])
            runs += [
                it
                for it in ((final, start, first), (final + end, start + end, count - end))
                if it[2]
            ]
        return kept


def _weight(lines: list[bytes]) -> int:
    return len(_NOT_ALPHANUMERIC.sub(b"", b"".join(lines)))
