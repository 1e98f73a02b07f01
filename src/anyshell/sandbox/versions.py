"""What a file was and is: the terms in which two states of a tree are compared."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from typing import Literal, NamedTuple

from .trees import is_within

Excluded = Callable[[str], bool]


class Version(NamedTuple):
    kind: Literal["file", "directory", "symlink"]
    mode: int
    data: bytes
    """A file's content or a link's target."""
    mtime_ns: int = 0


Applied = dict[str, Version | None]
"""By path: what a sandbox has itself written to, or removed from, a mounted host folder."""


def same(left: Version | None, right: Version | None) -> bool:
    """Times do not count, nor the mode of a link."""
    if left is None or right is None:
        return left is right
    modes_agree = left.kind == "symlink" or left.mode == right.mode
    return left.kind == right.kind and modes_agree and left.data == right.data


class Change(NamedTuple):
    path: str
    """Relative to the folder that was compared."""
    old: Version | None
    new: Version | None
    stale: bool = False
    """The host's file has changed since the sandbox was opened on it."""

    @property
    def status(self) -> Literal["added", "modified", "deleted"]:
        return "added" if self.old is None else "deleted" if self.new is None else "modified"


class Checkpoint(ABC):
    """A state of a folder in the sandbox, to compare with or return to."""

    root: str
    workdir = ""
    """That of the sandbox which made it."""

    def within(self, workdir: str) -> Checkpoint:
        """This checkpoint for a fork, whose working directory may be another."""
        if self.workdir in ("", workdir) or not is_within(self.root, self.workdir):
            return self
        moved = object.__new__(type(self))
        vars(moved).update(
            vars(self), root=workdir + self.root[len(self.workdir) :], workdir=workdir
        )
        return moved

    @abstractmethod
    def differences(
        self, runtime: object, excluded: Excluded, applied: Applied
    ) -> Iterator[Change]:
        """How `root` in `runtime`, the one that made this or a fork of it, now differs."""
