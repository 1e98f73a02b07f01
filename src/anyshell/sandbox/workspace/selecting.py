"""Which of a sandbox's changes are offered to the host."""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Iterable
from fnmatch import translate
from functools import lru_cache
from typing import NamedTuple

from anyshell.sandbox.hiding import Hiding
from anyshell.sandbox.runtime import Runtime
from anyshell.sandbox.settings import APPLY_STAGE, RESTORE_STAGE
from anyshell.sandbox.trees import folders_above
from anyshell.sandbox.versions import Change, Comparison, Outline

from .ignoring import Ignoring
from .ledger import Ledger


class Selection(NamedTuple):
    changes: list[Change]
    ignored: list[str]
    hidden: list[str]
    unreadable: list[str]
    in_git: list[str]
    """Paths in Git's own folders. They never cross as files."""


@lru_cache(4096)
def _is_gits(name: str) -> bool:
    """In any spelling that a disk might take for `.git`."""
    if name.isascii() and "git" not in name.lower():
        return False
    from anyshell.gitformat import is_safe_name

    return not is_safe_name(name)


def is_in_git_folder(source: str | None) -> bool:
    """Whether what is mounted is itself Git's, as a bare repository is."""
    if source is None:
        return False
    is_bare = all(os.path.exists(f"{source}/{name}") for name in ("HEAD", "objects", "refs"))
    return is_bare or any(map(_is_gits, filter(None, source.split("/"))))


def _matcher(patterns: Iterable[str]) -> Callable[[str], bool]:
    stages = (f"(?i:{re.escape(name)})\\Z" for name in (APPLY_STAGE, RESTORE_STAGE))
    match = re.compile("|".join([*stages, *map(translate, patterns)])).match
    return lambda path: any(map(match, [path, *path.split("/")]))


def _is_leaf(outline: Outline | None) -> bool:
    return outline is not None and outline.kind != "directory"


def _name(path: str) -> str:
    return path.rpartition("/")[2]


def _ignored(
    comparison: Comparison, paths: list[str], ignoring: Ignoring, staged: bool
) -> set[str]:
    """New files that Git ignores, unless they were moved there, and changes to environments."""
    outlines = comparison.outlines
    deleted = {path: old for path in paths if (old := outlines[path][0]) and not outlines[path][1]}
    deleted_names = {(_name(path), old.kind) for path, old in deleted.items()}
    deleted_sizes = {old.size for old in deleted.values() if _is_leaf(old)} - {0}
    ignored, maybe_moved = set(), []
    for path in paths:
        old, new = outlines[path]
        top = ignoring.top_of(path, not _is_leaf(new or old))
        if top is None or top in deleted:
            continue
        if ignoring.is_built_by_tools(top):
            is_new = top in outlines and outlines[top][0] is None
            if not (is_new and (_name(top), "directory") in deleted_names):
                ignored.add(path)
        elif new and not old and (_name(path), new.kind) not in deleted_names:
            ignored.add(path)
            maybe_moved += [path] * (new.size in deleted_sizes and _is_leaf(new))
    if staged or any(outlines[path][0] for path in ignored):
        ignored -= ignoring.tracked
    if maybe_moved:
        sizes = {new.size for path in maybe_moved if (new := outlines[path][1])}
        sources = [path for path, old in deleted.items() if old.size in sizes and _is_leaf(old)]
        digests = {it.old.digest() for it in comparison.load(sources) if it.old}
        moved = comparison.load(maybe_moved)
        ignored -= {it.path for it in moved if it.new and it.new.digest() in digests}
    return ignored


def select(
    runtime: Runtime,
    root: str,
    comparison: Comparison,
    ledger: Ledger,
    exclude: list[str],
    with_ignored: bool,
) -> Selection:
    outlines, excluded = comparison.outlines, _matcher(exclude)
    hiding = Hiding(ledger.source or "", ledger.hide)
    all_gits = is_in_git_folder(ledger.source)
    paths, hidden, in_git = [], [], []
    for path, (old, new) in outlines.items():
        if all_gits or any(map(_is_gits, path.split("/"))):
            in_git.append(path)
        elif excluded(path) or not (old or new):
            continue
        elif path not in ledger.applied and hiding.covers(path):
            hidden.append(path)
        else:
            paths.append(path)
    ignored: set[str] = set()
    if paths and not with_ignored:
        ignoring = Ignoring(runtime, root, ledger.source, [*paths, *in_git])
        ignored = _ignored(comparison, paths, ignoring, ".git/index" in outlines)
        tops = {path: re.split("(?i)/?\\.git(?:/|$)", path)[0] for path in in_git}
        in_git = [
            it for it in in_git if not (tops[it] in ignored and ignoring.top_of(tops[it], True))
        ]
    kept = [path for path in paths if path not in ignored]
    # A new folder comes if it is empty, or for the sake of what comes in it.
    hollow = folders_above(ignored) - folders_above(it for it in kept if _is_leaf(outlines[it][1]))
    kept = [path for path in kept if path not in hollow or outlines[path][0]]
    kept += [
        it for it in folders_above(kept).difference(kept) if it in outlines and outlines[it][1]
    ]
    changes = list(comparison.load(kept))

    def leaves(found: Iterable[str]) -> list[str]:
        return sorted(path for path in found if any(map(_is_leaf, outlines[path])))

    return Selection(
        changes, leaves(ignored), leaves(hidden), sorted(set(comparison.unreadable)), in_git
    )
