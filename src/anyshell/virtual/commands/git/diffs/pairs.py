"""The files that differ between two trees."""

from __future__ import annotations

from typing import NamedTuple

from anyshell.gitformat import EMPTY_TREE, TREE, Item
from anyshell.gitformat.store import check_depth
from anyshell.virtual.lib.streams import encode

from ..core.pathspec import EVERYTHING, Pathspec
from ..core.session import Git
from ..core.staging import ABSENT, Staging


class Pair(NamedTuple):
    status: str
    """A letter of `--name-status`."""
    old_path: str
    path: str
    old: Item
    new: Item
    score: int = 0
    """How alike the two sides of a rename or copy are, in percent."""


def pair_of(path: str, old: Item, new: Item) -> Pair:
    status = "A" if not old[0] else "D" if not new[0] else "MT"[old[0] >> 12 != new[0] >> 12]
    return Pair(status, path, path, old, new)


def unmerged(path: str) -> Pair:
    return Pair("U", path, path, ABSENT, ABSENT)


def by_path(pairs: list[Pair]) -> list[Pair]:
    return sorted(pairs, key=lambda pair: encode(pair.path + "/" * (pair.new[0] == TREE)))


def tree_changes(
    git: Git, old: str, new: str, pathspec: Pathspec = EVERYTHING, *, recursive: bool = True
) -> list[Pair]:
    found: list[Pair] = []
    pending = [("", old, new)]
    everything, differing = pathspec.everything, git.objects.differing
    while pending:
        folder, old, new = pending.pop()
        check_depth(folder)
        git.check()
        for name, (before, after) in differing(old, new).items():
            path = folder + name
            if before and after and before[0] == after[0] == TREE and recursive:
                if everything or pathspec.reaches(path + "/"):
                    pending.append((path + "/", before[1], after[1]))
                continue
            if (before and before[0] == TREE) or (after and after[0] == TREE):
                trees = [it if it and it[0] == TREE else None for it in (before, after)]
                before, after = (None if it in trees else it for it in (before, after))
                if everything or pathspec.reaches(path + "/"):
                    if recursive:
                        old, new = (it[1] if it else EMPTY_TREE for it in trees)
                        pending.append((path + "/", old, new))
                    else:
                        found.append(pair_of(path, trees[0] or ABSENT, trees[1] or ABSENT))
            if before != after and (everything or pathspec.matches(path)):
                found.append(pair_of(path, before or ABSENT, after or ABSENT))
    return by_path(found) if len(found) > 1 else found


def staged_changes(git: Git, tree: str, pathspec: Pathspec = EVERYTHING) -> list[Pair]:
    """From a tree to the index, leaving out the paths that have conflicts."""
    staging = git.the(Staging)
    pairs = tree_changes(git, tree, staging.tree(), pathspec)
    return [pair for pair in pairs if pair.path not in staging.index.conflicts]
