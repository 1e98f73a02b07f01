"""What was added, changed and deleted in a workspace."""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator, Sequence
from typing import overload

from anyshell.sandbox.settings import HostPath
from anyshell.sandbox.versions import Applied, Change, Version


def _leaf(version: Version | None) -> Version | None:
    return None if version is None or version.kind == "directory" else version


class Changes(Sequence[Change]):
    """The files and links that differ, by path. `str(changes)` is a diff to read."""

    def __init__(self, found: Iterable[Change], source: str | None, applied: Applied) -> None:
        self.with_directories = sorted(found, key=lambda change: change.path)
        """Folders too, which `apply` makes and removes though a patch cannot."""
        leaves = (it._replace(old=_leaf(it.old), new=_leaf(it.new)) for it in self.with_directories)
        self._files = [change for change in leaves if change.old or change.new]
        self._source = source
        self._applied = applied

    @overload
    def __getitem__(self, index: int) -> Change: ...
    @overload
    def __getitem__(self, index: slice) -> list[Change]: ...
    def __getitem__(self, index: int | slice) -> Change | list[Change]:
        return self._files[index]

    def __len__(self) -> int:
        return len(self._files)

    def __bool__(self) -> bool:
        return bool(self.with_directories)

    def _paths(self, status: str) -> list[str]:
        return [change.path for change in self._files if change.status == status]

    @property
    def added(self) -> list[str]:
        return self._paths("added")

    @property
    def modified(self) -> list[str]:
        return self._paths("modified")

    @property
    def deleted(self) -> list[str]:
        return self._paths("deleted")

    def patch_lines(self, *, binary: bool = True) -> Iterator[bytes]:
        from .patches import file_patch

        for change in self._files:
            yield from file_patch(change.path, change.old, change.new, binary)

    def patch(self) -> bytes:
        """A patch for `git apply`, with binary files, links and the execute bit."""
        return b"".join(self.patch_lines())

    def apply(self, host_path: HostPath | None = None, *, overwrite: bool = False) -> None:
        """Writes the changes to the mounted folder, or to another that holds the same files.

        Raises `Conflict`, having written nothing, if one of the files has changed there meanwhile
        (unless `overwrite`) or the way to it is through a link.
        """
        from .applying import apply

        if host_path is None and self._source is None:
            raise ValueError("no host folder is mounted here, so say where to apply the changes")
        root = os.path.realpath(host_path or self._source or "", strict=True)
        changes = self.with_directories
        if root != self._source:
            changes = [change._replace(stale=False) for change in changes]
        apply(root, changes, overwrite)
        if root == self._source:
            self._applied.update({change.path: change.new for change in changes})

    def __str__(self) -> str:
        return b"".join(self.patch_lines(binary=False)).decode(errors="replace")

    def __repr__(self) -> str:
        counts = len(self.added), len(self.modified), len(self.deleted)
        return "<Changes: {} added, {} modified, {} deleted>".format(*counts)
