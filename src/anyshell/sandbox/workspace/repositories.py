"""What became of the Git repositories in a sandbox's folder."""

from __future__ import annotations

import re
from collections.abc import Callable
from posixpath import join
from typing import NamedTuple

from anyshell.sandbox.versions import Comparison, Version

from .selecting import Selection

_IN_REPOSITORY = re.compile(
    r"(?s)(?:((?:.*/)?\.git(?:/modules/(?:(?!/(?:logs|refs|worktrees)/).)+?)?)/)?"
    r"(HEAD|packed-refs|shallow|refs/heads/.+|objects/(?:[0-9a-f]{2}|pack)/[^/]+)"
)


class Repositories(NamedTuple):
    """Paths are those of Git's own folders, such as `.git` and `vendor/lib/.git`, or ""."""

    committed: dict[str, dict[str, Version]]
    """Where a branch has moved: the refs and objects that the sandbox wrote, unchecked."""
    departed: dict[str, str | None]
    """Where the working tree around one has gone: its new place, or `None` if it has none."""


def top_of(directory: str) -> str:
    """The working tree of a repository, or of the one that holds it as a submodule."""
    return re.split(r"(?:^|/)\.git(?=/modules/|$)", directory)[0]


def _by_repository(paths: list[str]) -> dict[str, set[str]]:
    found: dict[str, set[str]] = {}
    for path in paths:
        if match := _IN_REPOSITORY.fullmatch(path):
            found.setdefault(match[1] or "", set()).add(match[2])
    return found


def _departed(chosen: Selection, comparison: Comparison) -> dict[str, str | None]:
    outlines = comparison.outlines
    gone = {it.path for it in chosen.changes if not (it.new and it.new.kind == "directory")}
    marks = [path for path in chosen.in_git if path.endswith("/.git")]
    left = [path for path in marks if outlines[path][0] and top_of(path) in gone]
    arrived = sorted(path for path in marks if outlines[path][1] and not outlines[path][0])
    held = _by_repository(chosen.in_git) if left else {}
    departed: dict[str, str | None] = {}
    for path in sorted(left):
        objects = {name for name in held.get(path, ()) if name.startswith("objects/")}
        same = (
            other
            for other in arrived
            if outlines[other][1] == outlines[path][0]
            and 2 * len(objects.intersection(held.get(other, ()))) >= len(objects)
        )
        departed[path] = found = next(same, None)
        arrived = [other for other in arrived if other != found]
    return departed


def find_repositories(
    chosen: Selection, comparison: Comparison, since_start: Callable[[], Comparison] | None
) -> Repositories:
    departed = _departed(chosen, comparison)
    written = _by_repository([path for path in chosen.in_git if comparison.outlines[path][1]])
    refs = [
        join(directory, name)
        for directory, names in written.items()
        for name in names
        if not name.startswith("objects/")
    ]
    moved = _by_repository([change.path for change in comparison.load(refs)])
    committed: dict[str, dict[str, Version]] = {}
    if moved:
        whole = since_start() if since_start else comparison
        held = _by_repository([path for path, (_, new) in whole.outlines.items() if new])
        for directory in sorted(moved):
            loaded = whole.load(join(directory, name) for name in held.get(directory, ()))
            committed[directory] = {
                it.path[len(directory) :].lstrip("/"): it.new
                for it in loaded
                if it.new and it.new.kind == "file"
            }
    return Repositories(committed, departed)
