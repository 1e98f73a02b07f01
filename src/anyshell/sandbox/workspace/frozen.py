"""Checkpoints on a runtime that can freeze its files without copying them."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from stat import S_IFMT, S_IMODE, S_ISDIR

from anyshell.sandbox.runtime import Runtime
from anyshell.sandbox.trees import check_relative
from anyshell.sandbox.versions import KINDS, Change, Checkpoint, Comparison, Outline, Version


class FrozenTree(Checkpoint):
    def __init__(self, root: str, files: object) -> None:
        self.root, self.files = root, files


def _outline(facts: tuple[int, int] | None) -> Outline | None:
    return None if facts is None else Outline(KINDS[S_IFMT(facts[0])], facts[1])


class FrozenComparison(Comparison):
    def __init__(self, runtime: Runtime, since: FrozenTree) -> None:
        self._touched = runtime.compare(since.root, since.files, runtime.freeze())
        self._rows = {check_relative(row[0]): row for row in self._touched.rows()}
        self.outlines = {
            path: (_outline(old), _outline(new)) for path, old, new, _ in self._rows.values()
        }
        self.unreadable = []

    def _versions(self, paths: list[str], *, old: bool) -> dict[str, Version]:
        from .spool import Spool

        found, leaves = {}, []
        for path in paths:
            facts = self._rows[path][1] if old else self._rows[path][2]
            if facts and S_ISDIR(facts[0]):
                found[path] = Version("directory", S_IMODE(facts[0]))
            elif facts:
                leaves.append(path)
        if leaves:
            found |= Spool().versions(self._touched.read(old, leaves))
        return found

    def load(self, paths: Iterable[str]) -> Iterator[Change]:
        paths = list(paths)
        olds, news = self._versions(paths, old=True), self._versions(paths, old=False)
        for path in paths:
            _, old, new, stale = self._rows[path]
            if (old and path not in olds) or (new and path not in news):
                self.unreadable.append(path)
            else:
                yield Change(path, olds.get(path), news.get(path), stale)
