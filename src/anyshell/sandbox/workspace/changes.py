"""What was added, changed and deleted in a workspace."""

from __future__ import annotations

import os
import posixpath
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import NamedTuple, overload

from anyshell.sandbox.hiding import Hiding
from anyshell.sandbox.settings import HostPath
from anyshell.sandbox.trees import folders_above, is_within
from anyshell.sandbox.versions import Change, Version

from .ledger import Ledger
from .repositories import Repositories, top_of
from .selecting import Selection


class Applied(NamedTuple):
    """What `Changes.apply` did besides writing files."""

    branches: list[str]
    """The host's branches that hold the sandbox's commits. In a nested repository, `PATH:NAME`."""
    problems: list[str]
    """Why some commits could not be brought."""


def _leaf(version: Version | None) -> Version | None:
    return None if version is None or version.kind == "directory" else version


class Changes(Sequence[Change]):
    """The files and links that differ, by path. `str(changes)` is a diff to read."""

    def __init__(self, chosen: Selection, repositories: Repositories, ledger: Ledger) -> None:
        self.with_directories = sorted(chosen.changes, key=lambda change: change.path)
        """Folders too, which `apply` makes and removes though a patch cannot."""
        self.ignored = chosen.ignored
        """The files left out because Git ignores them."""
        self.hidden = chosen.hidden
        """The files left out because the host has a hidden one in their place."""
        self.unreadable = chosen.unreadable
        """The files and folders left out because they could not be read."""
        leaves = (it._replace(old=_leaf(it.old), new=_leaf(it.new)) for it in self.with_directories)
        self._files = [change for change in leaves if change.old or change.new]
        self._repositories = repositories
        self._ledger = ledger

    @overload
    def __getitem__(self, index: int) -> Change: ...
    @overload
    def __getitem__(self, index: slice) -> list[Change]: ...
    def __getitem__(self, index: int | slice) -> Change | list[Change]:
        return self._files[index]

    def __len__(self) -> int:
        return len(self._files)

    def __bool__(self) -> bool:
        return bool(self.with_directories or self.branches)

    def _paths(self, status: str) -> list[str]:
        return [change.path for change in self._files if change.status == status]

    @property
    def added(self) -> list[str]:
        """The paths of new files, renamed ones included."""
        return self._paths("added")

    @property
    def modified(self) -> list[str]:
        """The paths whose content, mode or kind has changed."""
        return self._paths("modified")

    @property
    def deleted(self) -> list[str]:
        """The paths of files that are gone, renamed ones included."""
        return self._paths("deleted")

    @cached_property
    def _renames(self) -> dict[str, tuple[str, int]]:
        from .renames import find_renames

        return find_renames(self._files)

    @property
    def renamed(self) -> list[tuple[str, str]]:
        """The old and new path of each file that moved with at least half of its content."""
        return sorted((old, new) for new, (old, _) in self._renames.items())

    @cached_property
    def branches(self) -> list[str]:
        """The sandbox's branches with commits that the host lacks. If nested, `PATH:NAME`."""
        if not self._repositories.committed:
            return []
        from .homecoming import pending_branches

        return pending_branches(self._ledger.source, self._repositories)

    def only(self, *paths: str | os.PathLike[str]) -> Changes:
        """The changes at or below these paths, with the commits of repositories that lie there."""
        tops = [posixpath.normpath(path) for path in paths]
        for top in tops:
            if top.startswith("/") or top.partition("/")[0] == "..":
                raise ValueError(f"{top!r} is not a path relative to the folder that was compared")

        def is_wanted(path: str) -> bool:
            return any(top == "." or is_within(path, top) for top in tops)

        changes = [it for it in self.with_directories if is_wanted(it.path)]
        needed = folders_above(it.path for it in changes if it.new)
        changes += [
            it
            for it in self.with_directories
            if it.path in needed and not is_wanted(it.path) and not (it.old and not _leaf(it.old))
        ]
        left_out = (
            list(filter(is_wanted, it)) for it in (self.ignored, self.hidden, self.unreadable)
        )
        committed, departed = self._repositories
        committed = {path: it for path, it in committed.items() if is_wanted(top_of(path))}
        chosen = Selection(changes, next(left_out), next(left_out), next(left_out), [])
        return Changes(chosen, Repositories(committed, departed), self._ledger)

    def _paired(self) -> Iterator[tuple[Change, tuple[str, int] | None]]:
        """Each change, with a rename as one."""
        sources = {old for old, _ in self._renames.values()}
        olds = {change.path: change.old for change in self._files if change.path in sources}
        for change in self._files:
            if rename := self._renames.get(change.path):
                yield change._replace(old=olds[rename[0]]), rename
            elif change.path not in sources:
                yield change, None

    def patch_lines(self, *, binary: bool = True) -> Iterator[bytes]:
        """`patch()` in pieces. Without `binary`, such content is only mentioned."""
        from .patches import file_patch

        for change, rename in self._paired():
            yield from file_patch(change.path, change.old, change.new, binary, rename)

    def patch(self) -> bytes:
        """A patch for `git apply`, with renames, binary files, links and the execute bit."""
        return b"".join(self.patch_lines())

    def diffstat(self) -> str:
        """A line for each file with how much changed, then the totals and what was left out."""
        from .patches import diffstat

        lines = [*diffstat(self._paired()), *self._notes()]
        return "".join(f" {line}\n" for line in lines)

    def _notes(self) -> list[str]:
        commits = [f"new commits on {', '.join(self.branches)}"] if self.branches else []
        return commits + self.left_out()

    def left_out(self) -> list[str]:
        """In words, what the sandbox changed and these changes do not hold."""
        notes = []
        if self.ignored:
            count = len(self.ignored)
            notes.append(f"left out: {count} file{'s' * (count > 1)} that Git ignores")
        for paths, why in (
            (self.hidden, "the host's is hidden"),
            (self.unreadable, "it cannot be read"),
        ):
            notes += [f"left out: {path}, since {why}" for path in paths[:10]]
        return notes

    def apply(self, host_path: HostPath | None = None, *, overwrite: bool = False) -> Applied:
        """Writes the changes to the mounted folder, or to another that holds the same files.

        Raises `Conflict`, having written nothing, if one of the files has changed there meanwhile
        (unless `overwrite`) or the way to it is through a link. New commits arrive on a branch
        named `anyshell/...`, which the result gives.
        """
        from .applying import Plan
        from .journal import journal

        ledger = self._ledger
        if host_path is None and ledger.source is None:
            raise ValueError("no host folder is mounted here, so say where to apply the changes")
        root = os.path.realpath(host_path or ledger.source or "", strict=True)
        is_home = root == ledger.source
        changes = self.with_directories
        if not is_home:
            changes = [change._replace(stale=False) for change in changes]
        ours, hiding = ledger.applied if is_home else {}, Hiding(root, ledger.hide)
        changes = [it for it in changes if it.path in ours or not hiding.covers(it.path)]
        result = Applied([], [])
        with journal(root) as work:
            Plan(root, changes, ours, self._repositories.departed, overwrite).stage(work)
            if self._repositories.committed:
                from .homecoming import bring_commits

                result = Applied(*bring_commits(root, self._repositories, work, hiding))
            work.run()
        if is_home:
            ledger.record(changes)
        for problem in result.problems:
            from warnings import warn

            warn(problem, stacklevel=2)
        return result

    def __str__(self) -> str:
        return b"".join(self.patch_lines(binary=False)).decode(errors="replace")

    def __repr__(self) -> str:
        counts = len(self.added), len(self.modified), len(self.deleted)
        summary = "{} added, {} modified, {} deleted".format(*counts)
        return f"<Changes: {'; '.join([summary, *self._notes()])}>"
